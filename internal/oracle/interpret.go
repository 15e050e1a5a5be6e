package oracle

type field struct {
	shape [3]int
	data  []uint64
}

func (f field) at(i [3]int) *uint64 { return &f.data[(i[0]*f.shape[1]+i[1])*f.shape[2]+i[2]] }

type interpreter struct {
	fields  [fieldSlots]field
	scalars [scalarSlots]uint64
	results Results
}

// Interpret runs a program on plain slices, one item after another.
func (p *Program) Interpret() Results {
	m := interpreter{scalars: firstScalars}
	for salt, o := range p.steps() {
		switch o.Kind {
		case opRenew:
			shape := p.shapes[o.Out.Slot]
			m.fields[o.Out.Slot] = field{shape, initial(salt, shape)}
			if o.Mode%renewKinds != renewFromData {
				clear(m.fields[o.Out.Slot].data)
			}
			if o.Mode%renewKinds == renewSparse {
				m.task(salt, firstStore(o.Out.Slot, shape))
			}
		case opSwap:
			m.fields[o.Out.Slot], m.fields[o.Other] = m.fields[o.Other], m.fields[o.Out.Slot]
		case opFence:
			values := []uint64{}
			for at := range items(o.Range, [3]int{1, 1, 1}) {
				values = append(values, *m.fields[o.Out.Slot].at(at))
			}
			m.results = append(m.results, values)
		case opValue:
			m.results = append(m.results, []uint64{m.scalars[o.Scalar]})
		case opStore, opHost, opUpdate, opScatter, opFold:
			m.task(salt, o)
		}
	}
	return m.results
}

var firstScalars = [scalarSlots]uint64{3, 5, 7}

// The bits of Mode that make a reduction keep the old value.
const (
	accumulateSum = 1
	accumulateMax = 2
)

func (m *interpreter) task(salt uint64, o op) {
	m.reset(o)
	for item := range items(o.Range, o.Step) {
		v := seed(salt, m.scalars[o.Scalar], item)
		for _, in := range o.In {
			for n := range in.Pattern.count(item) {
				if at, ok := in.Pattern.element(item, n); ok {
					v = stir(v, *m.fields[in.Slot].at(at))
				}
			}
		}
		if o.Kind == opFold {
			m.scalars[o.Out.Slot] += v
			m.scalars[o.Other] = max(m.scalars[o.Other], v)
		} else {
			m.write(o, item, v)
		}
	}
}

// reset gives the identity to what a reduction replaces: its mapper's region.
func (m *interpreter) reset(o op) {
	if o.Kind == opFold && o.Mode&accumulateSum == 0 {
		m.scalars[o.Out.Slot] = 0
	}
	if o.Kind == opFold && o.Mode&accumulateMax == 0 {
		m.scalars[o.Other] = 0
	}
	if o.Kind != opScatter || o.Mode&accumulateSum != 0 {
		return
	}
	p, rng := o.Out.Pattern, o.Range
	if !p.Mirrored && p.Axes[0].Kind != follows && p.Axes[1].Kind != follows && p.Axes[2].Kind != follows {
		rng = rng.With(0, 0, 1).With(1, 0, 1).With(2, 0, 1) // the region does not depend on there being items
	}
	for item := range items(rng, [3]int{1, 1, 1}) {
		for n := range p.count(item) {
			if at, ok := p.element(item, n); ok {
				*m.fields[o.Out.Slot].at(at) = 0
			}
		}
	}
}

func (m *interpreter) write(o op, item [3]int, v uint64) {
	stored := v
	for n := range o.Out.Pattern.count(item) {
		stored = stir(stored, 1)
		at, ok := o.Out.Pattern.element(item, n)
		if !ok {
			continue
		}
		switch element := m.fields[o.Out.Slot].at(at); {
		case o.Kind == opUpdate:
			*element = stir(v, *element)
		case o.Kind == opScatter:
			*element += v
		case o.Mode != storeSparse || !skipped(stored):
			*element = stored
		}
	}
}
