package oracle

import "fmt"

type interpreter struct {
	*Program
	fields  [fieldSlots][]uint64
	scalars [scalarSlots]uint64
}

var firstScalars = [scalarSlots]uint64{3, 5, 7}

// interpret runs steps on plain slices, one item after another, and returns what
// their fences give.
func (p *Program) interpret(steps []*op) (fenced [][]uint64) {
	m := interpreter{Program: p, scalars: firstScalars}
	for salt, o := range steps {
		switch slot := o.Out.Slot; o.Kind {
		case opRenew:
			m.fields[slot] = p.initial(uint64(salt), slot)
			if o.Mode != renewFromData {
				clear(m.fields[slot])
			}
		case opSwap:
			m.fields[slot], m.fields[slot^1] = m.fields[slot^1], m.fields[slot]
		case opFence:
			var values []uint64
			for at := range items(o.Range, everyItem) {
				values = append(values, *m.element(slot, at))
			}
			fenced = append(fenced, values)
		case opSumRows:
			sums := make([]uint64, p.shapes[slot][1])
			for i, v := range m.fields[slot] {
				m.add(&sums[i%len(sums)], v)
			}
			fenced = append(fenced, sums)
		case opValue:
			fenced = append(fenced, []uint64{m.scalars[o.Scalar]})
		case opStore, opUpdate, opScatter, opFold:
			m.task(uint64(salt), o)
		}
	}
	return fenced
}

func (m *interpreter) element(slot int, at [3]int) *uint64 {
	return &m.fields[slot][offset(m.shapes[slot], at)]
}

func (m *interpreter) task(salt uint64, o *op) {
	m.reset(o)
	for item := range items(o.Range, o.Step) {
		v := seed(salt, m.scalars[o.Scalar], item)
		for i := range o.In {
			o.In[i].Pattern.each(m.dims, item, func(at [3]int) { v = stir(v, *m.element(o.In[i].Slot, at)) })
		}
		o.Out.Pattern.each(m.dims, item, func(at [3]int) {
			v = stir(v, 1)
			m.put(o, at, v)
		})
	}
}

// reset gives the identity to what a reduction replaces: its mapper's region.
func (m *interpreter) reset(o *op) {
	if o.Kind == opFold && o.Mode&accumulateSum == 0 {
		m.scalars[o.Sum] = 0
	}
	if o.Kind == opFold && o.Mode&accumulateMax == 0 {
		m.scalars[o.Max] = 0
	}
	if o.Kind != opScatter || o.Mode&accumulateSum != 0 {
		return
	}
	p, rng := o.Out.Pattern, o.Range
	if !p.Mirrored && !p.follows(m.dims) {
		rng = rng.With(0, 0, 1).With(1, 0, 1).With(2, 0, 1) // the region does not depend on there being items
	}
	for item := range items(rng, everyItem) {
		p.each(m.dims, item, func(at [3]int) { *m.element(o.Out.Slot, at) = 0 })
	}
}

func (m *interpreter) put(o *op, at [3]int, v uint64) {
	if o.Kind == opFold {
		m.scalars[o.Sum] += v
		m.scalars[o.Max] = max(m.scalars[o.Max], v)
		return
	}
	switch element, f := m.element(o.Out.Slot, at), formats[m.dims]; {
	case o.Kind == opUpdate:
		*element = updated(v, *element) >> f.dropped
	case o.Kind == opScatter:
		m.add(element, v>>f.dropped)
	case o.Mode != storeSparse || !skipped(v):
		*element = v >> f.dropped
	}
}

func (m *interpreter) add(sum *uint64, v uint64) {
	*sum += v
	if *sum > formats[m.dims].exact {
		panic(fmt.Sprintf("this program is no test, since a sum in it would round:\n%s", m.Program))
	}
}
