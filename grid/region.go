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
	switch len(boxes) {
	case 0:
		return Region{}
	case 1:
		return boxes[0].Region()
	}
	var stack [8]Box
	kept := stack[:0]
	for i := range boxes {
		if !empty(&boxes[i]) {
			kept = append(kept, boxes[i])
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
			if !yield(*r.box(i)) {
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

func (r *Region) box(i int) *Box {
	if r.many == nil {
		return &r.one
	}
	return &r.many[i]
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

// Contains reports whether the region holds a point. Indices that are left out count as 0.
func (r Region) Contains(point ...int) bool {
	var p [maxDims]int
	copy(p[:], point)
	// Canonical boxes are slabs within slabs, so they are sorted along each axis in turn.
	for first, end := 0, r.len(); first < end; {
		middle := (first + end) / 2
		b, a := r.box(middle), 0
		for a < maxDims && b.lo[a] <= p[a] && p[a] < b.hi[a] {
			a++
		}
		switch {
		case a == maxDims:
			return true
		case p[a] < b.lo[a]:
			end = middle
		default:
			first = middle + 1
		}
	}
	return false
}

// Equal reports whether the regions hold the same points.
func (r Region) Equal(o Region) bool { return r.one == o.one && slices.Equal(r.many, o.many) }

// Union returns the points that lie in either region.
func (r Region) Union(o Region) Region {
	switch {
	case o.len() == 0 || r.holds(&o):
		return r
	case r.len() == 0 || o.holds(&r):
		return o
	}
	var stack [8]Box
	return canonical(o.appendTo(r.appendTo(stack[:0])))
}

// holds reports whether r is one box, and all of o lies in it.
func (r *Region) holds(o *Region) bool {
	if r.one.dims == 0 {
		return false
	}
	for i := range o.len() {
		if !covers(&r.one, o.box(i)) {
			return false
		}
	}
	return true
}

// Intersect returns the points that lie in both regions.
func (r Region) Intersect(o Region) Region {
	switch {
	case r.many == nil && o.many == nil:
		clip(&r.one, &o.one)
		if empty(&r.one) {
			return Region{}
		}
		return r
	case r.holds(&o):
		return o
	case o.holds(&r):
		return r
	}
	var stack [8]Box
	common := stack[:0]
	for i := range r.len() {
		for j := range o.len() {
			if overlap(r.box(i), o.box(j)) {
				common = append(common, *r.box(i))
				clip(&common[len(common)-1], o.box(j))
			}
		}
	}
	return canonical(common)
}

// Subtract returns the points of r that do not lie in o.
func (r Region) Subtract(o Region) Region {
	switch {
	case o.holds(&r):
		return Region{}
	case !r.meets(&o):
		return r
	}
	var stackA, stackB [8]Box
	left, next := r.appendTo(stackA[:0]), stackB[:0]
	for j := range o.len() {
		for i := range left {
			next = appendOutside(next, left[i], o.box(j), 0)
		}
		left, next = next, left[:0]
	}
	if r.many == nil && o.many == nil {
		return holding(left)
	}
	return canonical(left)
}

func (r *Region) meets(o *Region) bool {
	for i := range r.len() {
		for j := range o.len() {
			if overlap(r.box(i), o.box(j)) {
				return true
			}
		}
	}
	return false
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
