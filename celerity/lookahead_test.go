package celerity_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/rangemapper"
)

type stats struct {
	Rank, Tasks, Replayed, Instructions, Allocations, Resizes, Moves int

	MessagesSent int `json:"messages_sent"`
	BytesSent    int `json:"bytes_sent"`
	PeakBytes    int `json:"peak_bytes"`
}

func statsOf(t *testing.T, program func(*celerity.Queue) error, opts ...celerity.Option) []stats {
	t.Helper()
	path := filepath.Join(t.TempDir(), "stats.json")
	must(t, asGo(program, append(opts, celerity.WithStats(path))...))
	return readStats(t, path)
}

func readStats(t *testing.T, path string) (all []stats) {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	must(t, json.Unmarshal(text, &all))
	return all
}

// growing writes a history row by row, and calls between after each.
func growing(rows int, between func(*celerity.Queue)) func(*celerity.Queue) error {
	return func(q *celerity.Queue) error {
		history := buffer.New2[float32](q, rows, 8)
		for t := range rows {
			celerity.For1(q, grid.Size(8), extend{
				Past: history.Read(rangemapper.Axes(rangemapper.Between(0, t), rangemapper.Whole())),
				Now:  history.Overwrite(rangemapper.Axes(rangemapper.Between(t, t+1), rangemapper.Along(0))),
				T:    t,
			})
			between(q)
		}
		last, err := celerity.FenceBox(q, history, history.Bounds().With(0, rows-1, rows)).Wait()
		if err == nil && last[3] != float32(rows) {
			err = fmt.Errorf("the last row is %v", last)
		}
		return err
	}
}

func TestLookaheadRemovesTheResizesOfAGrowingBuffer(t *testing.T) {
	for mode, resizes := range map[string]bool{"auto": false, "infinite": false, "none": true} {
		for _, s := range statsOf(t, growing(100, func(q *celerity.Queue) { q.Stopping() }), celerity.WithLookahead(mode), celerity.WithRanks(2), celerity.WithDevices(2)) {
			if resizes && s.Resizes < 100 || !resizes && s.Resizes > 0 {
				t.Errorf("%s: %+v", mode, s)
			}
		}
	}
}

func TestAllocationsGrowGeometricallyWhenLookaheadIsCutShort(t *testing.T) {
	if s := statsOf(t, growing(1000, (*celerity.Queue).Flush))[0]; s.Resizes > 15 {
		t.Errorf("%+v", s)
	}
}

func TestAProgramMayWaitForAHostTaskThatLookaheadHolds(t *testing.T) {
	for _, mode := range []string{"auto", "infinite"} {
		seen := make(chan float32, 1)
		must(t, asGo(func(q *celerity.Queue) error {
			b := filled(q, "b", 6, 6)
			celerity.HostOnce(q, peek{b.Read(rangemapper.All()), func(p *peek, _ *celerity.Host) error {
				seen <- p.In.At(5, 5)
				close(seen)
				return nil
			}})
			if v, first := <-seen; first && v != 1 { // every rank waits, also those with only data to send
				t.Errorf("the task saw %v", v)
			}
			return nil
		}, celerity.WithLookahead(mode), celerity.WithRanks(3)))
	}
}

func TestAProgramMayPollForAHostTaskThatLookaheadHolds(t *testing.T) {
	for name, poll := range map[string]func(*celerity.Queue){
		"Stopping": func(q *celerity.Queue) { q.Stopping() },
		"Notify":   func(q *celerity.Queue) { q.Notify(func() {}); time.Sleep(time.Millisecond) },
	} {
		must(t, asGo(func(q *celerity.Queue) error {
			var ran atomic.Bool
			filled(q, "b", 6, 6)
			celerity.HostOnce(q, call{func(*celerity.Host) error { ran.Store(true); return nil }})
			for start := time.Now(); !ran.Load(); poll(q) {
				if time.Since(start) > time.Minute {
					return fmt.Errorf("the task does not start while the program calls %s", name)
				}
			}
			return nil
		}))
	}
}

func TestStatsCountWhatIsSentAndHeld(t *testing.T) {
	all := statsOf(t, func(q *celerity.Queue) error { waves(30, 10)(q); return nil }, celerity.WithRanks(3))
	for rank, neighbours := range []int{1, 2, 1} {
		s := all[rank]
		if s.Rank != rank || s.MessagesSent != 10*neighbours || s.BytesSent != 10*neighbours*30*4 || s.Allocations != 2 || s.PeakBytes != 2*(10+neighbours)*30*4 {
			t.Errorf("%+v", s)
		}
	}
}

func TestInitialDataIsReleasedOnceItIsOverwritten(t *testing.T) {
	const bytes = 4 * 64 * 64
	s := statsOf(t, func(q *celerity.Queue) error {
		a := buffer.From2(q, make([]float32, 64*64), 64, 64)
		celerity.For2(q, a.Bounds(), fill{Out: a.Write(rangemapper.OneToOne())})
		err := q.Barrier()
		filled(q, "b", 64, 64)
		return err
	})[0]
	if s.PeakBytes != 2*bytes {
		t.Errorf("%+v", s)
	}
}

func TestBuffersThatAreMadeAndFreedInALoopDoNotPileUp(t *testing.T) {
	s := statsOf(t, func(q *celerity.Queue) error {
		for range 300 {
			filled(q, "b", 16, 16).Free()
		}
		return nil
	})[0]
	if s.PeakBytes != 4*16*16 {
		t.Errorf("%+v", s)
	}
}

func TestASlowHostTaskDoesNotStallKernelsOrOtherLanes(t *testing.T) {
	must(t, asGo(func(q *celerity.Queue) error {
		release := make(chan struct{})
		defer close(release)
		constant, u := filled(q, "constant", 8, 8), filled(q, "u", 8, 8)
		celerity.HostFor(q, u.Bounds(), peek{u.Read(rangemapper.OneToOne()), func(p *peek, h *celerity.Host) error {
			<-release
			if v := p.In.At(h.Chunk().Lo(0), 0); v != 1 {
				return fmt.Errorf("the task saw %v, which is not the value at its submit", v)
			}
			return nil
		}}, celerity.Lane("slow"))
		for range 100 {
			celerity.For2(q, u.Bounds(), wave{constant.Read(rangemapper.Star(1)), u.ReadWrite(rangemapper.OneToOne())})
		}
		other := make(chan struct{})
		celerity.HostEach(q, call{func(*celerity.Host) error { close(other); return nil }})
		defer time.AfterFunc(time.Minute, func() { panic("the slow task stalls the others") }).Stop()
		<-other
		_, err := celerity.Fence(q, u).Wait()
		return err
	}, celerity.WithRanks(2)))
}
