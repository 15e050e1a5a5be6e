// Package grid describes sets of indices in one to three dimensions.
//
// A [Box] is the range of a kernel, a chunk of that range, or the bounds of a
// buffer. A [Region] is a union of boxes. Both are immutable values. Axes are
// numbered from 0, and the last one varies fastest in memory.
package grid

import (
	"fmt"
	"strings"
)

const maxDims = 3

// A Box holds the indices from Lo up to, but not including, Hi on each axis.
// Boxes are comparable. The zero Box has no axes and is empty.
type Box struct {
	lo, hi [maxDims]int // [0, 1) on the axes from dims on
	dims   int
}

// Size returns the box that starts at the origin and has the given lengths.
// It panics unless there are one to three.
func Size(lengths ...int) Box {
	if len(lengths) < 1 || len(lengths) > maxDims {
		panic(fmt.Sprintf("grid: a box has 1 to %d axes, not %d", maxDims, len(lengths)))
	}
	b := Box{hi: [maxDims]int{1, 1, 1}, dims: len(lengths)}
	copy(b.hi[:], lengths)
	return b
}

// Span returns the one-dimensional box [lo, hi).
func Span(lo, hi int) Box { return Size(0).With(0, lo, hi) }

// Point returns the box of a single point, such as a source or a probe.
// It panics unless there are one to three indices.
func Point(indices ...int) Box {
	b := Size(indices...)
	for a, i := range indices {
		b.lo[a], b.hi[a] = i, i+1
	}
	return b
}

// Dims returns the number of axes.
func (b Box) Dims() int { return b.dims }

// Lo returns the first index on an axis.
func (b Box) Lo(axis int) int { return b.lo[axis] }

// Hi returns the index after the last one on an axis.
func (b Box) Hi(axis int) int { return b.hi[axis] }

// Len returns the number of indices on an axis.
func (b Box) Len(axis int) int { return max(b.hi[axis]-b.lo[axis], 0) }

// Count returns the number of points in the box.
func (b Box) Count() int { return b.Len(0) * b.Len(1) * b.Len(2) }

// Empty reports whether the box holds no point.
func (b Box) Empty() bool { return empty(&b) }

// With returns the box with one axis replaced by [lo, hi).
// It panics if the box has no such axis.
func (b Box) With(axis, lo, hi int) Box {
	if uint(axis) >= uint(b.dims) {
		panic("grid: With names an axis that the box does not have")
	}
	b.lo[axis], b.hi[axis] = lo, hi
	return b
}

// Grow returns the box extended by n on every side. Grow(-1) is its interior.
func (b Box) Grow(n int) Box {
	for a := range b.dims {
		b.lo[a] -= n
		b.hi[a] += n
	}
	return b
}

// Intersect returns the points that lie in both boxes.
func (b Box) Intersect(o Box) Box {
	clip(&b, &o)
	return b
}

// Overlaps reports whether the boxes share a point.
func (b Box) Overlaps(o Box) bool { return overlap(&b, &o) }

// Covers reports whether every point of o lies in b.
func (b Box) Covers(o Box) bool { return covers(&b, &o) && b.dims == o.dims || empty(&o) }

// The functions below take pointers, since a box is copied in memory at each
// call, inlined or not, and that costs more than they do.

func empty(b *Box) bool { return b.hi[0] <= b.lo[0] || b.hi[1] <= b.lo[1] || b.hi[2] <= b.lo[2] }

func overlap(a, b *Box) bool {
	return max(a.lo[0], b.lo[0]) < min(a.hi[0], b.hi[0]) &&
		max(a.lo[1], b.lo[1]) < min(a.hi[1], b.hi[1]) &&
		max(a.lo[2], b.lo[2]) < min(a.hi[2], b.hi[2])
}

func covers(a, b *Box) bool {
	return a.lo[0] <= b.lo[0] && b.hi[0] <= a.hi[0] && a.lo[1] <= b.lo[1] && b.hi[1] <= a.hi[1] && a.lo[2] <= b.lo[2] && b.hi[2] <= a.hi[2]
}

func clip(b, to *Box) {
	for a := range maxDims {
		b.lo[a], b.hi[a] = max(b.lo[a], to.lo[a]), min(b.hi[a], to.hi[a])
	}
}

// cover extends b over another box.
func cover(b, o *Box) {
	for a := range maxDims {
		b.lo[a], b.hi[a] = min(b.lo[a], o.lo[a]), max(b.hi[a], o.hi[a])
	}
}

func sameSpan(a, b *Box, axis int) bool { return a.lo[axis] == b.lo[axis] && a.hi[axis] == b.hi[axis] }

// sameSection reports whether two boxes agree on all axes after the given one.
func sameSection(a, b *Box, axis int) bool {
	return (axis > 0 || sameSpan(a, b, 1)) && (axis > 1 || sameSpan(a, b, 2))
}

// String formats the box as "[0,4)×[2,8)".
func (b Box) String() string {
	if b.dims == 0 {
		return "[]"
	}
	axes := make([]string, b.dims)
	for a := range axes {
		axes[a] = fmt.Sprintf("[%d,%d)", b.lo[a], b.hi[a])
	}
	return strings.Join(axes, "×")
}
