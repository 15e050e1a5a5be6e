package celerity_test

import (
	"fmt"
	"math"
	"runtime"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/rangemapper"
)

// stir is a step whose result depends on its values and on their order.
type stir struct {
	Odd  bool // followed by padding
	In   buffer.Read1[uint64]
	Step uint64
	Out  buffer.Write1[uint64]
	Salt [2]uint8
}

func stirred(left, mid, step uint64, odd bool, salt uint8) uint64 {
	if odd {
		step *= 3
	}
	return 31*mid + left + step + uint64(salt)
}

func (k *stir) Run(i int) {
	k.Out.Set(i, stirred(k.In.Clamped(i-1), k.In.At(i), k.Step, k.Odd, k.Salt[1]))
}

type addUp struct {
	In  buffer.Read1[uint64]
	Sum buffer.Sum[uint64]
}

func (k *addUp) Run(i int) { k.Sum.Add(k.In.At(i)) }

type raiseBy struct {
	By   buffer.Read0[uint64]
	Data buffer.ReadWrite1[uint64]
}

func (k *raiseBy) Run(i int) { k.Data.Set(i, k.Data.At(i)+k.By.At()) }

func TestRecycledTasksKeepTheirOwnValues(t *testing.T) {
	const n, steps = 6, 6000 // more than may be in flight
	want := make([]uint64, n)
	for step := range uint64(steps) {
		for i := n - 1; i >= 0; i-- {
			want[i] = stirred(want[max(i-1, 0)], want[i], step, step%3 == 0, uint8(step))
		}
	}
	for name, opts := range map[string][]celerity.Option{
		"alone":     nil,
		"3 ranks":   {celerity.WithRanks(3), celerity.WithDevices(2)},
		"no replay": {celerity.WithReplay(false)},
	} {
		must(t, asGo(func(q *celerity.Queue) error {
			cur, next := buffer.Zeros1[uint64](q, n), buffer.Zeros1[uint64](q, n)
			for step := range uint64(steps) {
				celerity.For1(q, cur.Bounds(), stir{step%3 == 0, cur.Read(rangemapper.Star(1)), step, next.Write(rangemapper.OneToOne()), [2]uint8{0, uint8(step)}})
				cur, next = next, cur
			}
			got, err := celerity.Fence(q, cur).Wait()
			if err == nil && fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("%s: got %v, want %v", name, got, want)
			}
			return err
		}, opts...))
	}
}

// countAllocations prepares a test for leastAllocations. It leaves the process one
// thread, or else the Go scheduler itself would allocate.
func countAllocations(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes many steps, and its count is that of the usual build")
	}
	threads := runtime.GOMAXPROCS(1)
	t.Cleanup(func() { runtime.GOMAXPROCS(threads) })
}

// leastAllocations returns the fewest allocations of the whole process in one of many
// runs of stretch, whose number is the same on every rank. What a step allocates shows in
// all of them. Most of the first dozen allocate in any case: queues and rings grow until
// they have been at their longest, and the decomposition is reviewed each time that the
// number of tasks has doubled.
func leastAllocations(stretch func()) uint64 {
	least := uint64(math.MaxUint64)
	var before, after runtime.MemStats
	for range 48 {
		runtime.ReadMemStats(&before)
		stretch()
		runtime.ReadMemStats(&after)
		least = min(least, after.Mallocs-before.Mallocs)
	}
	return least
}

func TestASteadyStepDoesNotAllocate(t *testing.T) {
	countAllocations(t)
	for _, c := range []struct{ ranks, devices, steps int }{{1, 1, 1000}, {2, 2, 200}} {
		must(t, asGo(func(q *celerity.Queue) error {
			cur, next, sum := buffer.Zeros1[uint64](q, 8), buffer.Zeros1[uint64](q, 8), buffer.NewScalar[uint64](q)
			least := leastAllocations(func() {
				for step := range uint64(c.steps) {
					celerity.For1(q, cur.Bounds(), stir{In: cur.Read(rangemapper.Star(1)), Step: step, Out: next.Write(rangemapper.OneToOne())}, celerity.Multiple(2))
					celerity.For1(q, cur.Bounds(), addUp{next.Read(rangemapper.OneToOne()), sum.Reduce()})
					celerity.For1(q, cur.Bounds(), raiseBy{sum.Read(), next.ReadWrite(rangemapper.OneToOne())})
					cur, next = next, cur
				}
			})
			if least > 0 && q.Rank() == 0 {
				t.Errorf("%+v: the steps make %d allocations", c, least)
			}
			return nil
		}, celerity.WithRanks(c.ranks), celerity.WithDevices(c.devices), celerity.WithThreads(1)))
	}
}

func TestRepeatedCollectivesDoNotAllocate(t *testing.T) {
	countAllocations(t)
	must(t, asGo(func(q *celerity.Queue) error {
		parts, sum := buffer.Zeros2[uint64](q, 2, 8), buffer.Zeros1[uint64](q, 8)
		least := leastAllocations(func() {
			for range 200 {
				celerity.AllReduce(q, sum, parts)
				celerity.ReduceScatter(q, sum, parts)
				celerity.AllGather(q, sum)
			}
		})
		if least > 0 && q.Rank() == 0 {
			t.Errorf("the collectives make %d allocations", least)
		}
		return nil
	}, celerity.WithRanks(2), celerity.WithThreads(1)))
}

func TestACollectiveOnAFreedBufferIsCaughtAfterManyGoodOnes(t *testing.T) {
	wantError(t, asGo(func(q *celerity.Queue) error {
		parts, sum := buffer.Zeros2[uint64](q, 2, 8), buffer.Zeros1[uint64](q, 8)
		for i := range 20 {
			if i == 19 {
				parts.Free()
			}
			celerity.AllReduce(q, sum, parts)
		}
		return nil
	}), "AllReduce", "used after Free")
}

func TestACycleOverManyGridsDoesNotAllocate(t *testing.T) {
	countAllocations(t)
	must(t, asGo(func(q *celerity.Queue) error {
		var levels []buffer.Buffer1[uint64]
		for n := range 12 {
			levels = append(levels, buffer.Zeros1[uint64](q, n+1))
		}
		by := buffer.FromValue(q, uint64(1))
		least := leastAllocations(func() {
			for range 40 {
				for _, level := range levels {
					for range 2 { // so that each task has two different successors
						celerity.For1(q, level.Bounds(), raiseBy{by.Read(), level.ReadWrite(rangemapper.OneToOne())})
					}
				}
			}
		})
		if least > 0 {
			t.Errorf("the cycles make %d allocations", least)
		}
		return nil
	}, celerity.WithThreads(1)))
}

type failAt struct {
	Data buffer.ReadWrite1[uint64]
	Fail bool
}

func (k *failAt) Run(int) {
	if k.Fail {
		panic("as planned")
	}
}

func nextLine() string {
	_, _, line, _ := runtime.Caller(1)
	return fmt.Sprintf("failAt at steady_test.go:%d:", line+1)
}

func TestAnErrorNamesTheLineAlthoughAnotherSubmitsTheSame(t *testing.T) {
	for name, submit := range map[string]func(*celerity.Queue, grid.Box, failAt, ...celerity.TaskOption){"called": nil, "as a value": celerity.For1[failAt]} {
		t.Run(name, func(t *testing.T) {
			var site string
			err := asGo(func(q *celerity.Queue) error {
				data := buffer.Zeros1[uint64](q, 4)
				k := failAt{Data: data.ReadWrite(rangemapper.OneToOne())}
				for range 20 {
					if submit == nil {
						celerity.For1(q, data.Bounds(), k)
					} else {
						submit(q, data.Bounds(), k)
					}
				}
				k.Fail = true
				if submit == nil {
					site = nextLine()
					celerity.For1(q, data.Bounds(), k)
				} else {
					site = nextLine()
					submit(q, data.Bounds(), k)
				}
				return nil
			})
			wantError(t, err, site, "as planned")
		})
	}
}

func TestAMistakeAfterManyGoodStepsIsCaught(t *testing.T) {
	type step struct {
		data buffer.Buffer1[uint64]
		rng  grid.Box
		m    rangemapper.Mapper
		opts []celerity.TaskOption
	}
	for want, spoil := range map[string]func(*step){
		"used after Free": func(s *step) { s.data.Free() },
		"has no buffer":   func(s *step) { s.data = buffer.Buffer1[uint64]{} },
		"has 2 axes":      func(s *step) { s.rng = grid.Size(4, 1) },
		"mapper is nil":   func(s *step) { s.m = nil },
		"Stride":          func(s *step) { s.opts = append(s.opts, celerity.Stride(0)) },
	} {
		wantError(t, asGo(func(q *celerity.Queue) error {
			s := step{buffer.Zeros1[uint64](q, 4), grid.Size(4), rangemapper.OneToOne(), nil}
			for i := range 20 {
				if i == 19 {
					spoil(&s)
				}
				celerity.For1(q, s.rng, failAt{Data: s.data.ReadWrite(s.m)}, s.opts...)
			}
			return nil
		}), want)
	}
}
