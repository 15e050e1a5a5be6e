package command

import (
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/plan/route"
)

// A lot is a region with one holding, whose transfers are worked out at one go.
type lot struct {
	grid.Region
	*holding
	// scattered is set on the small boxes of a holding that has many. They travel point to
	// point, since a collective for each would cost more. Any other lot is one box.
	scattered bool
}

// fewBoxes is the most boxes of one holding that count as not scattered.
const fewBoxes = 16

// lots returns the parts of a region whose holdings are wanted, alike on every rank.
func (b *buffer) lots(r grid.Region, wanted func(*holding) bool) (lots []lot) {
	for box, h := range b.holdings.In(r) {
		if wanted(h) {
			lots = append(lots, lot{Region: box.Region(), holding: h})
		}
	}
	if len(lots) <= fewBoxes {
		return lots
	}
	return joinSmall(lots, b.ElemSize)
}

// A group is some boxes with one holding.
type group struct {
	*holding
	boxes []grid.Box
}

// appendLots appends a lot for each box, or one scattered lot if there are many.
func (g *group) appendLots(lots []lot) []lot {
	if len(g.boxes) > fewBoxes {
		return append(lots, lot{grid.Union(g.boxes...), g.holding, true})
	}
	for _, box := range g.boxes {
		lots = append(lots, lot{Region: box.Region(), holding: g.holding})
	}
	return lots
}

// A grouping has one group for all holdings that are equal.
type grouping struct {
	all    []*group // in the order in which they came
	byHash map[uint64][]*group
}

func (gs *grouping) of(h *holding) *group {
	hash := hashHolding(0, h)
	if i := slices.IndexFunc(gs.byHash[hash], func(g *group) bool { return g.equal(h) }); i >= 0 {
		return gs.byHash[hash][i]
	}
	if gs.byHash == nil {
		gs.byHash = map[uint64][]*group{}
	}
	g := &group{holding: h}
	gs.all, gs.byHash[hash] = append(gs.all, g), append(gs.byHash[hash], g)
	return g
}

// joinSmall replaces the small boxes of each holding that has many by one scattered lot.
func joinSmall(boxes []lot, elemSize int) (lots []lot) {
	var groups grouping
	byPointer := map[*holding]*group{}
	for _, l := range boxes {
		if l.Count()*elemSize > SmallBytes {
			lots = append(lots, l)
			continue
		}
		if byPointer[l.holding] == nil {
			byPointer[l.holding] = groups.of(l.holding)
		}
		g := byPointer[l.holding]
		g.boxes = append(g.boxes, l.Bounds())
	}
	for _, g := range groups.all {
		lots = g.appendLots(lots)
	}
	return lots
}

// bring works out the transfers that give readers what they lack of a region. It adds the
// point-to-point ones to g.mail, and returns the collectives.
func (g *Generator) bring(rt *route.Task, b *buffer, readers split.Distribution, r grid.Region) (collectives []Command) {
	if g.topology.Ranks() == 1 {
		return nil
	}
	copied := recorded(readers, b)
	for _, l := range b.lots(r, func(h *holding) bool { return !h.serves(copied) }) {
		collectives = append(collectives, g.exchange(rt, b, l, readers, &g.mail)...)
	}
	return collectives
}

// exchange adds to some mail what readers lack of a lot, and returns the collectives
// that move the rest.
//
// A parcel never spans two producing chunks, so that a large one can leave as soon as
// its own is done. A message never spans two sets of consuming chunks, so that none
// waits for more than it reads.
func (g *Generator) exchange(rt *route.Task, b *buffer, l lot, readers split.Distribution, m *mail) []Command {
	readers = b.mappers.wrap(readers)
	way := routeCopies(rt, b, l, readers)
	to := address{fresh: g.recent.wrote(b.Buffer)}
	if l.writer.Split.OnHost {
		to.fromHost = b.Buffer
	}
	if !way.Out.Scheduled {
		mine, sent := b.produced(l, g.rank), 0
		all := unionOf(mine)
		for _, to.peer = range readers.Ranks(all, b.Bounds) {
			if to.peer == g.rank {
				continue
			}
			needs, _ := b.needed(l, readers, to.peer)
			eachPart(needs, mine, func(n need, r grid.Region) {
				to.chunks, sent = n.chunks, sent+r.Count()
				m.out.add(to, way.Out, 0, b.Buffer, r)
			})
		}
		if 2*sent >= all.Count() && sent > 0 {
			rt.NoteSent(&b.routed)
		}
	}
	if !way.In.Scheduled {
		needs, all := b.needed(l, readers, g.rank)
		for _, to.peer = range l.writer.Ranks(all, b.Bounds) {
			if to.peer == g.rank {
				continue
			}
			eachPart(needs, b.produced(l, to.peer), func(n need, r grid.Region) {
				to.chunks = n.chunks
				m.in.add(to, way.In, g.device(readers.Split, n.worker), b.Buffer, r)
			})
		}
	}
	return g.collectives(b, way, readers, nil)
}

func unionOf(regions []grid.Region) grid.Region {
	if len(regions) == 1 {
		return regions[0]
	}
	var boxes []grid.Box
	for _, r := range regions {
		boxes = slices.AppendSeq(boxes, r.Boxes())
	}
	return grid.Union(boxes...)
}

// A need is a region that the same chunks of a rank lack, the first of them on worker.
type need struct {
	region grid.Region
	worker int
	chunks uint64 // a hash of their numbers within the rank
}

func eachPart(needs []need, produced []grid.Region, f func(need, grid.Region)) {
	for _, n := range needs {
		for _, p := range produced {
			if r := n.region.Intersect(p); !r.Empty() {
				f(n, r)
			}
		}
	}
}

// produced returns, chunk by chunk, the parts of a lot that a rank has to send.
func (b *buffer) produced(l lot, rank int) []grid.Region {
	var parts []grid.Region
	left, writer := l.Region, b.mappers.wrap(l.writer)
	if l.shared {
		for _, other := range writer.Ranks(writer.OfRank(rank, b.Bounds).Intersect(left), b.Bounds) {
			if other >= rank || left.Empty() {
				break
			}
			left = left.Subtract(writer.OfRank(other, b.Bounds))
		}
	}
	for c := range writer.Split.ChunksOf(rank) {
		if part := writer.Of(c.Box, b.Bounds).Intersect(left); !part.Empty() {
			parts = append(parts, part)
			if l.shared {
				left = left.Subtract(part)
			}
		}
	}
	return parts
}

// needed returns the parts of a lot that a rank reads and lacks, and their union.
func (b *buffer) needed(l lot, readers split.Distribution, rank int) (needs []need, all grid.Region) {
	held, number := b.heldBy(l, rank), 0
	for c := range readers.Split.ChunksOf(rank) {
		number++
		lacks := readers.Of(c.Box, b.Bounds).Intersect(l.Region).Subtract(held)
		if lacks.Empty() {
			continue
		}
		for i, n := range needs {
			if both := n.region.Intersect(lacks); !both.Empty() && !both.Equal(n.region) {
				needs[i].region = n.region.Subtract(both)
				needs = append(needs, need{both, n.worker, digest.Ints(n.chunks, number)})
			} else if !both.Empty() {
				needs[i].chunks = digest.Ints(n.chunks, number)
			}
		}
		if fresh := lacks.Subtract(all); !fresh.Empty() {
			needs, all = append(needs, need{fresh, c.Worker, digest.Ints(0, number)}), all.Union(fresh)
		}
	}
	return needs, all
}
