// Package command turns each task into one rank's commands: its chunks, and the boxes
// that it sends to and receives from other ranks.
//
// # An example
//
// Two ranks have written u[0,4) and u[4,8). The next task writes v, and each of its items
// reads its neighbours in u. Rank 0 gets this [Batch]:
//
//	push u[3,4) to rank 1
//	await u[4,5) from rank 1
//	execute the chunk [0,4)
//	invalidate v[4,8)
//
// Rank 1 derives the mirror image. Nothing is announced or negotiated: both ends of a
// transfer derive the same messages in the same order, and the n-th message from one rank
// to another meets the n-th receive there.
//
// # Who holds what
//
// That works because every rank keeps the same record of each buffer. It maps each part
// to a holding: the distribution that wrote the part, and those that have read it since
// and so hold copies. A distribution is a split with a mapper. The record never names a
// rank, so it does not grow with the job, and a rank finds its peers through the mappers'
// inverses. Only the writer sends. A write forgets all copies, and a transient read
// leaves none.
//
// # Messages
//
// What one chunk has produced of a buffer for one set of another rank's chunks is cut into
// parcels: each large box, and all the rest. Small parcels for the same chunks then share a
// [Message], whichever of the task's buffers they are of, since those chunks wait for all of
// them anyway. So a stencil over seven fields sends each neighbour one message, and so does a
// mapper that picks thousands of single elements. See mail.go for what is kept apart.
//
// # Exchanges
//
// An exchange copies elements to other indices. Its task lists the transfers, and each rank
// picks out its own (routed.go). To the record it is a task that reads one region and writes another.
//
// # Reductions
//
// A reduction sends nothing at first. It leaves a [Partial] on each device that has a
// chunk, which together are one contribution, and the value is pending. Later reductions
// add to it in place. The first task that reads the value has it resolved, and one that
// overwrites it has it discarded.
//
// # Collectives
//
// Before a box travels point to point, package route is asked whether its owners and
// readers make up a collective. If so, one [Collective] replaces the pushes and awaits.
//
// Commands have no edges, since only instructions order execution. A [Recorder] works
// some out for inspection.
package command
