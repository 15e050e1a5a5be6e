// Package instr turns a rank's commands into instructions: single allocations, frees,
// copies, sends, receives and launches, whose edges alone order execution.
//
// Everything here is local. How a rank allocates, stages or cuts its chunks never
// changes what goes on the wire.
//
// # An example
//
// One step of a stencil has the commands push, await and execute. The push becomes a
// send, after a copy that packs the box if the transport cannot use it where it lies. The
// await becomes a receive, likewise. A large chunk becomes an interior, which runs while
// the messages travel, and edges, which wait for the receive. Whichever of these first
// needs a part of a buffer in some memory also causes an allocation.
//
// # Memory
//
// An [Allocation] is a block of one memory: the host's, pinned, or a device's. An [Array]
// is an allocation seen as a box of a buffer. There are three sorts:
//
//   - A buffer's own arrays last from task to task. For each element the generator knows
//     which arrays have its latest value. [Generator.Anticipate] sees batches early, so
//     that an array can be made at its final size instead of being resized. A buffer that
//     is used by rows and by columns has an array for each, and they overlap. An array
//     whose values have all gone stale is freed, unless a loop will come back to it.
//   - Scratch memory holds a packed message or a partial result, and then goes back to a pool.
//     The messages that turn rows into columns are too large for that, and lie in the depot.
//   - A transient array holds what a transient read brings for one task, and has its own pool.
//
// # Edges
//
// No code here adds the edges of the data by hand. An instruction is emitted with its
// uses, which are the regions of allocations that it reads and writes, and it follows the
// earlier ones that those conflict with. The chunks of one task are emitted together, as
// siblings, so that none waits for another. A horizon follows everything before it, and
// stands for all of that once the next horizon is made, which bounds what is remembered.
//
// # The parts
//
// A [Generator] hands each command to one of these, with an emitter that names the task
// and the command:
//
//	launcher       chunks, cut into pieces by a cutter     execute.go overlap.go pipeline.go exchange.go
//	collectives    a route.Schedule, through a lowering    collective.go pack.go sum.go offload.go relay.go
//	reducer        partial results                         reduction.go combine.go
//	messenger      pushes and awaits                       transfer.go
//
// Those build on:
//
//	copier         many small copies as one                fragments.go
//	bufferTable    the buffers' own arrays                 buffer.go validity.go plan.go resize.go stale.go shrink.go habit.go
//	transientPool  transient arrays                        transient.go
//	scratchPool    scratch memory                          scratch.go
//	depot          the messages of redistributions         depot.go
//	allocator      allocations, frees and their limits     allocate.go budget.go
//	graph          numbers, edges and horizons             graph.go
//
// Whatever a part remembers from task to task must be covered by [Generator.State] and
// [Generator.Skip], or else by [Effects]. Replay rests on those.
//
// A lane here is always the option that makes host tasks take turns.
package instr
