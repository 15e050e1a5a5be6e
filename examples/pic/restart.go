package main

import (
	"fmt"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/checkpoint"
	"github.com/celerity-go/celerity/examples/internal/app"
)

// plan returns the state at the start, from the flags or the checkpoint. The flags may repeat
// what the checkpoint says, but not contradict it.
func (o *options) plan(r *app.Run) (state, *app.Checkpoints, error) {
	s := state{Physics: o.physics}
	if err := s.Physics.check(); err != nil {
		return s, nil, err
	}
	c, err := r.OpenCheckpoints(&s)
	if err != nil {
		return s, nil, err
	}
	if saved := s.Physics; o.Given("cells") && saved.Cells != o.Cells || o.Given("per-cell") && saved.PerCell != o.PerCell || o.Given("dt") && saved.Dt != o.Dt ||
		o.Given("half") && saved.Half != o.Half {
		return s, nil, fmt.Errorf("the checkpoint in %s was made with -cells %d -per-cell %d -dt %g -half=%t", c.Dir, saved.Cells, saved.PerCell, saved.Dt, saved.Half)
	}
	return s, c, s.Physics.check()
}

func (p *plasma) saved() checkpoint.Buffers { return checkpoint.Buffers{"electrons": p.electrons} }

func (o *options) restore(q *celerity.Queue, c *app.Checkpoints, p *plasma, s *state) error {
	planned := s.Physics
	err := c.Restore(s, p.saved(), o.Steps, func() (int, bool) { return s.Step, s.Physics == planned })
	if err == nil {
		p.solve(q)
	}
	return err
}
