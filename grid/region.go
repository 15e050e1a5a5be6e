package grid

import (
	"iter"
	"slices"
	"strings"
)

// A Region is a set of points: any union of boxes with the same number of
// axes. The zero Region is empty.
type Region struct {
	// The boxes are disjoint and canonical: equal sets have equal boxes in
	// equal order, however they were computed. Two ranks rely on that to cut a
	// transfer into the same messages. A region of one box does not allocate.
	one  Box   // the only box, when many is nil
	many []Box // two or more boxes
}

// Union returns the region of the points that lie in any of the boxes.
func Union(boxes ...Box) Region {
	var stack [8]Box
	kept := stack[:0]
	for _, b := range boxes {
		if !b.Empty() {
			kept = append(kept, b)
		}
	}
	return canonical(kept)
}

// Region returns the region that holds just this box.
func (b Box) Region() Region {
	if b.Empty() {
		return Region{}
	}
	return Region{one: b}
}

// Empty reports whether the region holds no point.
func (r Region) Empty() bool { return r.many == nil && r.one.dims == 0 }

// Boxes yields disjoint boxes that make up the region. Equal regions yield the
// same boxes in the same order.
func (r Region) Boxes() iter.Seq[Box] {
	return func(yield func(Box) bool) {
		for i := range r.len() {
			if !yield(r.box(i)) {
				return
			}
		}
	}
}

func (r *Region) len() int {
	if r.one.dims != 0 {
		return 1
	}
	return len(r.many)
}

func (r *Region) box(i int) Box {
	if r.many == nil {
		return r.one
	}
	return r.many[i]
}

func (r *Region) appendTo(boxes []Box) []Box {
	if r.one.dims != 0 {
		return append(boxes, r.one)
	}
	return append(boxes, r.many...)
}

// Bounds returns the smallest box that covers the region.
func (r Region) Bounds() Box {
	if r.many == nil {
		return r.one
	}
	hull := r.many[0]
	for _, b := range r.many[1:] {
		for a := range maxDims {
			hull.lo[a], hull.hi[a] = min(hull.lo[a], b.lo[a]), max(hull.hi[a], b.hi[a])
		}
	}
	return hull
}

// Count returns the number of points in the region.
func (r Region) Count() int {
	n := r.one.Count()
	for _, b := range r.many {
		n += b.Count()
	}
	return n
}

// Equal reports whether the regions hold the same points.
func (r Region) Equal(o Region) bool { return r.one == o.one && slices.Equal(r.many, o.many) }

// Union returns the points that lie in either region.
func (r Region) Union(o Region) Region {
	switch {
	case o.Empty() || r.one.Covers(o.Bounds()):
		return r
	case r.Empty() || o.one.Covers(r.Bounds()):
		return o
	}
	var stack [8]Box
	return canonical(o.appendTo(r.appendTo(stack[:0])))
}

// Intersect returns the points that lie in both regions.
func (r Region) Intersect(o Region) Region {
	if r.many == nil && o.many == nil {
		return r.one.Intersect(o.one).Region()
	}
	var stack [8]Box
	common := stack[:0]
	for i := range r.len() {
		for j := range o.len() {
			if b := r.box(i).Intersect(o.box(j)); !b.Empty() {
				common = append(common, b)
			}
		}
	}
	return canonical(common)
}

// Subtract returns the points of r that do not lie in o.
func (r Region) Subtract(o Region) Region {
	if !r.Bounds().Overlaps(o.Bounds()) {
		return r
	}
	var stackA, stackB [8]Box
	left, next := r.appendTo(stackA[:0]), stackB[:0]
	for j := range o.len() {
		for _, b := range left {
			next = appendOutside(next, b, o.box(j))
		}
		left, next = next, left[:0]
	}
	return canonical(left)
}

// String formats the region as its boxes, joined by " + ".
func (r Region) String() string {
	if r.many == nil {
		return r.one.String()
	}
	parts := make([]string, len(r.many))
	for i, b := range r.many {
		parts[i] = b.String()
	}
	return strings.Join(parts, " + ")
}

// appendOutside appends disjoint boxes that make up b without hole.
func appendOutside(dst []Box, b, hole Box) []Box {
	if !b.Overlaps(hole) {
		return append(dst, b)
	}
	for a := range b.dims {
		if b.lo[a] < hole.lo[a] {
			dst = append(dst, b.With(a, b.lo[a], hole.lo[a]))
			b.lo[a] = hole.lo[a]
		}
		if b.hi[a] > hole.hi[a] {
			dst = append(dst, b.With(a, hole.hi[a], b.hi[a]))
			b.hi[a] = hole.hi[a]
		}
	}
	return dst
}

// canonical returns the union of non-empty boxes, which it may reorder.
func canonical(boxes []Box) Region {
	if len(boxes) > 1 {
		var stack [8]Box
		boxes = sweep(stack[:0], boxes, 0)
	}
	switch len(boxes) {
	case 0:
		return Region{}
	case 1:
		return Region{one: boxes[0]}
	}
	many := make([]Box, len(boxes))
	copy(many, boxes)
	return Region{many: many}
}

// sweep appends the canonical form of a union of boxes that agree on the axes
// before the given one: the thickest slabs along that axis whose cross-section
// does not change, each in canonical form itself.
func sweep(dst, boxes []Box, axis int) []Box {
	slices.SortFunc(boxes, func(a, b Box) int { return a.lo[axis] - b.lo[axis] })
	if axis == boxes[0].dims-1 {
		run := boxes[0]
		for _, b := range boxes[1:] {
			if b.lo[axis] > run.hi[axis] {
				dst, run = append(dst, run), b
			}
			run.hi[axis] = max(run.hi[axis], b.hi[axis])
		}
		return append(dst, run)
	}
	var open, slab []Box
	previous := len(dst) // where the latest slab starts
	for at := boxes[0].lo[axis]; len(boxes)+len(open) > 0; {
		if len(open) == 0 {
			at = boxes[0].lo[axis]
		}
		for len(boxes) > 0 && boxes[0].lo[axis] == at {
			open, boxes = append(open, boxes[0]), boxes[1:]
		}
		end := open[0].hi[axis]
		for _, b := range open {
			end = min(end, b.hi[axis])
		}
		if len(boxes) > 0 {
			end = min(end, boxes[0].lo[axis])
		}
		slab = slab[:0]
		for _, b := range open {
			slab = append(slab, b.With(axis, at, end))
		}
		start := len(dst)
		dst = sweep(dst, slab, axis+1)
		continues := slices.EqualFunc(dst[previous:start], dst[start:], func(p, n Box) bool {
			return p.hi[axis] == at && p.With(axis, at, end) == n
		})
		if continues {
			dst = dst[:start]
			for i := previous; i < start; i++ {
				dst[i].hi[axis] = end
			}
		} else {
			previous = start
		}
		at = end
		open = slices.DeleteFunc(open, func(b Box) bool { return b.hi[axis] == end })
	}
	return dst
}
