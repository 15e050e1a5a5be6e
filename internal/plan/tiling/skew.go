package tiling

import (
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/mapping"
)

// A link is where the items of a part lie in the chain's plane.
type link struct {
	skews     [2]device.Skew
	positions [2]interval
}

// An interval is the numbers from lo to hi, both included.
type interval struct{ lo, hi int }

func (i interval) length() int { return i.hi - i.lo + 1 }

// area returns how many positions some intervals span in the plane.
func area(positions [2]interval) float64 {
	return float64(positions[0].length()) * float64(positions[1].length())
}

// A use is an access of a link.
type use struct {
	touch
	array    *array
	link     int
	own      bool // the allocation is a buffer's own array
	elemSize int
	// For each axis of the plane and of the buffer, the indices that an item touches, less its position.
	reach [2][3]interval
	// For each axis of the plane, 1 + the buffer's axis that follows it, or 0.
	axes [2]int
}

// orient chooses how a launch's range lies in the plane. Any choice gives right results.
// A small launch, such as one for a boundary or a source, goes where its data lies.
func (p *Planner) orient(s *Step, large bool) (skews [2]device.Skew) {
	for axis := range skews {
		skew := &skews[axis]
		skew.From = axis
		if axis >= s.Chunk.Dims() || axis == 1 && !p.banded {
			skew.From = -1
		}
		if large && p.Tiny == 0 || axis == 1 && !p.banded {
			continue
		}
		for i, allocation := range s.Allocations {
			known := p.arrays[allocation]
			if known == nil || known.axes[axis] == 0 {
				continue
			}
			d := known.axes[axis] - 1
			if m, builtIn := s.Task.Accesses[i].Mapper.(mapping.Affine); builtIn && shifts(m.Spec().Axes[d]) {
				a := m.Spec().Axes[d]
				*skew = device.Skew{From: a.From, Origin: (a.Hi - a.Lo) / 2}
				break
			}
			around := s.Regions[i].Bounds()
			*skew = device.Skew{From: -1, Origin: around.Lo(d) + around.Len(d)/2}
		}
	}
	if skews[1].From == skews[0].From {
		skews[1].From = -1
	}
	return skews
}

// usesOf returns the accesses of a box of a launch, and sets the positions of its link.
// A reduction is none: a link adds to states of its own.
func (p *Planner) usesOf(s *Step, box grid.Box, l *link) (uses []use) {
	for axis, skew := range l.skews {
		l.positions[axis] = interval{skew.Origin, skew.Origin}
		if skew.From >= 0 {
			l.positions[axis] = interval{skew.Origin + box.Lo(skew.From), skew.Origin + box.Hi(skew.From) - 1}
		}
	}
	grain := s.Task.Grain()
	for i, allocation := range s.Allocations {
		accessed := &s.Task.Accesses[i]
		if allocation == nil || accessed.Mode.Reduces() || s.regionOf(i, box).Empty() {
			continue
		}
		u := use{
			touch: touch{s.regionOf(i, box).Bounds(), accessed.Mode != access.Read},
			array: p.array(allocation), link: len(p.links), own: allocation.Own, elemSize: accessed.Buffer.ElemSize,
		}
		var spec mapping.Spec // in which nothing follows, for a user's own mapper
		if m, builtIn := accessed.Mapper.(mapping.Affine); builtIn {
			spec = m.Spec()
		}
		for axis, skew := range l.skews {
			for d, a := range spec.Axes[:u.box.Dims()] {
				at := l.positions[axis]
				u.reach[axis][d] = interval{u.box.Lo(d) - at.hi, u.box.Hi(d) - 1 - at.lo}
				if shifts(a) && a.From == skew.From { // and unwrapped has seen to it that it does not wrap
					cell := grain[a.From]
					u.reach[axis][d] = interval{-a.Lo - (cell - s.Items.Step[a.From]) - skew.Origin, a.Hi + cell - 1 - skew.Origin}
					u.axes[axis] = d + 1
				}
			}
		}
		uses = append(uses, u)
	}
	return uses
}

// skew keeps a new link far enough behind the earlier ones, and reports whether it needs any of them.
func (p *Planner) skew(l *link, uses []use) (needs bool) {
	for i := range uses {
		u := &uses[i]
		p.effort += len(u.array.uses)
		for j := range u.array.uses {
			earlier := &u.array.uses[j]
			if !u.writes && !earlier.writes || u.own && !u.box.Overlaps(earlier.box) {
				continue
			}
			needs = true
			other := &p.links[earlier.link]
			for axis := range l.skews {
				// An item of the other link that meets one of this lies so far ahead of it.
				ahead := interval{other.positions[axis].lo - l.positions[axis].hi, other.positions[axis].hi - l.positions[axis].lo}
				for d := 0; u.own && d < u.box.Dims(); d++ {
					mine, theirs := u.reach[axis][d], earlier.reach[axis][d]
					ahead = interval{max(ahead.lo, mine.lo-theirs.hi), min(ahead.hi, mine.hi-theirs.lo)}
				}
				skew := &l.skews[axis]
				skew.Fall, skew.Rise = max(skew.Fall, other.skews[axis].Fall+ahead.hi), max(skew.Rise, other.skews[axis].Rise-ahead.lo)
			}
		}
	}
	if !p.banded { // all links lie at one position there
		l.skews[1] = device.Skew{From: -1}
	}
	return needs
}

// record notes the uses of the link that is joining.
func (p *Planner) record(uses []use) {
	for _, u := range uses {
		a := u.array
		a.uses = append(a.uses, u)
		if !u.own {
			continue
		}
		for axis, d := range u.axes {
			if a.axes[axis] == 0 {
				a.axes[axis] = d
			}
		}
		if u.axes[0] != 0 {
			a.swept = u.sweeps()
			a.bytes = a.swept.Count() * u.elemSize
		}
	}
}

// sweeps returns the box around all that links pass over in an array, with one more use.
func (u *use) sweeps() grid.Box {
	if u.array.bytes == 0 {
		return u.box
	}
	return grid.Union(u.array.swept, u.box).Bounds()
}
