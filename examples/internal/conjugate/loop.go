package conjugate

import (
	"errors"
	"fmt"
	"math"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/checkpoint"
	"github.com/celerity-go/celerity/examples/internal/app"
)

// testEvery is the number of iterations between tests for convergence, each
// of which makes the program wait for the devices.
const testEvery = 10

// Residual waits for the length of the residual. In a dry run it is NaN, which never converges.
func (s *Solver) Residual(q *celerity.Queue) (float64, error) {
	rr, err := celerity.FenceValue(q, s.rr).Wait()
	if errors.Is(err, celerity.ErrDryRun) {
		return math.NaN(), nil
	}
	if err == nil && (math.IsNaN(rr) || math.IsInf(rr, 0)) {
		err = errors.New("the residual is not finite: the numbers are too large, or the matrix is not positive definite")
	}
	return math.Sqrt(rr), err
}

// Buffers returns all that the next iteration needs.
func (s *Solver) Buffers() checkpoint.Buffers {
	return checkpoint.Buffers{"x": s.X, "r": s.r, "p": s.p, "rr": s.rr}
}

// A Goal says when to stop.
type Goal struct {
	// Initial is the length of the residual at x = 0, which is to shrink by the Tolerance.
	// With a tolerance of 0, all steps run.
	Initial, Tolerance float64
	// First is the number of steps that have been done, and Steps the most in all.
	First, Steps int
}

// CheckTolerance refuses a bad value of the flag.
func CheckTolerance(tolerance float64) error {
	if !(tolerance >= 0) {
		return fmt.Errorf("-tolerance %g must be 0 or more", tolerance)
	}
	return nil
}

// Iterate is the timed loop. After each iteration it calls done, unless that is nil, with the number of steps so far.
func (s *Solver) Iterate(q *celerity.Queue, r *app.Run, g Goal, done func(steps int)) error {
	test := func(steps int) error {
		if g.Tolerance == 0 || steps%testEvery != 0 {
			return nil
		}
		residual, err := s.Residual(q)
		if err == nil && residual <= g.Tolerance*g.Initial {
			return app.ErrFinished
		}
		return err
	}
	if err := test(g.First); err == app.ErrFinished {
		g.Steps = g.First
	} else if err != nil {
		return err
	}
	return r.Loop(g.First, g.Steps, func(step int) error {
		if s.iterate(q); done != nil {
			done(step + 1)
		}
		return test(step + 1)
	})
}

// Report adds the factor by which the residual has shrunk to the summary, and returns it.
func (s *Solver) Report(q *celerity.Queue, r *app.Run, g Goal) (float64, error) {
	residual, err := s.Residual(q)
	if err != nil {
		return 0, err
	}
	if residual = ratio(residual, g.Initial); residual > g.Tolerance && g.Tolerance > 0 {
		r.Warn("the residual is still above -tolerance %g after -steps %d", g.Tolerance, r.Reached())
	}
	r.Set("residual", residual)
	return residual, nil
}
