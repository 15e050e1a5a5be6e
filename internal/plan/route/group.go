package route

import (
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/transport/collective"
)

// A group is a region of a buffer with all the ranks that have or want a part of
// it, none of which has or wants anything else. So its messages concern nobody
// else, and each of its ranks finds the same group from its own part.
type group struct {
	region          grid.Region
	owners, readers []share // by rank
}

// A share is one rank's part of a group's region.
type share struct {
	rank   int
	region grid.Region
}

// A side is the owners or the readers of a box.
type side struct {
	candidates func(grid.Region) []int // the ranks that may have a part of a region, in order
	of         func(rank int) grid.Region
}

func sideOf(d split.Distribution, b *Buffer, box grid.Box) side {
	return side{
		candidates: func(r grid.Region) []int { return d.Ranks(r, b.Bounds) },
		of:         func(rank int) grid.Region { return d.OfRank(rank, b.Bounds).Intersect(box.Region()) },
	}
}

// meeting returns the shares that meet a region, and the region joined with them.
func (s side) meeting(r grid.Region) (shares []share, joined grid.Region) {
	var beyond []grid.Box
	for _, rank := range s.candidates(r) {
		part := s.of(rank)
		inside := part.Intersect(r)
		if inside.Empty() {
			continue
		}
		if !inside.Equal(part) && (len(shares) == 0 || !shares[len(shares)-1].region.Equal(part)) {
			beyond = slices.AppendSeq(beyond, part.Boxes())
		}
		shares = append(shares, share{rank, part})
	}
	return shares, r.Union(grid.Union(beyond...))
}

// closingRounds is enough to find the group of any collective from any of its
// shares. A rank that gives up therefore agrees with those that do not: they
// find that their group is no collective.
const closingRounds = 3

// groupAround returns the group that a share belongs to.
func groupAround(start grid.Region, owners, readers side) (g group, ok bool) {
	g.region = start
	for range closingRounds {
		before := g.region
		g.readers, g.region = readers.meeting(g.region)
		g.owners, g.region = owners.meeting(g.region)
		if g.region.Equal(before) {
			return g, true
		}
	}
	return g, false
}

// overlapsNeighbours reports whether a distribution has a halo across its cuts.
// That is never a collective, and stencils should not pay for finding out.
func overlapsNeighbours(d split.Distribution, dims int) bool {
	m, builtIn := d.Mapper.(mapping.Affine)
	if !builtIn {
		return false
	}
	spec := m.Spec()
	return slices.ContainsFunc(spec.Axes[:dims], func(a mapping.Axis) bool {
		return a.Source == mapping.Follows && a.Lo+a.Hi > 0 && d.Split.Parts[a.From] > 1
	})
}

// whole reports whether each share is all of the region.
func (g *group) whole(shares []share) bool {
	return !slices.ContainsFunc(shares, func(s share) bool { return !s.region.Equal(g.region) })
}

// tiled reports whether the shares, which cover the region, are disjoint.
func (g *group) tiled(shares []share) bool {
	left := g.region.Count()
	for _, s := range shares {
		left -= s.region.Count()
		if left < 0 {
			return false
		}
	}
	return left == 0
}

func meetsAll(r grid.Region, shares []share) bool {
	return !slices.ContainsFunc(shares, func(s share) bool { return s.region.Intersect(r).Empty() })
}

// ranks returns the owners and the readers, in order.
func (g *group) ranks() []int {
	all := append(ranksOf(g.owners), ranksOf(g.readers)...)
	slices.Sort(all)
	return slices.Compact(all)
}

func ranksOf(shares []share) []int {
	ranks := make([]int, len(shares))
	for i, s := range shares {
		ranks[i] = s.rank
	}
	return ranks
}

// shareOf returns a rank's region among some shares. It may be empty.
func shareOf(shares []share, rank int) grid.Region {
	if i, found := slices.BinarySearchFunc(shares, rank, func(s share, rank int) int { return s.rank - rank }); found {
		return shares[i].region
	}
	return grid.Region{}
}

// copying names the collective of a group whose owners have finished values.
func (g *group) copying() (kind collective.Kind, ok bool) {
	owners, readers := len(g.owners), len(g.readers)
	several := len(g.ranks()) > 2
	switch {
	case !g.tiled(g.owners):
	case owners > 1 && readers > 1 && g.whole(g.readers):
		return collective.AllGather, true
	case !several:
	case readers > 1 && g.whole(g.readers):
		return collective.Broadcast, true
	case readers == 1:
		return collective.Gather, true
	case !g.tiled(g.readers):
	case owners == 1:
		return collective.Scatter, true
	case owners > 2 && readers > 2 && meetsAll(g.owners[0].region, g.readers) && meetsAll(g.readers[0].region, g.owners):
		return collective.AllToAll, true
	}
	return 0, false
}

// combining names the collective of a group whose owners have partial results.
// A member without one counts with the identity, so most must have one.
func (g *group) combining() (kind collective.Kind, ok bool) {
	switch members := len(g.ranks()); {
	case len(g.owners) < 2 || 2*len(g.owners) < members || !g.whole(g.owners):
	case members == 2 && g.region.Count() == 1: // one message each way, whatever it is called
	case len(g.readers) == 1:
		return collective.Reduce, true
	case g.whole(g.readers):
		return collective.AllReduce, true
	case g.tiled(g.readers):
		return collective.ReduceScatter, true
	}
	return 0, false
}
