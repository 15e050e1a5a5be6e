package instr

import (
	"maps"
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/region"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/command"
	"github.com/celerity-go/celerity/internal/plan/task"
)

// A bufferTable knows the arrays that hold each buffer, and which of them are up to date.
// It plans their sizes (plan.go), and replaces those that are outgrown (resize.go).
type bufferTable struct {
	*Config
	memory  *allocator
	scratch *scratchPool

	byID map[int]*buffer
	// inHostMemory holds the buffers whose Host arrays may have become useless.
	inHostMemory map[int]*buffer
	resizes      int
}

// Host memory whose contents are all out of date is returned once it has gone
// unused for this many horizons, and so is scratch memory.
const idleHorizons = 8

// Up to this much of a buffer's Host memory stays until an epoch if it is needed
// again after that, as it is for an output every so often.
const keptHostBytes = 16 << 20

// A buffer is what this rank holds of one buffer.
type buffer struct {
	*storage.Buffer
	memories []inMemory // by device.Memory
	valid    region.Map[validity]
	partials map[command.Partial]Array
	arrived  grid.Region // what the current task has received
	hostUsed int         // the horizon count when Host memory was last needed
	// hostFreed is set once idle Host memory has been returned, and hostKept once it no longer is.
	hostFreed, hostKept bool
}

// inMemory is what one memory holds of a buffer.
type inMemory struct {
	arrays  []Array // they do not overlap
	plan    []planned
	resized bool
}

// validity says where on this rank the latest value of an element is. If it is
// nowhere, then either another rank has it and will send it before it is read,
// or nothing has written it and it is zero in every allocation.
type validity struct {
	memories uint64
	origin   device.Memory // where it was first, and is copied from
}

func only(m device.Memory) validity { return validity{1 << m, m} }

func (v validity) in(m device.Memory) bool { return v.memories&(1<<m) != 0 }

func memoryOf(dev int) device.Memory {
	if dev == command.OnHost {
		return device.Host
	}
	return device.Of(dev)
}

// covering returns the array that holds all of a region.
func (b *buffer) covering(m device.Memory, r grid.Region) (Array, bool) {
	for _, a := range b.memories[m].arrays {
		if a.Covers(r) {
			return a, true
		}
	}
	return Array{}, false
}

func (bt *bufferTable) create(e emitter, b *buffer) {
	if given := e.task.Given; given != nil {
		a := bt.memory.allocate(e, &Allocation{Memory: device.Host, Size: b.Bounds.Count() * b.ElemSize, Buffer: b.Buffer, Given: given}, b.Bounds)
		b.memories[device.Host].arrays = []Array{{a, region.Layout{Box: b.Bounds}, b.ElemSize}}
		b.valid.Set(b.Bounds.Region(), only(device.Host))
	}
}

func (bt *bufferTable) freeBuffer(e emitter, b *buffer) {
	for _, m := range b.memories {
		for _, a := range m.arrays {
			bt.memory.retire(e, a)
		}
	}
	for _, p := range slices.SortedFunc(maps.Keys(b.partials), comparePartials) {
		bt.scratch.release(b.partials[p])
	}
	delete(bt.byID, b.ID)
	delete(bt.inHostMemory, b.ID)
}

// ensure makes one array of a memory hold all of a region. Arrays that are in
// the way are merged into it, which is a resize.
func (bt *bufferTable) ensure(e emitter, b *buffer, m device.Memory, r grid.Region) Array {
	return bt.ensureWith(e, b, m, r, false)
}

// ensureWith is ensure with a choice of how to resize: see replace.
func (bt *bufferTable) ensureWith(e emitter, b *buffer, m device.Memory, r grid.Region, sparing bool) Array {
	if m == device.Host {
		b.hostUsed, bt.inHostMemory[b.ID] = e.horizonCount, b
	}
	if a, ok := b.covering(m, r); ok {
		return a
	}
	here := &b.memories[m]
	layout := here.layoutFor(r, b.Bounds, e.grow, bt.memory.spareElements(b, m))
	if m == device.Host {
		b.hostKept = b.hostFreed && layout.Count()*b.ElemSize <= keptHostBytes && len(here.arrays) == 0
	}
	var olds []Array
	here.arrays = slices.DeleteFunc(here.arrays, func(old Array) bool {
		if !old.Overlaps(layout) {
			return false
		}
		olds = append(olds, old)
		return true
	})
	array := bt.replace(e, b, m, layout, olds, sparing)
	if len(olds) > 0 {
		bt.resizes++
		here.resized = true
	}
	here.arrays = append(here.arrays, array)
	return array
}

// releaseIdle frees the Host arrays that hold nothing of
// value, such as a program's initial data once it has been overwritten.
func (bt *bufferTable) releaseIdle(e emitter, epoch bool) {
	for _, id := range slices.Sorted(maps.Keys(bt.inHostMemory)) {
		b := bt.inHostMemory[id]
		if b.hostKept {
			b.hostUsed = e.horizonCount
		}
		if !epoch && e.horizonCount-b.hostUsed < idleHorizons {
			continue
		}
		host := &b.memories[device.Host]
		host.arrays = slices.DeleteFunc(host.arrays, func(a Array) bool {
			idle := b.valid.Where(a.Region(), func(v validity) bool { return v.in(device.Host) }).Empty()
			if idle {
				bt.memory.free(e, a)
				b.hostFreed = true
			}
			if idle && a.Given != nil {
				host.plan = nil // which spans the whole buffer
			}
			return idle
		})
		// A write to the buffer brings it back here.
		delete(bt.inHostMemory, id)
	}
}

// endTask forgets what a task has received, and notes the Host arrays that its writes may have outdated.
func (bt *bufferTable) endTask(t *task.Task) {
	for _, a := range t.Accesses {
		b := bt.byID[a.Buffer.ID]
		b.arrived = grid.Region{}
		if a.Mode != access.Read && len(b.memories[device.Host].arrays) > 0 {
			bt.inHostMemory[b.ID] = b
		}
	}
}
