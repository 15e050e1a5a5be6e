package particles_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/celerity/celeritytest"
	"github.com/celerity-go/celerity/internal/test/algorithms"
	"github.com/celerity-go/celerity/internal/test/testenv"
	"github.com/celerity-go/celerity/particles"
)

type (
	walker = algorithms.Walker
	hop    = algorithms.Hop
	set    = particles.Set2[walker]
)

var unchecked = []celerity.Option{celerity.WithCheck(false), celerity.WithThreads(4)}

func newSet(q *celerity.Queue, h hop) set {
	return particles.New2(q, int(h.Rows), int(h.Columns), algorithms.ByCell{})
}

func walkers(r *rand.Rand, h hop, n int) []walker {
	all := make([]walker, n)
	for i := range all {
		all[i] = walker{Y: r.Int32N(h.Rows), X: r.Int32N(h.Columns), ID: r.Int32(), Seen: r.Uint32()}
	}
	return all
}

func walk(q *celerity.Queue, s set, h hop) error {
	celerity.For2(q, s.Bounds(), algorithms.Walk{Walkers: s.ReadWrite(), Others: s.Neighbours(h.Radius), Hop: h})
	return s.Move()
}

func listOf(q *celerity.Queue, s set) ([]walker, error) {
	list := s.List()
	defer list.Free()
	return celerity.Fence(q, list).Wait()
}

// sorted is Move on a slice.
func sorted(all []walker) []walker {
	all = slices.DeleteFunc(slices.Clone(all), func(w walker) bool { return w.ID < 0 })
	slices.SortStableFunc(all, func(a, b walker) int { return int(a.Y-b.Y)<<16 + int(a.X-b.X) })
	return all
}

// walked is walk on a slice.
func walked(all []walker, h hop) []walker {
	cells := map[[2]int32][]walker{}
	for _, w := range all {
		cells[[2]int32{w.Y, w.X}] = append(cells[[2]int32{w.Y, w.X}], w)
	}
	next, r := make([]walker, len(all)), int32(h.Radius)
	for i, w := range all {
		for y := w.Y - r; y <= w.Y+r; y++ {
			for x := w.X - r; x <= w.X+r; x++ {
				if cell := cells[[2]int32{(y + r*h.Rows) % h.Rows, (x + r*h.Columns) % h.Columns}]; cell != nil {
					w = w.Meet(cell[0]).Meet(cell[len(cell)-1])
				}
			}
		}
		next[i] = h.Take(w)
	}
	return sorted(next)
}

// walksAsOnASlice takes steps whose hops, births and deaths come from a seed, and compares the set after each.
func walksAsOnASlice(t *testing.T, seed uint64, rows, columns int32, most, steps int, splits ...celeritytest.Split) {
	type step struct {
		hop
		born []walker
	}
	r := rand.New(rand.NewPCG(seed, 0))
	plan, want, all := make([]step, steps), make([][]walker, steps), []walker{}
	for i := range plan {
		h := hop{Rows: rows, Columns: columns, Reach: []int32{1, 1, 1, 3, rows, 0}[r.IntN(6)], Deaths: []uint32{0, 0, 0, 1, 9, 16}[r.IntN(6)], Radius: r.IntN(3)}
		plan[i] = step{h, walkers(r, h, []int{0, most / 30, most}[max(r.IntN(3), 2-2*len(all))])}
		all = walked(sorted(append(all, plan[i].born...)), h)
		want[i] = all
	}
	got := celeritytest.Run(t, func(q *celerity.Queue) (lists [][]walker, err error) {
		s := newSet(q, plan[0].hop)
		defer s.Free()
		for _, step := range plan {
			born := buffer.From1(q, step.born)
			failure := errors.Join(s.Add(born), walk(q, s, step.hop))
			born.Free()
			list, err := listOf(q, s)
			if err := errors.Join(failure, err); err != nil || len(list) != s.Len() {
				return nil, fmt.Errorf("the list has %d of %d particles: %w", len(list), s.Len(), err)
			}
			lists = append(lists, list)
		}
		return lists, nil
	}, splits...)
	for i := range want {
		if !slices.Equal(got[i], want[i]) {
			t.Fatalf("seed %d: after step %d, %+v, the set's %d particles are not the %d of the slice", seed, i, plan[i].hop, len(got[i]), len(want[i]))
		}
	}
}

func TestParticlesMoveMeetAreBornAndDieAsOnASlice(t *testing.T) {
	t.Setenv("CELERITY_TEST_CUTS", "1") // the slabs are cut at random
	walksAsOnASlice(t, 1, 5, 3, 40, 4, celeritytest.Split{}, celeritytest.Split{Ranks: 2, Devices: 2})
	for seed := range uint64(testenv.Size(3, 9, 60)) {
		// The first grid has fewer rows than there are devices, and the last enough cells for several passes.
		rows, columns, most := []int32{2, 9, 70}[seed%3], []int32{1, 4, 90}[seed%3], []int{3, 300, 9000}[seed%3]
		walksAsOnASlice(t, seed, rows, columns, most, []int{9, 12, 3}[seed%3],
			celeritytest.Split{Options: unchecked}, celeritytest.Split{Ranks: 2 + int(seed%4), Devices: 1 + int(seed%2), Options: unchecked})
	}
}

func TestAParticleOutsideTheGridIsNamedAndNoneIsLost(t *testing.T) {
	h := hop{Rows: 6, Columns: 4, Reach: 1}
	all := sorted(walkers(rand.New(rand.NewPCG(1, 1)), h, 50))
	wider := hop{Rows: 6, Columns: 5}
	got := celeritytest.Run(t, func(q *celerity.Queue) (errs [2]string, err error) {
		s := newSet(q, h)
		err = s.Add(buffer.From1(q, all))
		errs[0] = fmt.Sprint(s.Add(buffer.From1(q, []walker{{}, {Y: -1, ID: 7}, {Y: 6}})))
		if list, _ := listOf(q, s); !slices.Equal(list, all) {
			err = errors.Join(err, errors.New("a refused Add has changed the set"))
		}
		errs[1] = fmt.Sprint(walk(q, s, wider))
		if err = errors.Join(err, walk(q, s, h)); s.Len() != len(all) {
			err = errors.Join(err, errors.New("a refused Move has lost particles"))
		}
		return errs, err
	}, celeritytest.Split{Options: unchecked}, celeritytest.Split{Ranks: 3, Options: unchecked})
	if !strings.Contains(got[0], "{Y:-1 X:0 ID:7 Seen:0} has the cell [-1 0]") || !strings.Contains(got[1], "the cell [5 4], which is outside the grid") {
		t.Errorf("got the errors %q", got)
	}
}

type peek struct {
	Walkers     particles.Read2[walker]
	Down, Index int
}

func (k *peek) Run(y, x int) {
	if k.Walkers.Len(y+k.Down, x) > 0 {
		k.Walkers.At(y+k.Down, x, k.Index)
	}
}

func TestMistakesAreErrorsOnOneDevice(t *testing.T) {
	for want, mistake := range map[string]func(*celerity.Queue, set){
		"no particle with this index":           func(q *celerity.Queue, s set) { celerity.For2(q, s.Bounds(), peek{s.Read(), 0, 1}) },
		"cell [2 0], which is beyond its reach": func(q *celerity.Queue, s set) { celerity.For2(q, s.Bounds(), peek{s.Neighbours(1), 2, 0}) },
		"radius":                                func(_ *celerity.Queue, s set) { s.Neighbours(-1) },
		"must have from 1 to":                   func(q *celerity.Queue, _ set) { _ = newSet(q, hop{Rows: 3}).Move() },
		"after Free":                            func(_ *celerity.Queue, s set) { s.Free(); _ = s.Move() },
		"before the latest Move or Add; make accessors": func(q *celerity.Queue, s set) {
			old := s.Read()
			_ = s.Add(buffer.Zeros1[walker](q, 100)) // which needs a longer list
			celerity.For2(q, s.Bounds(), peek{Walkers: old})
		},
		"before the latest Move": func(q *celerity.Queue, s set) {
			old := s.Read()
			_ = s.Move()
			celerity.For2(q, s.Bounds(), peek{Walkers: old})
		},
	} {
		err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
			s := newSet(q, hop{Rows: 8, Columns: 8})
			err := s.Add(buffer.From1(q, []walker{{}}))
			mistake(q, s)
			return err
		}, celerity.WithBackend("go"))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "particles_test.go") {
			t.Errorf("got the error %v, want one with %q and the line", err, want)
		}
	}
}

// A drift takes one in some walkers to the next row or the one before.
type drift struct {
	Walkers     particles.ReadWrite2[walker]
	Rows, OneIn int32
}

func (k *drift) Run(y, x int) {
	for n := range k.Walkers.Len(y, x) {
		k.Walkers.Set(y, x, n, k.take(k.Walkers.At(y, x, n)))
	}
}

func (k *drift) take(w walker) walker {
	if w.Seen = w.Seen*1664525 + 1013904223; int32(w.Seen>>9)%k.OneIn == 0 {
		w.Y = (w.Y + k.Rows + int32(w.Seen>>31)*2 - 1) % k.Rows
	}
	return w
}

func TestASteadyLoopIsReplayedAndSendsLittleMoreThanTheParticlesThatCross(t *testing.T) {
	const ranks, size = 4, 16 // the bytes of a walker
	h, d, steps, n := hop{Rows: 2 * ranks, Columns: 2}, drift{Rows: 2 * ranks, OneIn: 2}, 40, 16_000
	start := sorted(walkers(rand.New(rand.NewPCG(2, 2)), h, n))
	crossed := 0
	for _, w := range start {
		for range steps {
			next := d.take(w)
			if next.Y/2 != w.Y/2 {
				crossed++
			}
			w = next
		}
	}
	stats, err := algorithms.Measure(t.TempDir(), func(q *celerity.Queue) error {
		s, first := newSet(q, h), buffer.From1(q, start)
		err := s.Add(first)
		first.Free()
		for range steps {
			celerity.For2(q, s.Bounds(), drift{s.ReadWrite(), d.Rows, d.OneIn})
			err = errors.Join(err, s.Move())
		}
		return err
	}, celerity.WithRanks(ranks), celerity.WithBackend("go"))
	if err != nil {
		t.Fatal(err)
	}
	sent := 0
	for _, s := range stats {
		sent += s.BytesSent
	}
	if s := stats[0]; sent > crossed*size*5/4 || s.Replayed < s.Tasks/2 {
		t.Errorf("the ranks sent %d bytes, and the particles that crossed have %d; rank 0 has %+v", sent, crossed*size, s)
	}
}

func TestADryRunOfManyRanksIsReplayedAndSendsOnlyHalos(t *testing.T) {
	const ranks, n = 1024, 1 << 30
	h := hop{Rows: 4096, Columns: 4096, Reach: 1, Radius: 1}
	stats, err := algorithms.Measure(t.TempDir(), func(q *celerity.Queue) error {
		s, first := newSet(q, h), buffer.Zeros1[walker](q, n)
		err := s.Add(first)
		first.Free()
		for range 100 {
			err = errors.Join(err, walk(q, s, h))
		}
		return err
	}, celerity.WithDryRun(ranks), celerity.WithBackend("go"))
	if err != nil {
		t.Fatal(err)
	}
	// Beside the list there are its spare, the copy for neighbours with its two rows of halo, keys and order.
	if s, share := stats[0], n/ranks*16; s.Replayed < s.Tasks*3/4 || s.PeakBytes > 5*share || s.BytesSent > 100*share*6/10 {
		t.Errorf("got %+v for a share of %d bytes", s, share)
	}
}

func TestLennardJonesDynamicsConservesEnergy(t *testing.T) {
	const cells, inRow, steps = 3, 6, 150
	const side = cells * algorithms.Cutoff
	r := rand.New(rand.NewPCG(3, 3))
	atoms := make([]algorithms.Atom, inRow*inRow*inRow)
	for i := range atoms {
		for a, place := range [3]int{i % inRow, i / inRow % inRow, i / inRow / inRow} {
			atoms[i].Position[a], atoms[i].Velocity[a] = (float64(place)+0.1)*side/inRow, 1.2*r.NormFloat64()
		}
	}
	backend := "" // as Go, each split would take seconds
	if _, err := algorithms.Measure(t.TempDir(), func(q *celerity.Queue) error { backend = q.Backend(); return nil }); err != nil {
		t.Fatal(err)
	}
	if (backend == "cuda" || backend == "hip") && !testenv.Long {
		t.Skip("its kernels take long to compile")
	}
	options := append(unchecked, celerity.WithRequireGenerated(false)) // a build without cgo has no C
	energies := celeritytest.Run(t, func(q *celerity.Queue) (energies []float64, err error) {
		s, energy := particles.New3(q, cells, cells, cells, algorithms.InCube{Cells: cells}), buffer.NewScalar[float64](q)
		err = s.Add(buffer.From1(q, atoms))
		for step := 0; step < steps && err == nil; step++ {
			celerity.For3(q, s.Bounds(), algorithms.Leapfrog{Atoms: s.ReadWrite(), Others: s.Neighbours(1), Energy: energy.Reduce(), Side: side, Dt: 0.003})
			now, failure := celerity.FenceValue(q, energy).Wait()
			energies, err = append(energies, now/float64(s.Len())), errors.Join(failure, s.Move())
		}
		return energies, err
	}, celeritytest.Split{Backend: backend, Options: options}, celeritytest.Split{Ranks: 3, Backend: backend, Options: options})
	// An atom's kinetic energy is about 2.
	if change := slices.Max(energies) - slices.Min(energies); change > 3e-3 || math.IsNaN(change) {
		t.Errorf("an atom's energy starts at %g, and varies by %g", energies[0], change)
	} else {
		t.Logf("an atom's energy starts at %g, and varies by %g", energies[0], change)
	}
}
