package abi

import (
	"encoding/binary"
	"slices"

	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/launch"
)

// setParams builds the parameter of a dispatch: the prelude's Header, a View
// for each field, Cells or Binned for each array sum that has them, the plain values,
// and in some variants the Gaps of each field, the checks, and a Span for each field.
func (p *planner) setParams(d *launch.Dispatch) {
	h := &p.header
	params := appendWords(d.Params, 0, int(h.fault), int(h.tag)) // the backend fills in the scratch memory
	params = p.appendIndices(params, h.lanes, h.blocks)
	for _, axes := range [...]*[3]int{&h.first, &h.step, &h.threads} {
		params = p.appendIndices(params, axes[:]...)
	}
	params = p.appendViews(p.appendIndices(params, h.lo, h.last[0], h.last[1]))
	d.ValuesAt = len(params)
	for _, run := range p.Params {
		params = append(params, run.bytes(p.launch)...)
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
	if p.variant&checked != 0 {
		end := len(params) + 8 + 8*p.CheckWords
		params = appendWords(params, p.checksAt)
		if p.checksAt < 0 {
			params = append(params, p.plan.Table...)
		}
		params = append(params, make([]byte, end-len(params))...)
	}
	if p.variant&quick != 0 {
		for i, f := range p.Fields {
			params = p.appendSpan(params, i, f.Dims)
		}
	}
	d.Params = params
}

// appendSpan appends the prelude's Span: a field's quick test, before an item narrows it.
func (p *planner) appendSpan(params []byte, field, dims int) []byte {
	first, count, moves := [3]int{}, [3]int{-1, -1, -1}, false
	if checks := p.launch.Checks; checks != nil && checks[field].Unproved != 0 {
		for d := range dims {
			var slides bool
			first[d], count[d], slides = quickTestOf(p.plan.Table, len(p.Fields), field, d)
			moves = moves || slides
		}
	}
	return appendWords(p.appendIndices(p.appendIndices(params, first[:]...), count[:]...), number(moves))
}

// holds reports whether the parameter has room for a table of checks.
func (d *deviceCode) holds(table []byte) bool { return len(table) <= 8*d.CheckWords }

// placeChecks leaves the launch's checks to go into its parameter if they fit, and
// otherwise has dispatches of their own write them to the end of the scratch memory.
func (p *planner) placeChecks() {
	const uploadWords = 448 // as in the prelude's Upload
	plan := p.plan
	p.checksAt = -1
	if p.holds(plan.Table) {
		return
	}
	p.checksAt = (plan.Scratch + 7) &^ 7
	plan.Scratch = p.checksAt
	for part := range slices.Chunk(plan.Table, 8*uploadWords) {
		upload := p.next("upload_checks", [3]int{1, 1, 1}, [3]int{maxBlock, 1, 1})
		upload.Params = append(appendWords(upload.Params, 0, plan.Scratch, len(part)/8), part...)
		upload.Params = append(upload.Params, make([]byte, 8*uploadWords-len(part))...)
		plan.Scratch += len(part)
	}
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
		} else if f.Bins > 0 {
			first, n := span(view, f.Dims)
			if n > f.Bins {
				n = 0
			}
			cells = append(cells, int(uintptr(view.Data))+first*f.Size, n)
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
