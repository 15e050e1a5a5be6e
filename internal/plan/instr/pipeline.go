package instr

import (
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/plan/command"
	"github.com/celerity-go/celerity/internal/plan/route"
	"github.com/celerity-go/celerity/taskgraph"
)

// appendPipelined appends a chunk, in the pieces that its command asks for. A
// producer does the items of each piece as early as it can, and a consumer as late.
func (ct *cutter) appendPipelined(pieces []piece, chunk command.Chunk) []piece {
	c := ct.run
	parts := ct.itemsOfPieces(chunk.Box, &c.Cut)
	if parts == nil {
		return append(pieces, piece{Chunk: chunk, urgent: c.Feeds})
	}
	for _, part := range parts {
		for box := range part.Boxes() {
			p := piece{Chunk: command.Chunk{Box: box, Device: chunk.Device, Regions: make([]grid.Region, len(chunk.Regions))}, urgent: c.Feeds}
			for i, a := range ct.task.Accesses {
				p.Regions[i] = a.Mapper.Map(box, a.Buffer.Bounds)
			}
			pieces = append(pieces, p)
		}
	}
	return pieces
}

// itemsOfPieces tiles a chunk in the order of running, or returns nil if it must stay whole.
func (ct *cutter) itemsOfPieces(chunk grid.Box, cut *route.Cut) []grid.Region {
	t := ct.task
	if cut.Pieces == nil || t.Kind != taskgraph.Kernel {
		return nil
	}
	a := &t.Accesses[cut.Access]
	m, builtIn := a.Mapper.(mapping.Affine)
	if !builtIn {
		return nil
	}
	// The advice may stem from a task with other mappers.
	along := m.Spec().Axes[cut.Axis]
	if along.Source != mapping.Follows || !route.Cuttable(t.Accesses, along.From) {
		return nil
	}
	order, left := slices.All(cut.Pieces), chunk.Region()
	if !cut.Produces {
		order = slices.Backward(cut.Pieces)
	}
	var parts []grid.Region
	for _, piece := range order {
		var boxes []grid.Box
		for box := range piece.Boxes() {
			for items := range m.Preimage(box, a.Buffer.Bounds, chunk).Boxes() {
				items = t.Split.Snap(items, t.Grain())
				boxes = append(boxes, chunk.With(along.From, items.Lo(along.From), items.Hi(along.From)))
			}
		}
		part := grid.Union(boxes...).Intersect(left)
		parts, left = append(parts, part), left.Subtract(part)
	}
	parts = append(parts, left)
	if !cut.Produces {
		slices.Reverse(parts)
	}
	return parts
}
