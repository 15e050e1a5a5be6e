package oracle

import (
	"math/rand/v2"
	"slices"

	"github.com/celerity-go/celerity/grid"
)

type generator struct {
	*rand.Rand
	*Program
}

// Generate returns the program of a seed.
func Generate(seed uint64) *Program {
	g := generator{rand.New(rand.NewPCG(seed, 0)), new(Program)}
	dims := 1 + g.IntN(3)
	for slot := range g.shapes {
		g.shapes[slot] = [3]int{1, 1, 1}
		for a := range dims {
			g.shapes[slot][a] = 1 + g.IntN([]int{32, 9, 4}[dims-1])
		}
		if slot%2 == 1 { // so that there are pairs to swap
			g.shapes[slot] = g.shapes[slot-1]
		}
	}
	g.ops = g.block(1 + g.IntN(10))
	if g.oneIn(4) { // a loop that is long enough to be replayed, broken off, and perhaps taken up again
		body := g.block(1 + g.IntN(3))
		loop := []op{{Kind: opLoop, Body: body, Times: (20 + g.IntN(80)) / len(body)}}
		g.ops = slices.Concat(g.ops[:g.IntN(len(g.ops))/2], []op{{Kind: opLoop, Body: append(loop, g.block(2)...), Times: 1 + g.IntN(2)}}, g.ops[len(g.ops)/2:])
	}
	return g.Program
}

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g generator) block(length int) []op {
	ops := make([]op, length)
	for i := range ops {
		ops[i] = g.op()
	}
	return ops
}

func (g generator) op() op {
	slot := g.IntN(fieldSlots)
	switch n := 2 + g.IntN(30); {
	case n < 5:
		return op{Kind: opSwap, Out: source{Slot: slot}, Other: slot ^ 1}
	case n < 7:
		return op{Kind: opFence, Out: source{Slot: slot}, Range: g.box(g.shapes[slot]), Mode: g.IntN(2)}
	case n < 8:
		return op{Kind: opValue, Scalar: g.IntN(scalarSlots)}
	case n < 9:
		return op{Kind: opRenew, Out: source{Slot: slot}, Mode: g.IntN(renewKinds)}
	case n < 10:
		return op{Kind: []opKind{opBarrier, opFlush}[g.IntN(2)]}
	case n < 12:
		return g.inPlace(slot)
	}
	return g.task([]opKind{opStore, opStore, opStore, opUpdate, opUpdate, opScatter, opScatter, opFold, opHost}[g.IntN(9)], slot)
}

// box returns a part of a shape: mostly all of it, and seldom nothing.
func (g generator) box(shape [3]int) grid.Box {
	b := grid.Size(shape[:]...)
	for a, n := range shape {
		if g.oneIn(4) {
			lo := g.IntN(n)
			b = b.With(a, lo, lo+1+g.IntN(n-lo))
		} else if g.oneIn(60) {
			b = b.With(a, 0, 0)
		}
	}
	return b
}

func (g generator) task(kind opKind, slot int) op {
	o := op{Kind: kind, Range: g.box(g.shapes[slot]), Step: [3]int{1, 1, 1}, Scalar: g.IntN(scalarSlots), Mode: g.IntN(4), Hints: g.hints()}
	for i := range o.In {
		from := (slot + 1 + g.IntN(fieldSlots-1)) % fieldSlots
		o.In[i] = source{from, g.reading(g.shapes[from])}
	}
	if kind != opHost && g.oneIn(8) {
		o.Step[g.IntN(3)] = 2 + g.IntN(2)
	}
	switch kind {
	case opFold:
		o.Out.Slot, o.Other = (o.Scalar+1)%scalarSlots, (o.Scalar+2)%scalarSlots
		if g.oneIn(2) {
			o.Out.Slot, o.Other = o.Other, o.Out.Slot
		}
	case opScatter:
		o.Out = source{slot, g.reading(g.shapes[slot])}
		if o.Out.Pattern.diagonal() {
			o.Mode |= accumulateSum
		}
	default:
		o.Out = source{slot, g.writing(g.shapes[slot], o.Range)}
		if o.Mode == storeOverwrite && o.Step != [3]int{1, 1, 1} {
			o.Mode = storeAll
		}
	}
	return o
}

// inPlace returns a store that reads the buffer that it writes: a red-black
// sweep, or one row from all those before it.
func (g generator) inPlace(slot int) op {
	o, shape := g.task(opStore, slot), g.shapes[slot]
	o.Out.Pattern, o.Mode = oneToOne(shape), g.IntN(2)
	if o.In[0] = (source{slot, g.stencil(shape, 1, true)}); g.oneIn(2) {
		o.Step = [3]int{2, 2, 2}
		for a := range o.In[0].Pattern.Axes {
			o.In[0].Pattern.Axes[a].Periodic = false
		}
		return o
	}
	row := g.IntN(shape[0])
	o.Range = o.Range.With(0, row, row+1)
	o.In[0].Pattern = pattern{Extent: shape, Axes: [3]reach{{Kind: between, Hi: row}, {Kind: whole}, {Kind: whole}}}
	return o
}

func (g generator) hints() (h hints) {
	h.Split2D, h.Lane = g.oneIn(4), []string{"", "a", "b"}[g.IntN(3)]
	if g.oneIn(6) {
		h.Oversubscribe = 2 + g.IntN(2)
	}
	if g.oneIn(8) {
		h.Multiple = [3]int{1 + g.IntN(4), 1 + g.IntN(4), 1 + g.IntN(2)}
	}
	if g.oneIn(8) {
		h.Placed = 1 + g.IntN(1000)
	}
	return h
}

func (g generator) stencil(shape [3]int, radius int, star bool) pattern {
	p, periodic := oneToOne(shape), g.oneIn(3)
	p.Star = star
	for a := range p.Axes {
		p.Axes[a].Periodic = periodic && !g.oneIn(4)
		if star || shape[a] > 1 {
			p.Axes[a].Lo, p.Axes[a].Hi = radius, radius
		}
	}
	return p
}

// reading returns any pattern.
func (g generator) reading(shape [3]int) pattern {
	p := oneToOne(shape)
	switch g.IntN(5) {
	case 0:
		return p
	case 1, 2:
		return g.stencil(shape, 1+g.IntN(4)/3, g.oneIn(2))
	}
	for a, n := range shape {
		switch r := &p.Axes[a]; g.IntN(6) {
		case 0:
			*r = reach{Kind: whole}
		case 1:
			lo := g.IntN(n)
			*r = reach{Kind: between, Lo: lo, Hi: min(lo+g.IntN(4), n)}
		case 2:
			r.From = g.IntN(3)
		case 3:
			r.Mul, r.Div = 1+g.IntN(2), 1+g.IntN(3)
			fallthrough
		case 4:
			r.Lo = g.IntN(5) - 2
			r.Hi, r.Periodic = g.IntN(3)-r.Lo, g.oneIn(2)
		}
	}
	p.Mirrored = g.oneIn(6)
	return p
}

// writing returns a pattern in which no two items of a range share an element.
func (g generator) writing(shape [3]int, rng grid.Box) pattern {
	p := oneToOne(shape)
	if !g.oneIn(3) {
		return p
	}
	order := []int{0, 1, 2}
	if g.oneIn(2) {
		order = g.Perm(3)
	}
	for a, from := range order {
		r := &p.Axes[a]
		r.From, r.Mul, r.Lo = from, 1+g.IntN(4)/3, (g.IntN(5)-2)*g.IntN(2)
		r.Hi, r.Periodic = -r.Lo, rng.Len(from)*r.Mul <= shape[a] && g.oneIn(2)
		if rng.Len(from) == 1 && g.oneIn(2) {
			*r = reach{Kind: whole}
		}
	}
	p.Mirrored = g.oneIn(5)
	return p
}
