package instr

import (
	"slices"

	"github.com/celerity-go/celerity/commandgraph"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/region"
	"github.com/celerity-go/celerity/internal/plan/command"
	"github.com/celerity-go/celerity/internal/plan/dag"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/taskgraph"
)

// MaxDevices is the most devices that one rank can drive.
const MaxDevices = 62

// Config describes the rank that instructions are made for.
type Config struct {
	Devices         int
	HostAddressable bool // the host may touch device memory
	Sendable        bool // the transport may touch device memory
	HeapSendable    bool // the transport may touch the Go heap: see package hostmem
	DeviceBytes     int  // the most that a device may hold, or 0 for no limit
	Capacity        int  // about what a device can hold, or 0 if that is not known
	SlabBytes       int  // how much of a large array in host memory moves at a time, or 0 for all
	Budget          int  // the most that a device may hold of buffers that come and go, if allocations may overtake frees
	OverlapItems    int  // the smallest chunk to cut into edges and an interior, or 0 for none
	Serial          bool // no transfer runs beside a kernel
	Check           bool // try each chunk of a kernel before it is launched
	Graph           *instrgraph.Graph
}

// A Generator derives instructions. It is a pure function of its calls.
type Generator struct {
	Config
	buffers map[int]*buffer
	// inHostMemory holds the buffers whose Host arrays may have become useless.
	inHostMemory map[int]*buffer
	scratch      scratchPool
	loans        loanPool
	staged       map[stagedKey]Array // what the current task has already packed for sending
	used         []int               // bytes, by memory

	allocations int
	resizes     int
	budgets     []budget       // by device
	lastFree    []int          // by memory
	vendors     *Allocation    // stands for the vendors' communicators; nil until used
	lanes       map[string]int // the last host task of each

	// A slow host task, such as one that writes a file, must not stall kernels.
	// So instructions that touch nothing but Host memory have horizons of their own.
	devices, all horizons
	horizonCount int
	passed       int // horizons without effect since the last that had one
	phases       phases
	recent       []*Allocation

	last    int // the ID of the latest instruction
	task    *task.Task
	command *command.Command
	grow    bool // resize geometrically
	out     []*Instruction
	err     error

	deps      []int // spare capacity
	distances []int // what is left of the block that Deps are cut from
}

type horizons struct {
	front   dag.Front
	latest  int
	applied int // stands for all older instructions
}

// NewGenerator returns a generator for one rank.
func NewGenerator(c Config) *Generator {
	memories := int(device.Of(c.Devices))
	return &Generator{
		Config: c, buffers: map[int]*buffer{}, inHostMemory: map[int]*buffer{}, staged: map[stagedKey]Array{}, lanes: map[string]int{},
		used: make([]int, memories), lastFree: make([]int, memories),
	}
}

// Resizes returns how many allocations have replaced smaller ones.
func (g *Generator) Resizes() int { return g.resizes }

// Compile returns the instructions for a batch that Anticipate has seen. With
// grow set, an allocation that must be replaced gets room to go on growing.
func (g *Generator) Compile(batch command.Batch, grow bool) ([]*Instruction, error) {
	g.task, g.grow, g.out = batch.Task, grow, make([]*Instruction, 0, len(batch.Commands)+2)
	g.resizeFirst(batch)
	for i := range batch.Commands {
		g.compile(&batch.Commands[i])
	}
	clear(g.staged)
	g.scratch.endTask(g.horizonCount)
	g.loans.endTask(g.horizonCount)
	for _, a := range batch.Task.Accesses {
		b := g.buffers[a.Buffer.ID]
		b.arrived = grid.Region{}
		if a.Mode != access.Read && len(b.memories[device.Host].arrays) > 0 {
			g.inHostMemory[b.ID] = b
		}
	}
	return g.out, g.err
}

func (g *Generator) compile(c *command.Command) {
	var b *buffer
	if g.command = c; c.Buffer != nil {
		b = g.buffers[c.Buffer.ID]
	}
	switch c.Kind {
	case commandgraph.Create:
		g.create(b)
	case commandgraph.Free:
		g.freeBuffer(b)
	case commandgraph.Execute:
		if g.task.Kind == taskgraph.Collective {
			g.fetch(c)
		} else {
			g.execute(c)
		}
	case commandgraph.Collective:
		g.collect(b, c)
	case commandgraph.Borrow:
		g.loans.open(b, c.Needs)
	case commandgraph.Push:
		g.push(b, c)
	case commandgraph.Await:
		g.await(b, c)
	case commandgraph.Invalidate:
		b.valid.Set(c.Region, validity{})
	case commandgraph.Resolve:
		g.resolve(b, c)
	case commandgraph.Discard:
		g.discard(b, c.Partial.ID)
	case commandgraph.Fence:
		g.fence(b, c)
	case commandgraph.Horizon, commandgraph.Epoch:
		g.horizon(c.Kind == commandgraph.Epoch)
	}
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
func (g *Generator) emit(in *Instruction, uses ...use) { g.emitSiblings(step{in, uses, nil}) }

// emitSiblings appends instructions that must not wait for each other.
func (g *Generator) emitSiblings(steps ...step) {
	first := g.last + 1
	for _, s := range steps {
		deps, onDevice := append(g.deps[:0], s.after...), false
		for _, u := range s.uses {
			start := len(deps)
			deps = u.tracker.Before(deps, u.tracked(), u.write)
			for i := start; i < len(deps); i++ {
				if deps[i] == region.Old {
					deps[i] = g.horizonsOf(u.Allocation).applied
				}
			}
			onDevice = onDevice || u.Memory != device.Host
		}
		g.deps = deps
		g.link(s, deps, onDevice)
	}
	// Writes go first: a sibling's write must not hide a read from later writers.
	for _, write := range [...]bool{true, false} {
		for i, s := range steps {
			for _, u := range s.uses {
				if u.write == write {
					u.tracker.Record(first+i, u.tracked(), write)
					g.touch(u.Allocation)
				}
			}
		}
	}
}

func (g *Generator) touch(a *Allocation) {
	if !a.recent && !a.Result {
		a.recent, g.recent = true, append(g.recent, a)
	}
}

func (g *Generator) horizonsOf(a *Allocation) *horizons {
	if a.Memory == device.Host {
		return &g.all
	}
	return &g.devices
}

// A send below this size is over before another could overtake it.
const pacedBytes = 16 << 10

// link numbers an instruction. It may change deps, and does not keep them.
func (g *Generator) link(s step, deps []int, onDevice bool) {
	g.last++
	s.Note, s.For = g.command.Note, g.command.Buffer
	if s.Paced = g.command.Paced && s.Kind == instrgraph.Send && s.Bytes >= pacedBytes; g.Serial {
		deps = g.phases.order(deps, g.last, s.Kind, g.devices.latest)
	}
	deps = dag.Tidy(deps)
	g.all.front.Add(g.last, deps)
	if onDevice {
		g.devices.front.Add(g.last, deps)
	}
	if g.Graph != nil {
		dag.Add(g.Graph, g.describe(s), deps)
	}
	if len(g.distances) < len(deps) {
		g.distances = make([]int, max(len(deps), 128))
	}
	s.Deps, g.distances = g.distances[:len(deps):len(deps)], g.distances[len(deps):]
	for i, d := range deps {
		s.Deps[i] = g.last - d
	}
	g.out = append(g.out, s.Instruction)
}

// emitHorizon appends an instruction that follows all those of a kind.
func (g *Generator) emitHorizon(h *horizons) {
	in := &Instruction{Kind: instrgraph.Horizon, EndsTask: h == &g.all}
	g.link(step{Instruction: in}, slices.Clone(h.front.Nodes()), h == &g.devices)
}

// horizon lets the previous horizon, or an epoch itself, stand for all that is older.
func (g *Generator) horizon(epoch bool) {
	if g.passHorizon(epoch) {
		return
	}
	g.horizonCount++
	g.phases = phases{}
	g.releaseIdle(epoch)
	g.freeLoans(func(l spareLoan) bool { return epoch || g.horizonCount-l.since > idleHorizons })
	for _, h := range [...]*horizons{&g.devices, &g.all} {
		g.emitHorizon(h)
		if h.applied, h.latest = h.latest, g.last; epoch {
			h.applied = g.last
		}
	}
	g.recent = slices.DeleteFunc(g.recent, func(a *Allocation) bool {
		a.recent = a.tracker.Forget(g.horizonsOf(a).applied)
		return !a.recent
	})
}
