package abi

import (
	"encoding/binary"
	"unsafe"

	"github.com/celerity-go/celerity/internal/access"
)

// appendParams builds the parameter of a dispatch: the prelude's Header, a View
// for each field, Cells for each float array sum, the plain values, and in some
// variants the Gaps of each field.
func (p *planner) appendParams(params []byte) []byte {
	h := &p.header
	params = appendWords(params, 0, int(h.fault), int(h.tag)) // the backend fills in the scratch memory
	params = p.appendIndices(params, h.lanes, h.blocks)
	for _, axes := range [...]*[3]int{&h.first, &h.step, &h.threads} {
		params = p.appendIndices(params, axes[:]...)
	}
	params = p.appendViews(p.appendIndices(params, h.lo, h.last[0], h.last[1]))
	for _, run := range p.Params {
		params = append(params, unsafe.Slice((*byte)(plainField(p.launch, run.From)), run.Size)...)
	}
	for len(params)%8 != 0 {
		params = append(params, 0)
	}
	if p.variant&gaps != 0 {
		for i := range p.Fields {
			a := &p.launch.Views[i].Axes
			params = p.appendIndices(params, a[0].GapAt, a[1].GapAt, a[2].GapAt, a[0].Gap, a[1].Gap, a[2].Gap)
		}
	}
	return params
}

func (p *planner) appendViews(params []byte) []byte {
	cells, at := make([]int, 0, 24), p.cellsAt
	for i, f := range p.Fields {
		view := &p.launch.Views[i]
		base, a := f.base(view), &view.Axes
		if f.Slots > 0 {
			first, n := span(view, f.Dims)
			base = at - (first+bias(view, f.Dims))*8*f.Slots
			cells, at = append(cells, int(uintptr(view.Data))+first*f.Size, at, n), at+8*f.Slots*n
		}
		params = p.appendIndices(appendWords(params, base), a[0].Origin, a[0].Stride, a[0].Extent, a[1].Extent, a[2].Extent, a[1].Stride)
	}
	return appendWords(params, cells...)
}

// appendIndices appends values of the prelude's type idx.
func (p *planner) appendIndices(params []byte, values ...int) []byte {
	if p.variant&wide != 0 {
		return appendWords(params, values...)
	}
	for _, v := range values {
		params = binary.LittleEndian.AppendUint32(params, uint32(v))
	}
	return params
}

func appendWords(params []byte, values ...int) []byte {
	for _, v := range values {
		params = binary.LittleEndian.AppendUint64(params, uint64(v))
	}
	return params
}

// span returns the run of a view's allocation that holds its region, in elements.
func span(view *access.View, dims int) (first, n int) {
	last := 0
	for _, a := range view.Axes[:dims] {
		if a.Hi <= a.Lo {
			return 0, 0
		}
		first, last = first+a.Offset(a.Lo), last+a.Offset(a.Hi-1)
	}
	return first, last + 1 - first
}

// base returns the address that device code counts from.
func (f *DeviceField) base(view *access.View) int {
	return int(uintptr(view.Data)) - bias(view, f.Dims)*f.Size
}

// bias is how far that lies before the allocation, in elements. Only the first of
// several axes has its origin subtracted on the device, to keep the offsets small.
func bias(view *access.View, dims int) (elements int) {
	for axis := min(dims-1, 1); axis >= 0 && axis < dims; axis++ {
		elements += view.Axes[axis].Origin * view.Axes[axis].Stride
	}
	return elements
}
