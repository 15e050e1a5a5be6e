//go:build cuda || hip

package trial

import (
	"math/rand/v2"
	"unsafe"

	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/launch"
)

// A chunk is some items, inside buffers of some extent.
type chunk struct {
	launch.Items
	dims   int
	extent [3]int
}

// anyChunk returns up to longest items an axis, at the start, the middle or the
// end of a buffer that may be too long for 32 bits.
func anyChunk(r *rand.Rand, dims, longest int) chunk {
	c := chunk{Items: launch.Items{Hi: [3]int{1, 1, 1}, Step: [3]int{1, 1, 1}}, dims: dims}
	for axis := range dims {
		n := 1 + r.IntN(longest)
		spare := []int{0, 0, 0, 3, 40, 41, 40, 1 << 33}[r.IntN(8)]
		c.extent[axis] = n + spare
		c.Lo[axis] = []int{0, spare / 2, spare / 2, spare}[r.IntN(4)]
		c.Hi[axis] = c.Lo[axis] + n
		if r.IntN(4*dims) == 0 {
			c.Step[axis] = 2 + r.IntN(2)
		}
	}
	return c
}

// around returns the axes of a view of the chunk and a periodic halo.
func (c chunk) around(halo int) []access.Axis {
	var axes []access.Axis
	for axis, extent := range c.extent[:c.dims] {
		lo, hi := c.Lo[axis]-halo, c.Hi[axis]+halo
		a := whole(extent)
		switch {
		case hi-lo >= extent:
		case lo < 0:
			a.GapAt, a.Gap = hi, extent+lo-hi
		case hi > extent:
			a.GapAt, a.Gap = hi-extent, lo-(hi-extent)
		default:
			a.Lo, a.Hi = lo, hi
		}
		axes = append(axes, a)
	}
	return axes
}

func whole(extent int) access.Axis { return access.Axis{Hi: extent, Extent: extent} }

func line(n int) launch.Items { return launch.Items{Hi: [3]int{n, 1, 1}, Step: [3]int{1, 1, 1}} }

// allocate lays out a region, mostly with aligned rows, and fills it.
func allocate[T any](r *rand.Rand, axes []access.Axis, element func() T) *array {
	a, count, multiple := new(array), 1, []int{1, 16, 16, 16}[r.IntN(4)]
	for axis := len(axes) - 1; axis >= 0; axis-- {
		x := axes[axis]
		x.Origin, x.Stride = x.Lo-x.Lo%multiple, count
		count *= (x.Hi - x.Gap - x.Origin + multiple - 1) / multiple * multiple
		a.axes[axis], multiple = x, 1+r.IntN(2)
	}
	elements := make([]T, count)
	for i := range elements {
		elements[i] = element()
	}
	a.bytes = unsafe.Slice((*byte)(unsafe.Pointer(&elements[0])), count*int(unsafe.Sizeof(elements[0])))
	return a
}

// at returns an element of an array.
func at[T any](a *array, index ...int) *T {
	offset := 0
	for axis, i := range index {
		offset += a.axes[axis].Offset(i)
	}
	return (*T)(unsafe.Add(a.data(), offset*int(unsafe.Sizeof(*new(T)))))
}
