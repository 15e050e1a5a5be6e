package command

import (
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/plan/route"
)

// routeCopies finds the collectives that bring the finished values of a box to their readers.
func routeCopies(rt *route.Task, b *buffer, box grid.Box, h *holding, readers split.Distribution) route.Route {
	if !rt.Considers(readers, box.Dims()) {
		return route.Route{}
	}
	return rt.Copies(&b.routed, box, route.Values{
		Writer: h.writer, Shared: h.shared, Copied: len(h.copies) > 0,
		Produced: func(rank int) []grid.Region { return b.produced(box, h, rank) },
		HeldBy:   func(rank int) grid.Region { return h.heldBy(rank, b.Bounds) },
	}, readers)
}

// routePartials finds the collectives that combine the pending value of a box for its readers.
func routePartials(rt *route.Task, b *buffer, box grid.Box, p *pending, readers split.Distribution) route.Route {
	if !rt.Considers(readers, box.Dims()) {
		return route.Route{}
	}
	contributions := make([]split.Distribution, 0, maxContributions)
	for _, c := range p.contributions {
		if !rt.Considers(c.Distribution, box.Dims()) {
			return route.Route{}
		}
		contributions = append(contributions, c.Distribution)
	}
	return rt.Partials(&b.routed, box, p.operator, contributions, readers)
}

// collectives returns the commands of a route's collectives. They combine the pending
// value p or, if that is nil, copy finished ones.
func (g *Generator) collectives(b *buffer, way route.Route, readers split.Distribution, p *pending) (commands []Command) {
	for _, c := range way.Collectives {
		op := &Collective{Schedule: c.Schedule, Region: c.Brings, Needs: g.needs(b, readers, c.Schedule.Region)}
		if p != nil {
			op.Operator, op.KeepsOld, op.Partials = p.operator, p.keepsOld, g.partialsOf(b, p, c.Schedule.Region)
		}
		commands = append(commands, Command{Op: op, Buffer: b.Buffer, Note: c.Note, Paced: c.Paced})
	}
	return commands
}

// partialsOf returns the rank's partial results that have a part in a region.
func (g *Generator) partialsOf(b *buffer, p *pending, r grid.Region) (partials []Partial) {
	for _, c := range p.contributions {
		lo, hi := c.Split.WorkersOf(g.rank)
		for worker := lo; worker < hi; worker++ {
			if !c.OfWorker(worker, b.Bounds).Intersect(r).Empty() {
				partials = append(partials, Partial{c.id, worker - lo})
			}
		}
	}
	return partials
}
