package instr

import (
	"iter"
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/base/slab"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/region"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/command"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/taskgraph"
)

// A launcher emits the chunks of tasks, with the copies that bring their inputs up to date.
type launcher struct {
	*Config
	buffers    *bufferTable
	scratch    *scratchPool
	transients *transientPool
	reducer    *reducer

	lanes map[string]*chain // see task.Task.Lane

	// Earlier holds the latest Run of each chunk that recurs, by the address of its regions.
	earlier map[*grid.Region]*earlierRun
	novel   int // the Runs of Novel tasks since that was emptied

	runs        slab.Slab[Run]
	views       slab.Slab[access.View]
	allocations slab.Slab[*Allocation]
	// These are spare capacity, for one task at a time.
	pieces []piece
	arrays []Array
	steps  []step
	uses   []use
}

// collectiveLane chains all collective host tasks, whatever their lanes: they
// share one communicator. No program can name it.
const collectiveLane = "\x00collective"

// lanesOf returns the lanes on which a host task takes its turn.
func (ln *launcher) lanesOf(t *task.Task) []*chain {
	named := func(name string) *chain {
		if ln.lanes[name] == nil {
			ln.lanes[name] = new(chain)
		}
		return ln.lanes[name]
	}
	if t.Collective {
		return []*chain{named(t.Lane), named(collectiveLane)}
	}
	return []*chain{named(t.Lane)}
}

// byDevice yields the chunks of each device.
func byDevice(chunks []command.Chunk) iter.Seq2[int, []command.Chunk] {
	return func(yield func(int, []command.Chunk) bool) {
		for len(chunks) > 0 {
			n := 1
			for n < len(chunks) && chunks[n].Device == chunks[0].Device {
				n++
			}
			if !yield(chunks[0].Device, chunks[:n]) {
				return
			}
			chunks = chunks[n:]
		}
	}
}

// regionOf returns what some chunks touch through one access.
func regionOf(chunks []command.Chunk, access int) grid.Region {
	if len(chunks) == 1 {
		return chunks[0].Regions[access]
	}
	var r grid.Region
	for i := range chunks {
		r = r.Union(chunks[i].Regions[access])
	}
	return r
}

// A piece is a chunk, or a part of one, with the array behind each access.
type piece struct {
	command.Chunk
	urgent bool
	recurs bool // it is a whole chunk that later tasks are likely to share
	arrays []Array
}

// execute runs this rank's chunks of a task. All their inputs are copied before
// any of them writes, and no chunk waits for its siblings.
func (ln *launcher) execute(e emitter, c *command.Execute) {
	cuts := cutter{ln.Config, ln.buffers, e.task, c}
	// A sole piece finds its arrays by itself, if they are all there.
	sole := len(c.Chunks) == 1 && cuts.staysWhole(&c.Chunks[0])
	if !sole || c.Partials != nil || c.Borrowed != nil || slices.ContainsFunc(ln.buffers.accessed, (*buffer).mayNeedArrays) {
		ln.provide(e, c)
	}
	pieces, n := cuts.appendAll(ln.pieces[:0]), len(e.task.Accesses)
	ln.pieces, ln.arrays = pieces, slices.Grow(ln.arrays[:0], len(pieces)*n)
	for i := range pieces {
		pieces[i].arrays = ln.arrays[i*n : (i+1)*n]
		ln.bind(e, &pieces[i], c)
	}
	if c.Partials != nil && len(pieces) > 1 { // chunks on a device share its partial result, and take turns
		ln.emitInTurns(e, pieces)
	} else {
		ln.emitRuns(e, pieces)
	}
	for i := range pieces {
		ln.noteWrites(e, &pieces[i])
	}
}

// noteWrites makes what a piece has written the latest values.
func (ln *launcher) noteWrites(e emitter, p *piece) {
	for i, b := range ln.buffers.accessed {
		if !e.task.Accesses[i].Mode.Writes() || p.arrays[i].Allocation == nil {
			continue
		}
		home := p.arrays[i].resident
		if home == nil { // a temporary of dense
			home = ln.ownArray(e, b, p, i)
			e.copyAll(home.Array, p.arrays[i], p.Regions[i])
		}
		home.wrote(p.Regions[i])
		home.wroteIn = ln.buffers.compiled
	}
}

// forgetOverwritten keeps a resize from copying what is about to be discarded.
func (ln *launcher) forgetOverwritten(e emitter, chunks []command.Chunk) {
	for i, b := range ln.buffers.accessed {
		if e.task.Accesses[i].Mode == access.Overwrite {
			b.valid.Set(unread(e.task, b.Buffer, regionOf(chunks, i)), validity{})
		}
	}
}

// unread returns the part of a region of a buffer whose old values a task does not need.
func unread(t *task.Task, b *storage.Buffer, r grid.Region) grid.Region {
	for i := range t.Accesses {
		if a := &t.Accesses[i]; a.Buffer == b && a.Mode.Consumes() {
			r = r.Subtract(a.Region)
		}
	}
	return r
}

// provide makes the memory that each device needs for the task.
func (ln *launcher) provide(e emitter, c *command.Execute) {
	ln.forgetOverwritten(e, c.Chunks)
	for dev, chunks := range byDevice(c.Chunks) {
		for i, b := range ln.buffers.accessed {
			switch a, r := &e.task.Accesses[i], regionOf(chunks, i); {
			case r.Empty():
			case a.Mode.Reduces():
				ln.reducer.startPartial(e, b, command.Partial{ID: c.Partials[i], Device: dev}, a.Operator, r, c.Cut.Pieces != nil)
			case slices.Contains(c.Borrowed, i):
				ln.completeRead(e, ln.transients.of(b), dev)
			default:
				ln.buffers.residentFor(e, b, memoryOf(dev), need(e.task, chunks, i), false)
			}
		}
	}
}

// bind finds the arrays of a piece, and brings its inputs up to date.
func (ln *launcher) bind(e emitter, p *piece, c *command.Execute) {
	for i, b := range ln.buffers.accessed {
		switch a, r := &e.task.Accesses[i], &p.Regions[i]; {
		case r.Empty():
			p.arrays[i] = Array{}
		case a.Mode.Reduces():
			p.arrays[i] = b.partials[command.Partial{ID: c.Partials[i], Device: p.Device}]
		case slices.Contains(c.Borrowed, i):
			p.arrays[i] = ln.dense(e, b, ln.transients.arrayOn(e, ln.transients.of(b), p.Device), *r, a.Mode)
		default:
			own := ln.ownArray(e, b, p, i)
			if a.Mode.Consumes() && !own.hasAll() {
				e.refresh(b, own.Array, *r)
			}
			switch {
			case a.Snapshot && !ln.Check: // a checked run refuses the races that a snapshot hides
				p.arrays[i] = ln.temporary(e, b, own.Array, *r, region.Fit(*r), a.Mode)
			case e.task.Dense:
				p.arrays[i] = ln.dense(e, b, own.Array, *r, a.Mode)
			default:
				p.arrays[i] = own.Array
			}
		}
	}
}

// ownArray returns the array that provide has made for an access of a piece.
func (ln *launcher) ownArray(e emitter, b *buffer, p *piece, access int) *resident {
	r := p.Regions[access]
	if b.crossed { // several arrays may cover a piece, and all pieces must use the same
		for dev, chunks := range byDevice(e.chunks.Chunks) {
			if dev == p.Device {
				r = need(e.task, chunks, access)
			}
		}
	}
	return ln.buffers.residentFor(e, b, memoryOf(p.Device), r, false)
}

// dense returns an array in which the box around a region is contiguous, if the
// task asks for that: a temporary copy where it must be.
func (ln *launcher) dense(e emitter, b *buffer, a Array, r grid.Region, mode access.Mode) Array {
	if box := r.Bounds(); !e.task.Dense || a.Covers(box.Region()) && a.Contiguous(box) {
		return a
	}
	return ln.temporary(e, b, a, r, region.Layout{Box: r.Bounds()}, mode)
}

// temporary returns an array for this task alone, with a region's contents if the mode needs them.
func (ln *launcher) temporary(e emitter, b *buffer, a Array, r grid.Region, layout region.Layout, mode access.Mode) Array {
	packed := ln.scratch.take(e, b, a.Memory, layout, a.ElemSize)
	ln.scratch.release(packed)
	if mode.Consumes() {
		e.copyAll(packed, a, r)
	}
	return packed
}

// emitInTurns emits the n-th pieces of all devices as siblings.
func (ln *launcher) emitInTurns(e emitter, pieces []piece) {
	for len(pieces) > 0 {
		var turn, rest []piece
		for i, p := range pieces {
			if i == 0 || p.Device != pieces[i-1].Device {
				turn = append(turn, p)
			} else {
				rest = append(rest, p)
			}
		}
		ln.emitRuns(e, turn)
		pieces = rest
	}
}

func (ln *launcher) emitRuns(e emitter, pieces []piece) {
	ln.steps, ln.uses = ln.steps[:0], ln.uses[:0]
	for i := range pieces {
		ln.steps = append(ln.steps, ln.run(e, &pieces[i]))
		if ln.Check && e.task.Kind == taskgraph.Kernel {
			ln.check(e, &pieces[i])
			ln.steps[i].after = []int{e.last}
		}
	}
	e.emitSiblings(ln.steps...)
	if e.task.Kind == taskgraph.Host {
		for _, lane := range ln.lanesOf(e.task) {
			e.extend(lane)
		}
	}
}

func (ln *launcher) run(e emitter, p *piece) step {
	t, s := e.task, step{Instruction: e.instructions.One()}
	s.Kind, s.Urgent, s.Run = instrgraph.Launch, p.urgent, ln.runOf(t, p)
	switch t.Kind {
	case taskgraph.Library:
		s.Kind = instrgraph.Library
	case taskgraph.Host:
		s.Kind = instrgraph.Host
		for _, lane := range ln.lanesOf(t) {
			s.after = append(s.after, e.endOf(lane))
		}
	}
	first := len(ln.uses)
	for i := range p.arrays {
		if a := p.arrays[i].Allocation; a != nil {
			ln.uses = append(ln.uses, use{a, p.Regions[i], t.Accesses[i].Mode != access.Read})
		}
	}
	s.uses = ln.uses[first:]
	return s
}

// An earlierRun is a Run with the arrays that it was made for.
type earlierRun struct {
	*Run
	arrays []Array
}

// maxEarlierRuns bounds launcher.earlier.
const maxEarlierRuns = 1 << 14

// runOf returns the Run of a piece, which may be that of an earlier task.
func (ln *launcher) runOf(t *task.Task, p *piece) *Run {
	if !p.recurs || len(p.Regions) == 0 {
		if t.Novel { // where many are, most of the earlier Runs are of buffers that have gone
			ln.novel++
		}
		return ln.newRun(t, p)
	}
	earlier := ln.earlier[&p.Regions[0]]
	if earlier == nil {
		if ln.earlier == nil || len(ln.earlier)+ln.novel >= maxEarlierRuns {
			ln.earlier, ln.novel = map[*grid.Region]*earlierRun{}, 0
		}
		earlier = new(earlierRun)
		ln.earlier[&p.Regions[0]] = earlier
	}
	if !slices.Equal(earlier.arrays, p.arrays) {
		earlier.Run, earlier.arrays = ln.newRun(t, p), append(earlier.arrays[:0], p.arrays...)
	}
	return earlier.Run
}

func (ln *launcher) newRun(t *task.Task, p *piece) *Run {
	run := ln.runs.One()
	run.Device, run.Chunk, run.Items, run.Regions = p.Device, p.Box, t.Items(p.Box), p.Regions
	run.Views, run.Allocations = ln.views.Cut(len(p.arrays)), ln.allocations.Cut(len(p.arrays))
	for i := range p.arrays {
		a := &p.arrays[i]
		a.view(&run.Views[i], &p.Regions[i], &t.Accesses[i].Buffer.Bounds)
		run.Allocations[i] = a.Allocation
		run.Footprint += p.Regions[i].Count() * a.ElemSize
		for j, other := range run.Allocations[:i] {
			writes := t.Accesses[i].Mode != access.Read || t.Accesses[j].Mode != access.Read
			run.Aliased = run.Aliased || other != nil && other == a.Allocation && writes
		}
	}
	return run
}

// view fills in a zero view of a region of the array.
func (a *Array) view(v *access.View, r *grid.Region, bounds *grid.Box) {
	allowed := r.Bounds()
	if r.Count() < allowed.Count() {
		v.Region = r
	}
	for d, stride := range a.Strides() {
		axis := &v.Axes[d]
		axis.Lo, axis.Hi, axis.Extent = allowed.Lo(d), allowed.Hi(d), bounds.Len(d)
		axis.Origin, axis.Stride, axis.GapAt, axis.Gap = a.Box.Lo(d), max(stride, 1), a.GapAt[d], a.Gap[d]
	}
}

// completeRead copies into a transient read's array what its device reads and has not been sent.
func (ln *launcher) completeRead(e emitter, l *transientRead, dev int) {
	b, part, m := l.buffer, l.on(dev), memoryOf(dev)
	left := part.Region.Subtract(part.arrived)
	for _, other := range l.parts {
		if there := other.arrived.Intersect(left); !there.Empty() {
			e.copyRegion(ln.transients.arrayOn(e, l, dev), other.array, there, true)
		}
		left = left.Subtract(other.arrived)
	}
	if own, ok := b.covering(m, left); ok && part.array.Allocation == nil && b.missing(m, left).Empty() {
		part.array = own
		own.resident.noteUse(e)
		return
	}
	e.gather(b, ln.transients.arrayOn(e, l, dev), left, true)
	for box := range b.valid.Where(left, func(v validity) bool { return v.memories == 0 }).Boxes() {
		ln.zero(e, b, part.array, box) // nothing has written it
	}
}

// A box that lies in many runs is set to zero in up to this many slices.
const zeroSlices = 16

// zero sets a box of an array to zero. A fill takes one run, so any other box is copied from one.
func (ln *launcher) zero(e emitter, b *buffer, a Array, box grid.Box) {
	fill := func(a Array, box grid.Box) {
		zeros := &device.Fill{Memory: a.Memory, Pattern: []byte{0}, Count: box.Count() * a.ElemSize}
		e.emit(&Instruction{Kind: instrgraph.Fill, Dst: a.At(box), Fill: zeros}, a.writing(box.Region()))
	}
	if a.Contiguous(box) {
		fill(a, box)
		return
	}
	axis := 0
	for box.Len(axis) == 1 {
		axis++
	}
	thickness := mapping.CeilDiv(box.Len(axis), min(zeroSlices, mapping.CeilDiv(box.Count()*a.ElemSize, lastingBytes)))
	slice := func(from int) grid.Box { return box.With(axis, from, min(from+thickness, box.Hi(axis))) }
	zeros := ln.scratch.forTask(e, b, a.Memory, slice(box.Lo(axis)), a.ElemSize)
	fill(zeros, zeros.Box)
	for from := box.Lo(axis); from < box.Hi(axis); from += thickness {
		zeros.Box = slice(from)
		e.copy(a, zeros, zeros.Box, false)
	}
}
