package main

import (
	"fmt"
	"os"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/checkpoint"
)

// These scenarios follow each other in one directory.
func init() {
	const dir = "state"
	type state struct{ Pairs int }
	saveNext := func(f *field, s *state) {
		f.advance(1)
		s.Pairs++
		checkpoint.Save(f.q, dir, s, checkpoint.Buffers{"field": f.cur})
	}
	register("checkpoints-twice", func(q *celerity.Queue) error {
		f, s := newField(q), state{}
		saveNext(f, &s)
		saveNext(f, &s)
		return nil
	})
	register("resumes-until-stopped", func(q *celerity.Queue) error {
		f, s := newField(q), state{}
		if _, err := checkpoint.Resume(q, dir, &s, checkpoint.Buffers{"field": f.cur}); err != nil {
			return err
		}
		if err := f.verify(s.Pairs); err != nil {
			return err
		}
		q.Stopping() // so that the signal is only a request
		celerity.HostEach(q, onCulprit{func() error { return signalSelf(os.Interrupt) }})
		for !q.Stopping() {
		}
		saveNext(f, &s)
		return fmt.Errorf("stopped after %d pairs", s.Pairs)
	})
	register("resumes-a-larger-state", func(q *celerity.Queue) error {
		var s struct{ Pairs, Time int }
		_, err := checkpoint.Resume(q, dir, &s, checkpoint.Buffers{"field": newField(q).cur})
		return err
	})
}
