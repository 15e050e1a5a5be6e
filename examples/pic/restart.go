package main

import (
	"errors"
	"fmt"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/checkpoint"
	"github.com/celerity-go/celerity/examples/internal/app"
)

// plan returns the state at the start, from the flags or the checkpoint. The flags may repeat
// what the checkpoint says, but not contradict it.
func (o *options) plan(q *celerity.Queue, r *app.Run) (state, error) {
	s := state{Physics: o.physics}
	switch {
	case o.resume && o.checkpoint == "":
		return s, errors.New("-resume needs -checkpoint DIR")
	case o.resume && o.Replace:
		return s, errors.New("-resume and -replace exclude each other")
	case o.checkpoint == "":
		return s, s.Physics.check()
	}
	if err := r.CheckFolder(o.checkpoint); err != nil {
		return s, fmt.Errorf("-checkpoint: %w", err)
	}
	if o.resume {
		if err := checkpoint.Peek(q, o.checkpoint, &s); err != nil {
			return s, err
		}
	} else if err := checkpoint.Unused(q, o.checkpoint); err != nil && !o.Replace {
		return s, fmt.Errorf("-checkpoint: %w: add -resume to go on from them, or -replace to remove them", err)
	}
	if saved := s.Physics; o.Given("cells") && saved.Cells != o.Cells || o.Given("per-cell") && saved.PerCell != o.PerCell || o.Given("dt") && saved.Dt != o.Dt ||
		o.Given("half") && saved.Half != o.Half {
		return s, fmt.Errorf("the checkpoint in %s was made with -cells %d -per-cell %d -dt %g -half=%t", o.checkpoint, saved.Cells, saved.PerCell, saved.Dt, saved.Half)
	}
	return s, s.Physics.check()
}

func (o *options) restore(q *celerity.Queue, r *app.Run, p *plasma, s *state) error {
	planned := s.Physics
	from, err := checkpoint.Resume(q, o.checkpoint, s, checkpoint.Buffers{"electrons": p.electrons})
	if err != nil {
		return err
	}
	for _, damage := range from.Damaged {
		r.Warn("%v", damage)
	}
	switch {
	case s.Physics != planned:
		return fmt.Errorf("the only whole checkpoint, %s, is from a run with other settings", from.Path)
	case s.Step > o.Steps:
		return fmt.Errorf("%s is at step %d, beyond -steps %d", from.Path, s.Step, o.Steps)
	}
	r.Set("resumed_from", s.Step)
	r.Say("It resumed after step %d, from %s.", s.Step, from.Path)
	p.solve(q)
	return nil
}

// save writes a checkpoint, and waits for it, so that the summary is true.
func (o *options) save(q *celerity.Queue, p *plasma, s *state) error {
	var mayReplace checkpoint.Option
	if o.Replace {
		mayReplace = checkpoint.Replace()
	}
	checkpoint.Save(q, o.checkpoint, s, checkpoint.Buffers{"electrons": p.electrons}, mayReplace)
	if q.DryRun() {
		return nil
	}
	return checkpoint.Peek(q, o.checkpoint, nil)
}
