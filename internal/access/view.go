package access

import (
	"fmt"
	"unsafe"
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

// At1 returns the address of an element of the given size.
// It panics with OutOfRange if the index is not valid.
func (a *Accessor) At1(i int, size uintptr) unsafe.Pointer {
	x := &a.View.Axes
	if x[0].misses(i) {
		panic(a.outOfRange(i))
	}
	return unsafe.Add(a.View.Data, x[0].Offset(i)*int(size))
}

// At2 is At1 in two dimensions.
func (a *Accessor) At2(i, j int, size uintptr) unsafe.Pointer {
	x := &a.View.Axes
	if x[0].misses(i) || x[1].misses(j) {
		panic(a.outOfRange(i, j))
	}
	return unsafe.Add(a.View.Data, (x[0].Offset(i)+x[1].Offset(j))*int(size))
}

// At3 is At1 in three dimensions.
func (a *Accessor) At3(i, j, k int, size uintptr) unsafe.Pointer {
	x := &a.View.Axes
	if x[0].misses(i) || x[1].misses(j) || x[2].misses(k) {
		panic(a.outOfRange(i, j, k))
	}
	return unsafe.Add(a.View.Data, (x[0].Offset(i)+x[1].Offset(j)+x[2].Offset(k))*int(size))
}

// OutOfRange is what an accessor panics with when it is given a bad index.
type OutOfRange string

func (e OutOfRange) Error() string { return string(e) }

func (a *Accessor) outOfRange(index ...int) OutOfRange {
	if a.Buffer == nil || a.View.Axes[0].Stride == 0 {
		return "an accessor was used outside the task that it was submitted with"
	}
	region := a.Buffer.Bounds
	for d := range region.Dims() {
		region = region.With(d, a.View.Axes[d].Lo, a.View.Axes[d].Hi)
	}
	return OutOfRange(fmt.Sprintf("index %v of %s, whose bounds are %s, is outside its mapper's region %s",
		append([]int(nil), index...), a.Buffer, a.Buffer.Bounds, region))
}
