package instr

import (
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/region"
	"github.com/celerity-go/celerity/internal/plan/command"
)

// A resize replaces arrays by one that covers them. Usually it makes the new one,
// copies, and frees the old. A field that takes most of a memory leaves no room
// for both. It then moves slab by slab if unused pages cost nothing, as on the
// CPU, or else waits in host memory until the old array is gone.
//
// Either way, the new array is ready only when the sends from the old one are
// done. If a task's receives waited for that task's sends, two ranks would wait
// for each other. So these resizes come before all else of their task.

// resizeFirst carries out the resizes of a batch that may need one of those ways.
func (bt *bufferTable) resizeFirst(e emitter, batch command.Batch) {
	for i := range batch.Commands {
		c, ok := batch.Commands[i].Op.(*command.Execute)
		if !ok {
			continue
		}
		e.command = &batch.Commands[i]
		for i, a := range batch.Task.Accesses {
			if a.Mode.Reduces() || slices.Contains(c.Borrowed, i) {
				continue
			}
			for dev, chunks := range byDevice(c.Chunks) {
				b, m := bt.byID[a.Buffer.ID], memoryOf(dev)
				if !bt.mayLackRoom(e, b, m) {
					continue
				}
				if r := regionOf(chunks, i); !r.Empty() {
					bt.ensureWith(e, b, m, r, true)
				}
			}
		}
	}
}

// mayLackRoom reports whether a resize is planned that may not fit beside what it replaces.
func (bt *bufferTable) mayLackRoom(e emitter, b *buffer, m device.Memory) bool {
	here := &b.memories[m]
	for _, p := range here.plan {
		if p.made {
			continue
		}
		most := p.Count() * b.ElemSize
		if e.grow { // which may double it in both directions of each axis
			most = min(27*most, b.Bounds.Count()*b.ElemSize)
		}
		for _, old := range here.arrays {
			if (bt.movable(old) || bt.memory.crowded(m, most)) && old.Overlaps(p.Layout) {
				return true
			}
		}
	}
	return false
}

// movable reports whether an array is worth moving slab by slab.
func (bt *bufferTable) movable(a Array) bool {
	return bt.SlabBytes > 0 && a.Size > 2*bt.SlabBytes && a.Given == nil && (bt.HostAddressable || a.Memory == device.Host)
}

// replace returns a new array with the contents of the old ones, which it frees.
// Only if sparing is set may its instructions wait for those that read the old.
func (bt *bufferTable) replace(e emitter, b *buffer, m device.Memory, layout region.Layout, olds []Array, sparing bool) Array {
	live := func(a Array) grid.Region {
		return b.valid.Where(a.Region(), func(v validity) bool { return v.in(m) })
	}
	size, moved := layout.Count()*b.ElemSize, 0
	parks := sparing && bt.memory.crowded(m, size)
	for i, old := range olds {
		if parks {
			olds[i] = bt.park(e, b, old, live(old))
			continue
		}
		old.Moved = sparing && bt.movable(old)
		if old.Moved {
			moved += old.Size
		}
	}
	array := Array{bt.memory.allocate(e, &Allocation{Memory: m, Size: size, Inherited: moved, Buffer: b.Buffer}, layout.Box), layout, b.ElemSize}
	for _, old := range olds {
		switch {
		case old.Allocation == nil:
			continue
		case old.Moved:
			bt.move(e, array, old, live(old))
		default:
			e.copyAll(array, old, live(old))
		}
		bt.memory.free(e, old)
	}
	return array
}

// park frees an array, and returns a copy of its live part in host memory, if it has one.
func (bt *bufferTable) park(e emitter, b *buffer, old Array, live grid.Region) (parked Array) {
	if !live.Empty() {
		parked = Array{bt.memory.allocate(e, &Allocation{Memory: device.Host, Size: old.Size, Buffer: b.Buffer}, old.Box), old.Layout, b.ElemSize}
		e.copyAll(parked, old, live)
	}
	bt.memory.free(e, old)
	return parked
}

// move copies an array slab by slab. Before each, it gives the system the pages
// that are no longer needed.
func (bt *bufferTable) move(e emitter, dst, old Array, live grid.Region) {
	axis := 0
	for old.Len(axis) == 1 && axis+1 < old.Box.Dims() {
		axis++
	}
	thickness := max(bt.SlabBytes/(old.Strides()[axis]*old.ElemSize), 1)
	for !live.Empty() {
		from := live.Bounds().Lo(axis)
		slab := old.Box.With(axis, from, min(from+thickness, old.Box.Hi(axis)))
		if spent := old.At(slab).Offset; spent > 0 {
			e.emit(&Instruction{Kind: instrgraph.Free, Dst: Place{Allocation: old.Allocation}, Bytes: spent}, old.writing(old.Region()))
		}
		e.copyAll(dst, old, live.Intersect(slab.Region()))
		live = live.Subtract(slab.Region())
	}
}
