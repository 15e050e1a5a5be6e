//go:build unix

package main

import (
	"context"
	"errors"
	"path/filepath"
	"syscall"
	"time"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/npy"
	"github.com/celerity-go/celerity/rangemapper"
)

func init() {
	register("cannot-write", midway(func(f *field) error {
		if f.q.Rank() == culprit {
			if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 4096, Max: 4096}); err != nil {
				return err
			}
		}
		npy.Save(f.q, "field.npy", f.cur)
		return nil
	}))
	register("half-saved", halfSaved)
	register("saves-and-fails", midway(func(f *field) error {
		npy.Save(f.q, "field.npy", f.cur)
		if f.q.Rank() == culprit {
			return errors.New("the input has run out")
		}
		return nil
	}))
	register("fails-and-saves", midway(func(f *field) error {
		if f.q.Rank() == culprit {
			time.Sleep(time.Second) // so that rank 0 has submitted the save, and can name it
		}
		f.step(cells / 2)
		npy.Save(f.q, "field.npy", f.cur)
		return nil
	}))
	register("stopped", midway(func(f *field) error {
		if f.q.Rank() == culprit {
			return signalSelf(syscall.SIGSTOP)
		}
		return nil
	}))
	register("fence-too-large", func(q *celerity.Queue) error {
		if err := syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: 4 << 30, Max: 4 << 30}); err != nil {
			return err
		}
		// Its pages are never touched. It gets to the limit in steps that would each fit.
		zeros := buffer.Zeros1[byte](q, 200<<20)
		var kept []*celerity.Future[[]byte]
		for range 25 {
			kept = append(kept, celerity.Fence(q, zeros))
		}
		_, err := kept[0].Wait()
		return err
	})
}

// halfSaved starts a save that the culprit holds up until the run fails.
func halfSaved(q *celerity.Queue) error {
	f := newField(q)
	f.advance(1)
	celerity.HostFor(q, f.cur.Bounds(), obstacle{f.cur.ReadWrite(rangemapper.OneToOne())})
	npy.Save(q, "field.npy", f.cur)
	return nil
}

// An obstacle keeps the culprit's part of a buffer from the tasks after it.
type obstacle struct{ Part buffer.ReadWrite1[int] }

func (*obstacle) Run(h *celerity.Host) error {
	for noted := false; h.Rank() == culprit && h.Context().Err() == nil; time.Sleep(time.Millisecond) {
		if drafts, _ := filepath.Glob("*.partial"); len(drafts) > 0 && !noted {
			noted = true
			noteMishap()
		}
	}
	return context.Cause(h.Context())
}
