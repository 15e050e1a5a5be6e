package celerity_test

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/run/trace"
	rm "github.com/celerity-go/celerity/rangemapper"
)

// dawdle is a stencil whose first items are dear. They sleep, so that a loaded machine makes
// no difference to which rank is the busiest.
type dawdle struct {
	In   buffer.Read1[float64]
	Out  buffer.Write1[float64]
	Dear int
}

func (k *dawdle) Run(i int) {
	if i < k.Dear {
		time.Sleep(time.Millisecond)
	}
	k.Out.Set(i, (k.In.Clamped(i-1)+k.In.Clamped(i+1))/2+math.Exp2(float64(i*7%40))/3)
}

// rounding adds as the processor does, so that its result shows the order.
type rounding struct{}

func (rounding) Identity() float64            { return 0 }
func (rounding) Combine(a, b float64) float64 { return a + b }

type roundedSum struct {
	In  buffer.Read1[float64]
	Sum buffer.Reduction[float64, rounding]
}

func (k *roundedSum) Run(i int) { k.Sum.Add(k.In.At(i)) }

type visiting struct {
	Data  buffer.ReadWrite1[float64]
	visit func(grid.Box)
}

func (v *visiting) Run(h *celerity.Host) error { v.visit(h.Chunk()); return nil }

// A rod is a field that dawdle works on.
type rod struct {
	q    *celerity.Queue
	u, v buffer.Buffer1[float64]
	sum  buffer.Scalar[float64]
}

const rodLength = 64

func newRod(q *celerity.Queue) *rod {
	return &rod{q, buffer.Zeros1[float64](q, rodLength), buffer.Zeros1[float64](q, rodLength), buffer.NewScalar[float64](q)}
}

func (r *rod) steps(n, dear int) {
	for range n {
		celerity.For1(r.q, r.u.Bounds(), dawdle{r.u.Read(rm.Star(1)), r.v.Write(rm.OneToOne()), dear})
		r.u, r.v = r.v, r.u
	}
}

func (r *rod) addUp() {
	celerity.For1(r.q, r.u.Bounds(), roundedSum{r.u.Read(rm.OneToOne()), r.sum.Reduce()})
}

func (r *rod) visit(f func(grid.Box)) {
	celerity.HostFor(r.q, r.u.Bounds(), visiting{r.u.ReadWrite(rm.OneToOne()), f})
}

// measured returns the options of two ranks that are balanced by their real times.
func measured(t *testing.T, more ...celerity.Option) []celerity.Option {
	if runtime.NumCPU() < 2 {
		t.Skip("ranks that share their cores are not balanced")
	}
	return append([]celerity.Option{celerity.WithRanks(2), celerity.WithThreads(1), celerity.WithBalance(true)}, more...)
}

func TestTheCutsOfAnUnevenLoopMoveAndTheTraceSaysSo(t *testing.T) {
	t.Parallel()
	const dear = 16
	path := filepath.Join(t.TempDir(), "trace.json")
	var fields [2][]float64
	var moves [2]int
	// A loaded machine may spoil some readings, and so need more steps.
	for steps := 60; moves[1] == 0 && steps < 1000; steps *= 4 {
		for i, opts := range [][]celerity.Option{nil, measured(t, celerity.WithTrace(path))} {
			moves[i] = statsOf(t, func(q *celerity.Queue) error {
				r := newRod(q)
				r.steps(steps, i*dear)
				field, err := celerity.Fence(q, r.u).Wait()
				if q.Rank() == 0 {
					fields[i] = field
				}
				return err
			}, opts...)[0].Moves
		}
	}
	if !slices.Equal(fields[0], fields[1]) {
		t.Errorf("alone the field is %v, and balanced %v", fields[0], fields[1])
	}
	traced, err := trace.ReadFile(path)
	must(t, err)
	// A loaded machine may call for further moves, but nothing hides where the work is.
	if noted := traced.Ranks[0].Moves; moves[1] == 0 || len(noted) != moves[1] || noted[0].What != "kernel dawdle" || noted[0].Smallest > 0.9 {
		t.Errorf("the statistics count %d moves, and the trace has %+v", moves[1], noted)
	}
}

// Importing testenv turns balancing off, so this test takes that back.
func TestLoopsAreBalancedByDefaultAndInTiles(t *testing.T) {
	if runtime.NumCPU() < 2 {
		t.Skip("ranks that share their cores are not balanced")
	}
	t.Setenv("CELERITY_BALANCE", "")
	// A loaded machine may spoil some readings, and so need more steps.
	for steps := 100; steps <= 1600; steps *= 4 {
		var fields [2][]float64
		program := func(field *[]float64, dear int) func(*celerity.Queue) error {
			return func(q *celerity.Queue) error {
				r := newRod(q)
				r.steps(steps, dear)
				got, err := celerity.Fence(q, r.u).Wait()
				if q.Rank() == 0 {
					*field = got
				}
				return err
			}
		}
		path := filepath.Join(t.TempDir(), "stats.json")
		must(t, asGo(program(&fields[0], 0), celerity.WithTiling(false)))
		tiled, _ := itemsRun(t, "dawdle", program(&fields[1], 6), celerity.WithRanks(2), celerity.WithThreads(1), celerity.WithTinyTiles(1), celerity.WithStats(path))
		if !slices.Equal(fields[0], fields[1]) {
			t.Fatalf("alone the field is %v, and balanced %v", fields[0], fields[1])
		}
		if tiled > 0 && readStats(t, path)[0].Moves > 0 {
			return
		}
	}
	t.Error("no run had both tiles and moves")
}

type consult struct {
	Table buffer.Read1[float64]
	Out   buffer.Write1[float64]
}

func (k *consult) Run(i int) { k.Out.Set(i, k.Table.At(i)) }

func TestSomeUnevenLoopsAreLeftAlone(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		rounds bool
		table  int // the elements of one that every device reads
		opts   []celerity.Option
	}{
		"a sum that rounds":                 {rounds: true},
		"the setting is off":                {opts: []celerity.Option{celerity.WithBalance(false)}},
		"a table fills half of each device": {table: 1 << 20, opts: []celerity.Option{celerity.WithNodeMemory(36 << 20)}},
		"limited memory":                    {opts: []celerity.Option{celerity.WithDeviceMemory(1 << 30)}},
	} {
		got := statsOf(t, func(q *celerity.Queue) error {
			r := newRod(q)
			if c.table > 0 {
				celerity.For1(q, r.u.Bounds(), consult{buffer.Zeros1[float64](q, c.table).Read(rm.All()), r.u.Write(rm.OneToOne())})
			}
			for range 30 {
				if r.steps(1, 12); c.rounds {
					r.addUp()
				}
			}
			return nil
		}, measured(t, c.opts...)...)
		if got[0].Moves > 0 {
			t.Errorf("%s: %d moves", name, got[0].Moves)
		}
	}
}

func TestWhatCanTellItsChunkKeepsItThroughMoves(t *testing.T) {
	outcome := func(seed uint64) (seen []string, moves int) {
		var mu sync.Mutex
		note := func(v any) {
			mu.Lock()
			defer mu.Unlock()
			seen = append(seen, fmt.Sprint(v))
		}
		moves = statsOf(t, func(q *celerity.Queue) error {
			r := newRod(q)
			for range 5 {
				r.steps(9, 0)
				r.addUp()
				r.visit(func(chunk grid.Box) { note(chunk) })
				sum, err := celerity.FenceValue(q, r.sum).Wait()
				if note(sum); err != nil {
					return err
				}
			}
			return nil
		}, celerity.WithRanks(3), celerity.WithDevices(2), celerity.WithThreads(1), celerity.WithRandomCuts(seed))[0].Moves
		slices.Sort(seen)
		return seen, moves
	}
	want, _ := outcome(0)
	for seed := range uint64(6) {
		if got, moves := outcome(1 + seed); moves == 0 || !slices.Equal(got, want) {
			t.Errorf("after %d moves the sums and chunks are %v, want %v", moves, got, want)
		}
	}
}

func TestAfterAMoveAStepSendsOnlyHalosAndIsReplayed(t *testing.T) {
	const first, more = 400, 20
	for _, c := range []struct {
		name  string
		start workload
		ranks int
		n     [3]int
	}{
		{"staggered rows", staggered, 3, [3]int{2000, 100, 1}},
		{"staggered cubes", staggered, 27, [3]int{900, 900, 900}},
		{"walled tiles", walled, 16, [3]int{8000, 8000, 1}},
		{"layered tiles", layered, 9, [3]int{6000, 6000, 1}},
	} {
		// Lookahead ends at a pause, and so would let the allocations differ from run to run.
		run := func(steps int, seed uint64) stats {
			return dry(t, c.ranks, steps, func(q *celerity.Queue) func() { return c.start(q, c.n) }, nil, celerity.WithRandomCuts(seed), celerity.WithLookahead("none"))
		}
		faces := 0
		for _, a := range longAxes(c.n) {
			faces += 2 * 8 * (c.n[0] + 2) * (c.n[1] + 2) * (c.n[2] + 2) / (c.n[a] + 2)
		}
		if c.n[2] == 1 {
			faces /= 3
		}
		for seed := uint64(1); ; seed++ { // to the first without a move near the end
			before, after := run(first, seed), run(first+more, seed)
			if run(first-2*more, seed).Moves != after.Moves {
				continue
			}
			if after.Moves == 0 || after.BytesSent-before.BytesSent > more*faces || after.Allocations != before.Allocations || after.Replayed-before.Replayed != after.Tasks-before.Tasks {
				t.Errorf("%s: %+v, and %d steps later %+v; a step's faces have %d bytes", c.name, before, more, after, faces)
			}
			break
		}
	}
}

func TestBalancingNeverWaitsForWhatWaitsForTheProgram(t *testing.T) {
	t.Parallel()
	t.Run("a host task", func(t *testing.T) {
		t.Parallel()
		must(t, asGo(func(q *celerity.Queue) error {
			r, submitted := newRod(q), make(chan struct{})
			r.visit(func(grid.Box) { <-submitted })
			r.steps(40, 0)
			close(submitted)
			r.steps(100, 0)
			return q.Barrier()
		}, measured(t)...))
	})
	t.Run("a host task on one rank", func(t *testing.T) {
		t.Parallel()
		must(t, asGo(func(q *celerity.Queue) error {
			r, submitted := newRod(q), make(chan struct{})
			celerity.HostOnce(q, visiting{r.u.ReadWrite(rm.All()), func(grid.Box) { <-submitted }})
			r.steps(40, 0)
			close(submitted)
			r.steps(100, 0)
			return q.Barrier()
		}, measured(t)...))
	})
	t.Run("another rank's program", func(t *testing.T) {
		t.Parallel()
		requests := make(chan int)
		must(t, asGo(func(q *celerity.Queue) error {
			r := newRod(q)
			for range 20 {
				if q.Rank() == 0 {
					r.steps(30, 0)
					requests <- 30
				} else {
					r.steps(<-requests, 0)
				}
			}
			return q.Barrier()
		}, measured(t)...))
	})
}

func TestRanksThatDivergeOrFailDuringMovesGetTheSameErrors(t *testing.T) {
	gone := errors.New("rank 1 gives up")
	for at := 0; at < 24; at += 3 {
		for name, stray := range map[string]func(*rod) error{
			"another value": func(r *rod) error { r.steps(1, -1); return nil },
			"a barrier":     func(r *rod) error { return r.q.Barrier() },
			"a failure":     func(*rod) error { return gone },
		} {
			program := func(q *celerity.Queue) error {
				r := newRod(q)
				if r.steps(at, 0); q.Rank() == 1 {
					if err := stray(r); err != nil {
						return err
					}
				}
				r.steps(200, 0)
				return nil
			}
			want, got := asGo(program, celerity.WithRanks(2)), asGo(program, celerity.WithRanks(2), celerity.WithRandomCuts(uint64(1+at)))
			// Either rank may be the first to notice.
			if want == nil || got == nil || got.Error()[len("rank 0"):] != want.Error()[len("rank 0"):] {
				t.Errorf("%s after %d steps gives the error %v, want %v", name, at, got, want)
			}
		}
	}
}
