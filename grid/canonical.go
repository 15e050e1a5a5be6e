package grid

import "slices"

// appendOutside appends the canonical form of b without hole, where b lies
// within hole on the axes before the given one.
func appendOutside(dst []Box, b Box, hole *Box, axis int) []Box {
	if !overlap(&b, hole) {
		return append(dst, b)
	}
	lo, hi := b.lo[axis], b.hi[axis]
	if lo < hole.lo[axis] {
		b.hi[axis] = hole.lo[axis]
		dst = append(dst, b)
	}
	if axis+1 < b.dims {
		b.lo[axis], b.hi[axis] = max(lo, hole.lo[axis]), min(hi, hole.hi[axis])
		dst = appendOutside(dst, b, hole, axis+1)
	}
	if hi > hole.hi[axis] {
		b.lo[axis], b.hi[axis] = hole.hi[axis], hi
		dst = append(dst, b)
	}
	return dst
}

// canonical returns the union of non-empty boxes, which it may change.
func canonical(boxes []Box) Region {
	boxes = stacked(boxes)
	if !areSlabs(boxes) {
		var stack [8]Box
		return holding(sweep(stack[:0], boxes, 0))
	}
	return holding(boxes)
}

// stacked joins each box to the one before, where it only extends that along the first axis.
func stacked(boxes []Box) []Box {
	last := 0
	for i := 1; i < len(boxes); i++ {
		a, b := &boxes[last], &boxes[i]
		if sameSection(a, b) && b.lo[0] <= a.hi[0] && a.lo[0] <= b.hi[0] {
			a.lo[0], a.hi[0] = min(a.lo[0], b.lo[0]), max(a.hi[0], b.hi[0])
			continue
		}
		last++
		if last < i {
			boxes[last] = *b
		}
	}
	return boxes[:min(last+1, len(boxes))]
}

// areSlabs reports whether boxes follow each other along the first axis, and are canonical so.
func areSlabs(boxes []Box) bool {
	for i := 1; i < len(boxes); i++ {
		if a, b := &boxes[i-1], &boxes[i]; b.lo[0] < a.hi[0] || b.lo[0] == a.hi[0] && sameSection(a, b) {
			return false
		}
	}
	return true
}

// holding returns the region with a copy of some canonical boxes.
func holding(boxes []Box) Region {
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
	var openStack, slabStack [6]Box
	open, slab := openStack[:0], slabStack[:0]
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
