package region

import "github.com/celerity-go/celerity/grid"

// corners are a box that is not empty, in a form that can be compared in place.
// Every method of a grid.Box copies it first, which took half of a map's time.
type corners struct{ lo, hi [3]int }

func cornersOf(b grid.Box) corners {
	return corners{[3]int{b.Lo(0), b.Lo(1), b.Lo(2)}, [3]int{b.Hi(0), b.Hi(1), b.Hi(2)}}
}

// box returns the part of c that lies in another, as a box with some axes.
func (c *corners) box(dims int, in *corners) grid.Box {
	b := unitBoxes[dims].With(0, max(c.lo[0], in.lo[0]), min(c.hi[0], in.hi[0]))
	for a := 1; a < dims; a++ {
		b = b.With(a, max(c.lo[a], in.lo[a]), min(c.hi[a], in.hi[a]))
	}
	return b
}

var unitBoxes = [...]grid.Box{1: grid.Size(1), grid.Size(1, 1), grid.Size(1, 1, 1)}

func (c *corners) overlaps(o *corners) bool {
	return c.lo[0] < o.hi[0] && o.lo[0] < c.hi[0] && c.lo[1] < o.hi[1] && o.lo[1] < c.hi[1] && c.lo[2] < o.hi[2] && o.lo[2] < c.hi[2]
}

// touches reports whether two boxes overlap or have no index between them.
func (c *corners) touches(o *corners) bool {
	return c.lo[0] <= o.hi[0] && o.lo[0] <= c.hi[0] && c.lo[1] <= o.hi[1] && o.lo[1] <= c.hi[1] && c.lo[2] <= o.hi[2] && o.lo[2] <= c.hi[2]
}

// joins reports whether the union of two disjoint boxes that touch is a box.
func (c *corners) joins(o *corners) bool {
	same0, same1, same2 := c.lo[0] == o.lo[0] && c.hi[0] == o.hi[0], c.lo[1] == o.lo[1] && c.hi[1] == o.hi[1], c.lo[2] == o.lo[2] && c.hi[2] == o.hi[2]
	return same0 && (same1 || same2) || same1 && same2
}

// before reports whether c begins before o in row-major order.
func (c *corners) before(o *corners) bool {
	return c.lo[0] < o.lo[0] || c.lo[0] == o.lo[0] && (c.lo[1] < o.lo[1] || c.lo[1] == o.lo[1] && c.lo[2] < o.lo[2])
}

// cover extends c over another box.
func (c *corners) cover(o *corners) {
	c.lo = [3]int{min(c.lo[0], o.lo[0]), min(c.lo[1], o.lo[1]), min(c.lo[2], o.lo[2])}
	c.hi = [3]int{max(c.hi[0], o.hi[0]), max(c.hi[1], o.hi[1]), max(c.hi[2], o.hi[2])}
}

func (c *corners) covers(o *corners) bool {
	return c.lo[0] <= o.lo[0] && o.hi[0] <= c.hi[0] && c.lo[1] <= o.lo[1] && o.hi[1] <= c.hi[1] && c.lo[2] <= o.lo[2] && o.hi[2] <= c.hi[2]
}

func (c *corners) within(o *corners) corners {
	return corners{
		[3]int{max(c.lo[0], o.lo[0]), max(c.lo[1], o.lo[1]), max(c.lo[2], o.lo[2])},
		[3]int{min(c.hi[0], o.hi[0]), min(c.hi[1], o.hi[1]), min(c.hi[2], o.hi[2])},
	}
}
