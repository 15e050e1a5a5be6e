package main

import (
	"fmt"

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

func (w *wave) snapshot(step int) (any, checkpoint.Buffers) {
	cells := w.u.Bounds()
	return state{Step: step, Rows: cells.Len(0), Columns: cells.Len(1), Dt: w.dt, Periodic: w.periodic}, w.fields()
}

// openCheckpoints lets a resumed run take the grid and the physics from its checkpoint. The flags
// may repeat them, but not contradict them.
func (o *options) openCheckpoints(r *app.Run, s *state) (*app.Checkpoints, error) {
	flags := *s
	c, err := r.OpenCheckpoints(s)
	switch {
	case err != nil:
		return nil, err
	case (o.Given("size") || o.in != "") && (s.Rows != flags.Rows || s.Columns != flags.Columns):
		return nil, fmt.Errorf("the checkpoint in %s has a %d×%d grid, not %d×%d", c.Dir, s.Rows, s.Columns, flags.Rows, flags.Columns)
	case o.Given("dt") && s.Dt != flags.Dt:
		return nil, fmt.Errorf("the checkpoint in %s was made with -dt %g, not %g", c.Dir, s.Dt, flags.Dt)
	case o.Given("periodic") && s.Periodic != flags.Periodic:
		return nil, fmt.Errorf("the checkpoint in %s was made with -periodic=%t", c.Dir, s.Periodic)
	}
	return c, nil
}

// restore fills the fields and the step from the newest whole checkpoint.
func (o *options) restore(c *app.Checkpoints, w *wave, s *state) error {
	planned := *s
	return c.Restore(s, w.fields(), o.Steps, func() (int, bool) {
		planned.Step = s.Step
		return s.Step, *s == planned
	})
}
