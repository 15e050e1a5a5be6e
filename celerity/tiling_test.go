package celerity_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/run/trace"
	"github.com/celerity-go/celerity/internal/test/testenv"
	"github.com/celerity-go/celerity/rangemapper"
)

// A stencil mixes all elements of a window of one field into an element of another. With Pinned
// set on an axis, both lie at the index At there, whatever the item.
type stencil struct {
	Below, Above, At [3]int
	Pinned, Wraps    [3]bool
	Salt             uint64
}

func (s *stencil) target(item [3]int) [3]int {
	for a := range item {
		if s.Pinned[a] {
			item[a] = s.At[a]
		}
	}
	return item
}

func (s *stencil) mix(old uint64, centre, lens [3]int, read func(i, j, k int) uint64) uint64 {
	var at [3]int
	var visit func(axis int)
	visit = func(axis int) {
		if axis == 3 {
			old = old*31 + read(at[0], at[1], at[2]) + s.Salt
			return
		}
		for i, n := centre[axis]-s.Below[axis], lens[axis]; i <= centre[axis]+s.Above[axis]; i++ {
			if s.Wraps[axis] || 0 <= i && i < n {
				at[axis] = (i%n + n) % n
				visit(axis + 1)
			}
		}
	}
	visit(0)
	return old
}

func (s *stencil) mapper(halo int) rangemapper.Mapper {
	var axes [3]rangemapper.Axis
	var periodic []int
	for a := range axes {
		below, above := halo*s.Below[a], halo*s.Above[a]
		axes[a] = rangemapper.Along(a).Halo(below, above)
		if s.Pinned[a] {
			axes[a] = rangemapper.Between(s.At[a]-below, s.At[a]+above+1)
		} else if s.Wraps[a] && halo > 0 {
			periodic = append(periodic, a)
		}
	}
	if m := rangemapper.Axes(axes[:]...); periodic == nil {
		return m
	} else {
		return rangemapper.Periodic(m, periodic...)
	}
}

type applyStencil struct {
	S   stencil
	In  buffer.Read3[uint64]
	Out buffer.ReadWrite3[uint64]
	Sum buffer.Sum[uint64]
}

func (k *applyStencil) Run(z, y, x int) {
	at := k.S.target([3]int{z, y, x})
	v := k.S.mix(k.Out.At(at[0], at[1], at[2]), at, [3]int{k.In.Len(0), k.In.Len(1), k.In.Len(2)}, k.In.At)
	k.Out.Set(at[0], at[1], at[2], v)
	k.Sum.Add(v)
}

// A loopStep applies a stencil over a range.
type loopStep struct {
	stencil
	in, out int
	items   grid.Box
	stride  int
}

// stencilLoop is a random time loop over fields of nearly one shape.
type stencilLoop struct {
	lens  [3][3]int // of each field
	body  []loopStep
	turns int
}

func randomStencilLoop(r *rand.Rand) (l stencilLoop) {
	shape := [][3]int{{60, 1, 1}, {24, 14, 1}, {14, 24, 1}, {14, 12, 3}}[r.IntN(4)]
	for f := range l.lens {
		for a, n := range shape {
			l.lens[f][a] = n + r.IntN(min(n, 2)) // staggered
		}
	}
	l.turns = 2 + r.IntN(5)
	for range 1 + r.IntN(4) {
		s := loopStep{in: r.IntN(3), items: grid.Size(shape[:]...), stride: 1 + r.IntN(8)/7}
		s.out, s.Salt = (s.in+1+r.IntN(2))%3, r.Uint64()
		thin := r.IntN(4) == 0 // a boundary or a source
		for a, n := range shape {
			if n == 1 {
				continue
			}
			s.Below[a], s.Above[a], s.Wraps[a] = r.IntN(5)/2, r.IntN(5)/2, r.IntN(4) == 0
			switch lo := r.IntN(n); {
			case !thin || r.IntN(3) == 0:
				s.items = s.items.With(a, r.IntN(2), n-r.IntN(2))
			case r.IntN(2) == 0:
				s.items = s.items.With(a, lo, lo+1)
			default:
				s.items, s.Pinned[a], s.Wraps[a], s.At[a] = s.items.With(a, 0, 1), true, false, lo
				s.Below[a], s.Above[a] = min(s.Below[a], lo), min(s.Above[a], n-1-lo)
			}
		}
		l.body = append(l.body, s)
	}
	return l
}

func (l *stencilLoop) start(field int) []uint64 {
	values := make([]uint64, grid.Size(l.lens[field][:]...).Count())
	for i := range values {
		values[i] = uint64(3*i + field)
	}
	return values
}

// plainly returns the fields and the sum of all that was written, from loops in Go.
func (l *stencilLoop) plainly() (fields [3][]uint64, sum uint64) {
	for f := range fields {
		fields[f] = l.start(f)
	}
	element := func(f, z, y, x int) *uint64 { return &fields[f][(z*l.lens[f][1]+y)*l.lens[f][2]+x] }
	for range l.turns {
		for _, s := range l.body {
			for z := s.items.Lo(0); z < s.items.Hi(0); z += s.stride {
				for y := s.items.Lo(1); y < s.items.Hi(1); y += s.stride {
					for x := s.items.Lo(2); x < s.items.Hi(2); x += s.stride {
						at := s.target([3]int{z, y, x})
						out := element(s.out, at[0], at[1], at[2])
						*out = s.mix(*out, at, l.lens[s.in], func(z, y, x int) uint64 { return *element(s.in, z, y, x) })
						sum += *out
					}
				}
			}
		}
	}
	return fields, sum
}

func (l *stencilLoop) run(q *celerity.Queue) error {
	var fields [3]buffer.Buffer3[uint64]
	for f, n := range l.lens {
		fields[f] = buffer.From3(q, l.start(f), n[0], n[1], n[2])
	}
	sum := buffer.FromValue(q, uint64(0))
	for range l.turns {
		for _, s := range l.body {
			k := applyStencil{s.stencil, fields[s.in].Read(s.mapper(1)), fields[s.out].ReadWrite(s.mapper(0)), sum.Accumulate()}
			celerity.For3(q, s.items, k, celerity.Stride(s.stride, s.stride, s.stride))
		}
	}
	want, wantSum := l.plainly()
	for f := range fields {
		if got, err := celerity.Fence(q, fields[f]).Wait(); err != nil || !slices.Equal(got, want[f]) {
			return errors.Join(err, fmt.Errorf("field %d is wrong", f))
		}
	}
	if got, err := celerity.FenceValue(q, sum).Wait(); err != nil || got != wantSum {
		return errors.Join(err, errors.New("the sum is wrong"))
	}
	return nil
}

// itemsRun returns how many items of a kernel a program has run tile by tile, and how many in all.
func itemsRun(t *testing.T, kernel string, program func(*celerity.Queue) error, opts ...celerity.Option) (tiled, all int) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "trace.json")
	must(t, asGo(program, append(opts, celerity.WithTrace(path))...))
	recorded, err := trace.ReadFile(path)
	must(t, err)
	for _, rank := range recorded.Ranks {
		for _, e := range rank.Events {
			if e.Kind == trace.Launch && e.Name == kernel {
				all += e.Size
				if e.Lane == trace.Tiles {
					tiled += e.Size
				}
			}
		}
	}
	return tiled, all
}

func TestRandomStencilsAgreeInTinyTiles(t *testing.T) {
	count := uint64(50)
	if testenv.Long {
		count = 1000
	}
	if *programs > 0 {
		count = *programs
	}
	tiled, all := 0, 0
	for seed := *firstSeed; seed < *firstSeed+count && !t.Failed(); seed++ {
		r := rand.New(rand.NewPCG(seed, 7))
		l := randomStencilLoop(r)
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			some, items := itemsRun(t, "applyStencil", l.run, celerity.WithTinyTiles(r.Uint64()|1), celerity.WithEagerOverlap(), celerity.WithShuffledMessages(r.Uint64N(2)*seed),
				celerity.WithRanks([]int{1, 1, 2, 2, 3, 4}[r.IntN(6)]), celerity.WithDevices(1+r.IntN(4)/3), celerity.WithThreads(1+r.IntN(3)))
			want := 0
			for _, s := range l.body {
				want += l.turns * ((s.items.Len(0)-1)/s.stride + 1) * ((s.items.Len(1)-1)/s.stride + 1) * ((s.items.Len(2)-1)/s.stride + 1)
			}
			if items != want {
				t.Errorf("the trace has %d items, want %d", items, want)
			}
			tiled, all = tiled+some, all+items
		})
	}
	t.Logf("%d of %d items ran in tiles", tiled, all)
	if 20*tiled < all {
		t.Error("too few items ran in tiles to test those")
	}
}

// pingPong is a loop of stencils over two fields, which take 16 bytes for each element of a shape.
func pingPong(shape [3]int, wraps bool) *stencilLoop {
	s := loopStep{stencil: stencil{Below: [3]int{1, 1}, Above: [3]int{1, 1}, Wraps: [3]bool{wraps, wraps}}, items: grid.Size(shape[:]...), stride: 1}
	there, back := s, s
	there.out, back.in = 1, 1
	return &stencilLoop{lens: [3][3]int{shape, shape, {1, 1, 1}}, body: []loopStep{there, back}, turns: 2}
}

func TestOnlyWhatOutgrowsTheCacheRunsInTiles(t *testing.T) {
	const cache = 32 << 10
	for _, c := range []struct {
		name    string
		loop    *stencilLoop
		threads int
		on      bool
		want    bool
	}{
		{"large", pingPong([3]int{400, 16, 1}, false), 1, true, true},
		{"periodic, on two threads", pingPong([3]int{400, 16, 1}, true), 2, true, true},
		{"small", pingPong([3]int{100, 16, 1}, false), 1, true, false},
		{"turned off", pingPong([3]int{400, 16, 1}, false), 1, false, false},
	} {
		// With infinite lookahead the executor gets all steps at once.
		tiled, all := itemsRun(t, "applyStencil", c.loop.run, celerity.WithTiling(c.on), celerity.WithCache(cache), celerity.WithThreads(c.threads), celerity.WithLookahead("infinite"))
		if c.want && 4*tiled < 3*all || !c.want && tiled > 0 {
			t.Errorf("%s: %d of %d items ran in tiles", c.name, tiled, all)
		}
	}
}

type shiftOrPanic struct {
	In       buffer.Read1[uint64]
	Out      buffer.Write1[uint64]
	Step, At int
}

func (k *shiftOrPanic) Run(i int) {
	if i == k.At {
		panic(fmt.Sprint("in step ", k.Step))
	}
	k.Out.Set(i, k.In.Clamped(i-1)+k.In.Clamped(i+1))
}

// The front of a chain comes to the later step's fault long before the earlier one's.
func TestTilesReportTheEarliestFault(t *testing.T) {
	const n = 100
	for seed := range uint64(10) {
		wantError(t, asGo(func(q *celerity.Queue) error {
			cur, next := buffer.Zeros1[uint64](q, n), buffer.Zeros1[uint64](q, n)
			for step, at := range []int{-1, -1, n - 1, -1, 0, -1} {
				celerity.For1(q, cur.Bounds(), shiftOrPanic{cur.Read(rangemapper.Star(1)), next.Write(rangemapper.OneToOne()), step, at})
				cur, next = next, cur
			}
			return nil
		}, celerity.WithTinyTiles(2*seed+1), celerity.WithThreads(1+int(seed%2)), celerity.WithLookahead("infinite")), "shiftOrPanic at tiling_test.go", "in step 2")
	}
}

// A stepLog counts its runs. If it is Stuck, it then waits for the end of the run.
type stepLog struct {
	Sum   buffer.Read1[uint64]
	Runs  *atomic.Int32
	Stuck bool
}

func (h *stepLog) Run(host *celerity.Host) error {
	h.Runs.Add(1)
	if h.Stuck {
		<-host.Context().Done()
	}
	return nil
}

// Each step writes a buffer of its own, so no host task keeps a chain from reaching the fault.
func TestAFaultInAChainLetsEarlierHostTasksRun(t *testing.T) {
	const n, steps = 100, 6
	for _, stuck := range []bool{false, true} {
		var runs atomic.Int32
		// If the program is held up, the faulty kernel comes too late to be in a chain.
		for try := 0; try < 3 && runs.Load() != steps; try++ {
			runs.Store(0)
			wantError(t, asGo(func(q *celerity.Queue) error {
				cur := buffer.Zeros1[uint64](q, n)
				for step := range steps {
					next := buffer.Zeros1[uint64](q, n)
					celerity.For1(q, cur.Bounds(), shiftOrPanic{cur.Read(rangemapper.Star(1)), next.Write(rangemapper.OneToOne()), step, -1})
					celerity.HostOnce(q, stepLog{next.Read(rangemapper.All()), &runs, stuck && step == steps-1})
					cur = next
				}
				celerity.For1(q, cur.Bounds(), shiftOrPanic{cur.Read(rangemapper.Star(1)), buffer.Zeros1[uint64](q, n).Write(rangemapper.OneToOne()), steps, 0})
				return nil
			}, celerity.WithTinyTiles(1), celerity.WithLookahead("infinite")), "in step 6")
		}
		if runs.Load() != steps {
			t.Errorf("%d of the %d host tasks before the fault have run", runs.Load(), steps)
		}
	}
}

// A halo that reaches to the end of any buffer must not send the front as far.
func TestTilesTakeEndlessHalos(t *testing.T) {
	const n = 8000
	for _, tiles := range []celerity.Option{celerity.WithCache(32 << 10), celerity.WithTinyTiles(1)} {
		for _, halo := range []rangemapper.Axis{rangemapper.Along(0).Halo(1, math.MaxInt), rangemapper.Along(0).Halo(math.MaxInt, 1)} {
			must(t, asGo(func(q *celerity.Queue) error {
				cur, next, probe := buffer.From1(q, slices.Repeat([]uint64{1}, n)), buffer.Zeros1[uint64](q, n), buffer.Zeros1[uint64](q, n)
				for range 4 {
					celerity.For1(q, cur.Bounds(), shiftOrPanic{cur.Read(rangemapper.Star(1)), next.Write(rangemapper.OneToOne()), 0, -1})
					cur, next = next, cur
				}
				for _, at := range []int{n - 1, 0} {
					celerity.For1(q, grid.Span(at, at+1), shiftOrPanic{cur.Read(rangemapper.Axes(halo)), probe.Write(rangemapper.OneToOne()), 0, -1})
				}
				got, err := celerity.Fence(q, probe).Wait()
				if err == nil && (got[0] != 32 || got[n-1] != 32) {
					err = fmt.Errorf("the probes are %d and %d, want 32", got[0], got[n-1])
				}
				return err
			}, tiles, celerity.WithThreads(1), celerity.WithLookahead("infinite")))
		}
	}
}
