package instr

import (
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/region"
	"github.com/celerity-go/celerity/internal/plan/command"
)

const (
	// With this many arrays of one shape, one can fill while a kernel reads another.
	loansInFlight = 2
	// An array that has served none of this many tasks' loans makes way for a new one.
	staleLoans = 4
)

// A loan is the memory of one transient read, apart from the buffer's own arrays.
type loan struct {
	buffer *buffer
	parts  []loanPart // by device
}

type loanPart struct {
	command.Need
	array   Array       // none until it is needed
	arrived grid.Region // from other ranks
}

// A loanPool recycles the arrays of loans. They keep their layouts, so each is
// tracked by region, and a new use waits only for what it overwrites.
type loanPool struct {
	current  []*loan     // of the task
	released []Array     // at its end
	spare    []spareLoan // oldest first
	tasks    int         // that have had loans
}

type spareLoan struct {
	Array
	since, task int // a horizon count, and loanPool.tasks
}

func (p *loanPool) open(b *buffer, needs []command.Need) {
	l := &loan{buffer: b}
	for _, n := range needs {
		l.parts = append(l.parts, loanPart{Need: n})
	}
	p.current = append(p.current, l)
}

// of returns the current task's loan for a buffer, or nil.
func (p *loanPool) of(b *buffer) *loan {
	if i := slices.IndexFunc(p.current, func(l *loan) bool { return l.buffer == b }); i >= 0 {
		return p.current[i]
	}
	return nil
}

func (p *loanPool) endTask(horizonCount int) {
	if len(p.released) > 0 {
		p.tasks++
	}
	for _, a := range p.released {
		p.spare = append(p.spare, spareLoan{a, horizonCount, p.tasks})
	}
	p.current, p.released = nil, nil
}

func (l *loan) on(dev int) *loanPart {
	return &l.parts[slices.IndexFunc(l.parts, func(p loanPart) bool { return p.Device == dev })]
}

func (l *loan) arrive(dev int, r grid.Region) { l.on(dev).arrived = l.on(dev).arrived.Union(r) }

// borrowed returns a loan's array on a device.
func (g *Generator) borrowed(l *loan, dev int) Array {
	part := l.on(dev)
	if part.array.Allocation == nil {
		part.array = g.takeLoan(l.buffer, memoryOf(dev), region.Fit(part.Region), l.buffer.ElemSize, loansInFlight)
		g.loans.released = append(g.loans.released, part.array)
	}
	return part.array
}

// takeLoan returns a spare array, once there are inFlight of its shape to take turns.
func (g *Generator) takeLoan(b *buffer, m device.Memory, layout region.Layout, elemSize, inFlight int) Array {
	p, size := &g.loans, layout.Count()*elemSize
	full := func() bool { return g.DeviceBytes > 0 && m.Device() >= 0 && g.used[m]+size > g.DeviceBytes }
	var fitting []int
	for i, l := range p.spare {
		if l.Memory == m && l.Layout == layout && l.ElemSize == elemSize && (l.user == g.poolUser() || full()) {
			fitting = append(fitting, i)
		}
	}
	if len(fitting) >= inFlight || len(fitting) > 0 && full() {
		a := p.spare[fitting[0]].Array
		p.spare = slices.Delete(p.spare, fitting[0], fitting[0]+1)
		return a
	}
	g.freeLoans(func(l spareLoan) bool {
		return l.Memory == m && (p.tasks-l.task >= staleLoans && l.user == g.poolUser() || full())
	})
	return Array{g.allocate(&Allocation{Memory: m, Size: size, Buffer: b.Buffer, pooled: true, user: g.poolUser()}, layout.Box), layout, elemSize}
}

// freeLoans frees the spare arrays that pick chooses, oldest first.
func (g *Generator) freeLoans(pick func(spareLoan) bool) {
	kept := g.loans.spare[:0]
	for _, l := range g.loans.spare {
		if pick(l) {
			g.free(l.Array)
		} else {
			kept = append(kept, l)
		}
	}
	g.loans.spare = kept
}

// completeLoan copies in what a device reads and has not been sent.
func (g *Generator) completeLoan(l *loan, dev int) {
	b, part, m := l.buffer, l.on(dev), memoryOf(dev)
	left := part.Region.Subtract(part.arrived)
	for _, other := range l.parts {
		for box := range other.arrived.Intersect(left).Boxes() {
			g.copy(g.borrowed(l, dev), other.array, box, true)
		}
		left = left.Subtract(other.arrived)
	}
	if own, ok := b.covering(m, left); ok && part.array.Allocation == nil && b.missing(m, left).Empty() {
		part.array = own
		return
	}
	g.gather(b, g.borrowed(l, dev), left, true)
	// What nothing has written is zero only in the buffer's own arrays.
	for box := range b.valid.Where(left, func(v validity) bool { return v.memories == 0 }).Boxes() {
		g.copy(part.array, g.ensure(b, m, box.Region()), box, false)
	}
}
