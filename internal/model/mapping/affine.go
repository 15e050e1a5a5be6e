// Package mapping is the one representation behind every built-in range
// mapper. Unlike a user's own mapper it has an inverse, so a rank can find the
// chunks that touch a box without visiting all of them.
package mapping

import (
	"fmt"
	"slices"

	"github.com/celerity-go/celerity/grid"
)

// A Mapper gives the region of a buffer that a chunk of a task touches.
type Mapper interface {
	Map(chunk, buffer grid.Box) grid.Region
}

// A Source says what an axis of the buffer depends on.
type Source uint8

const (
	Whole   Source = iota // every index
	Fixed                 // [Lo, Hi)
	Follows               // an axis of the chunk
)

// An Axis maps a chunk onto one axis of a buffer. Where it follows the chunk,
// [lo, hi) becomes [⌊lo·Mul/Div⌋ − Lo, ⌈hi·Mul/Div⌉ + Hi).
type Axis struct {
	Source   Source
	Periodic bool // indices outside the buffer wrap instead of being dropped
	From     int  // the chunk's axis
	Mul, Div int
	Lo, Hi   int
}

// Identity returns the Axis that follows the chunk's axis exactly.
func Identity(from int) Axis { return Axis{Source: Follows, From: from, Mul: 1, Div: 1} }

// A Spec defines a built-in mapper.
type Spec struct {
	Axes [3]Axis
	Dims int  // of the buffer, or 0 for any
	Same bool // the range must have as many axes as the buffer
	Star bool // the halo reaches along one axis at a time
	// Transient says that the copies which a read causes are forgotten after the task.
	Transient bool
	// Invalid is what was wrong with the constructor's arguments. It is
	// reported at submit, which knows the kernel and the call site.
	Invalid string
}

// Check reports why the mapper cannot join a range to a buffer.
func (m Affine) Check(rangeDims, bufferDims int) error {
	s := m.form
	switch {
	case s.Invalid != "":
		return fmt.Errorf("%s", s.Invalid)
	case s.Dims != 0 && s.Dims != bufferDims:
		return fmt.Errorf("the mapper is for a %dD buffer, and this one is %dD", s.Dims, bufferDims)
	case s.Same && rangeDims != bufferDims:
		return fmt.Errorf("the range is %dD and the buffer is %dD; rangemapper.Axes joins different dimensions", rangeDims, bufferDims)
	}
	for _, a := range s.Axes[:bufferDims] {
		if a.Source == Follows && a.From >= rangeDims {
			return fmt.Errorf("the mapper follows axis %d of a range with %d axes", a.From, rangeDims)
		}
	}
	return nil
}

// Uniform reports whether every chunk maps to the same region.
func (m Affine) Uniform(bufferDims int) bool {
	s := m.form
	for _, a := range s.Axes[:bufferDims] {
		if a.Source == Follows {
			return false
		}
	}
	return true
}

// Unfixed returns the mapper that takes an axis whole where it is fixed, or
// follows an axis of the range that has a single index.
func (m Affine) Unfixed(single [3]bool) Affine {
	s, changed := m.Spec(), false
	for d := range s.Axes {
		if a := &s.Axes[d]; a.Source == Fixed || a.Source == Follows && single[a.From] {
			s.Axes[d], changed = Axis{}, true
		}
	}
	if changed {
		return New(s)
	}
	return m
}

// Tiles reports whether the regions of a range's chunks add up to the region
// of the whole range. A diagonal, which follows one axis twice, does not.
func (m Affine) Tiles(bufferDims int) bool {
	s := m.form
	var followed [3]bool
	for _, a := range s.Axes[:bufferDims] {
		if a.Source == Follows {
			if followed[a.From] {
				return false
			}
			followed[a.From] = true
		}
	}
	return true
}

// Separates reports whether chunks that do not overlap get regions that do not either.
func (m Affine) Separates(rangeDims, bufferDims int) bool {
	s := m.form
	var followed [3]bool
	for d, a := range s.Axes[:bufferDims] {
		if a.Source == Follows && a.Div == 1 && m.offsets[d].lo <= 0 && m.offsets[d].hi <= 0 && !a.Periodic {
			followed[a.From] = true
		}
	}
	return !s.Star && !slices.Contains(followed[:rangeDims], false)
}

// Map implements Mapper.
func (m Affine) Map(chunk, buffer grid.Box) grid.Region {
	if chunk.Empty() || buffer.Empty() {
		return grid.Region{}
	}
	if m.hash == OneToOne.hash && chunk.Dims() == buffer.Dims() {
		return chunk.Intersect(buffer).Region()
	}
	s := m.form
	var core, full [3][2]int
	arms, wraps := 0, false
	for d := range buffer.Dims() {
		a, by, edges := &s.Axes[d], m.offsets[d], [2]int{buffer.Lo(d), buffer.Hi(d)}
		core[d], full[d] = edges, edges
		switch a.Source {
		case Fixed:
			core[d], full[d] = [2]int{by.lo, by.hi}, [2]int{by.lo, by.hi}
		case Follows:
			lo, hi := FloorDiv(chunk.Lo(a.From)*a.Mul, a.Div), CeilDiv(chunk.Hi(a.From)*a.Mul, a.Div)
			core[d], full[d] = [2]int{lo, hi}, [2]int{lo - by.lo, hi + by.hi}
		}
		switch {
		case !a.Periodic:
			core[d] = [2]int{max(core[d][0], edges[0]), min(core[d][1], edges[1])}
			full[d] = [2]int{max(full[d][0], edges[0]), min(full[d][1], edges[1])}
		case core[d] == edges && full[d][0] <= edges[0] && full[d][1] >= edges[1]:
			full[d] = edges
		}
		wraps = wraps || full[d][0] < edges[0] || full[d][1] > edges[1]
		if full[d] != core[d] {
			arms++
		}
	}
	if s.Star && arms > 1 {
		return s.star(boxOf(&core, buffer), &full, buffer)
	}
	if !wraps {
		return boxOf(&full, buffer).Region()
	}
	var stack [8]grid.Box
	return grid.Union(s.fold(stack[:0], boxOf(&full, buffer), buffer)...)
}

func boxOf(spans *[3][2]int, like grid.Box) grid.Box {
	for d := range like.Dims() {
		like = like.With(d, spans[d][0], spans[d][1])
	}
	return like
}

// star returns the union of a core's extensions, each along one axis.
func (s *Spec) star(core grid.Box, full *[3][2]int, buffer grid.Box) grid.Region {
	var stack [8]grid.Box
	arms := stack[:0]
	for d := range buffer.Dims() {
		arms = s.fold(arms, core.With(d, full[d][0], full[d][1]), buffer)
	}
	return grid.Union(arms...)
}

// fold appends the pieces of a box whose periodic axes are wrapped into the buffer.
func (s *Spec) fold(dst []grid.Box, box, buffer grid.Box) []grid.Box {
	first := len(dst)
	dst = append(dst, box)
	for d := range buffer.Dims() {
		n := buffer.Len(d)
		if !s.Axes[d].Periodic || box.Lo(d) >= 0 && box.Hi(d) <= n {
			continue
		}
		lo := box.Lo(d) - FloorDiv(box.Lo(d), n)*n
		hi := lo + box.Len(d)
		for i, end := first, len(dst); i < end; i++ {
			dst[i] = dst[i].With(d, lo, min(hi, n))
			dst = append(dst, dst[i].With(d, 0, min(hi-n, n)))
		}
	}
	return dst
}

// Preimage returns a part of a task's range that every chunk meets whose
// region overlaps box. It may be larger than it needs to be.
func (m Affine) Preimage(box, buffer, whole grid.Box) grid.Region {
	s := m.Spec()
	result := whole.Region()
	var followed [3]bool
	for d := range buffer.Dims() {
		a := s.Axes[d]
		// On a diagonal, a chunk may meet the box through a different item on each axis.
		if a.Source != Follows || followed[a.From] {
			continue
		}
		followed[a.From] = true
		first, last, n := 0, 0, buffer.Len(d)
		if a.Periodic {
			first = FloorDiv(FloorDiv(whole.Lo(a.From)*a.Mul, a.Div)-a.Lo, n)
			last = FloorDiv(CeilDiv(whole.Hi(a.From)*a.Mul, a.Div)+a.Hi, n)
		}
		if last-first > 2 {
			continue // it wraps many times: any chunk may touch the box
		}
		var slabs grid.Region
		for period := first; period <= last; period++ {
			// Bounded by the image of the range, so that a huge halo cannot overflow.
			lo := max(box.Lo(d)+period*n-a.Hi, FloorDiv(whole.Lo(a.From)*a.Mul, a.Div))
			hi := min(box.Hi(d)+period*n+a.Lo, CeilDiv(whole.Hi(a.From)*a.Mul, a.Div))
			if lo >= hi {
				continue
			}
			slabs = slabs.Union(whole.With(a.From, FloorDiv(lo*a.Div, a.Mul), CeilDiv(hi*a.Div, a.Mul)).Region())
		}
		result = result.Intersect(slabs)
	}
	return result
}

// FloorDiv divides by a positive b, and rounds down.
func FloorDiv[T int | int64](a, b T) T {
	if b == 1 {
		return a
	}
	if a < 0 {
		return -((b - 1 - a) / b)
	}
	return a / b
}

// CeilDiv divides by a positive b, and rounds up.
func CeilDiv(a, b int) int { return -FloorDiv(-a, b) }
