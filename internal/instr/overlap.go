package instr

import (
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/command"
	"github.com/celerity-go/celerity/internal/mapping"
	"github.com/celerity-go/celerity/taskgraph"
)

// WorthOverlapping is the size of a chunk that runs for as long as it costs to
// launch its edges apart.
const WorthOverlapping = 1 << 17

// appendPieces appends a chunk, cut if that pays into the edges that read data
// from elsewhere, and an interior that can run while that data travels. In a
// stencil the same edges produce what the neighbours need next, so they are urgent.
func (g *Generator) appendPieces(pieces []piece, c command.Chunk) []piece {
	edges := g.edges(c)
	if edges.Empty() || edges.Count() > c.Box.Count()/4 {
		return append(pieces, piece{Chunk: c})
	}
	for _, part := range [...]struct {
		grid.Region
		urgent bool
	}{{edges, true}, {c.Box.Region().Subtract(edges), false}} {
		for box := range part.Boxes() {
			p := piece{Chunk: command.Chunk{Box: box, Device: c.Device, Regions: make([]grid.Region, len(c.Regions))}, urgent: part.urgent}
			for i, a := range g.task.Accesses {
				p.Regions[i] = a.Mapper.Map(box, a.Buffer.Bounds)
			}
			pieces = append(pieces, p)
		}
	}
	return pieces
}

// edges returns the items of a chunk that may read data from another memory or
// rank, or nothing if the chunk is not to be cut.
func (g *Generator) edges(c command.Chunk) grid.Region {
	t := g.task
	if g.OverlapItems == 0 || t.Kind != taskgraph.Kernel || c.Box.Count() < g.OverlapItems {
		return grid.Region{}
	}
	var edges grid.Region
	for i, a := range t.Accesses {
		// Pieces write disjoint regions only under the plainest mapper, and would
		// take turns at a partial result.
		m, builtIn := a.Mapper.(mapping.Affine)
		if !builtIn || a.Mode.Reduces() || a.Mode.Writes() && m != mapping.OneToOne {
			return grid.Region{}
		}
		if !a.Mode.Consumes() {
			continue
		}
		b := g.buffers[a.Buffer.ID]
		for box := range b.missing(memoryOf(c.Device), c.Regions[i]).Union(b.arrived.Intersect(c.Regions[i])).Boxes() {
			for items := range m.Preimage(box, b.Bounds, c.Box).Boxes() {
				edges = edges.Union(t.Split.Snap(items).Region())
			}
		}
	}
	return edges
}
