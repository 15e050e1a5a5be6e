package celerity_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/rangemapper"
)

func TestUsingTheQueueFromAnotherGoroutineIsAnError(t *testing.T) {
	type field = buffer.Buffer2[float32]
	uses := map[string]func(*celerity.Queue, field){
		"a kernel": func(q *celerity.Queue, u field) {
			celerity.For2(q, u.Bounds(), fill{Out: u.Write(rangemapper.OneToOne())})
		},
		"a host task": func(q *celerity.Queue, _ field) {
			celerity.HostOnce(q, call{func(*celerity.Host) error { return nil }})
		},
		"a collective": func(q *celerity.Queue, u field) { celerity.AllGather(q, u) },
		"a fence":      func(q *celerity.Queue, u field) { _, _ = celerity.Fence(q, u).Wait() },
		"a new buffer": func(q *celerity.Queue, _ field) { buffer.Zeros1[int](q, 4) },
		"Free":         func(_ *celerity.Queue, u field) { u.Free() },
		"Barrier":      func(q *celerity.Queue, _ field) { _ = q.Barrier() },
		"Flush":        func(q *celerity.Queue, _ field) { q.Flush() },
		"Stopping":     func(q *celerity.Queue, _ field) { q.Stopping() },
		"Notify":       func(q *celerity.Queue, _ field) { q.Notify(func() {}) },
	}
	places := map[string]func(*celerity.Queue, func()){
		"another goroutine": func(_ *celerity.Queue, use func()) {
			var running sync.WaitGroup
			running.Go(use)
			running.Go(use)
			running.Wait()
		},
		"inside the host task call at goroutines_test.go:": func(q *celerity.Queue, use func()) {
			celerity.HostEach(q, call{func(*celerity.Host) error { use(); return nil }})
		},
	}
	for name, use := range uses {
		t.Run(name, func(t *testing.T) {
			for place, elsewhere := range places {
				wantError(t, asGo(func(q *celerity.Queue) error {
					u := filled(q, "u", 4, 4)
					elsewhere(q, func() { use(q, u) })
					return q.Barrier()
				}, celerity.WithRanks(2)), "the queue is used at goroutines_test.go:", "from "+place)
			}
		})
	}
}

func TestAHostTaskMayWaitOnlyForAnEarlierFence(t *testing.T) {
	run := func(fenceFirst bool) error {
		return asGo(func(q *celerity.Queue) error {
			u, futures := filled(q, "u", 4, 4), make(chan *celerity.Future[[]float32], 1)
			if fenceFirst {
				futures <- celerity.Fence(q, u)
			}
			celerity.HostEach(q, call{func(*celerity.Host) error { _, err := (<-futures).Wait(); return err }})
			if !fenceFirst {
				futures <- celerity.Fence(q, u)
			}
			return nil
		}, celerity.WithRanks(2))
	}
	must(t, run(true))
	wantError(t, run(false), "host task call at goroutines_test.go:", "a fence that was submitted after it")
}

func TestAFunctionGivenToNotifyMayWaitForAFence(t *testing.T) {
	must(t, asGo(func(q *celerity.Queue) error {
		u, futures := buffer.Zeros1[uint64](q, 4), make(chan *celerity.Future[[]uint64], 1)
		one := buffer.FromValue(q, uint64(1))
		var got []uint64
		q.Notify(func() { got, _ = (<-futures).Wait() })
		for range 5000 { // more than may be in flight
			celerity.For1(q, u.Bounds(), raiseBy{one.Read(), u.ReadWrite(rangemapper.OneToOne())})
		}
		futures <- celerity.Fence(q, u)
		if err := q.Barrier(); err != nil || len(got) != 4 || got[3] != 5000 {
			return fmt.Errorf("got %v, %w", got, err)
		}
		return nil
	}, celerity.WithRanks(2)))
}

func TestAPanicInAFunctionGivenToNotifyFailsTheRun(t *testing.T) {
	cause := errors.New("the cause")
	err := asGo(func(q *celerity.Queue) error { q.Notify(func() { panic(cause) }); return nil }, celerity.WithRanks(2))
	wantError(t, err, "Notify", "goroutines_test.go:", cause.Error())
}
