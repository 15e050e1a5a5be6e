package celerity_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/rangemapper"
)

// onDearStep is what the tasks below do in a dear step. A kernel cannot hold a function.
var onDearStep atomic.Pointer[func(step int)]

// toil is a step that may be dear.
type toil struct {
	Out  buffer.Write2[float32]
	Step int
	Dear bool
}

func (k *toil) Run(i, j int) {
	k.Out.Set(i, j, 1)
	if k.Dear && j == 0 {
		(*onDearStep.Load())(k.Step)
	}
}

// otherToil is a step that is always dear.
type otherToil struct {
	Out  buffer.Write2[float32]
	Step int
}

func (k *otherToil) Run(i, j int) { (&toil{k.Out, k.Step, true}).Run(i, j) }

func TestStoppingAnswersWithinTwoDearSteps(t *testing.T) {
	type field = buffer.Buffer2[float32]
	const cheapSteps, asked, dearTime = 5000, 6, 25 * time.Millisecond
	same := rangemapper.OneToOne()
	submit := func(q *celerity.Queue, u field, row, step int, dear bool) {
		celerity.For2(q, grid.Size(1, 2).With(0, row, row+1), toil{u.Write(same), step, dear})
	}
	for name, c := range map[string]struct {
		dear  func(q *celerity.Queue, u field, step int)
		after int // the most steps that may follow the one in which the stop is asked for
	}{
		"a value changes": {func(q *celerity.Queue, u field, step int) { submit(q, u, 0, step, true) }, 1},
		"another kernel": {func(q *celerity.Queue, u field, step int) {
			celerity.For2(q, grid.Size(1, 2), otherToil{u.Write(same), step})
		}, 1},
		"lookahead holds the steps": {func(q *celerity.Queue, u field, step int) { submit(q, u, step+1, step, true) }, 1},
		"host tasks": {func(q *celerity.Queue, _ field, step int) {
			celerity.HostOnce(q, call{func(*celerity.Host) error { (*onDearStep.Load())(step); return nil }})
		}, 10},
	} {
		for _, ranks := range []int{1, 2} {
			t.Run(fmt.Sprint(name, " on ", ranks), func(t *testing.T) {
				ctx, stop := context.WithCancel(t.Context())
				defer stop()
				onDearStep.Store(new(func(step int) {
					time.Sleep(dearTime)
					if step == asked {
						stop()
					}
				}))
				must(t, celerity.Run(ctx, func(q *celerity.Queue) error {
					u, step := buffer.Zeros2[float32](q, 200, 2), -cheapSteps
					for ; !q.Stopping() && step < 100; step++ {
						if step < 0 {
							submit(q, u, 0, step, false)
						} else {
							c.dear(q, u, step)
						}
					}
					if after := step - 1 - asked; after > c.after {
						return fmt.Errorf("%d more steps were submitted", after)
					}
					return nil
				}, celerity.WithBackend("go"), celerity.WithRanks(ranks)))
			})
		}
	}
}

// Here nothing that is submitted would tell that the steps have turned dear.
func TestStoppingKeepsFewCheapStepsInFlight(t *testing.T) {
	const asked = 5000
	for name, c := range map[string]struct {
		submit func(q *celerity.Queue, u buffer.Buffer2[float32], step int)
		after  int
	}{
		"kernels": {func(q *celerity.Queue, u buffer.Buffer2[float32], step int) {
			celerity.For2(q, u.Bounds(), otherToil{u.Write(rangemapper.OneToOne()), step})
		}, 256},
		"host tasks": {func(q *celerity.Queue, _ buffer.Buffer2[float32], step int) {
			celerity.HostOnce(q, call{func(*celerity.Host) error { (*onDearStep.Load())(step); return nil }})
		}, 16},
	} {
		for _, ranks := range []int{1, 2} {
			t.Run(fmt.Sprint(name, " on ", ranks), func(t *testing.T) {
				ctx, stop := context.WithCancel(t.Context())
				defer stop()
				onDearStep.Store(new(func(step int) {
					if step == asked {
						stop()
					}
				}))
				must(t, celerity.Run(ctx, func(q *celerity.Queue) error {
					u, step := buffer.Zeros2[float32](q, 1, 2), 0
					for ; !q.Stopping(); step++ {
						c.submit(q, u, step)
					}
					if step-asked > c.after {
						return fmt.Errorf("%d more steps were submitted", step-asked)
					}
					return nil
				}, celerity.WithBackend("go"), celerity.WithRanks(ranks)))
			})
		}
	}
}

func TestAFailedRunDoesNotWaitForAKernelThatNeverEnds(t *testing.T) {
	started, release := make(chan struct{}), make(chan struct{})
	defer close(release)
	onDearStep.Store(new(func(int) { close(started); <-release }))
	cause := errors.New("the cause")
	err := asGo(func(q *celerity.Queue) error {
		u := buffer.Zeros2[float32](q, 1, 2)
		celerity.For2(q, u.Bounds(), otherToil{Out: u.Write(rangemapper.OneToOne())})
		q.Flush()
		if q.Rank() == 0 {
			<-started
			return cause
		}
		return q.Barrier()
	}, celerity.WithRanks(2), celerity.WithThreads(1))
	wantError(t, err, "the cause; a kernel on rank 0 has not ended")
	if !errors.Is(err, cause) {
		t.Error(err)
	}
}
