package celerity_test

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/rangemapper"
)

type total struct {
	In  buffer.Read2[float32]
	Sum buffer.Sum[float32]
}

func (k *total) Run(i, j int) { k.Sum.Add(k.In.At(i, j)) }

func TestLoopsAreReplayedWithTheSameResultsAndMessages(t *testing.T) {
	type field = buffer.Buffer2[float32]
	for name, every := range map[string]func(q *celerity.Queue, step int, u field, sum buffer.Scalar[float32]){
		"a stencil": func(*celerity.Queue, int, field, buffer.Scalar[float32]) {},
		"a reduction and a fence": func(q *celerity.Queue, _ int, u field, sum buffer.Scalar[float32]) {
			celerity.For2(q, u.Bounds(), total{u.Read(rangemapper.OneToOne()), sum.Accumulate()})
			celerity.FenceValue(q, sum)
		},
		"frequent output": func(q *celerity.Queue, step int, u field, _ buffer.Scalar[float32]) {
			if step%5 == 0 {
				celerity.HostOnce(q, peek{u.Read(rangemapper.All()), func(*peek, *celerity.Host) error { return nil }})
			}
		},
		"output now and then": func(q *celerity.Queue, step int, u field, sum buffer.Scalar[float32]) {
			if step%40 == 0 {
				celerity.For2(q, u.Bounds(), total{u.Read(rangemapper.OneToOne()), sum.Accumulate()})
				celerity.HostFor(q, u.Bounds(), peek{u.Read(rangemapper.OneToOne()), func(*peek, *celerity.Host) error { return nil }})
				celerity.FenceValue(q, sum)
			}
		},
		"a rare break": func(q *celerity.Queue, step int, u field, _ buffer.Scalar[float32]) {
			if step%333 == 0 {
				celerity.For2(q, u.Bounds().With(0, 2, 3), fill{u.Write(rangemapper.OneToOne()), float32(step)})
			}
		},
	} {
		if testing.Short() && name != "output now and then" { // that one has every kind of task
			continue
		}
		t.Run(name, func(t *testing.T) {
			var results [2][]float32
			var counts [2][]stats
			for i, replay := range []bool{false, true} {
				counts[i] = statsOf(t, func(q *celerity.Queue) error {
					u, v, sum := filled(q, "u", 8, 8), buffer.Zeros2[float32](q, 8, 8), buffer.FromValue[float32](q, 0)
					for step := range 1500 {
						waveSteps(q, u, v, 1, celerity.Split2D())
						u, v = v, u
						every(q, step, u, sum)
					}
					last, _ := celerity.FenceValue(q, sum).Wait()
					values, err := celerity.Fence(q, u).Wait()
					if q.Rank() == 0 {
						results[i] = append(values, last)
					}
					return err
				}, celerity.WithReplay(replay), celerity.WithAuditedReplay(), celerity.WithRanks(2), celerity.WithDevices(2))
			}
			if !slices.Equal(results[0], results[1]) {
				t.Errorf("%v afresh, and %v replayed", results[0], results[1])
			}
			for rank, replayed := range counts[1] {
				if afresh := counts[0][rank]; afresh.Replayed != 0 || replayed.Replayed < replayed.Tasks*2/3 || replayed.BytesSent != afresh.BytesSent {
					t.Errorf("%+v afresh, and %+v replayed", afresh, replayed)
				}
			}
		})
	}
}

type byName struct{ Name string }

func (byName) Map(chunk, _ grid.Box) grid.Region { return chunk.Region() }

func TestRanksWhoseMappersDifferInAStringDiverge(t *testing.T) {
	wantError(t, asGo(func(q *celerity.Queue) error {
		m := byName{[]string{"plain", "other"}[q.Rank()]}
		celerity.For2(q, grid.Size(4, 4), fill{Out: buffer.New2[float32](q, 4, 4).Write(m)})
		return nil
	}, celerity.WithRanks(2)), "diverge at task 2")
}

func TestALaneThatJoinsALoopLateKeepsItsOrderInAReplay(t *testing.T) {
	for late := range 6 {
		must(t, asGo(func(q *celerity.Queue) error {
			var turns [2]atomic.Int64
			var submitted [2]int64
			for round := range 20 {
				lane := 0
				if round >= late {
					lane = (round - late + 1) % 2
				}
				for range 4 { // the tasks between two horizons
					turn := submitted[lane]
					submitted[lane]++
					celerity.HostOnce(q, call{func(*celerity.Host) error {
						time.Sleep(100 * time.Microsecond)
						if got := turns[lane].Add(1) - 1; got != turn {
							return fmt.Errorf("task %d of lane %d ran as number %d", turn, lane, got)
						}
						return nil
					}}, celerity.Lane(fmt.Sprint(lane)))
				}
			}
			return q.Barrier()
		}))
	}
}

func TestAnOutputEverySoOftenBecomesPartOfTheReplay(t *testing.T) {
	type field = buffer.Buffer2[float32]
	for name, output := range map[string]func(*celerity.Queue, field, buffer.Scalar[float32]){
		"a fence": func(q *celerity.Queue, u field, _ buffer.Scalar[float32]) { celerity.Fence(q, u) },
		"a host task": func(q *celerity.Queue, u field, _ buffer.Scalar[float32]) {
			celerity.HostFor(q, u.Bounds(), peek{In: u.Read(rangemapper.OneToOne())})
		},
		"a sum": func(q *celerity.Queue, u field, sum buffer.Scalar[float32]) {
			celerity.For2(q, u.Bounds(), total{u.Read(rangemapper.OneToOne()), sum.Reduce()})
			celerity.FenceValue(q, sum)
		},
	} {
		for _, every := range []int{7, 20, 33, 50} {
			s := statsOf(t, func(q *celerity.Queue) error {
				u, v, sum := filled(q, "u", 8, 8), filled(q, "v", 8, 8), buffer.NewScalar[float32](q)
				for step := range 1000 * every {
					waveSteps(q, u, v, 1)
					u, v = v, u
					if step%every == 0 {
						output(q, u, sum)
					}
				}
				return nil
			}, celerity.WithDryRun(4))[0]
			if s.Replayed < s.Tasks*97/100 {
				t.Errorf("%s every %d steps: %+v", name, every, s)
			}
		}
	}
}
