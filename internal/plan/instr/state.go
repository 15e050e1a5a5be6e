package instr

import (
	"maps"
	"slices"

	"github.com/celerity-go/celerity/internal/base/digest"
)

// State adds to a hash all that the instructions of tasks on some buffers and
// lanes depend on, as long as they neither allocate nor free. Instructions are
// counted back from the latest, so the state of a steady loop comes round again.
// It is called right after a horizon.
func (g *Generator) State(hash uint64, buffers []int, lanes []string) uint64 {
	tracked := func(a *Allocation) { hash = a.tracker.Hash(digest.Ints(hash, a.ID), g.last) }
	for _, id := range buffers {
		b := g.buffers[id]
		hash = b.valid.Hash(hash, func(hash uint64, v validity) uint64 { return digest.Ints(digest.Mix(hash, v.memories), int(v.origin)) })
		hash = digest.Ints(hash, min(g.horizonCount-b.hostUsed, idleHorizons))
		for _, m := range b.memories {
			for _, a := range m.arrays {
				tracked(a.Allocation)
			}
		}
		for _, p := range slices.SortedFunc(maps.Keys(b.partials), comparePartials) {
			hash = digest.Box(digest.Ints(hash, p.ID, p.Device), b.partials[p].Box)
			tracked(b.partials[p].At(b.partials[p].Box).Allocation)
		}
	}
	for _, s := range g.scratch.free {
		hash = digest.Ints(hash, g.horizonCount-s.since)
		tracked(s.Allocation)
	}
	for _, l := range g.loans.spare {
		hash = digest.Ints(hash, g.horizonCount-l.since, g.loans.tasks-l.task)
		tracked(l.Allocation)
	}
	for _, a := range g.recent {
		tracked(a)
	}
	for _, id := range slices.Sorted(maps.Keys(g.inHostMemory)) {
		hash = digest.Ints(hash, id, g.horizonCount-g.inHostMemory[id].hostUsed)
	}
	for _, lane := range lanes {
		if id := g.lanes[lane]; id > 0 {
			hash = digest.Ints(hash, g.last-id)
		}
	}
	return digest.Ints(hash, g.passed, g.scratch.ripe, g.last-g.devices.applied, g.last-g.all.applied)
}

// A Period is a stretch of tasks, from one horizon to another, that leaves the State
// of its buffers as it found it.
type Period struct {
	Instructions, Horizons int
	Buffers                []int // their IDs, in order
}

// Skip takes note that the latest period has been carried out again some times.
func (g *Generator) Skip(period Period, times int) {
	g.skipHorizons(period.Horizons*times, period.Buffers)
	n := period.Instructions * times
	for _, a := range g.recent {
		a.tracker.Shift(n)
	}
	for lane, id := range g.lanes {
		if id > g.last-period.Instructions {
			g.lanes[lane] += n
		}
	}
	for _, h := range [...]*horizons{&g.devices, &g.all} {
		h.front.Shift(n)
		h.latest += n
		h.applied += n
	}
	g.last += n
}

// skipHorizons lets n horizons pass. What the State covers keeps its age, and all else grows older.
func (g *Generator) skipHorizons(n int, buffers []int) {
	g.horizonCount += n
	for i := range g.scratch.free {
		g.scratch.free[i].since += n
	}
	for i := range g.loans.spare {
		g.loans.spare[i].since += n
	}
	for _, b := range g.inHostMemory {
		b.hostUsed += n
	}
	for _, id := range buffers {
		if g.inHostMemory[id] == nil {
			g.buffers[id].hostUsed += n
		}
	}
}
