package app

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/celerity-go/celerity/checkpoint"
)

// checkpointFlags holds the values of -checkpoint and -checkpoint-every.
type checkpointFlags struct {
	dir   string
	every int
}

// CheckpointFlags defines -checkpoint, -checkpoint-every, -resume and -replace.
func (a *App) CheckpointFlags() {
	a.Flags.StringVar(&a.checkpoints.dir, "checkpoint", "", "write a checkpoint into `DIR` at the end, or when told to stop")
	a.Flags.IntVar(&a.checkpoints.every, "checkpoint-every", 0, "also write a checkpoint every `K` steps")
	a.Flags.BoolVar(&a.Resume, "resume", false, "go on from the checkpoint until -steps in all")
	a.replaceFlag()
}

// replaceFlag defines -replace, which frames and checkpoints share.
func (a *App) replaceFlag() {
	if a.Flags.Lookup("replace") == nil {
		a.Flags.BoolVar(&a.Replace, "replace", false, "start afresh, and remove what an earlier run has left in the same places")
	}
}

func (a *App) checkCheckpointFlags() error {
	switch c := a.checkpoints; {
	case c.every < 0:
		return fmt.Errorf("-checkpoint-every %d is negative", c.every)
	case c.dir == "" && (a.Resume || c.every > 0):
		return errors.New("-resume and -checkpoint-every need -checkpoint DIR")
	case a.Resume && a.Replace:
		return errors.New("-resume and -replace exclude each other")
	}
	return nil
}

// Checkpoints are those that the flags ask for, which may be none.
type Checkpoints struct {
	// Dir is the value of -checkpoint.
	Dir string

	run   *Run
	saved int // the steps that the newest checkpoint of this run has behind it, or -1
}

// A Snapshot returns what a checkpoint holds after so many steps.
type Snapshot func(steps int) (state any, buffers checkpoint.Buffers)

// OpenCheckpoints refuses now what would otherwise fail at the first checkpoint. With -resume it
// reads the newest one's state, unless state is nil. Every rank calls it, before it makes its buffers.
func (r *Run) OpenCheckpoints(state any) (*Checkpoints, error) {
	a := r.app
	c := &Checkpoints{Dir: a.checkpoints.dir, run: r, saved: -1}
	if c.Dir == "" {
		return c, nil
	}
	if a.Resume {
		if err := checkpoint.Peek(r.q, c.Dir, state); err != nil {
			return nil, err
		}
	}
	err := r.checkFolder(c.Dir)
	if err == nil && !a.Resume && !a.Replace {
		err = checkpoint.Unused(r.q, c.Dir)
	}
	switch {
	case errors.Is(err, checkpoint.ErrUsed):
		return nil, fmt.Errorf("-checkpoint: %w: add -resume to go on from them, or -replace to remove them", err)
	case err != nil:
		return nil, fmt.Errorf("-checkpoint: %w", err)
	}
	return c, nil
}

// Restore fills a state and its buffers from the newest whole checkpoint. Then inspect says how many
// steps that state has behind it, which may not exceed limit, and whether it suits this run.
func (c *Checkpoints) Restore(state any, buffers checkpoint.Buffers, limit int, inspect func() (steps int, suits bool)) error {
	from, err := checkpoint.Resume(c.run.q, c.Dir, state, buffers)
	if err != nil {
		return err
	}
	for _, damage := range from.Damaged {
		c.run.Warn("%v", damage)
	}
	steps, suits := inspect()
	switch {
	case !suits:
		return fmt.Errorf("the newest whole checkpoint, %s, is from a run with other settings or input", from.Path)
	case steps > limit:
		return fmt.Errorf("%s is at step %d, beyond -steps %d", from.Path, steps, limit)
	}
	c.saved = steps
	c.run.Set("resumed_from", steps)
	c.run.Say("It resumed after step %d, from %s.", steps, from.Path)
	return nil
}

// After saves a checkpoint if one belongs after so many steps.
func (c *Checkpoints) After(steps int, take Snapshot) {
	if every := c.run.app.checkpoints.every; every > 0 && steps%every == 0 {
		c.save(steps, take)
	}
}

// Finish takes the result of [Run.Loop], and saves the last checkpoint unless the loop has failed.
// It returns that result, or the error of a save. If the program then returns [ErrStopped],
// the run counts as a success.
func (c *Checkpoints) Finish(loop error, take Snapshot) error {
	if c.Dir == "" || loop != nil && !errors.Is(loop, ErrStopped) {
		return loop
	}
	c.save(c.run.reached, take)
	if c.run.q.DryRun() {
		return loop
	}
	// Peek waits for the saves, so that the summary is true.
	return cmp.Or(checkpoint.Peek(c.run.q, c.Dir, nil), loop)
}

func (c *Checkpoints) save(steps int, take Snapshot) {
	if steps == c.saved {
		return
	}
	var mayReplace checkpoint.Option
	if c.run.app.Replace {
		mayReplace = checkpoint.Replace()
	}
	state, buffers := take(steps)
	checkpoint.Save(c.run.q, c.Dir, state, buffers, mayReplace)
	c.saved = steps
}
