package instr

import (
	"cmp"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/reduce"
	"github.com/celerity-go/celerity/internal/model/region"
	"github.com/celerity-go/celerity/internal/plan/command"
)

// startPartial gives a device its partial result for a region, unless an
// earlier reduction has left one to go on with. If it is made in pieces it is
// tracked by region, so that each can leave when it is done.
func (g *Generator) startPartial(b *buffer, id command.Partial, op *reduce.Operator, r grid.Region, inPieces bool) {
	if _, ok := b.partials[id]; ok {
		return
	}
	var a Array
	switch {
	case inPieces && op.Number.IsWindow(): // see discard
		a = g.takeLoan(b, device.Of(id.Device), region.Fit(r), op.StateSize, 1)
	case inPieces:
		a = g.takeLoan(b, device.Of(id.Device), region.Fit(r), op.StateSize, loansInFlight)
	default:
		a = g.takeScratch(b, device.Of(id.Device), region.Fit(r), op.StateSize)
	}
	g.fill(a, op)
	b.setPartial(id, a)
}

func (b *buffer) setPartial(id command.Partial, a Array) {
	if b.partials == nil {
		b.partials = map[command.Partial]Array{}
	}
	b.partials[id] = a
}

// discard drops the partial results with an ID, on all devices.
func (g *Generator) discard(b *buffer, id int) {
	for dev := range g.Devices {
		p := command.Partial{ID: id, Device: dev}
		if a, ok := b.partials[p]; ok {
			switch {
			case a.scratch && a.ElemSize == reduce.WindowSize && a.Size > lastingBytes:
				// Windows are too large to keep two sets of, for the sake of overlap.
				g.scratch.releaseAtOnce(a, g.horizonCount)
			case a.scratch:
				g.scratch.release(a)
			case a.window == nil:
				g.loans.released = append(g.loans.released, a)
			}
			delete(b.partials, p)
		}
	}
}

func comparePartials(a, b command.Partial) int { return cmp.Or(a.ID-b.ID, a.Device-b.Device) }

// resolve collects partial results in host memory, and combines them there.
func (g *Generator) resolve(b *buffer, c *command.Command) {
	clear(g.staged)
	sources := make([]Source, len(c.Sources))
	for i, s := range c.Sources {
		partial, local := b.partials[s.Partial]
		switch sources[i].Box = s.Box; {
		case local && g.HostAddressable && partial.window == nil:
			sources[i].Array = partial
		case local:
			sources[i].Array = g.staging(b, s.Box, c.Operator.StateSize)
			g.copy(sources[i].Array, partial, s.Box, true)
		default:
			sources[i].Array = g.staging(b, s.Box, c.Operator.StateSize)
			g.message(instrgraph.Receive, sources[i].Array, s.Message)
		}
	}
	into := g.ensure(b, device.Host, c.Region)
	if c.KeepsOld {
		g.refresh(b, into, c.Region)
	}
	for box := range c.Region.Boxes() {
		combine := &Combine{Operator: c.Operator, Into: into, Box: box, KeepsOld: c.KeepsOld}
		uses := []use{into.writing(box.Region())}
		for _, s := range sources {
			if part := s.Box.Intersect(box); !part.Empty() {
				combine.Sources = append(combine.Sources, Source{s.Array, part})
				uses = append(uses, s.Array.reading(part.Region()))
			}
		}
		g.emit(&Instruction{Kind: instrgraph.Combine, Combine: combine}, uses...)
	}
	b.valid.Set(c.Region, only(device.Host))
}
