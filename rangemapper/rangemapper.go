// Package rangemapper says which part of a buffer each part of a task touches.
//
// The runtime cuts a task's range into chunks, one or more for each device,
// and asks each accessor's mapper for the region that a chunk needs. All data
// movement follows from the answers.
//
// Chunks must not write the same elements, so a mapper with a halo is for reading.
// A kernel that reads around what it writes, as a red-black sweep does, has two
// accessors of the buffer: u.Read(Star(1)) and u.Write(OneToOne()).
package rangemapper

import (
	"fmt"
	"math"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/mapping"
)

// A Mapper gives the region of a buffer that the items of a chunk may touch.
// What lies outside the buffer's bounds is dropped.
//
// A mapper of your own must be a comparable value without pointers, so that a
// submit can copy it and later changes cannot reach it; put a lookup table in
// a [Table]. Map must depend on nothing but the mapper and its arguments. It is
// called for every chunk of every rank, so at large scale prefer the mappers of
// this package, which are not.
type Mapper interface {
	Map(chunk, buffer grid.Box) grid.Region
}

// OneToOne maps each item to the element with the same index.
func OneToOne() Mapper { return oneToOne }

// All maps every item to the whole buffer.
func All() Mapper { return all }

// Auto has the mapper derived from the indices in the kernel's generated code.
// An axis gets the halo that it needs if its indices are all like i+1, all like
// 2*i-1 or all like (i+1)/2: one index of the item, and constants. An axis indexed
// in any other way is taken whole, which is right but may move far more data than
// a mapper of your own. An axis that the kernel reads with Wrapped is periodic.
func Auto() Mapper { return auto }

// Fixed maps every item to the same box.
func Fixed(box grid.Box) Mapper {
	s := mapping.Spec{Dims: box.Dims()}
	if box.Dims() == 0 {
		s.Invalid = "rangemapper.Fixed was given the zero Box"
	}
	for d := range box.Dims() {
		s.Axes[d] = mapping.Axis{Source: mapping.Fixed, Lo: box.Lo(d), Hi: box.Hi(d)}
	}
	return mapping.Make(s)
}

// Slice maps each item to the whole line through it along an axis: in two
// dimensions, Slice(1) is the item's row and Slice(0) its column.
func Slice(axis int) Mapper {
	s := mapping.OneToOne.Spec()
	if axis < 0 || axis >= len(s.Axes) {
		return invalid("rangemapper.Slice(%d): there is no such axis", axis)
	}
	s.Axes[axis] = mapping.Axis{}
	return mapping.Make(s)
}

// Neighborhood maps each item to the box that reaches radius elements from it
// in every direction, corners included.
func Neighborhood(radius int) Mapper {
	if radius == 1 {
		return box1
	}
	return halo(radius, false)
}

// Star maps each item to the elements within radius of it along one axis at a
// time: a neighbourhood without its corners.
func Star(radius int) Mapper {
	if radius == 1 {
		return star1
	}
	return halo(radius, true)
}

// The commonest mappers are made once, not in every step.
var (
	oneToOne, all, auto Mapper = mapping.OneToOne, mapping.All, mapping.Auto
	box1, star1                = halo(1, false), halo(1, true)
)

// maxReach exceeds any buffer's length, and maxScale any useful factor. Both keep
// the arithmetic on indices from overflowing.
const (
	maxReach = math.MaxInt >> 6
	maxScale = 1 << 20
)

func halo(radius int, star bool) Mapper {
	if radius < 0 {
		return invalid("the mapper's radius, %d, is negative", radius)
	}
	radius = min(radius, maxReach)
	s := mapping.OneToOne.Spec()
	s.Star = star
	for d := range s.Axes {
		s.Axes[d].Lo, s.Axes[d].Hi = radius, radius
	}
	return mapping.Make(s)
}

// Transpose maps item (i, j) to element (j, i).
func Transpose() Mapper { return Axes(Along(1), Along(0)) }

// Periodic makes a mapper of this package wrap around the buffer's edges, on
// the given axes or, with none, on all. Read through it with Wrapped.
func Periodic(m Mapper, axes ...int) Mapper {
	affine, ok := m.(mapping.Affine)
	if !ok {
		return invalid("rangemapper.Periodic takes a mapper of package rangemapper, not %T", m)
	}
	s := affine.Spec()
	for d := range s.Axes {
		s.Axes[d].Periodic = s.Axes[d].Periodic || len(axes) == 0
	}
	for _, d := range axes {
		if d < 0 || d >= len(s.Axes) {
			return invalid("rangemapper.Periodic: there is no axis %d", d)
		}
		s.Axes[d].Periodic = true
	}
	return mapping.Make(s)
}

// Transient marks a read, with a mapper of this package, whose copies are not
// worth keeping. They get memory of their own, which later transient reads use
// again, and the next read fetches the data anew. So a device can read all of
// many distributed buffers in turn, and hold only its share and two whole ones.
func Transient(m Mapper) Mapper {
	affine, ok := m.(mapping.Affine)
	if !ok {
		return invalid("rangemapper.Transient takes a mapper of package rangemapper, not %T", m)
	}
	s := affine.Spec()
	s.Transient = true
	return mapping.Make(s)
}

func invalid(format string, args ...any) Mapper {
	return mapping.Make(mapping.Spec{Invalid: fmt.Sprintf(format, args...)})
}
