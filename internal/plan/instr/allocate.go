package instr

import (
	"fmt"
	"maps"
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/region"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/command"
)

// Host memory whose contents are all out of date is returned once it has gone
// unused for this many horizons, and so is scratch memory.
const idleHorizons = 8

// Up to this much of a buffer's Host memory stays until an epoch if it is needed
// again after that, as it is for an output every so often.
const keptHostBytes = 16 << 20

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

func (g *Generator) create(b *buffer) {
	if given := g.task.Given; given != nil {
		a := g.allocate(&Allocation{Memory: device.Host, Size: b.Bounds.Count() * b.ElemSize, Buffer: b.Buffer, Given: given}, b.Bounds)
		b.memories[device.Host].arrays = []Array{{a, region.Layout{Box: b.Bounds}, b.ElemSize}}
		b.valid.Set(b.Bounds.Region(), only(device.Host))
	}
}

// allocate emits an allocation. It waits for the earlier frees in its memory,
// or running ahead would hold the memory of many steps at once. Under a budget
// it waits only for those that make room.
func (g *Generator) allocate(a *Allocation, bounds grid.Box) *Allocation {
	g.allocations++
	a.ID, a.tracker = g.allocations, region.NewTracker(bounds, region.Nobody)
	if held := g.used[a.Memory]; g.DeviceBytes > 0 && a.Memory.Device() >= 0 && held+a.Size > g.DeviceBytes && g.err == nil {
		g.err = fmt.Errorf("%s: %s needs %d bytes on device %d, which holds %d of at most %d", g.task, a.Buffer, a.Size, a.Memory.Device(), held, g.DeviceBytes)
	}
	g.used[a.Memory] += a.Size
	room, unreturned := g.makeRoom(a)
	in := &Instruction{Kind: instrgraph.Alloc, Dst: Place{Allocation: a}, Unreturned: unreturned}
	g.emitSiblings(step{in, []use{{a, bounds.Region(), true}}, []int{g.lastFree[a.Memory], room}})
	return a
}

func (g *Generator) free(a Array) {
	g.used[a.Memory] -= a.Size
	g.budgetOf(a.Memory).forget(a.Allocation)
	in := &Instruction{Kind: instrgraph.Free, Dst: Place{Allocation: a.Allocation}}
	g.emitSiblings(step{in, []use{a.writing(a.Box.Region())}, []int{g.lastFree[a.Memory]}})
	g.lastFree[a.Memory] = g.last
}

func (g *Generator) freeBuffer(b *buffer) {
	for _, m := range b.memories {
		for _, a := range m.arrays {
			g.retire(a)
		}
	}
	for _, p := range slices.SortedFunc(maps.Keys(b.partials), comparePartials) {
		g.scratch.release(b.partials[p])
	}
	delete(g.buffers, b.ID)
	delete(g.inHostMemory, b.ID)
}

// ensure makes one array of a memory hold all of a region. Arrays that are in
// the way are merged into it, which is a resize.
func (g *Generator) ensure(b *buffer, m device.Memory, r grid.Region) Array {
	return g.ensureWith(b, m, r, false)
}

// ensureWith is ensure with a choice of how to resize: see replace.
func (g *Generator) ensureWith(b *buffer, m device.Memory, r grid.Region, sparing bool) Array {
	if m == device.Host {
		b.hostUsed, g.inHostMemory[b.ID] = g.horizonCount, b
	}
	if a, ok := b.covering(m, r); ok {
		return a
	}
	here := &b.memories[m]
	layout := here.layoutFor(r, b.Bounds, g.grow, g.spareElements(b, m))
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
	array := g.replace(b, m, layout, olds, sparing)
	if len(olds) > 0 {
		g.resizes++
		here.resized = true
	}
	here.arrays = append(here.arrays, array)
	return array
}

// releaseIdle frees scratch memory, and the Host arrays that hold nothing of
// value, such as a program's initial data once it has been overwritten.
func (g *Generator) releaseIdle(epoch bool) {
	for _, a := range g.scratch.takeIdle(g.horizonCount) {
		g.free(Array{Allocation: a})
	}
	for _, id := range slices.Sorted(maps.Keys(g.inHostMemory)) {
		b := g.inHostMemory[id]
		if b.hostKept {
			b.hostUsed = g.horizonCount
		}
		if !epoch && g.horizonCount-b.hostUsed < idleHorizons {
			continue
		}
		host := &b.memories[device.Host]
		host.arrays = slices.DeleteFunc(host.arrays, func(a Array) bool {
			idle := b.valid.Where(a.Region(), func(v validity) bool { return v.in(device.Host) }).Empty()
			if idle {
				g.free(a)
				b.hostFreed = true
			}
			if idle && a.Given != nil {
				host.plan = nil // which spans the whole buffer
			}
			return idle
		})
		// A write to the buffer brings it back here.
		delete(g.inHostMemory, id)
	}
}
