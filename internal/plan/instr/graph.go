package instr

import (
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/base/slab"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/region"
	"github.com/celerity-go/celerity/internal/plan/command"
	"github.com/celerity-go/celerity/internal/plan/dag"
	"github.com/celerity-go/celerity/internal/plan/task"
)

// A graph is the instruction graph as it grows. It numbers instructions from 1, and
// derives their edges from the memory that they use.
type graph struct {
	record *instrgraph.Graph // nil unless the graph is recorded
	serial bool              // see Config.Serial
	tiling bool              // see Config.Tiling
	phases phases

	last int            // the ID of the latest instruction
	out  []*Instruction // the instructions of the batch so far

	// A slow host task, such as one that writes a file, must not stall kernels.
	// So instructions that touch nothing but Host memory have horizons of their own.
	devices, all horizons
	horizonCount int           // how many horizons have taken effect: the clock by which memory ages
	recent       []*Allocation // those whose trackers name instructions after the horizon in effect

	watch   watch
	redoing bool // see Generator.Redo

	deps         []int // spare capacity
	distances    []int // what is left of the block that Deps are cut from
	instructions slab.Slab[Instruction]
	touches      slab.Slab[Touch]
	lists        slab.Slab[*Instruction]
}

// An emitter adds the instructions of one command to the graph. The parts of the
// Generator take it as an argument, and keep neither the task nor the command.
type emitter struct {
	*graph
	task    *task.Task
	command *command.Command
	chunks  *command.Execute // the rank's part in the task, or nil
	grow    bool             // a resize leaves room to go on growing
}

// horizons is one of the graph's two chains of horizons.
type horizons struct {
	front   dag.Front
	latest  int
	applied int // stands for all older instructions
}

// A use is an instruction's access to a part of an allocation.
type use struct {
	*Allocation
	region grid.Region
	write  bool
}

var wholeScratch = grid.Size(1).Region()

func (a Array) reading(r grid.Region) use { return a.use(r, false) }

func (a Array) writing(r grid.Region) use { return a.use(r, true) }

func (a Array) use(r grid.Region, write bool) use {
	if w := a.window; w != nil {
		return use{w.Allocation, w.tracked, write}
	}
	return use{a.Allocation, r, write}
}

func (u use) tracked() grid.Region {
	if u.scratch {
		return wholeScratch
	}
	return u.region
}

// A step is an instruction that has yet to be linked into the graph.
type step struct {
	*Instruction
	uses  []use
	after []int // further dependencies
}

// emit appends an instruction that follows whatever its uses conflict with.
func (e emitter) emit(in *Instruction, uses ...use) { e.emitSiblings(step{in, uses, nil}) }

// emitSiblings appends instructions that must not wait for each other.
func (e emitter) emitSiblings(steps ...step) {
	first := e.last + 1
	for i := range steps {
		s := &steps[i]
		deps, onDevice := append(e.deps[:0], s.after...), false
		for j := range s.uses {
			u, start := &s.uses[j], len(deps)
			deps = u.tracker.Before(deps, u.tracked(), u.write)
			for i := start; i < len(deps); i++ {
				if deps[i] == region.Old {
					deps[i] = e.horizonsOf(u.Allocation).applied
				}
			}
			onDevice = onDevice || u.Memory != device.Host
		}
		e.deps = deps
		e.link(s, deps, onDevice)
	}
	// Writes go first: a sibling's write must not hide a read from later writers.
	for _, write := range [...]bool{true, false} {
		for i := range steps {
			for j := range steps[i].uses {
				if u := &steps[i].uses[j]; u.write == write {
					u.tracker.Record(first+i, u.tracked(), write)
					e.touch(u.Allocation)
				}
			}
		}
	}
}

func (g *graph) touch(a *Allocation) {
	a.touched = g.last
	if !a.recent && !a.Result {
		a.recent, g.recent = true, append(g.recent, a)
	}
}

// claim counts an allocation as one that the current task uses, before any of its instructions does.
func (g *graph) claim(a *Allocation) { a.touched = g.last + 1 }

// inTask reports whether the current task uses an allocation, or has claimed it.
func (g *graph) inTask(a *Allocation) bool { return a.touched > g.last-len(g.out) }

func (g *graph) horizonsOf(a *Allocation) *horizons {
	if a.Memory == device.Host {
		return &g.all
	}
	return &g.devices
}

// A send below this size is over before another could overtake it.
const pacedBytes = 16 << 10

// link numbers an instruction. It may change deps, and does not keep them.
func (e emitter) link(s *step, deps []int, onDevice bool) {
	e.last++
	s.Note, s.For = e.command.Note, e.command.Buffer
	s.Paced = e.command.Paced && s.Kind == instrgraph.Send && s.Bytes >= pacedBytes
	if e.tiling && s.Run == nil && len(s.uses) > 0 {
		s.Touches = e.touches.Cut(len(s.uses))
		for i, u := range s.uses {
			s.Touches[i] = Touch{u.Allocation, u.tracked(), u.write}
		}
	}
	if e.serial {
		deps = e.phases.order(deps, e.last, s.Kind, e.devices.latest)
	}
	deps = dag.Tidy(deps)
	e.all.front.Add(e.last, deps)
	if onDevice {
		e.devices.front.Add(e.last, deps)
	}
	if e.record != nil {
		dag.Add(e.record, e.describe(*s), deps)
	}
	if len(e.distances) < len(deps) {
		e.distances = make([]int, max(len(deps), 128))
	}
	s.Deps, e.distances = e.distances[:len(deps):len(deps)], e.distances[len(deps):]
	for i, d := range deps {
		s.Deps[i] = e.last - d
	}
	e.out = append(e.out, s.Instruction)
}

// emitHorizon appends an instruction that follows all those of a kind.
func (e emitter) emitHorizon(h *horizons) {
	in := e.instructions.One()
	in.Kind, in.EndsTask, e.deps = instrgraph.Horizon, h == &e.all, append(e.deps[:0], h.front.Nodes()...)
	e.link(&step{Instruction: in}, e.deps, h == &e.devices)
}

// horizon lets the previous horizon, or an epoch itself, stand for all that is older.
func (e emitter) horizon(epoch bool) {
	for _, h := range [...]*horizons{&e.devices, &e.all} {
		e.emitHorizon(h)
		h.applied, h.latest = h.latest, e.last
		if epoch {
			h.applied = e.last
		}
	}
	e.recent = slices.DeleteFunc(e.recent, func(a *Allocation) bool {
		a.recent = a.tracker.Forget(e.horizonsOf(a).applied)
		return !a.recent
	})
}

// skip moves the graph on by some instructions and horizons that have been replayed.
func (g *graph) skip(instructions, horizonCount int) {
	for _, a := range g.recent {
		a.tracker.Shift(instructions)
	}
	for _, h := range [...]*horizons{&g.devices, &g.all} {
		h.front.Shift(instructions)
		h.latest += instructions
		h.applied += instructions
	}
	g.last += instructions
	g.horizonCount += horizonCount
}
