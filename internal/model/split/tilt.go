package split

import (
	"cmp"
	"slices"

	"github.com/celerity-go/celerity/internal/model/mapping"
)

// EvenCuts returns where each of some even shares of a length begins, and where the last one ends.
func EvenCuts(length, parts int) []int {
	cuts := make([]int, parts+1)
	for i := range parts {
		cuts[i+1] = cut(length, i+1, parts)
	}
	return cuts
}

// A Frame is a split as far as it bears on the sizes of its shares: the lines of its grid, and
// the units that each line shares out. The lines are sorted, so it does not matter along which
// axes of a range they lie. Those that are not cut come last.
type Frame struct {
	Lines Grid
	Units [3]int
}

// NewFrame returns the frame of a grid that cuts so many units on each axis.
func NewFrame(g Grid, units [3]int) (f Frame) {
	axes := [3]int{0, 1, 2}
	slices.SortFunc(axes[:], func(a, b int) int { return cmp.Compare(g[b][0].stride, g[a][0].stride) })
	for i, a := range axes {
		if g[a] != (Line{}) {
			f.Lines[i], f.Units[i] = g[a], units[a]
		}
	}
	return f
}

// Row returns the frame in which some workers, in their order, share out the units of one axis.
func Row(workers, units int) Frame { return NewFrame(Grid{Line{}.then(workers, 1)}, [3]int{units}) }

// Frame returns the frame of the split.
func (s *Split) Frame() Frame {
	var units [3]int
	for a := range units {
		units[a] = s.ruler(a).Units
	}
	return NewFrame(s.grid, units)
}

// Workers returns how many workers have a place in the frame.
func (f *Frame) Workers() int { return f.Lines[0].Parts() * f.Lines[1].Parts() * f.Lines[2].Parts() }

// Axes returns how many lines are cut.
func (f *Frame) Axes() int {
	if n := slices.Index(f.Lines[:], Line{}); n >= 0 {
		return n
	}
	return len(f.Lines)
}

// Place returns where on a line a worker lies.
func (f *Frame) Place(line, worker int) int { return f.Lines[line].coordinate(worker) }

// A Tilt gives the workers of a grid uneven shares. It holds proportions, so the same tilt
// suits ranges of any length, and keeps in line those whose even cuts are. The zero Tilt
// leaves all shares even.
type Tilt struct {
	lines  Grid
	shares [3]mapping.Cuts
}

// Tilt returns the tilt that cuts the units of each line of the frame at the given places.
func (f *Frame) Tilt(cuts [3][]int) (t Tilt) {
	for i := range f.Axes() {
		if !slices.Equal(cuts[i], EvenCuts(f.Units[i], f.Lines[i].Parts())) {
			t.lines[i], t.shares[i] = f.Lines[i], mapping.NewList(cuts[i])
		}
	}
	return t
}

// Cuts returns where a tilt cuts the units of each line of the frame.
func (f *Frame) Cuts(t *Tilt) (cuts [3][]int) {
	for i, line := range f.Lines[:f.Axes()] {
		r := Ruler{Unit: 1, Units: f.Units[i], Scale: Unscaled}.Tilted(line, t)
		for share := range line.Parts() + 1 {
			cuts[i] = append(cuts[i], r.Cut(share, line.Parts()))
		}
	}
	return cuts
}

// Tilted returns the ruler with the shares that a tilt gives to the workers of a line. One
// that has only a unit for each stays as it is.
func (r Ruler) Tilted(l Line, t *Tilt) Ruler {
	if i := slices.Index(t.lines[:], l); i >= 0 && l != (Line{}) && r.Units > l.Parts() {
		r.Shares = t.shares[i]
	}
	return r
}

// Tilted returns the split with the shares of a tilt, on those of its lines that the tilt has.
func (s *Split) Tilted(t *Tilt) Split {
	rulers := s.rulers
	for a, line := range s.grid {
		if r := s.ruler(a).Tilted(line, t); r.uneven() {
			rulers[a] = r
		}
	}
	return s.On(s.first, s.grid, rulers)
}

// ruler returns the ruler of an axis, in full even if it is that of the range itself.
func (s *Split) ruler(axis int) Ruler {
	if s.rulers[axis].Units > 0 {
		return s.rulers[axis]
	}
	return Ruler{Lo: s.Range.Lo(axis), Unit: s.Unit[axis], Units: s.Units(axis), Scale: Unscaled}
}
