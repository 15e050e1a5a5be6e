package particles_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/celerity/celeritytest"
	"github.com/celerity-go/celerity/internal/run/trace"
	"github.com/celerity-go/celerity/internal/test/algorithms"
	"github.com/celerity-go/celerity/internal/test/testenv"
	"github.com/celerity-go/celerity/particles"
	"github.com/celerity-go/celerity/rangemapper"
)

var asGo = celerity.WithBackend("go")

// A rival adds to each walker of one set what it finds in the other, and in a field.
type rival struct {
	Walkers particles.ReadWrite2[walker]
	Others  particles.Read2[walker]
	Field   buffer.Read2[uint32]
	Sums    buffer.Write2[uint32]
}

func (k *rival) Run(y, x int) {
	sum := k.Field.At(y, x)
	for n := range k.Others.Len(y, x) {
		sum = 3*sum + k.Others.At(y, x, n).Seen
	}
	for n := range k.Walkers.Len(y, x) {
		w := k.Walkers.At(y, x, n)
		w.Seen += sum
		k.Walkers.Set(y, x, n, w)
	}
	k.Sums.Set(y, x, sum)
}

type blur struct {
	From buffer.Read2[uint32]
	To   buffer.Write2[uint32]
}

func (k *blur) Run(y, x int) { k.To.Set(y, x, k.From.Wrapped(y-1, x)+5*k.From.At(y, x)) }

// meet has a set read another and a field, and then makes the next field in some sweeps.
func meet(q *celerity.Queue, s, other set, field, sums buffer.Buffer2[uint32], sweeps int) {
	own, around := rangemapper.OneToOne(), rangemapper.Periodic(rangemapper.Star(1))
	celerity.For2(q, s.Bounds(), rival{s.ReadWrite(), other.Read(), field.Read(own), sums.Overwrite(own)})
	for range sweeps {
		celerity.For2(q, s.Bounds(), blur{sums.Read(around), field.Overwrite(own)})
		sums, field = field, sums
	}
}

func TestSetsThatShareKernelsKeepTheirBitsUnderRandomCuts(t *testing.T) {
	for seed := range uint64(testenv.Size(2, 10, 200)) {
		t.Setenv("CELERITY_TEST_CUTS", fmt.Sprint(seed+1))
		r := rand.New(rand.NewPCG(seed, 8))
		h := hop{Rows: 7 + r.Int32N(20), Columns: 1 + r.Int32N(3), Reach: 1 + r.Int32N(3), Radius: 1}
		first, second := walkers(r, hop{Rows: 1 + r.Int32N(h.Rows), Columns: h.Columns}, 60), walkers(r, h, r.IntN(3)*20)
		celeritytest.Run(t, func(q *celerity.Queue) (lists [][]walker, err error) {
			a, b := newSet(q, h), newSet(q, h)
			field, sums := buffer.Zeros2[uint32](q, int(h.Rows), int(h.Columns)), buffer.Zeros2[uint32](q, int(h.Rows), int(h.Columns))
			err = errors.Join(a.Add(buffer.From1(q, first)), b.Add(buffer.From1(q, second)))
			for step := range 12 {
				// The slabs may be cut while the walkers of b have left their cells, and not been moved.
				celerity.For2(q, b.Bounds(), algorithms.Walk{Walkers: b.ReadWrite(), Others: a.Neighbours(1), Hop: h})
				err = errors.Join(err, walk(q, a, h))
				meet(q, a, b, field, sums, 1)
				err = errors.Join(err, b.Move())
				if step == 6 { // a set that comes late
					late, list := newSet(q, h), b.List()
					err = errors.Join(err, late.Add(list))
					b.Free()
					b = late
				}
			}
			for _, s := range []set{a, b} {
				list, failure := listOf(q, s)
				lists, err = append(lists, list), errors.Join(err, failure)
			}
			return lists, err
		}, celeritytest.Split{Backend: "go", Options: unchecked}, celeritytest.Split{Ranks: 2 + int(seed%3), Devices: 2 - int(seed%2), Backend: "go", Options: []celerity.Option{celerity.WithCheck(seed%2 == 1)}})
	}
}

type rounding struct{}

func (rounding) Identity() float32            { return 0 }
func (rounding) Combine(a, b float32) float32 { return a + b }

type weigh struct {
	Walkers particles.Read2[walker]
	Total   buffer.Reduction[float32, rounding]
}

func (k *weigh) Run(y, x int) { k.Total.Add(1 / float32(1+k.Walkers.Len(y, x)+y)) }

type loopStep func(q *celerity.Queue, s, other set, field, sums buffer.Buffer2[uint32])

// inOneHalf runs some steps on three ranks, with all walkers in the lower half of the grid. It returns
// the statistics of the middle rank. A limit on memory keeps the clock from having a say.
func inOneHalf(t *testing.T, steps int, step loopStep, options ...celerity.Option) algorithms.Stats {
	h := hop{Rows: 64, Columns: 32}
	start := walkers(rand.New(rand.NewPCG(9, 9)), hop{Rows: h.Rows / 2, Columns: h.Columns}, 24_000)
	stats, err := algorithms.Measure(t.TempDir(), func(q *celerity.Queue) error {
		s, other, first := newSet(q, h), newSet(q, h), buffer.From1(q, start)
		field, sums := buffer.Zeros2[uint32](q, int(h.Rows), int(h.Columns)), buffer.Zeros2[uint32](q, int(h.Rows), int(h.Columns))
		err := s.Add(first)
		first.Free()
		for range steps {
			step(q, s, other, field, sums)
			err = errors.Join(err, s.Move())
		}
		return err
	}, append([]celerity.Option{celerity.WithRanks(3), celerity.WithBalance(true), celerity.WithDeviceMemory(1 << 30), asGo}, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	return stats[1]
}

func TestSlabsAreCutOnceAndLightKernelsOnTheGridFollowThem(t *testing.T) {
	const row = 32 * 4 // bytes
	for _, sweeps := range []int{1, 13} {
		step := func(q *celerity.Queue, s, other set, field, sums buffer.Buffer2[uint32]) {
			meet(q, s, other, field, sums, sweeps)
		}
		prompt := celerity.WithLookahead("none") // or a pause would change what is replayed
		short, long := inOneHalf(t, 50, step, prompt), inOneHalf(t, 70, step, prompt)
		beyondHalos := (long.BytesSent-short.BytesSent)/20 - 2*sweeps*row
		if long.Moves != 1 || long.Replayed-short.Replayed < (long.Tasks-short.Tasks)*9/10 || (beyondHalos < row) != (sweeps == 1) {
			t.Errorf("with %d sweeps, a step sends %d bytes beyond its halos: %+v, and later %+v", sweeps, beyondHalos, short, long)
		}
	}
}

func TestSlabsStayEvenIfBalancingIsOffOrASumRoundsByThem(t *testing.T) {
	if got := inOneHalf(t, 50, func(*celerity.Queue, set, set, buffer.Buffer2[uint32], buffer.Buffer2[uint32]) {}, celerity.WithBalance(false)); got.Moves > 0 {
		t.Errorf("with balancing off, the slabs were cut %d times", got.Moves)
	}
	got := inOneHalf(t, 50, func(q *celerity.Queue, s, _ set, _, _ buffer.Buffer2[uint32]) {
		total := buffer.NewScalar[float32](q)
		celerity.For2(q, s.Bounds(), weigh{s.Read(), total.Reduce()})
		total.Free()
	})
	if got.Moves > 0 {
		t.Errorf("with a sum that rounds, the slabs were cut %d times", got.Moves)
	}
}

func TestRandomCutsChangeNoRoundedSumAndEndNoAccessorOfAnotherSet(t *testing.T) {
	h := hop{Rows: 23, Columns: 3, Reach: 2, Radius: 1}
	r := rand.New(rand.NewPCG(13, 13))
	first, second := walkers(r, h, 90), walkers(r, h, 70)
	outcome := func(seed int) (result string, moves int) {
		t.Setenv("CELERITY_TEST_CUTS", fmt.Sprint(seed))
		stats, err := algorithms.Measure(t.TempDir(), func(q *celerity.Queue) error {
			a, b := newSet(q, h), newSet(q, h)
			err := errors.Join(a.Add(buffer.From1(q, first)), b.Add(buffer.From1(q, second)))
			kept := algorithms.Walk{Walkers: b.ReadWrite(), Others: b.Neighbours(1), Hop: h}
			weighing := b.Read()
			for range 10 {
				err = errors.Join(err, walk(q, a, h))
				celerity.For2(q, b.Bounds(), kept) // the neighbours stay as they were at first
			}
			var sums []float32
			for _, walkers := range []particles.Read2[walker]{weighing, a.Read()} {
				total := buffer.NewScalar[float32](q)
				celerity.For2(q, b.Bounds(), weigh{walkers, total.Reduce()})
				sum, failure := celerity.Fence(q, total).Wait()
				sums, err = append(sums, sum...), errors.Join(err, failure)
			}
			list, failure := listOf(q, b)
			if q.Rank() == 0 {
				result = fmt.Sprint(sums, list)
			}
			return errors.Join(err, failure)
		}, celerity.WithRanks(3), celerity.WithBalance(false), asGo)
		if err != nil {
			t.Fatalf("with seed %d: %v", seed, err)
		}
		return result, stats[0].Moves
	}
	want, _ := outcome(0)
	for seed := 1; seed <= testenv.Size(3, 6, 40); seed++ {
		if got, moves := outcome(seed); got != want || moves == 0 && seed == 1 {
			t.Errorf("after %d moves with seed %d, got %.60s, and without any %.60s", moves, seed, got, want)
		}
	}
}

type weighField struct {
	Field buffer.Read2[uint32]
	Total buffer.Reduction[float32, rounding]
}

func (k *weighField) Run(y, x int) { k.Total.Add(1 / float32(1+k.Field.At(y, x)+uint32(3*y+x))) }

// The tasks of a move shift the reviews that choose the grids of all buffers.
func TestRandomCutsChangeNoRoundedSumOnAnotherGrid(t *testing.T) {
	h := hop{Rows: 23, Columns: 3, Reach: 2, Radius: 1}
	start := walkers(rand.New(rand.NewPCG(15, 15)), h, 90)
	t.Setenv("CELERITY_TEST_RESTLESS", "1")
	outcome := func(seed int) (sum float32) {
		t.Setenv("CELERITY_TEST_CUTS", fmt.Sprint(seed))
		_, err := algorithms.Measure(t.TempDir(), func(q *celerity.Queue) error {
			s, total := newSet(q, h), buffer.NewScalar[float32](q)
			u, v := buffer.Zeros2[uint32](q, 40, 40), buffer.Zeros2[uint32](q, 40, 40)
			err := s.Add(buffer.From1(q, start))
			for range 10 {
				err = errors.Join(err, walk(q, s, h))
				celerity.For2(q, u.Bounds(), blur{u.Read(rangemapper.Periodic(rangemapper.Star(1))), v.Overwrite(rangemapper.OneToOne())})
				u, v = v, u
			}
			celerity.For2(q, u.Bounds(), weighField{u.Read(rangemapper.OneToOne()), total.Reduce()})
			got, failure := celerity.FenceValue(q, total).Wait()
			if q.Rank() == 0 {
				sum = got
			}
			return errors.Join(err, failure)
		}, celerity.WithRanks(4), celerity.WithBalance(false), asGo)
		if err != nil {
			t.Fatalf("with seed %d: %v", seed, err)
		}
		return sum
	}
	want := outcome(0)
	for seed := 1; seed <= testenv.Size(3, 6, 40); seed++ {
		if got := outcome(seed); got != want {
			t.Errorf("with seed %d the sum is %v, and without moves %v", seed, got, want)
		}
	}
}

func TestAKernelThatRoundsBesideParticlesUsesAllDevicesAndAFixedGrid(t *testing.T) {
	for _, c := range []struct {
		rows    int
		options []celerity.Option
		grid    []int
	}{{8, nil, []int{4, 1}}, {2, nil, []int{1, 4}}, {8, []celerity.Option{celerity.WithGrid(2, 2)}, []int{2, 2}}} {
		path := filepath.Join(t.TempDir(), "trace.json")
		err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
			newSet(q, hop{Rows: 23, Columns: 3})
			u, total := buffer.Zeros2[uint32](q, c.rows, 16), buffer.NewScalar[float32](q)
			celerity.For2(q, u.Bounds(), weighField{u.Read(rangemapper.OneToOne()), total.Reduce()})
			return nil
		}, append(c.options, celerity.WithRanks(4), celerity.WithTrace(path), asGo)...)
		traced, unread := trace.ReadFile(path)
		if err = errors.Join(err, unread); err != nil {
			t.Fatal(err)
		}
		tasks := traced.Ranks[0].Tasks
		if !slices.ContainsFunc(tasks, func(k trace.Task) bool { return k.Name == "weighField" && slices.Equal(k.Grid, c.grid) }) {
			t.Errorf("%d rows are not cut %v: %+v", c.rows, c.grid, tasks)
		}
	}
}

func TestFieldsThatComeAfterARecutFitIfTheyWouldWithEvenSlabs(t *testing.T) {
	const memory, columns = 4 << 20, 32
	h := hop{Rows: 64, Columns: columns}
	start := walkers(rand.New(rand.NewPCG(14, 14)), hop{Rows: 8, Columns: columns}, 24_000)
	for _, balance := range []bool{false, true} {
		stats, err := algorithms.Measure(t.TempDir(), func(q *celerity.Queue) error {
			s, other, first := newSet(q, h), newSet(q, h), buffer.From1(q, start)
			err := s.Add(first)
			first.Free()
			for range 20 {
				err = errors.Join(err, s.Move())
			}
			// An even share of this takes nearly half of a device's memory.
			field, sums := buffer.Zeros2[uint32](q, 64, memory/150), buffer.Zeros2[uint32](q, 64, columns)
			celerity.For2(q, s.Bounds(), rival{s.ReadWrite(), other.Read(), field.Read(rangemapper.Slice(1)), sums.Overwrite(rangemapper.OneToOne())})
			return err
		}, celerity.WithRanks(4), celerity.WithBalance(balance), celerity.WithDeviceMemory(memory), asGo)
		if err != nil {
			t.Fatalf("with balancing %t: %v", balance, err)
		}
		if balance && stats[0].Moves != 2 {
			t.Errorf("the slabs were cut %d times, and should have gone there and back", stats[0].Moves)
		}
	}
}

func TestAClumpThatWouldNotFitOneDeviceIsSpreadAsItIsAdded(t *testing.T) {
	h := hop{Rows: 64, Columns: 2, Reach: 1}
	clump := walkers(rand.New(rand.NewPCG(10, 10)), hop{Rows: 8, Columns: 2}, 16_000)
	for _, balance := range []bool{true, false} {
		err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
			s, first := newSet(q, h), buffer.From1(q, clump)
			err := s.Add(first)
			first.Free()
			err = errors.Join(err, s.Move())
			if list, failure := listOf(q, s); failure == nil && !slices.Equal(list, sorted(clump)) {
				t.Error("the set is not the clump")
			}
			return err
		}, celerity.WithRanks(8), celerity.WithBalance(balance), celerity.WithDeviceMemory(400_000), asGo)
		if (err == nil) != balance {
			t.Errorf("with balancing %t, got the error %v", balance, err)
		}
	}
}

func TestASetWhoseSizeSwingsComesToBeReplayed(t *testing.T) {
	h := hop{Rows: 4, Columns: 2}
	born := walkers(rand.New(rand.NewPCG(11, 11)), h, 600)
	run := func(steps int) algorithms.Stats {
		stats, err := algorithms.Measure(t.TempDir(), func(q *celerity.Queue) (err error) {
			s, r := newSet(q, h), rand.New(rand.NewPCG(12, 12))
			for range steps {
				candidates := slices.Clone(born)
				for i := range r.IntN(500) {
					candidates[i].ID = -1
				}
				list := buffer.From1(q, candidates)
				err = errors.Join(err, s.Add(list))
				list.Free()
				celerity.For2(q, s.Bounds(), algorithms.Walk{Walkers: s.ReadWrite(), Others: s.Neighbours(0), Hop: hop{Rows: h.Rows, Columns: h.Columns, Deaths: 8}})
				err = errors.Join(err, s.Move())
			}
			return err
		}, celerity.WithRanks(2), asGo)
		if err != nil {
			t.Fatal(err)
		}
		return stats[0]
	}
	if short, long := run(60), run(160); long.Replayed-short.Replayed < (long.Tasks-short.Tasks)*2/3 {
		t.Errorf("got %+v, and later %+v", short, long)
	}
}
