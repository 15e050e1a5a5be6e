package instr

import (
	"github.com/celerity-go/celerity/commandgraph"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/plan/command"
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
	Tiling          bool // parts of launches may run ahead of their turn, so instructions say what they touch
	Recycle         bool // temporary buffers get the Allocations of their forerunners, as replay needs
	Graph           *instrgraph.Graph
}

// A Generator derives instructions. It is a pure function of its calls.
//
// It hands each command to one of its parts. A part points only to those listed before it,
// except that the allocator and the depot turn to later ones for their stale arrays.
type Generator struct {
	graph       graph
	memory      allocator
	depot       depot
	scratch     scratchPool
	transients  transientPool
	buffers     bufferTable
	messenger   messenger
	reducer     reducer
	launcher    launcher
	collectives collectives

	epoch int // the horizon count after the latest epoch
}

// NewGenerator returns a generator for one rank.
func NewGenerator(c Config) *Generator {
	g, memories := new(Generator), int(device.Of(c.Devices))
	g.graph = graph{record: c.Graph, serial: c.Serial, tiling: c.Tiling}
	g.memory = allocator{Config: &c, used: make([]int, memories), frees: make([]chain, memories)}
	g.depot = depot{Config: &c, memory: &g.memory, buffers: &g.buffers, transients: &g.transients}
	g.scratch = scratchPool{memory: &g.memory, depot: &g.depot, byKind: map[scratchKind]*scratchBin{}}
	g.transients = transientPool{Config: &c, memory: &g.memory, depot: &g.depot}
	g.buffers = bufferTable{Config: &c, memory: &g.memory, scratch: &g.scratch, byID: map[int]*buffer{}}
	g.memory.reclaim = g.reclaim
	g.messenger = messenger{Config: &c, buffers: &g.buffers, scratch: &g.scratch, transients: &g.transients, staged: map[stagedKey]stagedMessage{}, arrivals: map[arrivalKey][]grid.Box{}}
	g.reducer = reducer{Config: &c, buffers: &g.buffers, scratch: &g.scratch, transients: &g.transients, messenger: &g.messenger}
	g.launcher = launcher{Config: &c, buffers: &g.buffers, scratch: &g.scratch, transients: &g.transients, reducer: &g.reducer, lanes: map[string]*chain{}}
	g.collectives = collectives{Config: &c, memory: &g.memory, buffers: &g.buffers, scratch: &g.scratch, transients: &g.transients}
	return g
}

// Resizes returns how many allocations have replaced smaller ones.
func (g *Generator) Resizes() int { return g.buffers.resizes }

// Anticipate notes the memory that a batch will need, so that an allocation
// made for an earlier batch can be large enough for this one too. It returns
// the IDs of the buffers of which the batch needs more than those before it.
// Every batch is anticipated, in order, some time before it is compiled.
func (g *Generator) Anticipate(batch command.Batch) (grown []int) {
	grown = g.buffers.anticipate(batch)
	g.graph.watch.unique = g.graph.watch.unique || len(grown) > 0
	return grown
}

// Extrapolate plans for some buffers, which have grown in every step so far, to go
// on growing to their ends. It leaves those for which that would take much of the memory, or
// more than some bytes in all.
func (g *Generator) Extrapolate(buffers []int, bytes int) { g.buffers.extrapolate(buffers, bytes) }

// Compile returns the instructions for a batch that Anticipate has seen. With
// grow set, an allocation that must be replaced gets room to go on growing.
func (g *Generator) Compile(batch command.Batch, grow bool) ([]*Instruction, error) {
	g.graph.out = g.graph.out[:0]
	e := emitter{graph: &g.graph, task: batch.Task, grow: grow}
	g.buffers.beginTask(e)
	for i := range batch.Commands {
		if c, ok := batch.Commands[i].Op.(*command.Execute); ok {
			e.command, e.chunks = &batch.Commands[i], c
			g.buffers.shrinkFirst(e)
			g.buffers.resizeFirst(e)
			if _, exchanges := e.task.Transfers(); !exchanges { // whose messages come after its chunks, and may not borrow their arrays
				g.depot.begin(e, batch)
			}
		}
	}
	for i := 0; i < len(batch.Commands); {
		e.command = &batch.Commands[i]
		if _, pushes := e.command.Op.(*command.Push); pushes && (i == 0 || batch.Commands[i-1].Op.Kind() != commandgraph.Push) {
			g.messenger.makeDestinations(e, batch.Commands[i:])
		}
		together := g.messenger.exchangeHalos(e, batch.Commands[i:])
		if together == 0 {
			g.compile(e)
		}
		i += max(together, 1)
	}
	g.messenger.endTask()
	g.depot.endTask(e)
	g.scratch.endTask(e.horizonCount)
	g.transients.endTask(e.horizonCount)
	g.buffers.endTask(e)
	return g.graph.lists.Clone(g.graph.out), g.memory.err
}

func (g *Generator) compile(e emitter) {
	var b *buffer
	if e.command.Buffer != nil {
		b = g.buffers.byID[e.command.Buffer.ID]
	}
	switch c := e.command.Op.(type) {
	case *command.Create:
		g.buffers.create(e, b)
	case *command.Free:
		g.buffers.freeBuffer(e, b)
	case *command.Execute:
		g.messenger.settle()
		if transfers, exchanges := e.task.Transfers(); exchanges {
			g.launcher.exchange(e, c, transfers)
		} else if e.task.Kind == taskgraph.Collective {
			g.launcher.fetch(e, c)
		} else {
			g.launcher.execute(e, c)
		}
	case *command.Collective:
		g.collectives.collect(e, b, c)
	case *command.Borrow:
		g.transients.open(b, c.Needs)
	case *command.Push:
		g.messenger.push(e, b, c)
	case *command.Await:
		g.messenger.await(e, c, nil)
	case *command.Invalidate:
		b.valid.Set(c.Region, validity{})
	case *command.Resolve:
		g.reducer.resolve(e, b, c)
	case *command.Discard:
		g.reducer.discard(e, b, c.ID)
	case *command.Fence:
		g.fence(e, b, c)
	case *command.Horizon:
		g.horizon(e, false)
	case *command.Epoch:
		g.horizon(e, true)
	}
}

// reclaim frees what is of no use before an allocation. That includes the depot, once redistributions seem to be over.
func (g *Generator) reclaim(e emitter, m device.Memory, bytes int) {
	g.buffers.reclaim(e, m, bytes)
	g.depot.freeIdle(e, func(s *store, idle int) bool {
		over := !g.depot.open && (idle > 1 || s.usedAt < g.epoch)
		return g.memory.full(m, bytes) || !g.buffers.routine && idle >= s.patience && (over || s.passedOver)
	})
}

// horizon frees the memory that has lain idle, and emits a horizon or an epoch.
func (g *Generator) horizon(e emitter, epoch bool) {
	if g.memory.passHorizon(e, epoch) {
		return
	}
	e.horizonCount++
	e.phases = phases{}
	g.scratch.freeIdle(e)
	g.buffers.releaseIdle(e, epoch)
	g.depot.freeIdle(e, func(s *store, idle int) bool { return s.expired(idle, epoch) })
	if epoch {
		g.epoch = e.horizonCount
	}
	g.transients.freeSpare(e, func(a spareArray) bool { return epoch || e.horizonCount-a.since > idleHorizons })
	e.horizon(epoch)
}
