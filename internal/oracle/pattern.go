package oracle

import (
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/rangemapper"
)

// The ways in which an axis of a buffer depends on the item.
const (
	follows = iota
	whole
	between
)

// A pattern says which elements an item touches. Kernels and the interpreter
// walk it item by item, so they share nothing with the mappers, which work on boxes.
type pattern struct {
	Axes   [3]reach
	Extent [3]int
	Star   bool
	// Mirrored flips the first axis, which takes a mapper of the user's own.
	Mirrored bool
}

type reach struct {
	Kind, From int
	Mul, Div   int
	Lo, Hi     int // the halo, or the bounds of between
	Periodic   bool
}

// span returns the indices of an axis that an item touches, before wrapping.
func (p *pattern) span(axis int, item [3]int) (lo, hi int) {
	r := p.Axes[axis]
	switch r.Kind {
	case whole:
		return 0, p.Extent[axis]
	case between:
		return r.Lo, r.Hi
	}
	i := item[r.From]
	return i*r.Mul/r.Div - r.Lo, ((i+1)*r.Mul+r.Div-1)/r.Div + r.Hi
}

// count returns how many candidates there are for element.
func (p *pattern) count(item [3]int) int {
	n := 1
	for axis := range 3 {
		lo, hi := p.span(axis, item)
		n *= hi - lo
	}
	return n
}

// element returns an item's n-th candidate, and whether it touches that one.
func (p *pattern) element(item [3]int, n int) (at [3]int, ok bool) {
	ok = true
	offCentre := 0
	for axis := range 3 {
		lo, hi := p.span(axis, item)
		i, extent := lo+n%(hi-lo), p.Extent[axis]
		n /= hi - lo
		if i != item[axis] {
			offCentre++
		}
		if p.Axes[axis].Periodic {
			i = (i%extent + extent) % extent
		}
		ok = ok && i >= 0 && i < extent
		at[axis] = i
	}
	if p.Mirrored {
		at[0] = p.Extent[0] - 1 - at[0]
	}
	return at, ok && (!p.Star || offCentre <= 1)
}

// diagonal reports whether two axes follow the same axis of the range.
func (p *pattern) diagonal() bool {
	for a, r := range p.Axes {
		for _, other := range p.Axes[:a] {
			if r.Kind == follows && other.Kind == follows && r.From == other.From {
				return true
			}
		}
	}
	return false
}

func (p pattern) mapper() rangemapper.Mapper {
	if p.Mirrored {
		return itemwise{p}
	}
	var axes []rangemapper.Axis
	var periodic []int
	plain := true
	for a, r := range p.Axes {
		switch r.Kind {
		case whole:
			axes = append(axes, rangemapper.Whole())
		case between:
			axes = append(axes, rangemapper.Between(r.Lo, r.Hi))
		default:
			axes = append(axes, rangemapper.Along(r.From).Scale(r.Mul, r.Div).Halo(r.Lo, r.Hi))
		}
		if r.Periodic {
			periodic = append(periodic, a)
		}
		plain = plain && r == reach{From: a, Mul: 1, Div: 1}
	}
	m := rangemapper.Axes(axes...)
	if p.Star {
		m = rangemapper.Star(p.Axes[0].Lo)
	} else if plain {
		m = rangemapper.OneToOne()
	}
	if periodic != nil {
		m = rangemapper.Periodic(m, periodic...)
	}
	return m
}

// itemwise is a user's own mapper, which knows no shortcut.
type itemwise struct{ pattern pattern }

func (m itemwise) Map(chunk, buffer grid.Box) grid.Region {
	var points []grid.Box
	seen := map[[3]int]bool{}
	for item := range items(chunk, [3]int{1, 1, 1}) {
		for n := range m.pattern.count(item) {
			if at, ok := m.pattern.element(item, n); ok && !seen[at] {
				seen[at] = true
				points = append(points, buffer.With(0, at[0], at[0]+1).With(1, at[1], at[1]+1).With(2, at[2], at[2]+1))
			}
		}
	}
	return grid.Union(points...)
}
