package instr

import (
	"unsafe"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/device/hostmem"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/model/reduce"
	"github.com/celerity-go/celerity/internal/model/region"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/transport/offload"
)

// An Instruction is one operation. These are the fields that count for each Kind:
//
//	Alloc                          Dst, Unreturned
//	Free                           Dst, Bytes
//	Copy                           Dst, Src, and Copy or Fragments
//	Fill                           Dst, Fill
//	Send                           Src, Bytes, Message
//	Receive                        Dst, Bytes, Message
//	Add                            Dst, Src, Bytes, Sum
//	Vendor                         Dst, Src, Bytes, Vendor
//	Launch, Host, Library, Check   Run
//	Combine                        Combine
//	Signal, Horizon                none
//
// It is one struct, and not an interface, so that the executor reaches the fields of a
// message without following a further pointer. The larger parts lie apart, or they would
// double what each launch and each horizon takes.
//
// Apart from the ExecutorNotes of its Run it never changes. It holds neither its own number
// nor its task's values, so it may be carried out for many tasks of the same shape.
type Instruction struct {
	Kind instrgraph.Kind
	// Deps says how many instructions before this one each dependency comes.
	Deps []int
	// Urgent marks work that a message, or another device, is waiting for.
	Urgent bool
	// EndsTask marks the instruction that completes a fence, horizon or epoch.
	EndsTask bool
	// Note names the collective that the instruction is a part of, if any.
	Note string
	// For is the buffer that a transfer is for: scratch memory serves many.
	For *storage.Buffer
	// Touches is the memory that the instruction uses, if Config.Tiling is set. A Run says that itself.
	Touches []Touch

	// Dst is the memory that the instruction makes, frees or writes, and Src what it reads.
	Dst, Src Place
	// Bytes is the size of a message, a sum or a vendor's collective. A Free that has
	// Bytes gives up only that many of the allocation's first pages.
	Bytes int
	// Unreturned is the bytes of the earlier frees that an Alloc does not wait for.
	Unreturned int

	Copy      *device.Copy // without the addresses
	Fragments *Fragments
	Fill      *device.Fill // without the address
	Message
	*Sum
	Vendor *offload.Call
	*Run
	*Combine
}

// A Touch is an instruction's access to a part of an allocation.
type Touch struct {
	Allocation *Allocation
	Region     grid.Region
	Writes     bool
}

// A Message is the other end of a Send or a Receive.
type Message struct {
	Peer int
	// Paced marks a send that may wait while older ones to its peer are in flight.
	Paced bool
	// Packed is nil unless the message is of several buffers.
	Packed *Packed
	// Briefs, unless 0, is how many reduce.Accumulators the message holds. They travel as
	// reduce.Briefs, whose size Bytes is. If one does not fit, they all follow in full.
	Briefs int
}

// A Sum is what an Add needs to set Dst to Src + Addend; see device.Add.
type Sum struct {
	Addend Place
	Number reduce.Number
	Rounds bool
}

// A Place is an address that the executor will know.
type Place struct {
	*Allocation
	Offset int
}

// An Allocation is a block of one memory.
type Allocation struct {
	ID     int
	Memory device.Memory
	Size   int
	Buffer *storage.Buffer // the buffer that it was first made for
	Given  bool            // it is the Given data of the task that makes its buffer
	Own    bool            // it is an array of a buffer, and so is touched by that one's indices
	Result bool            // it stands for the Result of the task at hand
	// Moved is set on an array whose pages go as those of its successor come. Of
	// that one's Size, Inherited bytes therefore take no more memory.
	Moved     bool
	Inherited int

	// Data is the address, and Block what holds it if it is Given. Those belong to the executor,
	// and the rest to the generator. After a Free, an Alloc may give them new values: see habit.
	Data  unsafe.Pointer
	Block *hostmem.Block

	scratch  bool // it is tracked as a whole, since it holds one thing after another
	tracker  region.Tracker
	recent   bool // the tracker names instructions after the horizon in effect
	touched  int  // the latest instruction that uses it, unless that was replayed
	window   *window
	inDepot  bool           // it is one of the depot's own blocks
	leases   []lease        // the parts that hold messages of the current task, in order; nil unless the depot has it
	resident *resident      // nil unless it is one of a buffer's own arrays
	pooled   bool           // it is scratch memory, or an array of the transientPool
	user     *launch.Struct // see poolUser
	lasting  bool           // it is scratch memory that is never freed
	recycled bool           // it serves one buffer of a habit after another
	// These are the horizon counts when a task last needed a resident, and most of it.
	usedAt, widelyAt int
}

// A window makes an Allocation stand for a run of another one's bytes. No
// instruction names it.
type window struct {
	Place
	tracked grid.Region // the run, as the other's tracker knows it
}

// windowAt returns an array for a box whose elements lie at a place.
// A place in the depot is tracked as all of its lease.
func windowAt(p Place, tracked grid.Region, box grid.Box, elemSize int) Array {
	if i, leased := p.lease(); leased {
		tracked = p.leases[i].tracked
	}
	a := &Allocation{Memory: p.Memory, Buffer: p.Buffer, window: &window{p, tracked}}
	return Array{a, region.Layout{Box: box}, elemSize}
}

// An Array is an allocation seen as a part of a buffer.
type Array struct {
	*Allocation
	region.Layout
	ElemSize int
}

// At returns where a box of the array starts.
func (a Array) At(box grid.Box) Place {
	if w := a.window; w != nil {
		return Place{w.Allocation, w.Offset + a.Offset(box)*a.ElemSize}
	}
	return Place{a.Allocation, a.Offset(box) * a.ElemSize}
}

// A Run is a chunk of a kernel, a host task or a library task.
type Run struct {
	Device int
	Chunk  grid.Box
	Items  launch.Items // of the chunk
	// For each access, the view without its address, and the allocation that has
	// the address: nil where the region is empty.
	Views       []access.View
	Allocations []*Allocation
	Aliased     bool
	Regions     []grid.Region
	Footprint   int // the bytes of all the Regions
	ExecutorNotes
}

// ExecutorNotes is the part of a Run that belongs to the executor's goroutine.
type ExecutorNotes struct {
	// A GPU's Plan is kept from the second launch on, which shows that the Run serves many tasks.
	Launched bool
	Plan     *launch.Plan
}

// A Combine turns partial results into the elements of a box, in host memory.
type Combine struct {
	Operator *reduce.Operator
	Into     Array
	Box      grid.Box
	KeepsOld bool
	Sources  []Source // in the order of combining
	// Unfinished says that Into takes the combined states, not elements.
	Unfinished bool
	// Further holds the Combines of the other boxes of a region.
	Further []Combine
}

// A Source is a box of partial states.
type Source struct {
	Array Array
	Box   grid.Box
	// Offset is where in its allocation the array starts, as it may within a packed message.
	Offset int
}
