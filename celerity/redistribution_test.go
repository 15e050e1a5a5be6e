package celerity_test

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/test/testenv"
	"github.com/celerity-go/celerity/internal/transport/collective"
	"github.com/celerity-go/celerity/npy"
	rm "github.com/celerity-go/celerity/rangemapper"
)

type seedCube struct{ Out buffer.Write3[uint64] }

func (k *seedCube) Run(i, j, l int) { k.Out.Set(i, j, l, uint64(i<<20+j<<10+l)) }

// sweepCube runs a recurrence along one axis. Its items are the other two.
type sweepCube struct {
	Data buffer.ReadWrite3[uint64]
	Axis int
}

func (k *sweepCube) Run(a, b int) {
	var carry uint64
	for n := range k.Data.Len(k.Axis) {
		at := [...][3]int{{n, a, b}, {a, n, b}, {a, b, n}}[k.Axis]
		carry = 3*carry + k.Data.At(at[0], at[1], at[2])
		k.Data.Set(at[0], at[1], at[2], carry)
	}
}

type seedPlane struct{ Out buffer.Write2[uint64] }

func (k *seedPlane) Run(i, j int) { k.Out.Set(i, j, uint64(i<<20+j)) }

type flipPlane struct {
	In  buffer.Read2[uint64]
	Out buffer.Write2[uint64]
}

func (k *flipPlane) Run(i, j int) { k.Out.Set(i, j, 3*k.In.At(j, i)+uint64(i)) }

// sweepPlane runs a recurrence along the inside of one axis, over a line and its two neighbours.
type sweepPlane struct {
	In   buffer.Read2[uint64]
	Out  buffer.ReadWrite2[uint64]
	Axis int
}

func (k *sweepPlane) Run(line int) {
	var carry uint64
	for n := 1; n < k.In.Len(k.Axis)-1; n++ {
		if k.Axis == 0 {
			carry = 3*carry + k.In.At(n, line-1) + k.In.At(n, line+1)
			k.Out.Set(n, line, carry)
		} else {
			carry = 3*carry + k.In.At(line-1, n) + k.In.At(line+1, n)
			k.Out.Set(line, n, carry)
		}
	}
}

// sumColumns sums down each column of its chunk, on the host.
type sumColumns struct{ Data buffer.ReadWrite2[uint64] }

func (s *sumColumns) run(chunk grid.Box) error {
	for j := chunk.Lo(0); j < chunk.Hi(0); j++ {
		for i := 1; i < s.Data.Len(0); i++ {
			s.Data.Set(i, j, s.Data.At(i, j)+s.Data.At(i-1, j))
		}
	}
	return nil
}

func (s *sumColumns) Run(h *celerity.Host) error { return s.run(h.Chunk()) }

type sumColumnsInLibrary struct{ Data buffer.ReadWrite2[uint64] }

func (s *sumColumnsInLibrary) RunHost(h *celerity.Host) error { return (*sumColumns)(s).run(h.Chunk()) }

func (*sumColumnsInLibrary) RunDevice(*celerity.Device) error { return errors.ErrUnsupported }

// blocks places a task on a grid of all devices that is as even as can be.
func blocks(q *celerity.Queue, dims int) celerity.TaskOption {
	lengths := slices.Repeat([]int{1}, dims)
	for left, factor := q.AllDevices(), 2; left > 1; {
		if left%factor != 0 {
			factor++
			continue
		}
		lengths[slices.Index(lengths, slices.Min(lengths))] *= factor
		left /= factor
	}
	return celerity.Place(celerity.NewMesh(lengths...), []int{0, 1, 2}[:dims]...)
}

// A recutting is a program that uses its buffers in several decompositions.
type recutting struct {
	name    string
	small   []int   // the lengths of a buffer in a real run
	large   [][]int // and in dry runs
	buffers int
	most    int // the peak, in shares of the buffers
	// run calls between after each step, and returns the result.
	run func(q *celerity.Queue, n []int, steps int, between func(buffer.Of[uint64])) buffer.Of[uint64]
}

func transposes(name string, read rm.Mapper, start func(*celerity.Queue, []int) buffer.Buffer2[uint64]) recutting {
	return recutting{name, []int{61, 47}, [][]int{{32768, 32768}, {90_001, 50_021}}, 2, 3,
		func(q *celerity.Queue, n []int, steps int, between func(buffer.Of[uint64])) buffer.Of[uint64] {
			a, b := start(q, n), buffer.New2[uint64](q, n[1], n[0])
			for range steps {
				celerity.For2(q, b.Bounds(), flipPlane{a.Read(read), b.Overwrite(rm.OneToOne())}, celerity.Split1D())
				celerity.For2(q, a.Bounds(), flipPlane{b.Read(read), a.Overwrite(rm.OneToOne())}, celerity.Split1D())
				between(a)
			}
			return a
		}}
}

func seededInRows(q *celerity.Queue, n []int) buffer.Buffer2[uint64] {
	b := buffer.New2[uint64](q, n[0], n[1])
	celerity.For2(q, b.Bounds(), seedPlane{b.Overwrite(rm.OneToOne())}, celerity.Split1D())
	return b
}

func seededInTiles(q *celerity.Queue, n []int) buffer.Buffer2[uint64] {
	b := buffer.New2[uint64](q, n[0], n[1])
	celerity.For2(q, b.Bounds(), seedPlane{b.Overwrite(rm.OneToOne())}, blocks(q, 2))
	q.Barrier()
	return b
}

func unseeded(q *celerity.Queue, n []int) buffer.Buffer2[uint64] {
	return buffer.Zeros2[uint64](q, n[0], n[1])
}

func alternatingDirections(name string, mark func(rm.Mapper) rm.Mapper) recutting {
	return recutting{name, []int{61, 47}, [][]int{{32768, 32768}, {90_001, 50_021}}, 2, 5,
		func(q *celerity.Queue, n []int, steps int, between func(buffer.Of[uint64])) buffer.Of[uint64] {
			u, v := unseeded(q, n), unseeded(q, n)
			celerity.For2(q, u.Bounds().Grow(-1), seedPlane{u.Write(rm.OneToOne())}, blocks(q, 2))
			q.Barrier()
			line, whole := rm.Along(0), rm.Whole()
			for range steps {
				celerity.For1(q, grid.Span(1, n[0]-1), sweepPlane{u.Read(mark(rm.Axes(line.Halo(1, 1), whole))), v.ReadWrite(rm.Axes(line, whole)), 1})
				celerity.For1(q, grid.Span(1, n[1]-1), sweepPlane{v.Read(mark(rm.Axes(whole, line.Halo(1, 1)))), u.ReadWrite(rm.Axes(whole, line)), 0})
				between(u)
			}
			return u
		}}
}

func sweeps(name string, split celerity.TaskOption, large ...[]int) recutting {
	return recutting{name, []int{30, 26, 33}, large, 1, 5,
		func(q *celerity.Queue, n []int, steps int, between func(buffer.Of[uint64])) buffer.Of[uint64] {
			u := buffer.New3[uint64](q, n[0], n[1], n[2])
			celerity.For3(q, u.Bounds(), seedCube{u.Overwrite(rm.OneToOne())}, blocks(q, 3))
			q.Barrier()
			for range steps {
				for axis := range 3 {
					lines := rm.Axes(slices.Insert([]rm.Axis{rm.Along(0), rm.Along(1)}, axis, rm.Whole())...)
					celerity.For2(q, grid.Size(slices.Delete(slices.Clone(n), axis, axis+1)...), sweepCube{u.ReadWrite(lines), axis}, split)
				}
				between(u)
			}
			return u
		}}
}

func byColumns(name string, submit func(*celerity.Queue, grid.Box, buffer.ReadWrite2[uint64])) recutting {
	return recutting{name, []int{61, 47}, [][]int{{32768, 32768}, {90_001, 50_021}}, 1, 5,
		func(q *celerity.Queue, n []int, steps int, between func(buffer.Of[uint64])) buffer.Of[uint64] {
			u := seededInTiles(q, n)
			for range steps {
				submit(q, grid.Size(n[1]), u.ReadWrite(rm.Axes(rm.Whole(), rm.Along(0))))
				celerity.For2(q, u.Bounds(), doublePlane{u.ReadWrite(rm.OneToOne())}, celerity.Split1D())
				between(u)
			}
			return u
		}}
}

type doublePlane struct{ Data buffer.ReadWrite2[uint64] }

func (k *doublePlane) Run(i, j int) { k.Data.Set(i, j, 2*k.Data.At(i, j)+1) }

var recuttings = []recutting{
	transposes("transposes", rm.Transpose(), seededInRows),
	transposes("transposes after tiles", rm.Transpose(), seededInTiles),
	transposes("transient transposes", rm.Transient(rm.Transpose()), seededInTiles),
	transposes("transient transposes of zeros", rm.Transient(rm.Transpose()), unseeded),
	alternatingDirections("alternating directions", func(m rm.Mapper) rm.Mapper { return m }),
	alternatingDirections("transient alternating directions", rm.Transient),
	sweeps("sweeps in slabs", celerity.Split1D(), []int{16384, 16384, 64}, []int{50_021, 40_009, 97}),
	sweeps("sweeps in pencils", celerity.Split2D(), []int{2048, 2048, 2048}, []int{1500, 2003, 3001}),
	byColumns("host tasks by columns", func(q *celerity.Queue, columns grid.Box, data buffer.ReadWrite2[uint64]) {
		celerity.HostFor(q, columns, sumColumns{data})
	}),
	byColumns("library tasks by columns", func(q *celerity.Queue, columns grid.Box, data buffer.ReadWrite2[uint64]) {
		celerity.Library(q, columns, sumColumnsInLibrary{data}, celerity.Dense())
	}),
}

func product(lengths []int) int { return grid.Size(lengths...).Count() }

func TestABufferThatIsCutInSeveralWaysTakesFewShares(t *testing.T) {
	jobs := [][2]int{{2, 1}, {3, 1}, {4, 1}, {8, 1}, {2, 2}, {3, 4}, {60, 1}, {16, 4}}
	path := filepath.Join(t.TempDir(), "u.npy")
	for name, between := range map[string]func(*celerity.Queue, buffer.Of[uint64]){
		"nothing": func(*celerity.Queue, buffer.Of[uint64]) {},
		"a fence": func(q *celerity.Queue, b buffer.Of[uint64]) {
			celerity.FenceBox(q, b, b.Bounds().With(0, 7, 8).With(1, 7, 8))
		},
		"a save": func(q *celerity.Queue, b buffer.Of[uint64]) { npy.Save(q, path, b) },
	} {
		for _, c := range recuttings {
			for _, n := range c.large {
				for _, job := range jobs {
					s := statsOf(t, func(q *celerity.Queue) error {
						c.run(q, n, 3, func(b buffer.Of[uint64]) { between(q, b) })
						return nil
					}, celerity.WithDryRun(job[0]), celerity.WithDevices(job[1]))[0]
					if shares := float64(s.PeakBytes) * float64(job[0]) / float64(8*c.buffers*product(n)); shares > float64(c.most)*1.001 { // shares are not all equal
						t.Errorf("%s of %v with %s between, on %d ranks with %d devices: %.2f shares", c.name, n, name, job[0], job[1], shares)
					}
				}
			}
		}
	}
}

func TestThousandsOfRanksTakeFewSharesToo(t *testing.T) {
	if !testenv.Long {
		t.Skip("it is a long test")
	}
	const ranks = 4096
	for _, c := range recuttings {
		n := c.large[0]
		peak := peakOf(t, ranks, func(q *celerity.Queue) { c.run(q, n, 2, func(buffer.Of[uint64]) {}) })
		shares := float64(peak) * ranks / float64(8*c.buffers*product(n))
		t.Logf("%s: %.2f shares", c.name, shares)
		if shares > float64(c.most) {
			t.Errorf("%s takes more than %d", c.name, c.most)
		}
	}
}

func TestAnAllToAllThatPassesBlocksOnTakesFewShares(t *testing.T) {
	n := []int{1600, 1900} // which leaves blocks that are small enough to be packed
	for _, c := range []recutting{transposes("kept", rm.Transpose(), seededInRows), transposes("transient", rm.Transient(rm.Transpose()), unseeded)} {
		for _, ranks := range []int{64, 100} {
			peak := peakOf(t, ranks, func(q *celerity.Queue) { c.run(q, n, 3, func(buffer.Of[uint64]) {}) }, celerity.WithCollectives(string(collective.Recursive)))
			if shares := float64(peak*ranks) / float64(8*c.buffers*product(n)); shares > float64(c.most) {
				t.Errorf("%s, on %d ranks: %.2f shares", c.name, ranks, shares)
			}
		}
	}
}

func TestALoopOverSeveralDecompositionsSettlesAndIsReplayed(t *testing.T) {
	for _, c := range recuttings {
		for name, between := range map[string]func(*celerity.Queue, buffer.Of[uint64]){
			"nothing":   func(*celerity.Queue, buffer.Of[uint64]) {},
			"a flush":   func(q *celerity.Queue, _ buffer.Of[uint64]) { q.Flush() },
			"a barrier": func(q *celerity.Queue, _ buffer.Of[uint64]) { q.Barrier() },
		} {
			if name == "a barrier" && strings.HasPrefix(c.name, "transient") { // which ends the life of transient arrays
				continue
			}
			for _, algorithm := range []collective.Algorithm{"auto", collective.Recursive} {
				run := func(steps int) stats {
					return statsOf(t, func(q *celerity.Queue) error {
						c.run(q, c.large[1], steps, func(b buffer.Of[uint64]) { between(q, b) })
						return nil
					}, celerity.WithDryRun(6), celerity.WithDevices(2), celerity.WithCollectives(string(algorithm)))[0]
				}
				short, long := run(25), run(60)
				if long.Allocations != short.Allocations || name != "a barrier" && long.Replayed-short.Replayed < (long.Tasks-short.Tasks)*2/3 {
					t.Errorf("%s with %s between, %s: %+v, and later %+v", c.name, name, algorithm, short, long)
				}
			}
		}
	}
}

func TestABufferThatIsCutInSeveralWaysGivesTheSameValues(t *testing.T) {
	for _, c := range recuttings {
		result := func(opts ...celerity.Option) (values []uint64) {
			must(t, asGo(func(q *celerity.Queue) error {
				got, err := celerity.Fence(q, c.run(q, c.small, 3, func(buffer.Of[uint64]) {})).Wait()
				if q.Rank() == 0 {
					values = got
				}
				return err
			}, append(opts, celerity.WithSanityChecks(func(err error) { t.Error(err) }))...))
			return values
		}
		want := result()
		for i, job := range []struct {
			nodes     []int
			devices   int
			algorithm collective.Algorithm
		}{
			{[]int{0}, 4, "auto"}, {[]int{0, 1}, 1, "auto"}, {[]int{0, 1, 2}, 2, "off"}, {[]int{0, 1, 2, 3, 4, 5, 6, 7, 8}, 1, collective.Recursive},
			{[]int{0, 1, 2, 3, 4}, 2, collective.Recursive}, {[]int{0, 0, 0, 3, 3, 5, 5, 5, 8, 9}, 1, collective.TwoLevel},
		} {
			got := result(celerity.WithNodes(job.nodes), celerity.WithDevices(job.devices), celerity.WithCollectives(string(job.algorithm)),
				celerity.WithShuffledMessages(uint64(i)), celerity.WithLookahead([]string{"auto", "none"}[i%2]))
			if !slices.Equal(got, want) {
				t.Errorf("%s: %+v gives other values than one device", c.name, job)
			}
		}
	}
}
