package instr

import (
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/region"
	"github.com/celerity-go/celerity/internal/plan/command"
)

// A planned layout is an allocation as it will be once all the commands that
// have been anticipated have run. Those of one memory do not overlap.
type planned struct {
	region.Layout
	made bool
	grew [3][2]int // how often each side has moved outwards
}

// anticipate adds what a batch needs to the plans: see Generator.Anticipate.
func (bt *bufferTable) anticipate(batch command.Batch) (grown []int) {
	for i := range batch.Commands {
		buf := batch.Commands[i].Buffer
		switch c := batch.Commands[i].Op.(type) {
		case *command.Create:
			b := &buffer{Buffer: buf, memories: make([]inMemory, len(bt.memory.used))}
			b.valid = region.NewMap(b.Bounds, validity{}, func(a, b validity) bool { return a == b })
			if batch.Task.Given != nil {
				b.memories[device.Host].plan = []planned{{Layout: region.Layout{Box: b.Bounds}, made: true}}
			}
			bt.byID[b.ID] = b
		case *command.Resolve:
			if bt.byID[buf.ID].memories[device.Host].anticipate(c.Region) {
				grown = append(grown, buf.ID)
			}
		case *command.Execute:
			for i, a := range batch.Task.Accesses {
				if slices.Contains(c.Borrowed, i) {
					continue
				}
				for dev, chunks := range byDevice(c.Chunks) {
					if !a.Mode.Reduces() && bt.byID[a.Buffer.ID].memories[memoryOf(dev)].anticipate(regionOf(chunks, i)) {
						grown = append(grown, a.Buffer.ID)
					}
				}
			}
		}
	}
	return grown
}

func (m *inMemory) anticipate(r grid.Region) (grows bool) {
	if r.Empty() || slices.ContainsFunc(m.plan, func(p planned) bool { return p.Covers(r) }) {
		return false
	}
	layout := region.Fit(r)
	var grew [3][2]int
	for i := len(m.plan) - 1; i >= 0; i-- {
		// Neighbours that are yet to be made are joined too, if that wastes little.
		p := m.plan[i]
		if p.Overlaps(layout) || !p.made && adjoins(p.Layout, layout) {
			layout = region.Fit(layout.Region().Union(p.Region()))
			p.countGrowth(&grew, r.Bounds())
			m.plan = slices.Delete(m.plan, i, i+1)
			i = len(m.plan)
		}
	}
	m.plan = append(m.plan, planned{Layout: layout, grew: grew})
	return true
}

// countGrowth raises some counts to what the layout's are once it covers a box.
func (p *planned) countGrowth(grew *[3][2]int, needed grid.Box) {
	for a := range needed.Dims() {
		for side, moves := range [...]bool{needed.Lo(a) < p.Box.Lo(a), needed.Hi(a) > p.Box.Hi(a)} {
			times := p.grew[a][side]
			if moves {
				times++
			}
			grew[a][side] = max(grew[a][side], times)
		}
	}
}

// extrapolate extends the plans of some buffers to their ends: see Generator.Extrapolate.
func (bt *bufferTable) extrapolate(buffers []int) {
	promised := make([]int, len(bt.memory.used))
	for _, id := range buffers {
		b := bt.byID[id]
		for m := range b.memories {
			here := &b.memories[m]
			for _, p := range slices.Clone(here.plan) {
				end := p.extrapolated(b.Bounds)
				if !p.made && p.Gap == [3]int{} && end.Count()-p.Count() <= bt.memory.spareElements(b, device.Memory(m))-promised[m]/b.ElemSize {
					here.anticipate(end.Region())
					promised[m] += (end.Count() - p.Count()) * b.ElemSize
				}
			}
		}
	}
}

// extrapolated returns the box with each side that keeps moving at the buffer's end.
func (p *planned) extrapolated(bounds grid.Box) grid.Box {
	box := p.Box
	for a := range box.Dims() {
		if p.grew[a][0] > 1 {
			box = box.With(a, bounds.Lo(a), box.Hi(a))
		}
		if p.grew[a][1] > 1 {
			box = box.With(a, box.Lo(a), bounds.Hi(a))
		}
	}
	return box
}

func adjoins(a, b region.Layout) bool {
	apart := a.Count() + b.Count()
	return a.Box.Grow(1).Overlaps(b.Box) && grid.Union(a.Box, b.Box).Bounds().Count() <= apart+apart/32
}

// Once a memory has this many arrays of a buffer, each that continues the one
// before is made larger. Otherwise a history would take an array for each row.
const manyArrays = 16

// layoutFor returns the layout of a new array for a region. It covers every
// array that it overlaps. Room to go on growing takes at most spare elements.
func (m *inMemory) layoutFor(r grid.Region, bounds grid.Box, grow bool, spare int) region.Layout {
	covers := func(p planned) bool { return p.Covers(r) }
	m.anticipate(r)
	if layout := m.plan[slices.IndexFunc(m.plan, covers)].Layout; grow && layout.Gap == [3]int{} {
		var old grid.Region
		for _, a := range m.arrays {
			if a.Overlaps(layout) {
				old = old.Union(a.Box.Region())
			}
		}
		// A single resize, such as for a halo, is no sign of growth.
		for part := 1; !old.Empty() && m.resized && part <= finestGrowth; part *= 2 {
			if box := extended(old.Bounds(), layout.Box, part).Intersect(bounds); box.Count()-old.Count() <= spare {
				m.anticipate(box.Region())
				break
			}
		}
	}
	if layout := m.plan[slices.IndexFunc(m.plan, covers)].Layout; len(m.arrays) >= manyArrays && layout.Gap == [3]int{} {
		if latest := m.arrays[len(m.arrays)-1]; !latest.Overlaps(layout) && adjoins(latest.Layout, layout) {
			if box := continuing(latest.Box, layout.Box).Intersect(bounds); box.Count() <= spare {
				m.anticipate(box.Region())
			}
		}
	}
	p := &m.plan[slices.IndexFunc(m.plan, covers)]
	p.made = true
	return p.Layout
}

// continuing extends needed, which lies next to old, away from it to twice its length.
func continuing(old, needed grid.Box) grid.Box {
	for a := range needed.Dims() {
		switch lo, hi, n := needed.Lo(a), needed.Hi(a), 2*old.Len(a); {
		case lo >= old.Hi(a):
			needed = needed.With(a, lo, max(hi, lo+n))
		case hi <= old.Lo(a):
			needed = needed.With(a, min(lo, hi-n), hi)
		}
	}
	return needed
}

// An array that cannot double grows by a half, a quarter and so on, down to this part.
const finestGrowth = 64

// extended extends each side of needed that has moved out from old, so that it has
// moved by at least a part of old's length: 1 for all of it, 2 for a half.
func extended(old, needed grid.Box, part int) grid.Box {
	for a := range needed.Dims() {
		lo, hi, n := needed.Lo(a), needed.Hi(a), old.Len(a)/part
		if lo < old.Lo(a) {
			lo = min(lo, old.Lo(a)-n)
		}
		if hi > old.Hi(a) {
			hi = max(hi, old.Hi(a)+n)
		}
		needed = needed.With(a, lo, hi)
	}
	return needed
}
