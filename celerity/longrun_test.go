package celerity_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/rangemapper"
)

// logging writes one row of a history in each step, and reads it only at the end.
func logging(rows int, between func(*celerity.Queue)) func(*celerity.Queue) error {
	return func(q *celerity.Queue) error {
		history := buffer.New2[float32](q, rows, 8)
		for t := range rows {
			row := rangemapper.Axes(rangemapper.Between(t, t+1), rangemapper.Along(0))
			celerity.For1(q, grid.Size(8), stamp{history.Overwrite(row), t})
			between(q)
		}
		all, err := celerity.Fence(q, history).Wait()
		for i, v := range all {
			if v != float32(i) {
				return fmt.Errorf("element %d is %v", i, v)
			}
		}
		return err
	}
}

type stamp struct {
	Now buffer.Write2[float32]
	T   int
}

func (k *stamp) Run(j int) { k.Now.Set(k.T, j, float32(8*k.T+j)) }

func TestTheRowsOfAHistoryAreRecordedAndSentAsOne(t *testing.T) {
	for _, s := range statsOf(t, logging(500, func(*celerity.Queue) {}), celerity.WithRanks(2)) {
		if s.MessagesSent != 1 {
			t.Errorf("%+v", s)
		}
	}
}

func TestASeriesWrittenOverRangesOfOneRowIsRecordedAndSentAsOne(t *testing.T) {
	for _, columns := range []int{1, 8} {
		s := statsOf(t, func(q *celerity.Queue) error {
			series := buffer.New2[float32](q, 500, columns)
			for t := range 500 {
				celerity.For2(q, series.Bounds().With(0, t, t+1), fill{series.Write(rangemapper.OneToOne()), float32(t)})
			}
			all, err := celerity.Fence(q, series).Wait()
			for i, v := range all {
				if v != float32(i/columns) {
					return fmt.Errorf("element %d is %v", i, v)
				}
			}
			return err
		}, celerity.WithRanks(2))[0]
		if s.MessagesSent != 1 {
			t.Errorf("%d columns: %+v", columns, s)
		}
	}
}

type tally struct {
	Counts buffer.Sum2[int32]
	T      int
}

func (k *tally) Run(i int) { k.Counts.Add(k.T, i%2, int32(k.T)) }

func TestEachRowOfAHistoryMayBeAReductionThatIsReadAtTheEnd(t *testing.T) {
	must(t, asGo(func(q *celerity.Queue) error {
		counts := buffer.New2[int32](q, 300, 2)
		for t := range 300 {
			celerity.For1(q, grid.Size(8), tally{counts.Reduce(rangemapper.Fixed(counts.Bounds().With(0, t, t+1))), t})
		}
		all, err := celerity.Fence(q, counts).Wait()
		for i, v := range all {
			if v != int32(i/2*4) {
				return fmt.Errorf("element %d is %v", i, v)
			}
		}
		return err
	}, celerity.WithRanks(2), celerity.WithDevices(2)))
}

func TestAHistoryThatLookaheadCannotSeeAheadInTakesFewAllocations(t *testing.T) {
	if s := statsOf(t, logging(1000, (*celerity.Queue).Flush))[0]; s.Allocations > 30 || s.Resizes > 0 || s.PeakBytes != 1000*8*4 {
		t.Errorf("%+v", s)
	}
}

func TestALoopThatMakesABufferInEachStepIsNotHeldToItsEnd(t *testing.T) {
	// The program may run some thousands of steps ahead in any case. At the end of this
	// many, lookahead would not yet be full.
	const steps = 15_000
	must(t, asGo(func(q *celerity.Queue) error {
		var someHaveRun atomic.Bool
		u := filled(q, "u", 4, 4)
		for step := 0; !someHaveRun.Load(); step++ {
			if step == steps {
				return fmt.Errorf("none of %d steps has run", steps)
			}
			next := buffer.New2[float32](q, 4, 4)
			celerity.For2(q, u.Bounds(), shift{In: u.Read(rangemapper.OneToOne()), Out: next.Write(rangemapper.OneToOne())})
			u.Free()
			u = next
			q.Notify(func() { someHaveRun.Store(true) })
		}
		return nil
	}))
}

func TestFramesThatAreGivenAndFreedInALoopDoNotPileUp(t *testing.T) {
	const frames, most = 40, 20 // of 4 MiB each
	frame := make([]float32, 1<<20)
	must(t, asGo(func(q *celerity.Queue) error {
		var used atomic.Int64
		for made := range int64(frames) {
			b := buffer.From2(q, frame, 1<<10, 1<<10)
			if waiting := made - used.Load(); waiting > most {
				return fmt.Errorf("%d frames are in memory", waiting)
			}
			sum := buffer.NewScalar[float32](q)
			corner := grid.Size(1, 1)
			celerity.For2(q, corner, total{b.Read(rangemapper.OneToOne()), sum.Reduce()})
			celerity.HostOnce(q, peek{b.Read(rangemapper.Fixed(corner)), func(*peek, *celerity.Host) error { used.Add(1); return nil }})
			b.Free()
		}
		return nil
	}, celerity.WithLookahead("infinite")))
}

func TestRanksThatExchangeNoDataDoNotDriftApartWithoutLimit(t *testing.T) {
	const steps, most = 70_000, 1 << 16
	var submitted atomic.Int64 // by rank 0
	must(t, asGo(func(q *celerity.Queue) error {
		u := filled(q, "u", 2, 1)
		for seen := int64(0); q.Rank() == 1 && (seen == 0 || seen != submitted.Load()); time.Sleep(100 * time.Millisecond) {
			seen = submitted.Load()
			if seen > most {
				return fmt.Errorf("rank 0 is %d tasks ahead", seen)
			}
		}
		for range steps {
			celerity.For2(q, u.Bounds(), fill{Out: u.Write(rangemapper.OneToOne())})
			if q.Rank() == 0 {
				submitted.Add(1)
			}
		}
		return nil
	}, celerity.WithRanks(2)))
}
