package instr

import (
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/plan/command"
	"github.com/celerity-go/celerity/taskgraph"
)

// WorthOverlapping is the size of a stencil's chunk that runs, on a CPU, for
// several times as long as it costs to launch its edges apart. A GPU takes
// gpuFactor times as many items for that.
const (
	WorthOverlapping = 1 << 14
	gpuFactor        = 256
)

// An edge across long rows is made this many items wide. That costs no more
// than one item of each row, and leaves the interior whole vectors.
const (
	edgeWidth = 16
	longRow   = 16 * edgeWidth
)

// appendPieces appends a chunk, cut if that pays into the edges that read data
// from elsewhere, and an interior that can run while that data travels. In a
// stencil the same edges produce what the neighbours need next, so they are urgent.
func (g *Generator) appendPieces(pieces []piece, c command.Chunk) []piece {
	edges := g.edges(c)
	if edges.Empty() || edges.Count() > c.Box.Count()/4 {
		return append(pieces, piece{Chunk: c})
	}
	interior := c.Box.Region().Subtract(edges)
	if g.command.Partials != nil { // the pieces take turns, and the edges must not hold up the interior
		return g.appendParts(g.appendParts(pieces, c, interior, false), c, edges, true)
	}
	return g.appendParts(g.appendParts(pieces, c, edges, true), c, interior, false)
}

func (g *Generator) appendParts(pieces []piece, c command.Chunk, items grid.Region, urgent bool) []piece {
	for box := range items.Boxes() {
		regions := make([]grid.Region, len(c.Regions))
		for i := range regions {
			a := &g.task.Accesses[i]
			regions[i] = a.Mapper.(mapping.Affine).Map(box, a.Buffer.Bounds)
		}
		pieces = append(pieces, piece{Chunk: command.Chunk{Box: box, Device: c.Device, Regions: regions}, urgent: urgent})
	}
	return pieces
}

// mayCut reports whether a chunk is large enough to be cut, and gives the same results then.
func (g *Generator) mayCut(chunk grid.Box) bool {
	t, least := g.task, g.OverlapItems
	if least == WorthOverlapping && !g.HostAddressable {
		least *= gpuFactor
	}
	if least == 0 || t.Kind != taskgraph.Kernel || chunk.Count() < least {
		return false
	}
	for i := range t.Accesses {
		a := &t.Accesses[i]
		m, builtIn := a.Mapper.(mapping.Affine)
		if !builtIn || a.Mode.Reduces() && (!a.Operator.Exact || g.command.Cut.Pieces != nil) || a.Mode.Writes() && !m.Separates(chunk.Dims(), a.Buffer.Bounds.Dims()) {
			return false
		}
	}
	return true
}

// edges returns the items of a chunk that may read data from another memory or
// rank, or nothing if the chunk is not to be cut.
func (g *Generator) edges(c command.Chunk) grid.Region {
	if !g.mayCut(c.Box) {
		return grid.Region{}
	}
	var stack [8]grid.Box
	edges := stack[:0]
	for i := range g.task.Accesses {
		a := &g.task.Accesses[i]
		if !a.Mode.Consumes() {
			continue
		}
		b := g.buffers[a.Buffer.ID]
		for box := range b.missing(memoryOf(c.Device), c.Regions[i]).Union(b.arrived.Intersect(c.Regions[i])).Boxes() {
			for items := range a.Mapper.(mapping.Affine).Preimage(box, b.Bounds, c.Box).Boxes() {
				edges = append(edges, g.task.Split.Snap(widened(items, c.Box), g.task.Grain()))
			}
		}
	}
	return grid.Union(edges...)
}

// widened rounds the ends of an edge's rows outwards to multiples of edgeWidth within a chunk.
func widened(edge, chunk grid.Box) grid.Box {
	last := chunk.Dims() - 1
	if chunk.Len(last) < longRow {
		return edge
	}
	origin := chunk.Lo(last)
	lo, hi := (edge.Lo(last)-origin)/edgeWidth*edgeWidth, (edge.Hi(last)-origin+edgeWidth-1)/edgeWidth*edgeWidth
	return edge.With(last, origin+lo, min(origin+hi, chunk.Hi(last)))
}
