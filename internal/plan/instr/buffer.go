package instr

import (
	"maps"
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/callsite"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/region"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/command"
	"github.com/celerity-go/celerity/internal/plan/task"
)

// A bufferTable knows the arrays that hold each buffer, and which of them are up to date
// (validity.go). It plans their sizes (plan.go), replaces those that are outgrown
// (resize.go), and frees those that have gone stale (stale.go).
type bufferTable struct {
	*Config
	memory  *allocator
	scratch *scratchPool

	byID     map[int]*buffer
	habits   habits
	accessed []*buffer // those of the current task, by access
	routine  bool      // a buffer of the current task follows a habit
	// suspects lists the arrays that writes may have made stale.
	suspects []*resident
	// anticipated and compiled count batches, from 1. Lookahead holds those between.
	anticipated, compiled int
	reclaimed             int // the batch in which reclaim last looked at the suspects
	resizes               int
}

// A buffer is what this rank holds of one buffer.
type buffer struct {
	*storage.Buffer
	site     callsite.Site // where it was made, whichever buffer of its slot stands for it: see Generator.Rename
	habit    *habit        // nil unless the buffer follows it
	memories []inMemory    // by device.Memory
	valid    region.Map[validity]
	partials map[command.Partial]Array
	arrived  grid.Region // what the current task has received
	written  grid.Box    // the largest that one task has written, on all ranks together
	// recut is set once a memory has had uses of different shapes, such as rows and columns,
	// crossed once two of its plans have overlapped, and creeps once a plan has crept.
	recut, crossed, creeps bool
}

// inMemory is what one memory holds of a buffer.
type inMemory struct {
	arrays shelf[*resident]
	// holders says which arrays have the values that the memory has. It is nil until two overlap.
	holders *region.Map[holders]
	plans   shelf[*planned]
	unmade  int // how many of the plans have no array
	freed   shelf[*freedArray]
	resized bool
}

// A resident is one of a buffer's own arrays.
type resident struct {
	shelfLabel
	Array
	of       *buffer
	plan     *planned
	wroteIn  int // the batch in which a chunk last wrote it
	widelyIn int // and in which a task last needed most of it
	idleFrom int // the horizon count when a task last needed it, or when it became suspect
	suspect  bool
	// superseded is set if no task has needed it since an array that overlaps it was made.
	superseded bool
	tenure
}

func memoryOf(dev int) device.Memory {
	if dev == command.OnHost {
		return device.Host
	}
	return device.Of(dev)
}

func (bt *bufferTable) create(e emitter, b *buffer) {
	if e.task.HasData() {
		like := Allocation{Memory: device.Host, Size: b.Bounds.Count() * b.ElemSize, Buffer: b.Buffer, Given: true}
		a := bt.memory.allocate(e, b.allocationFor(like, region.Layout{Box: b.Bounds}), b.Bounds)
		array := b.settle(e, a, b.memories[device.Host].plans.all[0])
		array.wrote(b.Bounds.Region())
		b.written = b.Bounds
	}
}

// settle makes an allocation the array of a plan.
func (b *buffer) settle(e emitter, a *Allocation, p *planned) *resident {
	here := &b.memories[a.Memory]
	if !a.Own { // the executor may be looking at one that is recycled
		a.Own = true
	}
	a.resident = &resident{shelfLabel: shelfLabel{layout: p.layout}, Array: Array{a, p.layout, b.ElemSize}, of: b, plan: p}
	e.stamp(&a.usedAt)
	e.stamp(&a.widelyAt)
	if b.crossed {
		for _, o := range here.arrays.near(p.layout.Region()) {
			if o.Overlaps(p.layout) {
				o.superseded = true
				here.trackHolders(b.Bounds)
			}
		}
	}
	here.arrays.add(a.resident, b.Bounds)
	p.made, here.unmade = true, here.unmade-1
	return a.resident
}

// evict forgets an array that is about to be freed, and its plan.
func (m *inMemory) evict(a *resident) {
	m.arrays.remove(a)
	a.suspect = false
	if a.plan.onShelf() {
		m.dropPlan(a.plan)
	}
}

func (bt *bufferTable) freeBuffer(e emitter, b *buffer) {
	for i := range b.memories {
		for _, a := range b.memories[i].arrays.all {
			a.suspect = false
			bt.giveUp(a)
			bt.memory.retire(e, a.Array)
		}
	}
	for _, p := range slices.SortedFunc(maps.Keys(b.partials), comparePartials) {
		bt.scratch.release(b.partials[p])
	}
	delete(bt.byID, b.ID)
}

// ensure makes one array of a memory hold all of a region, and returns it. If there is a
// choice, it is the array in which the task's chunks will use the region.
func (bt *bufferTable) ensure(e emitter, b *buffer, m device.Memory, r grid.Region) Array {
	return bt.residentFor(e, b, m, r, false).Array
}

// residentFor is ensure with a choice of how to resize: see replace.
func (bt *bufferTable) residentFor(e emitter, b *buffer, m device.Memory, r grid.Region, sparing bool) *resident {
	if b.crossed {
		r = e.needAround(b, m, r)
	}
	a := b.memories[m].arrays.covering(r)
	if a == nil {
		a = bt.makeArray(e, b, m, r, sparing)
	}
	a.noteUse(e)
	if a.Size >= shrinkableBytes && a.widelyIn != bt.compiled && mostOf(r, a.Layout) {
		a.widelyIn = bt.compiled
		e.stamp(&a.widelyAt)
	}
	return a
}

// mayNeedArrays reports whether a batch that has been anticipated may need an array that is not there.
func (b *buffer) mayNeedArrays() bool {
	for m := range b.memories {
		if b.memories[m].unmade > 0 {
			return true
		}
	}
	return b.crossed
}

// noteUse keeps an array from being freed before the current task has used it.
func (a *resident) noteUse(e emitter) {
	a.idleFrom, a.superseded = e.horizonCount, false
	e.stamp(&a.usedAt)
	e.claim(a.Allocation)
}

// makeArray makes an array for a region. The arrays that it covers are merged into it, which is a resize.
func (bt *bufferTable) makeArray(e emitter, b *buffer, m device.Memory, r grid.Region, sparing bool) *resident {
	bt.memory.reclaim(e, m, r.Count()*b.ElemSize)
	here := &b.memories[m]
	p := b.planFor(m, r, e.grow, bt.memory.spareElements(b, m))
	olds := here.coveredBy(p.layout)
	e.watch.unique = e.watch.unique || len(here.freed.all) > 0 // whose ages no State covers
	kept := here.tenureOf(p.layout, b.ElemSize, m, e.horizonCount)
	for _, old := range olds {
		kept = kept.join(old.tenure)
	}
	a := bt.replace(e, b, m, p, olds, sparing)
	a.tenure = kept
	if len(olds) > 0 {
		bt.resizes++
		here.resized = true
	}
	return a
}

// coveredBy returns the arrays that lie within a layout.
func (m *inMemory) coveredBy(layout region.Layout) (arrays []*resident) {
	for _, a := range m.arrays.near(layout.Region()) {
		if layout.Covers(a.Region()) {
			arrays = append(arrays, a)
		}
	}
	return arrays
}

// need returns what one array must hold for an access of some chunks of one device. That
// is its region, with the regions of the accesses that it may meet in an element that one
// of them writes: an item must see through one what it has written through another.
func need(t *task.Task, chunks []command.Chunk, i int) grid.Region {
	if t.SoleUse(i) {
		return regionOf(chunks, i)
	}
	r, of := regionOf(chunks, i), t.Accesses[i].Buffer
	joins := func(j int) bool { a := &t.Accesses[j]; return a.Buffer == of && !a.Mode.Reduces() && !a.Snapshot }
	var stack [8]int
	group := append(stack[:0], i)
	for n := 0; n < len(group); n++ {
		member := group[n]
		for j := range t.Accesses {
			if j == member || !joins(j) || !joins(member) || !t.Accesses[j].Mode.Writes() && !t.Accesses[member].Mode.Writes() || slices.Contains(group, j) {
				continue
			}
			if other := regionOf(chunks, j); !other.Intersect(regionOf(chunks, member)).Empty() {
				group, r = append(group, j), r.Union(other)
			}
		}
	}
	return r
}

// usesOwnArray reports whether an access works on one of its buffer's own arrays.
func usesOwnArray(t *task.Task, c *command.Execute, i int) bool {
	return !t.Accesses[i].Mode.Reduces() && !slices.Contains(c.Borrowed, i)
}

// needAround returns the first need of the task's chunks in a memory that covers a region, or else the region.
func (e emitter) needAround(b *buffer, m device.Memory, r grid.Region) grid.Region {
	if e.chunks == nil {
		return r
	}
	for dev, chunks := range byDevice(e.chunks.Chunks) {
		if memoryOf(dev) != m {
			continue
		}
		for i := range e.task.Accesses {
			if e.task.Accesses[i].Buffer == b.Buffer && usesOwnArray(e.task, e.chunks, i) {
				if needed := need(e.task, chunks, i); r.Subtract(needed).Empty() {
					return needed
				}
			}
		}
	}
	return r
}
