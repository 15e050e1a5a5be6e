package command

import (
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/plan/route"
)

// bring emits the transfers that give readers what they lack of a region.
func (g *Generator) bring(rt *route.Task, b *buffer, readers split.Distribution, r grid.Region) {
	for box, h := range b.holdings.In(r) {
		collectives := g.exchange(rt, b, box, h, readers, func(a Await, note string) {
			g.emit(Command{Op: &a, Buffer: b.Buffer, Note: note})
		})
		g.out = append(g.out, collectives...)
	}
}

// exchange emits the pushes of a box that readers lack, and hands each Await to
// await. It returns the collectives that move the rest, which come after those.
//
// A message never spans two producing chunks, so that it can leave as soon as
// its own is done, nor two sets of consuming chunks, so that none waits for
// more than it reads.
func (g *Generator) exchange(rt *route.Task, b *buffer, box grid.Box, h *holding, readers split.Distribution, await func(a Await, note string)) []Command {
	if h.serves(recorded(readers, b)) {
		return nil
	}
	way := routeCopies(rt, b, box, h, readers)
	if !way.Out.Scheduled {
		mine, sent := b.produced(box, h, g.rank), 0
		all := unionOf(mine)
		for _, peer := range readers.Ranks(all, b.Bounds) {
			if peer != g.rank {
				needs, _ := b.needed(box, h, readers, peer)
				eachMessage(needs, mine, func(box grid.Box, _ int) {
					g.emit(Command{Op: &Push{Message: Message{peer, box}}, Buffer: b.Buffer, Note: way.Out.Note, Paced: way.Out.Paced})
					sent += box.Count()
				})
			}
		}
		if 2*sent >= all.Count() && sent > 0 {
			rt.NoteSent(&b.routed)
		}
	}
	if !way.In.Scheduled {
		needs, all := b.needed(box, h, readers, g.rank)
		for _, peer := range h.writer.Ranks(all, b.Bounds) {
			if peer != g.rank {
				eachMessage(needs, b.produced(box, h, peer), func(box grid.Box, worker int) {
					await(Await{Message{peer, box}, g.device(readers.Split, worker)}, way.In.Note)
				})
			}
		}
	}
	return g.collectives(b, way, readers, nil)
}

func unionOf(regions []grid.Region) grid.Region {
	var all grid.Region
	for _, r := range regions {
		all = all.Union(r)
	}
	return all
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
