package buffer

//go:generate go run ./internal/mkdims

import (
	"fmt"
	"unsafe"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/access"
)

// Memory describes the storage behind an accessor, for handing it to C or to a
// vendor's library. It is valid until the task has finished.
type Memory struct {
	// Pointer is the address of Box's first element, on the task's device.
	Pointer unsafe.Pointer
	// Box is the smallest box around the mapper's region.
	Box grid.Box

	strides [3]int
}

// Stride returns the distance, in elements, between neighbours on an axis.
func (m Memory) Stride(axis int) int { return m.strides[axis] }

func memoryOf(a *access.Accessor) Memory {
	m := Memory{Box: a.Buffer.Bounds}
	offset := 0
	if a.Watch != nil {
		a.Exposed = true
	}
	for d := range m.Box.Dims() {
		axis := &a.View.Axes[d]
		mustBeUnbroken(axis, axis.Lo, axis.Hi)
		m.Box, m.strides[d] = m.Box.With(d, axis.Lo, axis.Hi), axis.Stride
		offset += axis.Offset(axis.Lo)
	}
	if !m.Box.Empty() {
		m.Pointer = unsafe.Add(a.View.Data, offset*a.Buffer.ElemSize)
	}
	return m
}

// row returns the elements [lo, hi) of the last axis; at checks and locates one.
func row[T any](a *access.Accessor, axis, lo, hi int, at func(int) *T) []T {
	if hi <= lo {
		return nil
	}
	at(hi - 1)
	mustBeUnbroken(&a.View.Axes[axis], lo, hi)
	for i := lo + 1; a.Examined && i < hi-1; i++ { // its ends do not vouch for the rest
		at(i)
	}
	return unsafe.Slice(at(lo), hi-lo)
}

func mustBeUnbroken(axis *access.Axis, lo, hi int) {
	if axis.Gap > 0 && lo < axis.GapAt && hi > axis.GapAt {
		panic(access.OutOfRange(fmt.Sprintf("the indices [%d,%d) are not stored in one piece: the mapper's region leaves out [%d,%d)",
			lo, hi, axis.GapAt, axis.GapAt+axis.Gap)))
	}
}
