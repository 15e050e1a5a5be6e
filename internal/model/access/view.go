package access

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/panics"
)

// A View locates a buffer's elements in one allocation. The element with index
// i lies Σ Axes[a].Offset(i[a]) elements after Data. The buffer's last axis has
// stride 1; the axes after it are unused.
//
// The view of a reduction locates partial states (see reduce.Operator), not
// elements. A scalar is a one-dimensional buffer with the single index 0.
type View struct {
	Data unsafe.Pointer // host or device memory, outside the Go heap
	Axes [3]Axis
	// Region is the mapper's region, or nil if that is the box of the axes' bounds.
	Region *grid.Region
}

// An Axis is one axis of a View.
//
// An allocation may leave out one run of indices on each axis, the gap. That is
// how a periodic halo, or the first and last rows of a huge buffer, avoid
// allocating all that lies between. Most views have none.
type Axis struct {
	Lo, Hi int // the bounds of the mapper's region: no index outside is valid
	Extent int // the buffer's length, for Clamped and Wrapped
	Origin int // the index that is stored first
	Stride int // in elements
	GapAt  int // the indices [GapAt, GapAt+Gap) are not stored
	Gap    int // 0 without a gap, and GapAt is then 0 too
}

// Offset returns how far a valid index lies from the origin, in elements.
func (a *Axis) Offset(i int) int {
	if i >= a.GapAt {
		i -= a.Gap
	}
	return (i - a.Origin) * a.Stride
}

func (a *Axis) misses(i int) bool {
	return i < a.Lo || i >= a.Hi || uint(i-a.GapAt) < uint(a.Gap)
}

// Clamp returns the index of the buffer that is nearest to i.
func (a *Axis) Clamp(i int) int { return max(min(i, a.Extent-1), 0) }

// Wrap returns i modulo the buffer's length, which is never negative.
func (a *Axis) Wrap(i int) int {
	if uint(i) < uint(a.Extent) || a.Extent == 0 {
		return i
	}
	return (i%a.Extent + a.Extent) % a.Extent
}

// At1 returns the address of an element of the given size, in order to read it
// or to write it. If the index is not valid it panics: with a Stray in a kernel
// whose items are followed, and otherwise with OutOfRange.
func (a *Accessor) At1(i int, size uintptr, write bool) unsafe.Pointer {
	x := &a.View.Axes
	if x[0].misses(i) || a.Examined {
		return a.examine([3]int{i}, size, write)
	}
	return unsafe.Add(a.View.Data, x[0].Offset(i)*int(size))
}

// At2 is At1 in two dimensions.
func (a *Accessor) At2(i, j int, size uintptr, write bool) unsafe.Pointer {
	x := &a.View.Axes
	if x[0].misses(i) || x[1].misses(j) || a.Examined {
		return a.examine([3]int{i, j}, size, write)
	}
	return unsafe.Add(a.View.Data, (x[0].Offset(i)+x[1].Offset(j))*int(size))
}

// At3 is At1 in three dimensions.
func (a *Accessor) At3(i, j, k int, size uintptr, write bool) unsafe.Pointer {
	x := &a.View.Axes
	if x[0].misses(i) || x[1].misses(j) || x[2].misses(k) || a.Examined {
		return a.examine([3]int{i, j, k}, size, write)
	}
	return unsafe.Add(a.View.Data, (x[0].Offset(i)+x[1].Offset(j)+x[2].Offset(k))*int(size))
}

// OutOfRange is what an accessor panics with when it is misused.
type OutOfRange string

func (e OutOfRange) Error() string { return string(e) }

// examine is the slow way to an element.
func (a *Accessor) examine(index [3]int, size uintptr, write bool) unsafe.Pointer {
	switch {
	case a.Buffer == nil && a.Item == nil || a.View.Axes[0].Stride == 0:
		panic(OutOfRange("an accessor was used outside the task that it was submitted with"))
	case a.allows(index):
	case a.Item != nil:
		panic(panics.Finding{Err: &Stray{Field: int(a.Field), Line: panics.Line(), Item: *a.Item, Index: index}})
	default:
		panic(a.outside(index))
	}
	view := &a.View
	if a.Owner != nil && a.Owner.allows(index) {
		view = &a.Owner.View
	}
	offset := view.Offset(index)
	if a.Watch != nil {
		a.Watch(index, offset, write)
	}
	return unsafe.Add(view.Data, offset*int(size))
}

func (a *Accessor) allows(index [3]int) bool {
	if a.Rule != nil {
		return a.Rule.Allows(a.Item, index)
	}
	return a.View.holds(index)
}

// Offset returns how far a valid index lies from Data, in elements.
func (v *View) Offset(index [3]int) int {
	return v.Axes[0].Offset(index[0]) + v.Axes[1].Offset(index[1]) + v.Axes[2].Offset(index[2])
}

func (v *View) holds(index [3]int) bool {
	if v.Region != nil {
		return v.Region.Contains(index[:]...)
	}
	for d := range v.Axes {
		if x := &v.Axes[d]; x.Stride != 0 && x.misses(index[d]) { // an unused axis may be left zero
			return false
		}
	}
	return true
}

// outside describes an index that the mapper's region does not hold.
func (a *Accessor) outside(index [3]int) OutOfRange {
	b, box := a.Buffer, a.Buffer.Bounds
	at := slices.Clone(index[:box.Dims()])
	for d, i := range at {
		if i < 0 || i >= b.Bounds.Hi(d) {
			return OutOfRange(fmt.Sprintf("index %v is outside %s, whose bounds are %s", at, b, b.Bounds))
		}
		box = box.With(d, a.View.Axes[d].Lo, a.View.Axes[d].Hi)
	}
	region := box.Region()
	if a.View.Region != nil {
		region = *a.View.Region
	}
	return OutOfRange(fmt.Sprintf("index %v of %s is outside its mapper's region %s", at, b, region))
}
