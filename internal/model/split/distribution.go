package split

import (
	"fmt"
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/model/mapping"
)

// A Distribution says which rank has which part of a buffer: the regions that
// a mapper gives to the chunks of a split. It takes the place of a list of
// ranks, so its size does not grow with the job.
type Distribution struct {
	Split  *Split
	Mapper mapping.Mapper
}

// Equal reports whether two distributions are defined alike.
func (d Distribution) Equal(o Distribution) bool {
	return d.Mapper == o.Mapper && (d.Split == o.Split || d.Split != nil && o.Split != nil && *d.Split == *o.Split)
}

// Hash adds the distribution, which may be the zero one, to a hash.
func (d Distribution) Hash(hash uint64) uint64 {
	if d.Split == nil {
		return digest.Mix(hash, 0)
	}
	return digest.Mix(digest.Mix(hash, d.Split.Hash), mapping.Hash(d.Mapper))
}

// Of returns the region of a buffer that a chunk has.
func (d Distribution) Of(chunk, buffer grid.Box) grid.Region {
	r := d.Mapper.Map(chunk, buffer)
	if _, builtIn := d.Mapper.(mapping.Affine); builtIn || r.Empty() {
		return r
	}
	if dims := r.Bounds().Dims(); dims != buffer.Dims() {
		panic(fmt.Sprintf("mapper %T returned a region with %d axes for a buffer with %d", d.Mapper, dims, buffer.Dims()))
	}
	return r.Intersect(buffer.Region())
}

// OfRank returns the region of a buffer that a rank has.
func (d Distribution) OfRank(rank int, buffer grid.Box) grid.Region {
	var r grid.Region
	for c := range d.Split.ChunksOf(rank) {
		r = r.Union(d.Of(c.Box, buffer))
	}
	return r
}

// OfWorker returns the region of a buffer that a worker has.
func (d Distribution) OfWorker(worker int, buffer grid.Box) grid.Region {
	var r grid.Region
	for c := range d.Split.ChunksOf(d.Split.RankOf(worker)) {
		if c.Worker == worker {
			r = r.Union(d.Of(c.Box, buffer))
		}
	}
	return r
}

// Total returns the region of a buffer that any rank has.
func (d Distribution) Total(buffer grid.Box) grid.Region {
	if m, ok := d.Mapper.(mapping.Affine); ok && m.Tiles(buffer.Dims()) {
		return m.Map(d.Split.Range, buffer)
	}
	if m, ok := mapping.AsPerDevice(d.Mapper); ok {
		return m.Map(d.Split.Range, buffer)
	}
	var boxes []grid.Box
	for rank := range d.Split.Topology.Ranks() {
		boxes = slices.AppendSeq(boxes, d.OfRank(rank, buffer).Boxes())
	}
	return grid.Union(boxes...)
}

// Uniform reports whether every chunk has the same region.
func (d Distribution) Uniform(buffer grid.Box) bool {
	m, ok := d.Mapper.(mapping.Affine)
	return ok && m.Uniform(buffer.Dims())
}

// General returns a distribution that gives each chunk the same part of d's own
// total region, and says less about where that region lies. Those of the rows
// of a history are then equal, so that their records can be joined.
func (d Distribution) General(buffer grid.Box) Distribution {
	s, uncut := d.Split, [3]int{1, 1, 1}
	m, builtIn := d.Mapper.(mapping.Affine)
	switch {
	case s.Parts == uncut && s.Chunks == 1 && !s.Range.Empty():
		sole, _ := New(s.Topology, grid.Size(1), Request{OnHost: s.OnHost, Mesh: Mesh{First: s.first, Parts: uncut}})
		return Distribution{&sole, mapping.All}
	case d.Uniform(buffer):
		return Distribution{s, mapping.All}
	case !builtIn || m.Spec().Star:
		return d
	}
	var single [3]bool
	for a := range s.Range.Dims() {
		single[a] = s.Range.Len(a) == 1 && s.rulers[a].Units == 0 && !s.listsCuts(a)
		if single[a] {
			moved := *s
			moved.Range = s.Range.With(a, 0, 1)
			moved.setHash()
			s = &moved
		}
	}
	return Distribution{s, m.Unfixed(single)}
}

// Ranks returns, in order, the ranks that may have a part of a region. Only for
// a user's own mapper is that all of them.
func (d Distribution) Ranks(r grid.Region, buffer grid.Box) []int {
	var ranks []int
	if m, builtIn := d.Mapper.(mapping.Affine); builtIn {
		for box := range r.Boxes() {
			for items := range m.Preimage(box, buffer, d.Split.Range).Boxes() {
				ranks = d.Split.appendRanks(ranks, items)
			}
		}
	} else if m, listed := mapping.AsPerDevice(d.Mapper); listed {
		for box := range r.Boxes() {
			for device := range m.Touching(box) {
				ranks = append(ranks, d.Split.Topology.RankOf(device))
			}
		}
	} else if !r.Empty() && !d.Split.Range.Empty() {
		ranks = d.Split.appendRanks(ranks, d.Split.Range)
	}
	slices.Sort(ranks)
	return slices.Compact(ranks)
}
