package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/celerity-go/celerity/celerity"
)

// culprit is the rank on which things go wrong. It is not the one that prints.
const culprit = 1

func init() {
	register("healthy", healthy)
	register("program-panics", midway(func(f *field) error {
		if f.q.Rank() == culprit {
			panic("the flux is negative")
		}
		return nil
	}))
	register("program-fails", midway(func(f *field) error {
		if f.q.Rank() == culprit {
			return errors.New("the input has run out")
		}
		return nil
	}))
	register("ranks-diverge", midway(func(f *field) error {
		if f.q.Rank() != culprit {
			f.advance(1)
		}
		return nil
	}))
	register("kernel-panics", midway(func(f *field) error {
		f.step(cells / 2)
		return nil
	}))
	register("host-task-panics", inHostTask(func() error { panic("the log is corrupt") }))
	register("host-task-fails", inHostTask(func() error { return errors.New("the disk is full") }))
	register("killed", inHostTask(func() error { return signalSelf(os.Kill) }))
	register("interrupted", interrupted)
	scenarios["run-twice"] = runTwice
}

// midway returns a program that has a mishap while messages are in flight.
func midway(mishap func(*field) error) func(*celerity.Queue) error {
	return func(q *celerity.Queue) error {
		f := newField(q)
		if err := q.Barrier(); err != nil {
			return err
		}
		f.advance(5)
		q.Flush()
		if err := mishap(f); err != nil {
			return err
		}
		f.advance(5)
		return f.verify(10)
	}
}

type onCulprit struct{ do func() error }

func (t *onCulprit) Run(h *celerity.Host) error {
	if h.Rank() != culprit {
		return nil
	}
	return t.do()
}

func inHostTask(mishap func() error) func(*celerity.Queue) error {
	return midway(func(f *field) error {
		celerity.HostEach(f.q, onCulprit{mishap})
		return nil
	})
}

func signalSelf(s os.Signal) error {
	self, err := os.FindProcess(os.Getpid())
	if err != nil {
		return err
	}
	return self.Signal(s)
}

// interrupted runs until one of its ranks gets a signal.
func interrupted(q *celerity.Queue) error {
	f, pairs := newField(q), 0
	for ; !q.Stopping(); pairs++ {
		if f.advance(1); pairs == 2 {
			celerity.HostEach(q, onCulprit{func() error { return signalSelf(os.Interrupt) }})
		}
	}
	err := f.verify(pairs)
	if err == nil {
		fmt.Println("stopped in good order")
	}
	return err
}

// runTwice recovers from a failed run, and leaves MPI to the runtime.
func runTwice() {
	err := celerity.Run(context.Background(), inHostTask(func() error { return errors.New("first attempt") }))
	fmt.Println("failed:", err)
	if err := celerity.Run(context.Background(), healthy); err != nil {
		fmt.Fprintln(os.Stderr, err)
		celerity.Exit(1)
	}
	celerity.Exit(0)
}
