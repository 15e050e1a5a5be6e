package subsettest

import (
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/launch"
)

// A scene is the items of a launch, and the axes of its views. A buffer of fewer
// than three dimensions has the last ones.
type scene struct {
	name  string
	items launch.Items
	axes  [3]access.Axis
}

// extents are no multiples of a vector. Every range has the item (6, 21).
func (c *testCase) extents() [3]int {
	return [...][3]int{{3, 9, 1531}, {3, 23, 77}, {9, 12, 41}}[c.kernel.Dims-1]
}

func (c *testCase) scenes() []scene {
	n := c.extents()
	all := []scene{
		c.scene("everything", n, [3]int{}, n, [3]int{1, 1, 1}),
		c.scene("an inner box", n, [3]int{3, 4, 5}, [3]int{6, 9, n[2] - 4}, [3]int{1, 1, 1}),
		c.scene("a strided range", n, [3]int{0, 0, 1}, n, [3]int{2, 3, 2}),
		c.scene("one column", n, [3]int{0, 0, 21}, [3]int{n[0], n[1], 22}, [3]int{1, 1, 1}),
	}
	if c.reach == anywhere {
		return all
	}
	long := [3]int{n[0], 12, 333}
	all = append(all, c.scene("long rows", long, [3]int{}, long, [3]int{1, 1, 1}))
	if c.hollow {
		s := c.scene("rows without a middle", n, [3]int{}, n, [3]int{1, 1, 1})
		s.axes[2].GapAt, s.axes[2].Gap = 5, n[2]-10
		return append(all, s)
	}
	if c.kernel.Dims > 1 {
		narrow := [3]int{2, 2, 2}
		all = append(all, c.scene("shorter axes than the reach", narrow, [3]int{}, narrow, [3]int{1, 1, 1}))
	}
	inner := &all[1]
	low := c.scene("gaps after the first corner", n, [3]int{}, [3]int{2, 7, 35}, [3]int{1, 1, 1})
	high := c.scene("gaps before the last corner", n, [3]int{n[0] - 2, n[1] - 3, n[2] - 34}, n, [3]int{1, 1, 1})
	for d := range c.kernel.Dims {
		a := 3 - c.kernel.Dims + d
		inner.axes[a].Lo, inner.axes[a].Hi = inner.items.Lo[d]-c.reach, inner.items.Hi[d]+c.reach
		inner.axes[a].Origin = inner.axes[a].Lo
		low.axes[a].GapAt, low.axes[a].Gap = low.items.Hi[d]+c.reach, n[a]-low.items.Hi[d]-2*c.reach
		high.axes[a].GapAt, high.axes[a].Gap = c.reach, high.items.Lo[d]-2*c.reach
	}
	return append(all, low, high)
}

func (c *testCase) scene(name string, extents, lo, hi, step [3]int) scene {
	s := scene{name: name, items: launch.Items{Hi: [3]int{1, 1, 1}, Step: [3]int{1, 1, 1}}}
	unused := 3 - c.kernel.Dims
	copy(s.items.Lo[:], lo[unused:])
	copy(s.items.Hi[:], hi[unused:])
	copy(s.items.Step[:], step[unused:])
	for a, n := range extents {
		s.axes[a] = access.Axis{Hi: n, Extent: n}
	}
	return s
}

// view lays out a buffer, with some elements to spare, and returns their number.
func (s *scene) view(dims int) (v access.View, count int) {
	if dims == 0 {
		v.Axes[0] = access.Axis{Hi: 1, Extent: 1, Stride: 1}
		return v, 1
	}
	count = 1
	for d := dims - 1; d >= 0; d-- {
		a := &v.Axes[d]
		*a = s.axes[3-dims+d]
		a.Stride = count
		count *= a.Hi - a.Origin - a.Gap + 3
	}
	return v, count
}
