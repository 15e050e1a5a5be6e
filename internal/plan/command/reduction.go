package command

import (
	"slices"
	"sort"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/reduce"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/plan/route"
	"github.com/celerity-go/celerity/internal/plan/task"
)

// maxContributions bounds the partial results that wait for one element. The next
// reduction has them combined, and so rounded. That must happen at the same task on
// any split, so contributions that differ only in their splits count as one.
const maxContributions = 8

// A pending value is the result of reductions that nothing has read yet. It
// stays where it was computed, so that further reductions add to it locally,
// and one that is overwritten costs no message.
type pending struct {
	operator      *reduce.Operator
	keepsOld      bool
	contributions []contribution
}

// A contribution is a set of partial results, one on each device with a chunk.
type contribution struct {
	id int // unique among those of the buffer that are alive
	split.Distribution
	repeats bool // an earlier one has its range and mapper, so it does not count
}

func (p *pending) full() bool {
	count := 0
	for _, c := range p.contributions {
		if !c.repeats {
			count++
		}
	}
	return count == maxContributions
}

func (p *pending) equal(o *pending) bool {
	return p == o || p != nil && o != nil && p.operator == o.operator && p.keepsOld == o.keepsOld &&
		slices.EqualFunc(p.contributions, o.contributions, func(a, b contribution) bool { return a.id == b.id })
}

// contribute records a reduction, and returns the ID of the partial results
// that its chunks add to.
func (g *Generator) contribute(rt *route.Task, b *buffer, d split.Distribution, a *task.Access) int {
	if a.Mode == access.Reduce {
		c := b.newContribution(d, a.Region)
		b.set(a.Region, &holding{pending: &pending{a.Operator, false, []contribution{c}}})
		g.invalidate(b, a.Region)
		return c.id
	}
	if id := b.continued(d, a); id != 0 {
		return id
	}
	repeats := b.repeated(d, a)
	inTheWay := b.holdings.Where(a.Region, func(h *holding) bool {
		return h.pending != nil && (h.pending.operator != a.Operator || !repeats && h.pending.full())
	})
	if d.Split.Range.Empty() {
		g.resolve(rt, b, split.Distribution{Split: split.EveryRank(g.topology), Mapper: mapping.All}, inTheWay)
	} else {
		g.resolve(rt, b, d, inTheWay)
	}
	c := b.newContribution(d, a.Region)
	c.repeats = repeats
	b.holdings.Update(a.Region, func(h *holding) *holding {
		next := *h
		next.pending = &pending{operator: a.Operator, keepsOld: true}
		if h.pending != nil {
			*next.pending = *h.pending
		}
		next.pending.contributions = append(slices.Clip(next.pending.contributions), c)
		return &next
	})
	return c.id
}

// newContribution gives the lowest free ID to a contribution to a region.
func (b *buffer) newContribution(d split.Distribution, r grid.Region) contribution {
	id := 1 + sort.Search(len(b.partials), func(i int) bool { return b.partials[i] != i+1 })
	b.partials, b.doubtful = slices.Insert(b.partials, id-1, id), append(b.doubtful, id)
	if id > len(b.reducedInto) {
		b.reducedInto = append(b.reducedInto, r)
	}
	b.reducedInto[id-1] = r
	return contribution{id: id, Distribution: d}
}

// set gives a region a holding, and notes the partial results that may be unused then.
func (b *buffer) set(r grid.Region, h *holding) {
	if len(b.partials) > 0 {
		for _, old := range b.holdings.In(r) {
			if old.pending != nil {
				for _, c := range old.pending.contributions {
					b.doubtful = append(b.doubtful, c.id)
				}
			}
		}
	}
	b.holdings.Set(r, h)
}

// continued returns the partial results of an earlier reduction that this one
// can go on adding to, or 0. If any still cover all of the region, the latest do.
func (b *buffer) continued(d split.Distribution, a *task.Access) (id int) {
	for _, h := range b.holdings.In(a.Region) {
		if h.pending == nil || h.pending.operator != a.Operator {
			return 0
		}
		latest := 0
		for _, c := range h.pending.contributions {
			if c.Equal(d) || c.Mapper == d.Mapper && d.Uniform(b.Bounds) && onAllDevices(c.Split, d.Split) {
				latest = c.id
			}
		}
		if latest == 0 || id != 0 && latest != id {
			return 0
		}
		id = latest
	}
	return id
}

// onAllDevices reports whether two splits narrow the same range, and still give every device
// a chunk. Those of the interior and the border of a mesh do, and so share their partial results.
func onAllDevices(a, b *split.Split) bool {
	return a.Narrowed() && b.Narrowed() && a.Range == b.Range && a.ReachesEveryRank() && b.ReachesEveryRank()
}

// repeated reports whether all of a reduction's region waits for others with its
// operator, range and mapper.
func (b *buffer) repeated(d split.Distribution, a *task.Access) bool {
	alike := func(c contribution) bool { return c.Mapper == d.Mapper && c.Split.Range == d.Split.Range }
	for _, h := range b.holdings.In(a.Region) {
		if h.pending == nil || h.pending.operator != a.Operator || !slices.ContainsFunc(h.pending.contributions, alike) {
			return false
		}
	}
	return true
}

// resolve turns the pending values in a region into elements. Each rank that
// reads an element combines it, all of them in the same order.
func (g *Generator) resolve(rt *route.Task, b *buffer, readers split.Distribution, r grid.Region) {
	if len(b.partials) == 0 {
		return
	}
	isPending := func(h *holding) bool { return h.pending != nil }
	r = b.holdings.Where(r, isPending)
	cached := b.mappers.wrap(readers)
	lots := b.lots(r, isPending)
	for _, l := range lots {
		if l.pending.keepsOld && !l.serves(recorded(readers, b)) {
			g.bringOld(rt, b, l, readers)
		}
	}
	for _, l := range joinRounding(lots) {
		mine := cached.OfRank(g.rank, b.Bounds).Intersect(l.Region)
		way := routePartials(rt, b, l, cached)
		combine := &Resolve{Region: mine, Operator: l.pending.operator, KeepsOld: l.pending.keepsOld}
		for _, c := range l.pending.contributions {
			c.Distribution = b.mappers.wrap(c.Distribution)
			if !way.Out.Scheduled {
				g.pushPartials(b, l, c, cached, way.Out.Note)
			}
			if !way.In.Scheduled {
				g.addSources(combine, b, c)
			}
		}
		if !mine.Empty() && !way.In.Scheduled {
			g.emit(Command{Op: combine, Buffer: b.Buffer, Note: way.In.Note})
		}
		g.emit(g.collectives(b, way, cached, l.pending)...)
		g.invalidate(b, l.Subtract(mine))
	}
	b.set(r, g.written(readers, b, true))
	g.discardUnused(b)
}

// joinRounding joins the lots of each pending value that rounds, where only their old values tell them
// apart. The shape of a lot decides the order of its terms, and where old values lie depends on balancing.
func joinRounding(lots []lot) (joined []lot) {
	var groups grouping
	for _, l := range lots {
		if !l.pending.keepsOld || l.pending.operator.Exact {
			joined = append(joined, l)
			continue
		}
		g := groups.of(&holding{pending: l.pending})
		g.boxes = slices.AppendSeq(g.boxes, l.Boxes())
	}
	for _, g := range groups.all {
		g.boxes = slices.Collect(grid.Union(g.boxes...).Boxes())
		joined = g.appendLots(joined)
	}
	return joined
}

// bringOld emits the transfers of the value that a lot had before its reductions. They go
// to the host, and cannot wait for the task's other messages, since combining comes first.
func (g *Generator) bringOld(rt *route.Task, b *buffer, l lot, readers split.Distribution) {
	var m mail
	var collectives []Command
	b.routed.Aside(func() { collectives = g.exchange(rt, b, l, readers, &m) })
	for i := range m.in.letters {
		m.in.letters[i].device = OnHost
	}
	g.post(&m)
	g.emit(collectives...)
}

// pushPartials sends this rank's part of a contribution to the ranks that read it.
func (g *Generator) pushPartials(b *buffer, l lot, c contribution, readers split.Distribution, note string) {
	lo, hi := c.Split.WorkersOf(g.rank)
	for worker := lo; worker < hi; worker++ {
		have := c.OfWorker(worker, b.Bounds).Intersect(l.Region)
		for _, peer := range readers.Ranks(have, b.Bounds) {
			if peer == g.rank {
				continue
			}
			for part := range parcels(have.Intersect(readers.OfRank(peer, b.Bounds)), l.pending.operator.StateSize) {
				g.emit(Command{Op: &Push{Message{peer, []Part{{b.Buffer, part}}}, Partial{c.id, worker - lo}, l.pending.operator, Unknown}, Buffer: b.Buffer, Note: note})
			}
		}
	}
}

// addSources adds the parts of a contribution to a Resolve, by device.
func (g *Generator) addSources(combine *Resolve, b *buffer, c contribution) {
	r := combine.Region
	for _, rank := range c.Distribution.Ranks(r, b.Bounds) {
		lo, hi := c.Split.WorkersOf(rank)
		for worker := lo; worker < hi; worker++ {
			for part := range parcels(c.OfWorker(worker, b.Bounds).Intersect(r), combine.Operator.StateSize) {
				s := Source{Message: Message{rank, []Part{{b.Buffer, part}}}}
				if rank == g.rank {
					s.Partial = Partial{c.id, worker - lo}
				}
				combine.Sources = append(combine.Sources, s)
			}
		}
	}
}

// discardUnused drops the partial results that no element waits for any more.
func (g *Generator) discardUnused(b *buffer) {
	slices.Sort(b.doubtful)
	for _, id := range slices.Compact(b.doubtful) {
		if !b.awaits(id) {
			g.emit(Command{Op: &Discard{ID: id}, Buffer: b.Buffer})
			i, _ := slices.BinarySearch(b.partials, id)
			b.partials = slices.Delete(b.partials, i, i+1)
		}
	}
	b.doubtful = b.doubtful[:0]
}

func (b *buffer) awaits(id int) bool {
	for _, h := range b.holdings.In(b.reducedInto[id-1]) {
		if h.pending != nil && slices.ContainsFunc(h.pending.contributions, func(c contribution) bool { return c.id == id }) {
			return true
		}
	}
	return false
}
