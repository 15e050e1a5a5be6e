package main

import (
	"fmt"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/npy"
)

func init() {
	register("extra-kernels", diverging(func(f *field, odd bool) (returns bool) {
		if !odd {
			f.advance(1)
		}
		return false
	}))
	register("another-value", diverging(func(f *field, odd bool) (returns bool) {
		if trap := noTrap; odd {
			f.step(trap - 1) // which changes no result and no message
		} else {
			f.step(trap)
		}
		return false
	}))
	register("extra-fence", diverging(func(f *field, odd bool) (returns bool) {
		if odd {
			printFence(f)
		}
		return false
	}))
	register("early-return", diverging(func(_ *field, odd bool) (returns bool) { return odd }))
}

// diverging returns a program in which one rank goes its own way, after which
// all try to get data out, through a file and through a fence.
func diverging(stray func(f *field, odd bool) (returns bool)) func(*celerity.Queue) error {
	return func(q *celerity.Queue) error {
		f := newField(q)
		f.advance(2)
		if q.Rank() == culprit {
			noteMishap()
		}
		if stray(f, q.Rank() == culprit) {
			return nil
		}
		npy.Save(q, "field.npy", f.cur)
		printFence(f)
		return nil
	}
}

func printFence(f *field) {
	if _, err := celerity.Fence(f.q, f.cur).Wait(); err == nil {
		fmt.Println("a fence has returned")
	}
}
