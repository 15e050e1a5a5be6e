package main

import (
	"errors"
	"fmt"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/checkpoint"
	"github.com/celerity-go/celerity/examples/internal/app"
	"github.com/celerity-go/celerity/examples/internal/conjugate"
	"github.com/celerity-go/celerity/output"
	"github.com/celerity-go/celerity/vtk"
)

// state is what a checkpoint holds beside the solver's buffers. All but the step tell one mesh from another.
type state struct {
	Step            int
	Nodes, Elements int
	Initial         float64
}

// openPicture refuses now what would otherwise fail after the run. It returns the series of -vtk, or nil.
func (o *options) openPicture(q *celerity.Queue) (*vtk.Series, error) {
	if o.vtk == "" {
		return nil, nil
	}
	var start []output.Option
	if o.Replace || o.Resume {
		start = append(start, output.Replace())
	}
	picture, err := vtk.Open(q, o.vtk, start...)
	if errors.Is(err, output.ErrUsed) {
		err = fmt.Errorf("-vtk %s: %w: choose another place, or add -replace to remove it", o.vtk, output.ErrUsed)
	}
	return picture, err
}

// iterate runs the solver, from a checkpoint and with checkpoints as the flags say.
func (o *options) iterate(q *celerity.Queue, r *app.Run, checkpoints *app.Checkpoints, p *problem, s *conjugate.Solver) (goal conjugate.Goal, err error) {
	goal = conjugate.Goal{Tolerance: o.tolerance, Steps: o.Steps}
	if !o.Given("steps") && o.tolerance > 0 {
		goal.Steps = max(o.Steps, stepsPerNode*p.nodes.Len())
	}
	if goal.Initial, err = s.Residual(q); err != nil {
		return goal, err
	}
	stateAfter := func(step int) state {
		return state{Step: step, Nodes: p.nodes.Len(), Elements: p.cells.Len(), Initial: goal.Initial}
	}
	if o.Resume {
		var saved state
		inspect := func() (int, bool) { return saved.Step, saved == stateAfter(saved.Step) || q.DryRun() }
		if err := checkpoints.Restore(&saved, s.Buffers(), goal.Steps, inspect); err != nil {
			return goal, err
		}
		goal.First = saved.Step
	}
	snapshot := func(step int) (any, checkpoint.Buffers) { return stateAfter(step), s.Buffers() }
	err = s.Iterate(q, r, goal, func(step int) { checkpoints.After(step, snapshot) })
	return goal, checkpoints.Finish(err, snapshot)
}
