package main

import (
	"errors"
	"fmt"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/checkpoint"
	"github.com/celerity-go/celerity/examples/internal/app"
)

// state is what a checkpoint holds beside the two fields.
type state struct {
	Step          int
	Rows, Columns int
	Dt            float32
	Periodic      bool
}

func (w *wave) fields() checkpoint.Buffers { return checkpoint.Buffers{"u": w.u, "prev": w.prev} }

func (o *options) save(q *celerity.Queue, w *wave, step int) {
	cells := w.u.Bounds()
	s := state{Step: step, Rows: cells.Len(0), Columns: cells.Len(1), Dt: w.dt, Periodic: w.periodic}
	var mayReplace checkpoint.Option
	if o.Replace {
		mayReplace = checkpoint.Replace()
	}
	checkpoint.Save(q, o.checkpoint, s, w.fields(), mayReplace)
}

// checkFolder refuses now what would otherwise fail at the first checkpoint.
func (o *options) checkFolder(q *celerity.Queue, r *app.Run) error {
	if err := r.CheckFolder(o.checkpoint); err != nil || o.resume || o.Replace {
		return err
	}
	err := checkpoint.Unused(q, o.checkpoint)
	if errors.Is(err, checkpoint.ErrUsed) {
		return fmt.Errorf("%w: add -resume to go on from them, or -replace to remove them", err)
	}
	return err
}

// planResume takes the grid and the physics from the checkpoint. The flags may
// repeat them, but not contradict them.
func (o *options) planResume(q *celerity.Queue, flags state) (state, error) {
	var s state
	if err := checkpoint.Peek(q, o.checkpoint, &s); err != nil {
		return s, err
	}
	switch {
	case (o.Given("size") || o.in != "") && (s.Rows != flags.Rows || s.Columns != flags.Columns):
		return s, fmt.Errorf("the checkpoint in %s has a %d×%d grid, not %d×%d", o.checkpoint, s.Rows, s.Columns, flags.Rows, flags.Columns)
	case o.Given("dt") && s.Dt != flags.Dt:
		return s, fmt.Errorf("the checkpoint in %s was made with -dt %g, not %g", o.checkpoint, s.Dt, flags.Dt)
	case o.Given("periodic") && s.Periodic != flags.Periodic:
		return s, fmt.Errorf("the checkpoint in %s was made with -periodic=%t", o.checkpoint, s.Periodic)
	}
	return s, nil
}

// restore fills the fields from the newest whole checkpoint, and returns its step.
func (o *options) restore(q *celerity.Queue, r *app.Run, w *wave, planned state) (int, error) {
	var s state
	from, err := checkpoint.Resume(q, o.checkpoint, &s, w.fields())
	if err != nil {
		return 0, err
	}
	for _, damage := range from.Damaged {
		r.Warn("%v", damage)
	}
	planned.Step = s.Step
	if s != planned {
		return 0, fmt.Errorf("the only whole checkpoint, %s, is from a run with other settings", from.Path)
	}
	if s.Step > o.Steps {
		return 0, fmt.Errorf("%s is at step %d, beyond -steps %d", from.Path, s.Step, o.Steps)
	}
	r.Set("resumed_from", s.Step)
	r.Say("It resumed after step %d, from %s.", s.Step, from.Path)
	return s.Step, nil
}
