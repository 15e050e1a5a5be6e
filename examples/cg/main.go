// Cg solves Poisson's equation by conjugate gradients on a sparse matrix. The
// method is in solver.go, and the matrix with its own mapper in sparse.go.
//
//	go run ./examples/cg -size 200
package main

import (
	"errors"
	"fmt"
	"math"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/examples/internal/app"
	"github.com/celerity-go/celerity/rangemapper"
)

const (
	maxSize = 1 << 13 // every rank assembles the whole matrix
	// testEvery is the number of iterations between tests for convergence, each
	// of which makes the program wait for the devices.
	testEvery = 10
	// stepsPerSide gives the default limit of a large grid. Convergence takes about half as many.
	stepsPerSide = 7
)

type options struct {
	*app.App
	size      int
	tolerance float64
}

func main() {
	o := options{App: app.New("cg", "Solves Poisson's equation by conjugate gradients; -steps limits the iterations.", 2000,
		"write the solution to `FILE.npy`")}
	o.ArrayOut = true
	o.Flags.IntVar(&o.size, "size", 256, "solve for `N` by N unknowns")
	o.Flags.Float64Var(&o.tolerance, "tolerance", 1e-10, "stop when the residual has shrunk by this `factor`")
	o.Main(o.solve)
}

func (o *options) solve(q *celerity.Queue, r *app.Run) error {
	if o.size < 1 || o.size > maxSize {
		return fmt.Errorf("-size %d is not between 1 and %d", o.size, maxSize)
	}
	if !(o.tolerance >= 0) {
		return fmt.Errorf("-tolerance %g must be 0 or more", o.tolerance)
	}
	a, rhs := poisson(o.size)
	s, b := newSolver(q, a), buffer.From1(q, rhs).Named("b")
	s.start(q, b)
	s.iterate(q) // compiles the kernels, and allocates
	s.start(q, b)
	initial, err := s.residual(q)
	if err != nil {
		return err
	}
	residual, steps := initial, o.Steps
	if !o.Given("steps") {
		steps = max(steps, stepsPerSide*o.size)
	}
	err = r.Loop(0, steps, func(step int) error {
		s.iterate(q)
		if done := step + 1; done%testEvery != 0 && done != steps {
			return nil
		}
		residual, err = s.residual(q)
		if err == nil && residual <= o.tolerance*initial {
			return app.ErrFinished
		}
		return err
	})
	if err != nil {
		return err
	}
	r.SaveArray(s.x)
	return o.report(q, r, s.x, residual/initial)
}

func newSolver(q *celerity.Queue, a csr) *solver {
	vec := func(name string) vector { return buffer.New1[float64](q, len(a.starts)-1).Named(name) }
	dot := func(name string) scalar { return buffer.NewScalar[float64](q).Named(name) }
	return &solver{
		a: newMatrix(q, a), x: vec("x"), r: vec("r"), p: vec("p"), ap: vec("A·p"),
		rr: dot("r·r A"), oldRR: dot("r·r B"), pap: dot("p·A·p"),
	}
}

// residual waits for the length of r. In a dry run it is NaN, which never converges.
func (s *solver) residual(q *celerity.Queue) (float64, error) {
	rr, err := celerity.FenceValue(q, s.rr).Wait()
	if errors.Is(err, celerity.ErrDryRun) {
		return math.NaN(), nil
	}
	return math.Sqrt(rr), err
}

func (o *options) report(q *celerity.Queue, r *app.Run, x vector, residual float64) error {
	worst := buffer.NewScalar[float64](q)
	celerity.For1(q, x.Bounds(), compare{X: x.Read(rangemapper.OneToOne()), N: o.size, Error: worst.Reduce()})
	maxError, err := celerity.FenceValue(q, worst).Wait()
	if err != nil {
		return err
	}
	if residual > o.tolerance {
		r.Warn("the residual is still above -tolerance %g after -steps %d", o.tolerance, r.Reached())
	}
	r.Set("residual", residual)
	r.Set("max_error", maxError)
	r.Say("The residual shrank by %.2g; none of the %d unknowns is further than %.2g from the known answer.", residual, x.Bounds().Count(), maxError)
	return nil
}
