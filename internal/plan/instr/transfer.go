package instr

import (
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/region"
	"github.com/celerity-go/celerity/internal/plan/command"
	"github.com/celerity-go/celerity/internal/transport"
)

type stagedKey struct {
	buffer  int
	partial command.Partial
	box     grid.Box
}

// direct reports whether the transport can use a box of an array where it lies.
func (g *Generator) direct(a Array, box grid.Box) bool {
	return (g.Sendable || a.Memory.Device() < 0) && (g.HeapSendable || !a.Result) && a.Contiguous(box)
}

// staging returns contiguous host memory for a box, until the end of the task.
func (g *Generator) staging(b *buffer, box grid.Box, elemSize int) Array {
	a := g.takeScratch(b, device.Pinned, region.Layout{Box: box}, elemSize)
	g.scratch.release(a)
	return a
}

// A message of this size loses more on the way through the host than it gains there.
const packOnDeviceBytes = 64 << 10

// packing is staging for a box of an array. A large one stays on its GPU, if the transport allows.
func (g *Generator) packing(b *buffer, box grid.Box, of Array) Array {
	if !g.Sendable || g.HostAddressable || of.Memory.Device() < 0 || box.Count()*of.ElemSize < packOnDeviceBytes {
		return g.staging(b, box, of.ElemSize)
	}
	a := g.takeScratch(b, of.Memory, region.Layout{Box: box}, of.ElemSize)
	g.scratch.release(a)
	return a
}

// message emits the sends or receives of a contiguous box.
func (g *Generator) message(kind instrgraph.Kind, a Array, m command.Message) {
	for done, bytes := 0, m.Box.Count()*a.ElemSize; done < bytes; done += transport.MaxBytes {
		in := &Instruction{Kind: kind, Peer: m.Peer, Bytes: min(bytes-done, transport.MaxBytes)}
		place := a.At(m.Box)
		place.Offset += done
		if kind == instrgraph.Send {
			in.Src = place
		} else {
			in.Dst = place
		}
		g.emit(in, a.use(m.Box.Region(), kind == instrgraph.Receive))
	}
}

func (g *Generator) push(b *buffer, c *command.Command) {
	src, whole := b.source(c)
	if whole && g.direct(src, c.Box) {
		g.message(instrgraph.Send, src, c.Message)
		return
	}
	key := stagedKey{b.ID, c.Partial, c.Box}
	packed, ok := g.staged[key]
	switch {
	case ok:
	case whole:
		packed = g.packing(b, c.Box, src)
		g.copy(packed, src, c.Box, true)
	default:
		packed = g.staging(b, c.Box, b.ElemSize)
		g.gather(b, packed, c.Box.Region(), true)
	}
	g.staged[key] = packed
	g.message(instrgraph.Send, packed, c.Message)
}

// source returns the array in which all of a push's box was produced, if there is one.
func (b *buffer) source(c *command.Command) (Array, bool) {
	if c.Partial.ID != 0 {
		return b.partials[c.Partial], true
	}
	return b.origin(c.Box)
}

// origin returns the array in which all of a box was produced, if there is one.
func (b *buffer) origin(box grid.Box) (Array, bool) {
	origin := device.Memory(-1)
	for _, v := range b.valid.In(box.Region()) {
		if origin >= 0 && v.origin != origin {
			return Array{}, false
		}
		origin = v.origin
	}
	return b.covering(origin, box.Region())
}

func (g *Generator) await(b *buffer, c *command.Command) {
	r, m := c.Box.Region(), memoryOf(c.Device)
	if l := g.loans.of(b); l != nil {
		g.receive(b, g.borrowed(l, c.Device), c.Message)
		l.arrive(c.Device, r)
		return
	}
	b.valid.Set(r, validity{}) // so that a resize does not copy it
	g.receive(b, g.ensure(b, m, r), c.Message)
	b.valid.Set(r, only(m))
	b.arrived = b.arrived.Union(r)
}

func (g *Generator) receive(b *buffer, dst Array, m command.Message) {
	if g.direct(dst, m.Box) {
		g.message(instrgraph.Receive, dst, m)
		return
	}
	packed := g.packing(b, m.Box, dst)
	g.message(instrgraph.Receive, packed, m)
	g.copy(dst, packed, m.Box, true)
}

// fence collects a box in the program's own memory, which starts as zeros. That
// lies in the Go heap, so what MPI brings is staged.
func (g *Generator) fence(b *buffer, c *command.Command) {
	box := g.task.Accesses[0].Region.Bounds()
	g.allocations++
	a := &Allocation{ID: g.allocations, Memory: device.Host, Buffer: b.Buffer, Result: true, tracker: region.NewTracker(box, region.Nobody)}
	result := Array{a, region.Layout{Box: box}, b.ElemSize}
	for _, s := range c.Sources {
		g.receive(b, result, s.Message)
	}
	g.gather(b, result, c.Region, true)
	for i := range c.Gathering {
		g.command = &c.Gathering[i]
		g.newLowering(b, g.command, []home{{box.Region(), result}}, func(home, grid.Box) {}).run()
	}
	// The program may change its copy at once, so what is sent on from it must have left.
	g.command = c
	g.emit(&Instruction{Kind: instrgraph.Signal, EndsTask: true}, result.writing(box.Region()))
}
