// Package command turns each task into one rank's commands: its chunks, and
// the boxes that it sends to and receives from other ranks.
//
// Every rank keeps the same record of who wrote each part of each buffer, and
// who holds copies. The record names distributions, never ranks, so it is small
// and a rank finds its peers through the mappers' inverses. Both ends of a
// transfer derive the same messages in the same order from it, and the n-th
// message from one rank to another meets the n-th receive there. Nothing is
// announced or negotiated.
//
// Where the record and a task's mapper show a collective, its messages are those
// of a schedule from package collective instead.
package command

import (
	"github.com/celerity-go/celerity/commandgraph"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/reduce"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/task"
)

// A Batch is a rank's commands for one task, in order.
type Batch struct {
	Task     *task.Task
	Commands []Command
}

// A Command is one step of a rank. Kind says which fields count.
type Command struct {
	Kind   commandgraph.Kind
	Buffer *storage.Buffer
	// Region is what is invalidated or resolved, what a collective brings to the
	// rank, or the part of a fence that the rank already holds.
	Region grid.Region
	// Note names the collective that the command is, or is a part of.
	Note string
	// Paced marks sends that run beside kernels, and give way to those needed sooner.
	Paced bool

	Message          // Push, Await
	Device   int     // Await: a device that needs the box, or OnHost
	Partial  Partial // Push: the source, if not the buffer. Discard: only its ID counts.
	Chunks   []Chunk // Execute
	Partials []int   // Execute: for each access that reduces, the ID of its Partial
	Borrowed []int   // Execute: the accesses that are transient reads
	Cut      Cut     // Execute
	Feeds    bool    // Execute: other ranks wait for its results

	Sources  []Source         // Fence. Resolve, in the order of combining.
	Operator *reduce.Operator // Resolve, and a Collective that combines
	KeepsOld bool             // the same: the buffer's value is a contribution

	Needs     []Need    // Collective, Borrow
	Schedule  *Schedule // Collective
	Gathering []Command // Fence: the collectives that fill the rest
}

// OnHost is the device of work that runs on the rank's host.
const OnHost = -1

// A Message is a box on its way to or from another rank.
type Message struct {
	Peer int
	Box  grid.Box
}

// A Chunk is a part of a task that runs on this rank.
type Chunk struct {
	Box     grid.Box
	Device  int           // of this rank, or OnHost
	Regions []grid.Region // one for each access of the task
}

// A Partial is the result that one device has of one or more reductions.
type Partial struct {
	ID     int // from 1
	Device int
}

// A Source is a box that comes in a message or, if Partial.ID is set, from a
// partial result on this rank.
type Source struct {
	Message
	Partial Partial
}

// A Need is a region that a device of this rank, or its host, is about to read.
type Need struct {
	Region grid.Region
	Device int
}
