// Package tiling finds, among the instructions that a rank has yet to run, launches that a
// CPU can run tile by tile as a [device.Chain].
//
// It changes no instruction and no message. It only picks a box of each launch that can run
// ahead of its turn: one that touches nothing which an earlier instruction has yet to touch,
// except for the boxes picked before it. So the boxes shrink, from launch to launch, away from
// halos that have yet to come, and from the seam of a periodic axis. What is left of a launch
// runs when its turn has come, as if there were no chain. A chain ends by itself at a launch
// that needs a whole result, since nothing of that one can run ahead.
package tiling

import (
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/plan/instr"
	"github.com/celerity-go/celerity/internal/plan/task"
)

// Limits describe the CPU that chains are planned for.
type Limits struct {
	Threads int
	Cache   int // the bytes of cache that each thread has to itself
	// Tiny, unless 0, seeds tiles of a few items, for any launches and whether or not they pay.
	Tiny uint64
}

// MostCache is all that a thread counts on. A virtual machine may report a cache that it shares with many others.
const MostCache = 8 << 20

// cached returns the bytes that stay in the cache from one launch to the next without any tiles.
func (l Limits) cached() int { return min(l.Cache, MostCache) * l.Threads }

// TileBytes returns how much of its data a tile may be working on at a time.
func (l Limits) TileBytes() int { return min(l.Cache, MostCache) * 3 / 8 }

// Large returns the Footprint from which a launch is worth a chain. Smaller ones only join.
func (l Limits) Large() int {
	if l.Tiny != 0 {
		return 0
	}
	return l.cached() / 2
}

// The reuse of a chain is the bytes that its launches pass over, for each that it takes from memory.
const (
	leastReuse = 1.25
	fairReuse  = 6
	mostReuse  = 32 // from here on a longer chain gains nothing
	mostLinks  = 256
)

// Window is how many instructions a chain spans, at most.
const Window = 2048

// Effort is counted in comparisons of two boxes. To take up an access costs as much as accessEffort of those.
const accessEffort = 16

// Tiny tiles are a few positions long, so their plane has no more than this on an axis.
const mostTinyPositions = 1 << 20

// A Step is an instruction that has not finished.
type Step struct {
	*instr.Instruction
	Task *task.Task
	// Begun is set if some of it has run, or is running. For a launch, Left is then what may not have finished.
	Begun bool
	Left  []grid.Box
	// Break asks that a chain which has come far enough ends before this step.
	Break bool
}

// A Part is the box of a step's items that runs in a chain.
type Part struct {
	Step  int // its index
	Box   grid.Box
	Left  []grid.Box // the other items
	Skews [2]device.Skew
}

// A Plan is a chain. It has no Parts if none would pay.
type Plan struct {
	Parts  []Part
	Stride int
	// Each of the Phases needs those before it, and its tiles do not need each other.
	Phases [][]device.Tile
	Bytes  int // that the parts pass over
	// End is the index of the step that has ended the chain. It is the number of steps if none has.
	End int
	// Deep is set if the chain gains from seeing several time steps, or might.
	Deep bool
	// Effort is the work that the planning has taken. A unit is some tens of nanoseconds.
	Effort int
}

// A Planner grows a chain step by step.
type Planner struct {
	Limits
	banded bool // the second axis is cut too
	arrays map[*instr.Allocation]*array
	steps  int // taken so far
	parts  []Part
	links  []link
	size
	crowded bool // a launch was refused because the tiles would not fit the cache
	effort  int
}

// Plan returns the chain that starts at the first large launch, among steps in the order of their numbers.
func (p *Planner) Plan(steps []Step) Plan {
	if p.Tiny != 0 {
		p.Tiny = p.Tiny*6364136223846793005 | 1
		return p.plan(steps, p.draw(40, 2) == 0)
	}
	// Whole rows or planes are quickest, where enough of them fit.
	plan := p.plan(steps, false)
	if reuse := p.reuse(); p.crowded && reuse < fairReuse {
		banded := p.plan(steps, true)
		effort := plan.Effort + banded.Effort
		if p.reuse() > 1.2*reuse || plan.Parts == nil {
			plan = banded
		}
		plan.Effort = effort
	}
	return plan
}

// draw returns a number below n from some bits of the seed.
func (l Limits) draw(shift, n int) int { return int(l.Tiny>>shift) % n }

func (p *Planner) plan(steps []Step, banded bool) (plan Plan) {
	p.begin(banded)
	for p.steps < len(steps) && p.add(&steps[p.steps]) {
	}
	plan.End, plan.Effort = p.steps, p.effort
	plan.Deep = len(p.parts) > 0 && (plan.End == len(steps) || p.reuse() >= fairReuse/2)
	if len(p.parts) > 1 && (p.Tiny != 0 || p.reuse() >= leastReuse && p.distinct > p.cached()) {
		plan.Parts, plan.Bytes = p.parts, p.passed
		plan.Stride, plan.Phases = p.cut()
	}
	return plan
}

// Reused is for a model of a run, and takes each of a rank's instructions in turn. It returns
// the share of a launch's bytes that earlier launches of its chain would leave in the cache.
func (p *Planner) Reused(in *instr.Instruction, t *task.Task) float64 {
	step, before := &Step{Instruction: in, Task: t}, p.size
	if len(p.parts) > 0 && p.add(step) {
		if p.passed == before.passed || p.distinct <= p.cached() {
			return 0
		}
		return float64(p.passed-before.passed-(p.distinct-before.distinct)) / float64(in.Footprint)
	}
	p.parts, p.size = nil, size{}
	if p.isLarge(in) {
		p.begin(in.Chunk.Dims() == 3)
		p.add(step)
	}
	return 0
}

// isLarge reports whether an instruction is a launch that a chain is for. The edge or the face of a
// large cube is none, although it may outgrow the cache too.
func (p *Planner) isLarge(in *instr.Instruction) bool {
	return in.Kind == instrgraph.Launch && !in.Urgent && in.Footprint >= p.Large() && (p.Tiny != 0 || 16*in.Chunk.Count() >= p.items)
}

func (p *Planner) begin(banded bool) {
	*p = Planner{Limits: p.Limits, banded: banded, arrays: map[*instr.Allocation]*array{}, links: p.links[:0]}
}

// add takes the next step, and reports whether the chain goes on.
func (p *Planner) add(s *Step) bool {
	large := !s.Begun && p.isLarge(s.Instruction)
	farEnough := s.Break && p.reuse() >= fairReuse/2 || large && p.reuse() >= mostReuse
	full := len(p.parts) == mostLinks || len(p.parts) > 0 && p.steps-p.parts[0].Step == Window
	if farEnough || full {
		return false
	}
	if joins := (large || len(p.parts) > 0) && mayJoin(s) && p.join(s, large); !joins {
		if large && p.Tiny == 0 {
			return false
		}
		p.block(s)
	}
	p.steps++
	return true
}

// mayJoin reports whether some items of a step may run at any time at which their data allows it.
func mayJoin(s *Step) bool {
	if s.Kind != instrgraph.Launch || s.Begun || s.Urgent || slices.ContainsFunc(s.Task.Checks, func(c access.Check) bool { return c.InOrder }) {
		return false
	}
	for i, a := range s.Task.Accesses {
		if a.Mode.Reduces() && (!s.Task.Kernel.Fields[i].Operator.Exact || s.Regions[i].Count() != 1) {
			return false
		}
	}
	return s.Task.Kernel.CheckTables() == nil
}

// join makes a part of a launch the next link, unless none can run ahead or that would not pay.
func (p *Planner) join(s *Step, large bool) bool {
	l := link{skews: p.orient(s, large)}
	box := p.unblocked(s, l.skews)
	if box.Empty() || large && p.Tiny == 0 && 4*box.Count() < 3*s.Chunk.Count() {
		return false
	}
	uses := p.usesOf(s, box, &l)
	needs, grown := p.skew(&l, uses), p.size.with(&l, box, uses, large)
	switch {
	case p.Tiny != 0:
		if max(grown.length(0), grown.length(1)) > mostTinyPositions {
			return false
		}
	case !large && !needs, large && grown.passed-p.passed < p.Large()/2: // it has nothing to gain
		return false
	case len(p.parts) > 0 && !p.fits(grown):
		p.crowded = true
		return false
	}
	left := slices.Collect(s.Chunk.Region().Subtract(box.Region()).Boxes())
	p.record(uses)
	p.size, p.links, p.parts = grown, append(p.links, l), append(p.parts, Part{p.steps, box, left, l.skews})
	p.block(&Step{Instruction: s.Instruction, Task: s.Task, Begun: true, Left: left})
	return true
}
