package decompose

import (
	"math/bits"
	"slices"

	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/split"
)

// level is the tilt of even cuts.
var level split.Tilt

// splitOf returns the split of a task under the layouts that the families have now, with even cuts.
func (c *Chooser) splitOf(f *form) split.Split {
	if f.bound {
		return *f.plain
	}
	m := c.families[f.anchor.Bounds]
	if m == nil || !m.decided() {
		return *f.plain
	}
	if c.triesHome(f, m) {
		if s, ok := m.follow(f, m.home, &level); ok {
			return s
		}
	}
	if parts, ok := c.preferred(f, m); ok {
		if s, ok := m.follow(f, parts, &level); ok {
			return s
		}
	}
	return *f.plain
}

// triesHome reports whether a task would rather lie in its family's home than in its own grid.
func (c *Chooser) triesHome(f *form, m *member) bool {
	switch {
	case f.crosswise:
		return false
	case f.hinted:
		return m.stays(f) && !f.large || c.fixed != nil && bits.OnesCount8(uint8(f.axes)) > 1
	}
	return true
}

// stays reports whether a task is one on a part of its family that runs where that part lies.
func (m *member) stays(f *form) bool { return m.anchored && !f.whole && !f.heavy && !f.crosswise }

// preferred returns the grid that a task would give its family, if it were alone.
func (c *Chooser) preferred(f *form, m *member) (parts [3]int, ok bool) {
	axes, ok := m.axesAlong(f, f.axes)
	if !ok {
		return parts, false
	}
	workers := c.topology.Devices()
	if bits.OnesCount8(uint8(axes)) == 1 {
		x := bits.TrailingZeros8(uint8(axes))
		units := m.rulers[x].Units
		parts = [3]int{1, 1, 1}
		parts[x] = min(workers, units)
		others, _ := m.axesAlong(f, f.cuttable)
		busiest := f.bytes * float64(mapping.CeilDiv(units, workers)) / float64(units)
		if others == axes || c.idling(busiest, f.bytes, 1) == 0 {
			return parts, true
		}
		axes = others // slabs are too few to go round
	}
	return split.ShortestCuts(workers, m.lengths(), m.units(), axes), true
}

// follow returns the split that a task gets if its family is cut into some parts, unless the
// task cannot be cut so. The member is its anchor's. The tilt only decides which workers have
// a part of the family.
func (m *member) follow(f *form, parts [3]int, tilt *split.Tilt) (_ split.Split, ok bool) {
	all, ok := split.NewGrid(f.plain.Topology, parts, m.lengths(), f.plain.OnHost)
	if !ok {
		return split.Split{}, false
	}
	var g split.Grid
	var rulers [3]split.Ruler
	for a := range f.plain.Range.Dims() {
		if l := m.along(f, a); l.axis >= 0 && parts[l.axis] > 1 {
			g[a], all[l.axis] = all[l.axis], split.Line{}
			rulers[a] = m.rulers[l.axis]
			rulers[a].Scale = l.Scale
		}
	}
	if m.stays(f) {
		return m.confine(f, g, rulers, all, tilt)
	}
	if all != (split.Grid{}) || !f.allows(&g) {
		return split.Split{}, false
	}
	s, realigned := f.plain.On(0, g, rulers), false
	for a := range g {
		if s.Parts[a] > 1 && !f.balanced(&s, a, &rulers[a]) {
			if s.Units(a) < s.Parts[a] {
				return s, false
			}
			rulers[a], realigned = split.Ruler{}, true
		}
	}
	if realigned {
		s = f.plain.On(0, g, rulers)
	}
	return s, true
}

func (f *form) allows(g *split.Grid) bool {
	for a := range g {
		if g[a].Parts() > 1 && !f.cuttable.Has(a) {
			return false
		}
	}
	return true
}

// balanced reports whether a ruler cuts an axis about as evenly as the range alone would.
func (f *form) balanced(s *split.Split, axis int, r *split.Ruler) bool {
	rng, parts := s.Range, s.Parts[axis]
	// Ghost cells may add to the outer shares. An item that stands for a block gets no such slack.
	slack := rim / 2
	for i := range f.uses {
		if d := f.uses[i].following(axis); d >= 0 {
			slack = min(slack, rim/2*f.uses[i].axes[d].Div/f.uses[i].axes[d].Mul)
		}
	}
	even := mapping.CeilDiv(s.Units(axis), parts) * s.Unit[axis]
	inner := mapping.CeilDiv(mapping.CeilDiv(r.Units, parts)*r.Unit*r.Mul, r.Div)
	longest := max(s.Cut(axis, 1)-rng.Lo(axis), inner, rng.Hi(axis)-s.Cut(axis, parts-1))
	return 4*rng.Len(axis) >= 3*(r.Cut(parts, parts)-r.Cut(0, parts)) && longest <= even+max(even/8, slack)
}

// confine returns the split that gives a task to the workers that have its part of the family.
// The task's axes lie along the lines of g, and across those that are left.
func (m *member) confine(f *form, g split.Grid, rulers [3]split.Ruler, left split.Grid, tilt *split.Tilt) (_ split.Split, ok bool) {
	first, rng, anchor := 0, f.plain.Range, f.anchor
	for a := range rng.Dims() {
		parts, ruler := g[a].Parts(), rulers[a].Tilted(g[a], tilt)
		if share := ruler.ShareOf(rng.Lo(a), parts); share == ruler.ShareOf(rng.Hi(a)-1, parts) {
			first, g[a] = first+g[a].Offset(share), split.Line{}
		}
	}
	for x, line := range left {
		if line.Parts() == 1 {
			continue
		}
		d := slices.IndexFunc(m.links[:anchor.Bounds.Dims()], func(l link) bool { return l.axis == x })
		if d < 0 {
			return split.Split{}, false
		}
		ruler := m.rulers[x].Tilted(line, tilt)
		ruler.Scale = m.links[d].Scale
		lo, hi := anchor.touched.Lo(d), anchor.touched.Hi(d)
		if hi-lo > max(anchor.Bounds.Len(d)/line.Parts()/2, rim/2) {
			return split.Split{}, false
		}
		first += line.Offset(ruler.ShareOf((lo+hi)/2, line.Parts()))
	}
	return f.plain.On(first, g, rulers), f.allows(&g)
}
