package route

import (
	"fmt"
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/model/reduce"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/partition"
	"github.com/celerity-go/celerity/internal/transport/collective"
)

// A Dispatcher chooses the algorithms of collectives, alike on every rank.
type Dispatcher interface {
	Choose(collective.Problem) collective.Choice
	// Formula chooses among the algorithms that have a schedule, by their costs.
	Formula(collective.Problem) collective.Choice
}

// A Router finds the collectives of one rank.
type Router struct {
	topology   *machine.Topology
	rank       int
	dispatcher Dispatcher
	planner    *partition.Planner
	kernels    kernelTable
}

// New returns the router of a rank. With a nil dispatcher every transfer stays point to
// point, and with a nil planner collectives and kernels stay whole.
func New(topology *machine.Topology, rank int, dispatcher Dispatcher, planner *partition.Planner) *Router {
	return &Router{topology: topology, rank: rank, dispatcher: dispatcher, planner: planner}
}

// Considers reports whether a distribution over a buffer could take part in a collective.
// It is cheap, and must hold for the readers and contributions given to Copies and Partials.
func (rt *Router) Considers(d split.Distribution, dims int) bool {
	return rt.dispatcher != nil && !overlapsNeighbours(d, dims)
}

// A Buffer is a buffer with what the Router remembers of it.
type Buffer struct {
	*storage.Buffer
	history history
}

// A Route says how this rank's part of a box travels. What the rank has (Out) and what it
// wants (In) may belong to different groups. The zero Route is all point to point.
type Route struct {
	Out, In     Leg
	Collectives []Collective // in an order that all ranks share
}

// A Leg is one direction of a Route.
type Leg struct {
	// Scheduled is set if one of the Route's Collectives carries the leg. Otherwise it
	// travels point to point.
	Scheduled bool
	// Paced is set if the sends run beside kernels, and give way to those needed sooner.
	Paced bool
	// Note names the collective that the leg belongs to, if any, for graphs and traces.
	Note string
}

// A Collective is this rank's part in one collective.
type Collective struct {
	Note     string
	Paced    bool        // as in a Leg
	Brings   grid.Region // what it brings to the rank
	Schedule *Schedule
}

// find finds this rank's groups. For each, recognise returns its note and, unless it
// stays point to point, its Collective.
func (t *Task) find(owners, readers side, recognise func(*group) (string, *Collective)) (r Route) {
	firstReader := -1
	try := func(start grid.Region) (Leg, grid.Region) {
		if start.Empty() {
			return Leg{}, start
		}
		found, ok := groupAround(start, owners, readers)
		if !ok || len(found.readers) == 0 {
			return Leg{}, found.region
		}
		note, c := recognise(&found)
		if c != nil {
			c.Paced = t.paces()
			r.Collectives = append(r.Collectives, *c)
			if found.readers[0].rank < firstReader {
				slices.Reverse(r.Collectives)
			}
			firstReader = found.readers[0].rank
		}
		return Leg{Scheduled: c != nil, Paced: note != "" && t.paces(), Note: note}, found.region
	}
	var covered grid.Region
	r.In, covered = try(readers.of(t.rank))
	if has := owners.of(t.rank); has.Intersect(covered).Empty() {
		r.Out, _ = try(has)
	} else {
		r.Out = r.In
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
func (t *Task) choose(b *Buffer, found *group, kind collective.Kind, members []int, root, elemSize int, op *reduce.Operator) (p collective.Problem, plan partition.Plan, note string) {
	p = collective.Problem{Kind: kind, Nodes: make([]int, len(members)), Bytes: found.region.Count() * elemSize}
	p.Uneven = found.region.Count()%len(members) != 0
	if kind == collective.AllToAll {
		p.OneWay = 2*len(members) - len(found.owners) - len(found.readers)
	}
	for i, rank := range members {
		p.Nodes[i] = t.topology.Node(rank)
		if rank == root && kind.Rooted() {
			p.Root = i
		}
	}
	choose := t.chooser(b, found, members, op)
	if t.planning && len(members) > 1 {
		plan = t.planner.Plan(t.situation(b, found, p), choose)
	} else {
		plan = partition.Plan{Choice: choose(p), Pieces: 1}
	}
	devices := t.topology.Devices() / t.topology.Ranks()
	if op != nil && op.Number.IsWindow() && len(members)*devices > 1 {
		plan.Segments = max(plan.Segments, ceilDiv(min(windowSegments*devices, p.Bytes/len(members)/leastWindowBlock), plan.Pieces))
	}
	// Each segment of a sum is the work of one device, and uses that device's NIC.
	if kind.Combines() && p.Bytes/len(members)/devices >= worthADevice && slices.Contains(collective.Algorithms, plan.Algorithm) {
		plan.Segments = ceilDiv(plan.Segments, devices) * devices
	}
	note = fmt.Sprintf("%s of %d ranks, %s", kind, len(members), plan.Algorithm)
	if plan.Pieces > 1 {
		note += fmt.Sprintf(", in %d pieces", plan.Pieces)
	}
	return p, plan, note
}

// Values says which ranks have the finished values of a box.
type Values struct {
	Writer split.Distribution
	// Shared is set if several ranks may have produced the same element, and Copied if
	// ranks other than the writer's hold copies.
	Shared, Copied bool
	// Produced returns, chunk by chunk, the parts of the box that a rank has to send.
	Produced func(rank int) []grid.Region
	// HeldBy returns all that a rank has, copies included.
	HeldBy func(rank int) grid.Region
}

// Copies finds the collectives that bring the finished values of a box to their readers.
func (t *Task) Copies(b *Buffer, box grid.Box, v Values, readers split.Distribution) Route {
	owners := sideOf(v.Writer, b, box)
	if v.Shared {
		owners.of = func(rank int) (all grid.Region) {
			for _, r := range v.Produced(rank) {
				all = all.Union(r)
			}
			return all
		}
	}
	return t.find(owners, sideOf(readers, b, box), func(found *group) (string, *Collective) {
		kind, ok := found.copying()
		if !ok || !mostlyLacking(found, v) {
			return "", nil
		}
		members, root := found.ranks(), found.owners[0].rank
		switch kind {
		case collective.AllGather:
			members = ranksOf(found.readers)
		case collective.Gather:
			root = found.readers[0].rank
		}
		problem, plan, note := t.choose(b, found, kind, members, root, b.ElemSize, nil)
		// An owner on a node without readers must not send its block to each of them.
		remote := func(o share) bool { return !slices.Contains(problem.Nodes, t.topology.Node(o.rank)) }
		if plan.Algorithm == collective.Direct && plan.Segments*plan.Pieces == 1 && !slices.ContainsFunc(found.owners, remote) {
			return note, nil // which also cuts messages by the chunks that read them
		}
		s := t.newBuilder(found, members, problem, plan, b.ElemSize)
		s.produced = v.Produced
		c := &Collective{Note: note, Schedule: s.build(), Brings: shareOf(found.readers, t.rank).Subtract(s.Holds)}
		t.noteCuts(b, plan, c)
		return note, c
	})
}

// mostlyLacking reports whether the readers hold few copies already. A
// collective takes no notice of those, and sends them again.
func mostlyLacking(found *group, v Values) bool {
	if !v.Copied && !v.Shared {
		return true
	}
	var moved, lacking float64
	for _, r := range found.readers {
		moved += float64(r.region.Subtract(shareOf(found.owners, r.rank)).Count())
		lacking += float64(r.region.Subtract(v.HeldBy(r.rank)).Count())
	}
	return lacking > 0 && 4*lacking >= 3*moved
}

// Partials finds the collectives that combine the partial results of a box for its readers.
// Each device that has a chunk in one of the contributions has a partial result of it.
func (t *Task) Partials(b *Buffer, box grid.Box, op *reduce.Operator, contributions []split.Distribution, readers split.Distribution) Route {
	return t.find(contributors(contributions, b, box), sideOf(readers, b, box), func(found *group) (string, *Collective) {
		kind, ok := found.combining()
		if alone := len(found.ranks()) == 1; alone && found.region.Count() > 1 {
			kind, ok = collective.Reduce, true // a reduction among the rank's own devices
		}
		if !ok {
			return "", nil
		}
		for _, owner := range found.owners {
			if !allOrNothing(owner.rank, contributions, b, found.region) {
				return "", nil
			}
		}
		members := found.ranks()
		problem, plan, note := t.choose(b, found, kind, members, found.readers[0].rank, op.StateSize, op)
		s := t.newBuilder(found, members, problem, plan, op.StateSize)
		s.number = op.Number
		if len(members) == 1 {
			note = ""
		}
		c := &Collective{Note: note, Schedule: s.build(), Brings: shareOf(found.readers, t.rank)}
		t.noteCuts(b, plan, c)
		return note, c
	})
}

// contributors returns the side of the ranks that have partial results for a box.
func contributors(contributions []split.Distribution, b *Buffer, box grid.Box) side {
	return side{
		candidates: func(r grid.Region) (ranks []int) {
			for _, c := range contributions {
				ranks = append(ranks, c.Ranks(r, b.Bounds)...)
			}
			slices.Sort(ranks)
			return slices.Compact(ranks)
		},
		of: func(rank int) (r grid.Region) {
			for _, c := range contributions {
				r = r.Union(c.OfRank(rank, b.Bounds))
			}
			return r.Intersect(box.Region())
		},
	}
}

// allOrNothing reports whether each partial result on a rank has either all of a region or none of it.
func allOrNothing(rank int, contributions []split.Distribution, b *Buffer, r grid.Region) bool {
	for _, c := range contributions {
		lo, hi := c.Split.WorkersOf(rank)
		for worker := lo; worker < hi; worker++ {
			if part := c.OfWorker(worker, b.Bounds).Intersect(r); !part.Empty() && !part.Equal(r) {
				return false
			}
		}
	}
	return true
}
