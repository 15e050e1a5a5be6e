package command

import (
	"slices"

	"github.com/celerity-go/celerity/commandgraph"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/mapping"
	"github.com/celerity-go/celerity/internal/region"
	"github.com/celerity-go/celerity/internal/split"
	"github.com/celerity-go/celerity/internal/storage"
	"github.com/celerity-go/celerity/internal/task"
)

// maxCopies bounds the copies that are remembered of one region. Forgetting one
// is safe, since every rank forgets alike: the data is merely sent again.
const maxCopies = 8

type buffer struct {
	*storage.Buffer
	holdings region.Map[*holding]
	partials []int // the IDs that some holding may still refer to, in order
}

// A holding says which ranks have the latest value of a part of a buffer. It
// never changes, and is the same on every rank.
type holding struct {
	// writer produced the value, and alone sends it. If its Split is nil, every
	// rank has the value, or there is none.
	writer split.Distribution
	// shared is set if several ranks may have produced the same element. The
	// lowest of them then sends it.
	shared bool
	copies []split.Distribution
	// pending is set while the latest value is still scattered over partial
	// results. The other fields then describe the value before those.
	pending *pending
}

var everywhere = &holding{}

func newBuffer(b *storage.Buffer) *buffer {
	return &buffer{Buffer: b, holdings: region.NewMap(b.Bounds, everywhere, (*holding).equal)}
}

func (h *holding) equal(o *holding) bool {
	return h == o || h.writer.Equal(o.writer) && h.shared == o.shared && h.pending.equal(o.pending) &&
		slices.EqualFunc(h.copies, o.copies, split.Distribution.Equal)
}

// serves reports whether it is plain that a distribution needs nothing sent.
func (h *holding) serves(d split.Distribution) bool {
	return h.writer.Split == nil || h.writer.Equal(d) || slices.ContainsFunc(h.copies, d.Equal)
}

// heldBy returns the part of a buffer that a rank has, wherever h applies.
func (h *holding) heldBy(rank int, bounds grid.Box) grid.Region {
	r := h.writer.OfRank(rank, bounds)
	for _, d := range h.copies {
		r = r.Union(d.OfRank(rank, bounds))
	}
	return r
}

// recorded returns a distribution in the form that is kept for its own region.
func recorded(d split.Distribution, b *buffer) split.Distribution {
	if d.Split.Topology.Ranks() == 1 {
		return d // nothing is recorded
	}
	return d.General(b.Bounds)
}

func (g *Generator) reachesEveryRank(d split.Distribution, b *buffer) bool {
	return g.topology.Ranks() == 1 || d.Uniform(b.Bounds) && d.Split.ReachesEveryRank()
}

// written returns the holding of what a distribution has just produced.
func (g *Generator) written(d split.Distribution, b *buffer, shared bool) *holding {
	if g.reachesEveryRank(d, b) {
		return everywhere
	}
	return &holding{writer: recorded(d, b), shared: shared}
}

func disjointByDesign(a, b task.Access) bool {
	return a.Mapper == mapping.Mapper(mapping.OneToOne) && a.Mapper == b.Mapper
}

// replicate brings a region to the ranks that are about to read it.
func (g *Generator) replicate(b *buffer, readers split.Distribution, r grid.Region) {
	for box, h := range b.holdings.In(r) {
		g.exchange(b, box, h, readers, func(m Message, device int) {
			g.emit(Command{Kind: commandgraph.Await, Buffer: b.Buffer, Message: m, Device: device})
		})
	}
	everyRank, copied := g.reachesEveryRank(readers, b), recorded(readers, b)
	b.holdings.Update(r, func(h *holding) *holding {
		if everyRank {
			return everywhere
		}
		if h.serves(copied) {
			return h
		}
		kept := h.copies[max(len(h.copies)-maxCopies+1, 0):]
		return &holding{writer: h.writer, shared: h.shared, copies: append(slices.Clip(kept), copied)}
	})
}

// exchange emits the pushes of a box that readers lack, and hands each message
// that this rank will receive to await, with a device that needs it.
//
// A message never spans two producing chunks, so that it can leave as soon as
// its own is done, nor two sets of consuming chunks, so that none waits for
// more than it reads.
func (g *Generator) exchange(b *buffer, box grid.Box, h *holding, readers split.Distribution, await func(m Message, device int)) {
	if h.serves(recorded(readers, b)) {
		return
	}
	mine := b.produced(box, h, g.rank)
	var all grid.Region
	for _, r := range mine {
		all = all.Union(r)
	}
	for _, peer := range readers.Ranks(all, b.Bounds) {
		if peer != g.rank {
			needs, _ := b.needed(box, h, readers, peer)
			eachMessage(needs, mine, func(box grid.Box, _ int) {
				g.emit(Command{Kind: commandgraph.Push, Buffer: b.Buffer, Message: Message{peer, box}})
			})
		}
	}
	needs, all := b.needed(box, h, readers, g.rank)
	for _, peer := range h.writer.Ranks(all, b.Bounds) {
		if peer != g.rank {
			eachMessage(needs, b.produced(box, h, peer), func(box grid.Box, worker int) {
				await(Message{peer, box}, g.device(readers.Split, worker))
			})
		}
	}
}

// A need is a region that the same chunks of a rank lack, one of them on worker.
type need struct {
	region grid.Region
	worker int
}

func eachMessage(needs []need, produced []grid.Region, f func(box grid.Box, worker int)) {
	for _, n := range needs {
		for _, p := range produced {
			for box := range n.region.Intersect(p).Boxes() {
				f(box, n.worker)
			}
		}
	}
}

// produced returns, chunk by chunk, the parts of a box that a rank has to send.
func (b *buffer) produced(box grid.Box, h *holding, rank int) []grid.Region {
	var parts []grid.Region
	left := box.Region()
	if h.shared {
		for _, other := range h.writer.Ranks(h.writer.OfRank(rank, b.Bounds).Intersect(left), b.Bounds) {
			if other >= rank || left.Empty() {
				break
			}
			left = left.Subtract(h.writer.OfRank(other, b.Bounds))
		}
	}
	for c := range h.writer.Split.ChunksOf(rank) {
		if part := h.writer.Of(c.Box, b.Bounds).Intersect(left); !part.Empty() {
			parts = append(parts, part)
			if h.shared {
				left = left.Subtract(part)
			}
		}
	}
	return parts
}

// needed returns the parts of a box that a rank reads and lacks, and their union.
func (b *buffer) needed(box grid.Box, h *holding, readers split.Distribution, rank int) (needs []need, all grid.Region) {
	held := h.heldBy(rank, b.Bounds)
	for c := range readers.Split.ChunksOf(rank) {
		lacks := readers.Of(c.Box, b.Bounds).Intersect(box.Region()).Subtract(held)
		if lacks.Empty() {
			continue
		}
		for i, n := range needs {
			if both := n.region.Intersect(lacks); !both.Empty() && !both.Equal(n.region) {
				needs[i].region = n.region.Subtract(both)
				needs = append(needs, need{both, n.worker})
			}
		}
		if fresh := lacks.Subtract(all); !fresh.Empty() {
			needs, all = append(needs, need{fresh, c.Worker}), all.Union(fresh)
		}
	}
	return needs, all
}
