package executor

import (
	"time"

	"github.com/celerity-go/celerity/instrgraph"
	"github.com/celerity-go/celerity/internal/base/clock"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/plan/instr"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/taskgraph"
)

// An Observer is told of each instruction that has finished, on the executor's
// goroutine. It keeps neither the Event, nor its Task, nor its Op.
type Observer func(*Event)

// An Event is the life of one instruction. Its times are those of package clock.
type Event struct {
	ID int // instructions are numbered from 1, and Deps are distances back from this number
	*instr.Instruction
	Task *task.Task
	// Admitted is when the scheduler's work reached the executor. Issued and Finished
	// are 0 for work on a device, whose Op has its times, and for a horizon.
	Admitted, Issued, Finished time.Duration
	Sequence                   int        // the number of a message among those from its sender to its receiver
	Op                         *device.Op // nil unless the work ran on a device
	// Tiled is the part of a launch that has run in a chain. Op is for the rest, or nil if there is none.
	Tiled Tiled
}

// Tiled is some items that have run tile by tile. The launches of a chain take turns all the
// time, so each is given a stretch of the chain's time that is as long as its share.
type Tiled struct {
	Items        int
	Began, Ended time.Duration
}

// timeOf returns the time now, or 0 for an instruction whose Event leaves Issued and
// Finished unset, which saves reading the clock.
func timeOf(n *node) time.Duration {
	if onDevice(n.Instruction) || n.Kind == instrgraph.Horizon && n.task.Kind != taskgraph.Epoch {
		return 0
	}
	return clock.Now()
}

func (e *Executor) observe(n *node) {
	e.event = Event{ID: n.id, Instruction: n.Instruction, Task: n.task, Admitted: n.admittedAt, Issued: n.issuedAt, Finished: timeOf(n), Sequence: n.sequence}
	if onDevice(n.Instruction) {
		e.event.Op = n.op
	}
	if n.part != nil {
		e.event.Tiled = n.part.Tiled
	}
	e.observer(&e.event)
}
