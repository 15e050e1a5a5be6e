package abi

import (
	"math"
	"slices"

	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/launch"
)

// choose returns the position of the fastest variant that is right for a launch.
// The table is that of the launch's checks, or empty.
func (d *deviceCode) choose(l *launch.Launch, target *launch.Target, table []byte) int {
	has := d.offers(l, target) | d.needs(l)
	if len(table) > 0 && d.holds(table) && quickTestsSuffice(l) {
		has |= quick
	}
	return slices.IndexFunc(d.variants, func(v variant) bool { return v&(promises|quick)&^has == 0 && has&general&^v == 0 })
}

func (d *deviceCode) offers(l *launch.Launch, target *launch.Target) variant {
	for axis, step := range l.Items.Step {
		if step != 1 && l.Items.Len(axis) > 1 {
			return 0
		}
	}
	// Tall tiles would leave most of the GPU idle on a small or a thin range.
	last := l.Kernel.Dims - 1
	if d.Rows > 2 && (l.Items.Len(last-1) < d.Rows || l.Items.Count() < d.Rows*d.Columns*minBlock*target.Multiprocessors) {
		return 0
	}
	if l.Items.Len(last) < 4*d.Columns && d.Columns > 1 {
		return 0
	}
	offered := promises
	for i := range d.Fields {
		offered &= d.Fields[i].offers(&l.Views[i], &l.Items)
	}
	return offered
}

func (f *DeviceField) offers(view *access.View, items *launch.Items) variant {
	if f.Dims == 0 {
		return promises
	}
	if last := &view.Axes[f.Dims-1]; last.Gap != 0 || f.Staged && (last.Lo > 0 || last.Hi < last.Extent) {
		return 0
	}
	for _, r := range f.Reaches {
		if extent := view.Axes[r.Axis].Extent; items.Lo[r.ItemAxis] < 0 || items.Hi[r.ItemAxis] > extent || r.Distance > extent {
			return 0
		}
	}
	address := f.base(view)
	for _, a := range view.Axes[:f.Dims-1] {
		address |= a.Stride * f.Size
	}
	if f.Aligned && address%16 != 0 {
		return tiled
	}
	return promises
}

func (d *deviceCode) needs(l *launch.Launch) (needed variant) {
	note := func(n int) {
		if n > NarrowLimit || n < -NarrowLimit {
			needed |= wide
		}
	}
	for axis := range l.Items.Lo {
		note(l.Items.Lo[axis])
		note(l.Items.Hi[axis])
		note(l.Items.Hi[axis] - l.Items.Lo[axis])
	}
	if d.hasLargeValue(l) {
		needed |= wide
	}
	for i := range d.Fields {
		needed |= d.Fields[i].needs(&l.Views[i])
	}
	if l.Aliased {
		needed |= aliased
	}
	if l.ReadsOwnWrites() {
		needed |= general
	}
	return needed
}

func (f *DeviceField) needs(view *access.View) (needed variant) {
	if f.Dims > 0 && f.Slots == 0 && uintptr(view.Data)&uintptr(min(f.Size&-f.Size, 16)-1) != 0 {
		return general
	}
	offset := 0 // bounds the offsets
	for axis, a := range view.Axes[:f.Dims] {
		if a.Gap != 0 {
			needed |= gaps
		}
		if a.Extent > NarrowLimit || a.Stride > math.MaxInt32 {
			return needed | gaps | wide
		}
		if axis == 0 && f.Dims > 1 {
			offset = max(a.Offset(a.Hi-1), 0)
		} else {
			offset += a.Hi * a.Stride
		}
	}
	if offset > math.MaxInt32 {
		needed |= wide
	}
	return needed
}
