// Package split describes, without listing them, the chunks that a task is cut
// into and the ranks that they go to.
package split

import (
	"iter"
	"math/bits"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/model/mapping"
)

// A Split cuts a range into a grid of shares, one for each of some workers, and
// each share into chunks. A worker is a device of the job or, for a host task, a
// rank. Chunks tile the range, also where it is strided, unless a mapper has narrowed
// the shares. Splits are comparable.
type Split struct {
	Topology *machine.Topology
	Range    grid.Box
	Step     [3]int // between items
	Unit     [3]int // cuts fall a multiple of this, itself one of Step, after Range.Lo
	Parts    [3]int // shares on each axis; a share may be empty
	Chunks   int    // the most that a share is cut into
	OnHost   bool   // the workers are ranks

	// The shares go to the workers of a grid, whose numbers count from first.
	first  int
	grid   Grid
	rulers [3]Ruler
	// cuts, unless it is zero, lists where the shares of the first axis begin, and the last one ends.
	cuts      mapping.Cuts
	active    mapping.List[int] // narrows those shares, unless it is zero: see mapping.PerDevice
	leavesOut bool              // one of the shares is empty

	Hash uint64 // of all the above but the topology
}

// A Chunk is a part of a task's range, and where it runs.
type Chunk struct {
	Box    grid.Box
	Worker int
}

// EveryRank returns the split that gives each rank its own number.
func EveryRank(t *machine.Topology) *Split {
	s, _ := New(t, grid.Size(t.Ranks()), Request{OnHost: true})
	return &s
}

// On returns the split of the same items over a grid of workers, whose numbers count from
// first. The rulers say where the axes are cut.
func (s *Split) On(first int, g Grid, rulers [3]Ruler) Split {
	on := *s
	on.first, on.grid, on.rulers = first, g, rulers
	for a := range g {
		on.Parts[a] = g[a].Parts()
		r := &on.rulers[a]
		if on.Parts[a] == 1 || r.Units == 0 || !r.uneven() && r.Units == s.Units(a) && r.Unit*r.Mul == s.Unit[a]*r.Div && r.At(r.Lo) == s.Range.Lo(a) {
			*r = Ruler{}
		}
		for i := 0; r.uneven() && i < on.Parts[a] && !on.leavesOut; i++ {
			on.leavesOut = on.Cut(a, i) == on.Cut(a, i+1)
		}
	}
	on.setHash()
	return on
}

func (s *Split) setHash() {
	s.Hash = digest.Flag(digest.Ints(digest.Box(0, s.Range), s.first, s.Chunks), s.OnHost)
	if s.listsCuts(0) {
		s.Hash = digest.Mix(s.Hash, s.cuts.Hash+s.active.Hash)
	}
	for a := range s.Range.Dims() {
		s.Hash = digest.Ints(s.Hash, s.Step[a], s.Unit[a], s.Parts[a])
		for _, d := range s.grid[a] {
			if d.count > 0 {
				s.Hash = digest.Ints(s.Hash, int(d.count), int(d.stride))
			}
		}
		if r := &s.rulers[a]; r.Units > 0 {
			s.Hash = digest.Ints(s.Hash+r.Shares.Hash, r.Lo, r.Unit, r.Units, r.Mul, r.Div, r.Shift)
		}
	}
}

func (s *Split) listsCuts(axis int) bool { return axis == 0 && s.cuts != mapping.Cuts{} }

// Units returns into how many parts an axis can be cut.
func (s *Split) Units(axis int) int { return (s.Range.Len(axis) + s.Unit[axis] - 1) / s.Unit[axis] }

// cut returns where part i of n begins, in units, without overflow.
func cut(units, i, n int) int {
	hi, lo := bits.Mul64(uint64(units), uint64(i))
	if hi == 0 {
		return int(lo / uint64(n))
	}
	q, _ := bits.Div64(hi, lo, uint64(n))
	return int(q)
}

// part returns part i of n of a box along an axis.
func (s *Split) part(b grid.Box, axis, i, n int) grid.Box {
	if n == 1 {
		return b
	}
	unit := s.Unit[axis]
	units := (b.Len(axis) + unit - 1) / unit
	return b.With(axis, b.Lo(axis)+cut(units, i, n)*unit, min(b.Lo(axis)+cut(units, i+1, n)*unit, b.Hi(axis)))
}

// Cut returns where share i of an axis begins, which is where the one before it ends.
func (s *Split) Cut(axis, i int) int {
	lo, hi, unit := s.Range.Lo(axis), s.Range.Hi(axis), s.Unit[axis]
	switch r := &s.rulers[axis]; {
	case i == 0:
		return lo
	case i == s.Parts[axis]:
		return hi
	case s.listsCuts(axis):
		return s.cuts.Values()[i]
	case r.Units == 0:
		return lo + cut(s.Units(axis), i, s.Parts[axis])*unit
	default:
		return min(lo+(max(r.Cut(i, s.Parts[axis])-lo, 0)+unit-1)/unit*unit, hi)
	}
}

// Share returns all of a worker's part of the range. It may be empty.
func (s *Split) Share(worker int) grid.Box {
	if s.Narrowed() {
		ends := s.active.Values()
		return s.Range.With(0, ends[2*worker], ends[2*worker+1])
	}
	share, rest := s.Range, worker-s.first
	for a := range s.grid {
		if s.Parts[a] > 1 && worker >= s.first {
			c := s.grid[a].coordinate(worker - s.first)
			share, rest = share.With(a, s.Cut(a, c), s.Cut(a, c+1)), rest-s.grid[a].Offset(c)
		}
	}
	if rest != 0 {
		return s.Range.With(0, s.Range.Lo(0), s.Range.Lo(0))
	}
	return share
}

// Narrowed reports whether the shares leave out parts of the range.
func (s *Split) Narrowed() bool { return s.active != mapping.List[int]{} }

// Runs reports whether an index of the range's first axis lies in a share.
func (s *Split) Runs(index int) bool {
	if !s.Narrowed() {
		return true
	}
	share := s.Share(s.shareOf(0, index))
	return share.Lo(0) <= index && index < share.Hi(0)
}

// Workers returns how many workers the job has.
func (s *Split) Workers() int {
	if s.OnHost {
		return s.Topology.Ranks()
	}
	return s.Topology.Devices()
}

// WorkersOf returns the workers [lo, hi) of a rank.
func (s *Split) WorkersOf(rank int) (lo, hi int) {
	if s.OnHost {
		return rank, rank + 1
	}
	return s.Topology.DevicesOf(rank)
}

// RankOf returns the rank of a worker.
func (s *Split) RankOf(worker int) int {
	if s.OnHost {
		return worker
	}
	return s.Topology.RankOf(worker)
}

// ChunksOf yields the chunks of a rank. None is empty.
func (s *Split) ChunksOf(rank int) iter.Seq[Chunk] {
	return func(yield func(Chunk) bool) {
		lo, hi := s.WorkersOf(rank)
		for worker := lo; worker < hi; worker++ {
			share := s.Share(worker)
			if share.Empty() {
				continue
			}
			axis := s.firstLongAxis()
			n := min(s.Chunks, (share.Len(axis)+s.Unit[axis]-1)/s.Unit[axis])
			for i := range n {
				if !yield(Chunk{s.part(share, axis, i, n), worker}) {
					return
				}
			}
		}
	}
}

// firstLongAxis returns the first axis on which the range can be cut, or 0.
func (s *Split) firstLongAxis() int {
	for a := range s.Range.Dims() {
		if s.Range.Len(a) > s.Unit[a] {
			return a
		}
	}
	return 0
}

// shareOf returns which share of an axis holds an index of the range: the last
// whose cut is not beyond it.
func (s *Split) shareOf(axis, index int) int {
	if s.listsCuts(axis) {
		return mapping.ShareOf(s.cuts.Values(), index)
	}
	unit := (index - s.Range.Lo(axis)) / s.Unit[axis]
	if r := &s.rulers[axis]; r.Units > 0 {
		return r.ShareOf(s.Range.Lo(axis)+unit*s.Unit[axis], s.Parts[axis])
	}
	hi, lo := bits.Mul64(uint64(unit+1), uint64(s.Parts[axis]))
	lo, borrow := bits.Sub64(lo, 1, 0)
	share, _ := bits.Div64(hi-borrow, lo, uint64(s.Units(axis)))
	return int(share)
}

// appendRanks appends the ranks whose shares may meet a part of the range that is not empty.
func (s *Split) appendRanks(ranks []int, b grid.Box) []int {
	var lo, hi [3]int
	for a, parts := range s.Parts {
		lo[a], hi[a] = 0, 1
		if parts > 1 {
			lo[a], hi[a] = s.shareOf(a, b.Lo(a)), s.shareOf(a, b.Hi(a)-1)+1
		}
	}
	for i := lo[0]; i < hi[0]; i++ {
		for j := lo[1]; j < hi[1]; j++ {
			for k := lo[2]; k < hi[2]; k++ {
				ranks = append(ranks, s.RankOf(s.first+s.grid[0].Offset(i)+s.grid[1].Offset(j)+s.grid[2].Offset(k)))
			}
		}
	}
	return ranks
}

// ReachesEveryRank reports whether each rank is sure to have a chunk.
func (s *Split) ReachesEveryRank() bool {
	shares := 1
	for a, parts := range s.Parts {
		if s.Units(a) < parts {
			return false
		}
		if r := &s.rulers[a]; r.Units > 0 && !r.uneven() {
			thinnest := r.Units / parts * r.Unit * r.Mul / r.Div
			if thinnest < s.Unit[a] || s.Cut(a, 1) == s.Range.Lo(a) || s.Cut(a, parts-1) == s.Range.Hi(a) {
				return false
			}
		}
		shares *= parts
	}
	return shares == s.Workers() && !s.leavesOut
}

// Snap returns the smallest box around a part of the range that begins and ends at
// multiples of a grain, such as Unit.
func (s *Split) Snap(b grid.Box, grain [3]int) grid.Box {
	for a := range b.Dims() {
		origin, unit := s.Range.Lo(a), grain[a]
		b = b.With(a, origin+(b.Lo(a)-origin)/unit*unit, min(origin+(b.Hi(a)-origin+unit-1)/unit*unit, s.Range.Hi(a)))
	}
	return b
}

// ChunkAround returns the chunk that has an item of the range.
func (s *Split) ChunkAround(item [3]int) grid.Box {
	at := s.Range
	for a := range at.Dims() {
		at = at.With(a, item[a], item[a]+1)
	}
	for c := range s.ChunksOf(s.appendRanks(nil, at)[0]) {
		if c.Box.Covers(at) {
			return c.Box
		}
	}
	return at
}
