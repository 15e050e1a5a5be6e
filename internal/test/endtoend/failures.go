package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/files/atomicfile"
	"github.com/celerity-go/celerity/rangemapper"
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
	register("kernel-panics", midway(func(f *field) error {
		f.step(cells / 2)
		return nil
	}))
	register("all-fail", midway(func(f *field) error {
		if f.q.Rank() == 0 {
			time.Sleep(5 * time.Millisecond) // it need not be the first
		}
		return errors.New("the input has run out")
	}))
	register("all-misuse", midway(func(f *field) error {
		f.cur.Free()
		return nil
	}))
	register("submits-elsewhere", midway(func(f *field) error {
		var running sync.WaitGroup
		running.Go(func() { f.advance(1) })
		running.Wait()
		return nil
	}))
	register("fences-in-host-task", midway(func(f *field) error {
		celerity.HostEach(f.q, onCulprit{func() error { return f.verify(5) }})
		return f.q.Barrier()
	}))
	register("waits-in-notify", waitsInNotify)
	register("turns-dear", turnsDear)
	register("host-task-panics", inHostTask(func() error { panic("the log is corrupt") }))
	register("host-task-fails", inHostTask(func() error { return errors.New("the disk is full") }))
	register("killed", inHostTask(func() error { return signalSelf(os.Kill) }))
	register("buffer-too-large", midway(func(f *field) error {
		huge := buffer.New1[uint8](f.q, 1<<50).Named("huge")
		celerity.For1(f.q, huge.Bounds(), mark{huge.Overwrite(rangemapper.OneToOne())}, onDevice(f.q, culprit))
		return nil
	}))
	register("heap-exhausted", inHostTask(func() error { return fmt.Errorf("got %d bytes", len(make([]byte, 1<<40))) }))
	register("stalled", func(q *celerity.Queue) error {
		celerity.HostEach(q, onCulprit{func() error { time.Sleep(2 * time.Second); return nil }})
		return nil
	})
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
		if q.Rank() == culprit {
			noteMishap()
		}
		if err := mishap(f); err != nil {
			return err
		}
		f.advance(5)
		return f.verify(10)
	}
}

// noteMishap tells a test when things began to go wrong, and in which process.
func noteMishap() {
	if path := os.Getenv("CELERITY_TEST_MISHAP"); path != "" {
		_ = atomicfile.Write(path, fmt.Append(nil, os.Getpid())) // the test misses the file
	}
}

func onDevice(q *celerity.Queue, device int) celerity.TaskOption {
	return celerity.Place(celerity.NewMesh(q.Ranks()*q.Devices()).At(0, device))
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
		f.advance(1)
		if pairs == 2 {
			celerity.HostEach(q, onCulprit{func() error { return signalSelf(os.Interrupt) }})
		}
	}
	err := f.verify(pairs)
	if err == nil {
		fmt.Println("stopped in good order")
	}
	return err
}

// turnsDear gets a signal when its cheap steps have given way to dear ones.
func turnsDear(q *celerity.Queue) error {
	const cheapSteps = 5000
	f, cheap, step := newField(q), buffer.New1[uint8](q, 8), 0
	for ; !q.Stopping(); step++ {
		if step == cheapSteps {
			celerity.HostEach(q, onCulprit{func() error { return signalSelf(os.Interrupt) }})
		}
		if step < cheapSteps {
			celerity.For1(q, cheap.Bounds(), mark{cheap.Overwrite(rangemapper.OneToOne())})
		} else {
			f.advance(1)
			time.Sleep(100 * time.Millisecond)
		}
	}
	if dear := step - cheapSteps; dear > 10 {
		return fmt.Errorf("%d dear steps have run", dear)
	}
	fmt.Println("stopped in good order")
	return nil
}

// waitsInNotify has a function given to Notify wait for a later fence.
func waitsInNotify(q *celerity.Queue) error {
	f, later := newField(q), make(chan *celerity.Future[[]int], 1)
	f.advance(1)
	q.Notify(func() {
		if values, err := (<-later).Wait(); err == nil && values[0] == 20*(cells+1) {
			fmt.Println("right in Notify")
		}
	})
	f.advance(19)
	later <- celerity.Fence(q, f.cur)
	return q.Barrier()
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
