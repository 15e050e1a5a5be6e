// Cg solves a sparse linear system by conjugate gradients: Poisson's equation on a square, or a
// matrix from a Matrix Market file. The matrices are in sparse.go, the kernels in solver.go, and
// the method in examples/internal/conjugate.
//
//	go run ./examples/cg -size 200
//	go run ./examples/cg -matrix 1138_bus.mtx
package main

import (
	"errors"
	"fmt"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/examples/internal/app"
	"github.com/celerity-go/celerity/examples/internal/conjugate"
)

const (
	maxSize = 46340 // the unknowns are numbered with 31 bits
	// These give the default limit of the steps. A large grid converges in about half as many. Any
	// matrix would in one step for each row, if nothing were rounded.
	stepsPerSide = 7
	stepsPerRow  = 10
)

type options struct {
	*app.App
	size      int
	matrix    string
	tolerance float64
}

func main() {
	o := options{App: app.New("cg", "Solves a sparse linear system by conjugate gradients; -steps limits the iterations.", 2000,
		"write the solution to `FILE.npy`")}
	o.ArrayOut = true
	o.Flags.IntVar(&o.size, "size", 256, "solve Poisson's equation for `N` by N unknowns")
	o.Flags.StringVar(&o.matrix, "matrix", "", "solve A·x = A·1 for the symmetric matrix in `FILE.mtx`")
	o.Flags.Float64Var(&o.tolerance, "tolerance", 1e-10, "stop when the residual has shrunk by this `factor`")
	o.Main(o.solve)
}

func (o *options) solve(q *celerity.Queue, r *app.Run) error {
	sys, enough, err := o.system(q)
	if err != nil {
		return err
	}
	s := conjugate.New(q, sys.a.Rows, sys.apply, sys.b)
	goal := conjugate.Goal{Tolerance: o.tolerance, Steps: o.Steps}
	if !o.Given("steps") {
		goal.Steps = max(o.Steps, enough)
	}
	if goal.Initial, err = s.Residual(q); err != nil {
		return err
	}
	if err := s.Iterate(q, r, goal, nil); err != nil {
		return err
	}
	r.SaveArray(s.X)
	residual, err := s.Report(q, r, goal)
	if err != nil {
		return err
	}
	maxError, err := sys.maxError(q, s.X)
	if err != nil {
		return err
	}
	r.Set("max_error", maxError)
	r.Say("The residual shrank by %.2g; none of the %d unknowns is further than %.2g from the known answer.", residual, sys.a.Rows.Len(), maxError)
	return nil
}

// system returns the one that the flags ask for, and a number of steps that should be enough for it.
func (o *options) system(q *celerity.Queue) (sys *system, steps int, err error) {
	switch err := conjugate.CheckTolerance(o.tolerance); {
	case err != nil:
		return nil, 0, err
	case o.matrix != "" && o.Given("size"):
		return nil, 0, errors.New("-size and -matrix exclude each other")
	case o.size < 1 || o.size > maxSize:
		return nil, 0, fmt.Errorf("-size %d is not between 1 and %d", o.size, maxSize)
	case o.matrix == "":
		sys, err = poisson(q, o.size)
		return sys, stepsPerSide * o.size, err
	}
	if sys, err = fromFile(q, o.matrix); err != nil {
		return nil, 0, err
	}
	return sys, stepsPerRow * sys.a.Rows.Len(), nil
}
