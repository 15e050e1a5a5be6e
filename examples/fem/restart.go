package main

import (
	"cmp"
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

// openFolders refuses now what would otherwise fail after the run. It returns the series of -vtk, or nil.
func (o *options) openFolders(q *celerity.Queue, r *app.Run) (picture *vtk.Series, err error) {
	if o.checkpoint != "" {
		err = r.CheckFolder(o.checkpoint)
		if err == nil && !o.resume && !o.Replace {
			err = checkpoint.Unused(q, o.checkpoint)
		}
	}
	if err == nil && o.vtk != "" {
		var start []output.Option
		if o.Replace || o.resume {
			start = append(start, output.Replace())
		}
		picture, err = vtk.Open(q, o.vtk, start...)
	}
	switch {
	case errors.Is(err, checkpoint.ErrUsed):
		err = fmt.Errorf("%w: add -resume to go on from them, or -replace to remove them", err)
	case errors.Is(err, output.ErrUsed):
		err = fmt.Errorf("-vtk %s: %w: choose another place, or add -replace to remove it", o.vtk, output.ErrUsed)
	}
	return picture, err
}

// iterate runs the solver, from a checkpoint and with checkpoints as the flags say.
func (o *options) iterate(q *celerity.Queue, r *app.Run, p *problem, s *conjugate.Solver) (goal conjugate.Goal, err error) {
	goal = conjugate.Goal{Tolerance: o.tolerance, Steps: o.Steps}
	if !o.Given("steps") && o.tolerance > 0 {
		goal.Steps = max(o.Steps, stepsPerNode*p.nodes.Len())
	}
	if goal.Initial, err = s.Residual(q); err != nil {
		return goal, err
	}
	now := state{Step: -1, Nodes: p.nodes.Len(), Elements: p.cells.Len(), Initial: goal.Initial}
	if o.resume {
		if now.Step, err = o.restore(q, r, s, now, goal.Steps); err != nil {
			return goal, err
		}
		goal.First = now.Step
	}
	save := func(step int) {
		var mayReplace checkpoint.Option
		if o.Replace {
			mayReplace = checkpoint.Replace()
		}
		if step != now.Step {
			now.Step = step
			checkpoint.Save(q, o.checkpoint, now, s.Buffers(), mayReplace)
		}
	}
	err = s.Iterate(q, r, goal, func(step int) {
		if o.every > 0 && step%o.every == 0 {
			save(step)
		}
	})
	if o.checkpoint == "" || err != nil && !errors.Is(err, app.ErrStopped) {
		return goal, err
	}
	if save(r.Reached()); !q.DryRun() { // waits for the saves, so that the summary is true
		err = cmp.Or(checkpoint.Peek(q, o.checkpoint, nil), err)
	}
	return goal, err
}

// restore fills the solver from the newest whole checkpoint, and returns its step.
func (o *options) restore(q *celerity.Queue, r *app.Run, s *conjugate.Solver, want state, steps int) (int, error) {
	var saved state
	from, err := checkpoint.Resume(q, o.checkpoint, &saved, s.Buffers())
	if err != nil {
		return 0, err
	}
	for _, damage := range from.Damaged {
		r.Warn("%v", damage)
	}
	if want.Step = saved.Step; saved != want && !q.DryRun() {
		return 0, fmt.Errorf("%s is from a run on another mesh", from.Path)
	}
	if saved.Step > steps {
		return 0, fmt.Errorf("%s is at step %d, beyond -steps %d", from.Path, saved.Step, steps)
	}
	r.Set("resumed_from", saved.Step)
	r.Say("It resumed after step %d, from %s.", saved.Step, from.Path)
	return saved.Step, nil
}
