package command

import (
	"fmt"
	"slices"

	"github.com/celerity-go/celerity/commandgraph"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/reduce"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/plan/partition"
	"github.com/celerity-go/celerity/internal/transport/collective"
)

// A Dispatcher chooses the algorithms of collectives, alike on every rank.
type Dispatcher interface {
	Choose(collective.Problem) collective.Choice
	// Formula chooses among the algorithms that have a schedule, by their costs.
	Formula(collective.Problem) collective.Choice
}

// A route says how this rank's part of a box travels. What it has and what it
// wants may belong to different groups.
type route struct {
	out, in     leg
	collectives []Command // in an order that all ranks share
}

// A leg travels point to point unless it is scheduled.
type leg struct {
	scheduled bool
	paced     bool
	note      string
}

// findRoute finds this rank's groups. For each, recognise returns its note and,
// unless it stays point to point, its Collective command.
func (g *Generator) findRoute(owners, readers side, recognise func(*group) (string, *Command)) (r route) {
	firstReader := -1
	try := func(start grid.Region) (leg, grid.Region) {
		if start.Empty() {
			return leg{}, start
		}
		found, ok := groupAround(start, owners, readers)
		if !ok || len(found.readers) == 0 {
			return leg{}, found.region
		}
		note, c := recognise(&found)
		if c != nil {
			c.Paced = g.paces()
			if r.collectives = append(r.collectives, *c); found.readers[0].rank < firstReader {
				slices.Reverse(r.collectives)
			}
			firstReader = found.readers[0].rank
		}
		return leg{c != nil, note != "" && g.paces(), note}, found.region
	}
	var covered grid.Region
	r.in, covered = try(readers.of(g.rank))
	if has := owners.of(g.rank); has.Intersect(covered).Empty() {
		r.out, _ = try(has)
	} else {
		r.out = r.in
	}
	return r
}

// worthADevice is the smallest slice of a block that a further device takes on.
const worthADevice = 128 << 10

// Windows are several times as large as their elements. So a device combines them
// in windowSegments, which take turns in the memory for messages, as long as that
// leaves each block of a segment leastWindowBlock bytes.
const (
	windowSegments   = 16
	leastWindowBlock = 64 << 10
)

// choose plans a collective among some ranks.
func (g *Generator) choose(b *buffer, found *group, kind collective.Kind, members []int, root, elemSize int, op *reduce.Operator) (p collective.Problem, plan partition.Plan, note string) {
	p = collective.Problem{Kind: kind, Nodes: make([]int, len(members)), Bytes: found.region.Count() * elemSize}
	p.Uneven = found.region.Count()%len(members) != 0
	for i, rank := range members {
		if p.Nodes[i] = g.topology.Node(rank); rank == root && kind.Rooted() {
			p.Root = i
		}
	}
	choose := g.chooser(b, found, members, op)
	if g.pipelines.active() && len(members) > 1 {
		plan = g.Planner.Plan(g.situation(b, found, p), choose)
	} else {
		plan = partition.Plan{Choice: choose(p), Pieces: 1}
	}
	devices := g.topology.Devices() / g.topology.Ranks()
	if op != nil && op.Number.IsWindow() && len(members)*devices > 1 {
		plan.Segments = max(plan.Segments, ceilDiv(min(windowSegments*devices, p.Bytes/len(members)/leastWindowBlock), plan.Pieces))
	}
	// Each segment of a sum is the work of one device, and uses that device's NIC.
	if kind.Combines() && p.Bytes/len(members)/devices >= worthADevice && slices.Contains(collective.Algorithms, plan.Algorithm) {
		plan.Segments = ceilDiv(plan.Segments, devices) * devices
	}
	if note = fmt.Sprintf("%s of %d ranks, %s", kind, len(members), plan.Algorithm); plan.Pieces > 1 {
		note += fmt.Sprintf(", in %d pieces", plan.Pieces)
	}
	return p, plan, note
}

// routeCopies finds the collectives that bring finished values to their readers.
func (g *Generator) routeCopies(b *buffer, box grid.Box, h *holding, readers split.Distribution) route {
	if g.Dispatcher == nil || overlapsNeighbours(readers, box.Dims()) {
		return route{}
	}
	owners := sideOf(h.writer, b, box)
	if h.shared {
		owners.of = func(rank int) grid.Region { return unionOf(b.produced(box, h, rank)) }
	}
	return g.findRoute(owners, sideOf(readers, b, box), func(found *group) (string, *Command) {
		kind, ok := found.copying()
		if !ok || !mostlyLacking(found, h, b) {
			return "", nil
		}
		members, root := found.ranks(), found.owners[0].rank
		switch kind {
		case collective.AllGather:
			members = ranksOf(found.readers)
		case collective.Gather:
			root = found.readers[0].rank
		}
		problem, plan, note := g.choose(b, found, kind, members, root, b.ElemSize, nil)
		// An owner on a node without readers must not send its block to each of them.
		remote := func(o share) bool { return !slices.Contains(problem.Nodes, g.topology.Node(o.rank)) }
		if plan.Algorithm == collective.Direct && plan.Segments*plan.Pieces == 1 && !slices.ContainsFunc(found.owners, remote) {
			return note, nil // which also cuts messages by the chunks that read them
		}
		s := g.newScheduler(found, members, problem, plan, b.ElemSize)
		s.produced = func(rank int) []grid.Region { return b.produced(box, h, rank) }
		return note, g.pipelined(b, plan, &Command{
			Kind: commandgraph.Collective, Buffer: b.Buffer, Note: note, Schedule: s.build(),
			Region: shareOf(found.readers, g.rank).Subtract(s.Holds), Needs: g.needs(b, readers, found.region),
		})
	})
}

// mostlyLacking reports whether the readers hold few copies already. A
// collective takes no notice of those, and sends them again.
func mostlyLacking(found *group, h *holding, b *buffer) bool {
	if len(h.copies) == 0 && !h.shared {
		return true
	}
	var moved, lacking float64
	for _, r := range found.readers {
		moved += float64(r.region.Subtract(shareOf(found.owners, r.rank)).Count())
		lacking += float64(r.region.Subtract(h.heldBy(r.rank, b.Bounds)).Count())
	}
	return lacking > 0 && 4*lacking >= 3*moved
}

// routePartials finds the collectives that combine a pending value for its readers.
func (g *Generator) routePartials(b *buffer, box grid.Box, p *pending, readers split.Distribution) route {
	halo := func(c contribution) bool { return overlapsNeighbours(c.Distribution, box.Dims()) }
	if g.Dispatcher == nil || overlapsNeighbours(readers, box.Dims()) || slices.ContainsFunc(p.contributions, halo) {
		return route{}
	}
	return g.findRoute(contributors(p, b, box), sideOf(readers, b, box), func(found *group) (string, *Command) {
		kind, ok := found.combining()
		if alone := len(found.ranks()) == 1; alone && found.region.Count() > 1 {
			kind, ok = collective.Reduce, true // of the rank's own devices
		}
		if !ok {
			return "", nil
		}
		var mine []Partial
		for _, owner := range found.owners {
			partials, whole := partialsOf(owner.rank, p, b, found.region)
			if !whole {
				return "", nil
			}
			if owner.rank == g.rank {
				mine = partials
			}
		}
		members := found.ranks()
		problem, plan, note := g.choose(b, found, kind, members, found.readers[0].rank, p.operator.StateSize, p.operator)
		s := g.newScheduler(found, members, problem, plan, p.operator.StateSize)
		s.number = p.operator.Number
		schedule := s.build()
		if schedule.Partials = mine; len(members) == 1 {
			note = ""
		}
		return note, g.pipelined(b, plan, &Command{
			Kind: commandgraph.Collective, Buffer: b.Buffer, Note: note, Schedule: schedule, Operator: p.operator, KeepsOld: p.keepsOld,
			Region: shareOf(found.readers, g.rank), Needs: g.needs(b, readers, found.region),
		})
	})
}

// contributors returns the side of the ranks that have partial results for a box.
func contributors(p *pending, b *buffer, box grid.Box) side {
	return side{
		candidates: func(r grid.Region) (ranks []int) {
			for _, c := range p.contributions {
				ranks = append(ranks, c.Ranks(r, b.Bounds)...)
			}
			slices.Sort(ranks)
			return slices.Compact(ranks)
		},
		of: func(rank int) (r grid.Region) {
			for _, c := range p.contributions {
				r = r.Union(c.OfRank(rank, b.Bounds))
			}
			return r.Intersect(box.Region())
		},
	}
}

// partialsOf returns a rank's partial results for a region, and whether each has all of it.
func partialsOf(rank int, p *pending, b *buffer, r grid.Region) (partials []Partial, whole bool) {
	for _, c := range p.contributions {
		lo, hi := c.Split.WorkersOf(rank)
		for worker := lo; worker < hi; worker++ {
			switch part := c.OfWorker(worker, b.Bounds).Intersect(r); {
			case part.Equal(r):
				partials = append(partials, Partial{c.id, worker - lo})
			case !part.Empty():
				return nil, false
			}
		}
	}
	return partials, true
}
