package instr

import (
	"iter"
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/region"
	"github.com/celerity-go/celerity/internal/plan/command"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/taskgraph"
)

// collectiveLane chains all collective host tasks, whatever their lanes: they
// share one communicator. No program can name it.
const collectiveLane = "\x00collective"

// Lanes returns the lanes on which a host task takes its turn.
func Lanes(t *task.Task) []string {
	if t.Collective {
		return []string{t.Lane, collectiveLane}
	}
	return []string{t.Lane}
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
	var r grid.Region
	for _, c := range chunks {
		r = r.Union(c.Regions[access])
	}
	return r
}

// A piece is a chunk, or a part of one, with the array behind each access.
type piece struct {
	command.Chunk
	urgent bool
	arrays []Array
}

// execute runs this rank's chunks of a task. All their inputs are copied before
// any of them writes, and no chunk waits for its siblings.
func (g *Generator) execute(c *command.Command) {
	g.forgetOverwritten(c.Chunks)
	g.provide(c)
	var pieces []piece
	for _, chunk := range c.Chunks {
		whole := len(pieces)
		if pieces = g.appendPieces(pieces, chunk); len(pieces) == whole+1 {
			pieces = g.appendPipelined(pieces[:whole], chunk, c)
		}
	}
	for i := range pieces {
		g.bind(&pieces[i], c)
	}
	if c.Partials != nil { // chunks on a device share its partial result, and take turns
		g.emitInTurns(pieces)
	} else {
		g.emitRuns(pieces)
	}
	for _, p := range pieces {
		for i, a := range g.task.Accesses {
			if a.Mode.Writes() && !p.Regions[i].Empty() {
				b := g.buffers[a.Buffer.ID]
				g.scatterDense(b, p.arrays[i], p.Regions[i])
				b.valid.Set(p.Regions[i], only(memoryOf(p.Device)))
			}
		}
	}
}

// forgetOverwritten keeps a resize from copying what is about to be discarded.
func (g *Generator) forgetOverwritten(chunks []command.Chunk) {
	for i, a := range g.task.Accesses {
		if a.Mode != access.Overwrite {
			continue
		}
		dead := regionOf(chunks, i)
		for _, other := range g.task.Accesses {
			if other.Buffer == a.Buffer && other.Mode.Consumes() {
				dead = dead.Subtract(other.Region)
			}
		}
		g.buffers[a.Buffer.ID].valid.Set(dead, validity{})
	}
}

// provide makes the memory that each device needs for the task.
func (g *Generator) provide(c *command.Command) {
	for dev, chunks := range byDevice(c.Chunks) {
		for i, a := range g.task.Accesses {
			switch b, r := g.buffers[a.Buffer.ID], regionOf(chunks, i); {
			case r.Empty():
			case a.Mode.Reduces():
				g.startPartial(b, command.Partial{ID: c.Partials[i], Device: dev}, a.Operator, r, c.Cut.Pieces != nil)
			case slices.Contains(c.Borrowed, i):
				g.completeLoan(g.loans.of(b), dev)
			default:
				g.ensure(b, memoryOf(dev), r)
			}
		}
	}
}

// bind finds the arrays of a piece, and brings its inputs up to date.
func (g *Generator) bind(p *piece, c *command.Command) {
	p.arrays = make([]Array, len(p.Regions))
	for i, a := range g.task.Accesses {
		switch b, r := g.buffers[a.Buffer.ID], p.Regions[i]; {
		case r.Empty():
		case a.Mode.Reduces():
			p.arrays[i] = b.partials[command.Partial{ID: c.Partials[i], Device: p.Device}]
		case slices.Contains(c.Borrowed, i):
			p.arrays[i] = g.dense(b, g.borrowed(g.loans.of(b), p.Device), r, a.Mode)
		default:
			p.arrays[i] = g.ensure(b, memoryOf(p.Device), r)
			if a.Mode.Consumes() {
				g.refresh(b, p.arrays[i], r)
			}
			if a.Snapshot && !g.Check { // a checked run refuses the races that a snapshot hides
				p.arrays[i] = g.temporary(b, p.arrays[i], r, region.Fit(r), a.Mode)
			} else {
				p.arrays[i] = g.dense(b, p.arrays[i], r, a.Mode)
			}
		}
	}
}

// dense returns an array in which the box around a region is contiguous, if the
// task asks for that: a temporary copy where it must be.
func (g *Generator) dense(b *buffer, a Array, r grid.Region, mode access.Mode) Array {
	if box := r.Bounds(); !g.task.Dense || a.Covers(box.Region()) && a.Contiguous(box) {
		return a
	}
	return g.temporary(b, a, r, region.Layout{Box: r.Bounds()}, mode)
}

// temporary returns an array for this task alone, with a region's contents if the mode needs them.
func (g *Generator) temporary(b *buffer, a Array, r grid.Region, layout region.Layout, mode access.Mode) Array {
	packed := g.takeScratch(b, a.Memory, layout, a.ElemSize)
	g.scratch.release(packed)
	if mode.Consumes() {
		for box := range r.Boxes() {
			g.copy(packed, a, box, false)
		}
	}
	return packed
}

// scatterDense copies what was written to a temporary of dense back.
func (g *Generator) scatterDense(b *buffer, a Array, r grid.Region) {
	if a.scratch {
		home, _ := b.covering(a.Memory, r)
		for box := range r.Boxes() {
			g.copy(home, a, box, false)
		}
	}
}

// emitInTurns emits the n-th pieces of all devices as siblings.
func (g *Generator) emitInTurns(pieces []piece) {
	for len(pieces) > 0 {
		var turn, rest []piece
		for i, p := range pieces {
			if i == 0 || p.Device != pieces[i-1].Device {
				turn = append(turn, p)
			} else {
				rest = append(rest, p)
			}
		}
		g.emitRuns(turn)
		pieces = rest
	}
}

func (g *Generator) emitRuns(pieces []piece) {
	steps := make([]step, len(pieces))
	for i, p := range pieces {
		steps[i] = g.run(p)
		if g.Check && g.task.Kind == taskgraph.Kernel {
			g.check(p)
			steps[i].after = []int{g.last}
		}
	}
	g.emitSiblings(steps...)
	if g.task.Kind == taskgraph.Host {
		for _, lane := range Lanes(g.task) {
			g.lanes[lane] = g.last
		}
	}
}

func (g *Generator) run(p piece) step {
	t := g.task
	run := &Run{Device: p.Device, Chunk: p.Box, Regions: p.Regions, Views: make([]access.View, len(p.arrays)), Allocations: make([]*Allocation, len(p.arrays))}
	s := step{Instruction: &Instruction{Kind: instrgraph.Launch, Urgent: p.urgent, Run: run}, uses: make([]use, 0, len(p.arrays))}
	switch t.Kind {
	case taskgraph.Library:
		s.Kind = instrgraph.Library
	case taskgraph.Host:
		s.Kind = instrgraph.Host
		for _, lane := range Lanes(t) {
			s.after = append(s.after, g.lanes[lane])
		}
	}
	for i, a := range p.arrays {
		run.Views[i], run.Allocations[i] = view(a, &p.Regions[i], t.Accesses[i].Buffer.Bounds), a.Allocation
		if a.Allocation == nil {
			continue
		}
		u := use{a.Allocation, p.Regions[i], t.Accesses[i].Mode != access.Read}
		run.Aliased = run.Aliased || slices.ContainsFunc(s.uses, func(o use) bool { return o.Allocation == u.Allocation && (o.write || u.write) })
		s.uses = append(s.uses, u)
	}
	return s
}

func view(a Array, r *grid.Region, bounds grid.Box) access.View {
	var v access.View
	allowed := r.Bounds()
	if r.Count() < allowed.Count() {
		v.Region = r
	}
	for d, stride := range a.Strides() {
		v.Axes[d] = access.Axis{
			Lo: allowed.Lo(d), Hi: allowed.Hi(d), Extent: bounds.Len(d),
			Origin: a.Box.Lo(d), Stride: max(stride, 1), GapAt: a.GapAt[d], Gap: a.Gap[d],
		}
	}
	return v
}
