package cpu

import (
	"github.com/celerity-go/celerity/internal/base/fifo"
	"github.com/celerity-go/celerity/internal/device"
)

// A priority orders work: the lowest goes first.
type priority uint8

const (
	urgent  priority = iota // copies and sums that a message waits for
	feeding                 // kernels that one does
	moving                  // copies, fills and sums, which are short and unblock kernels
	computing
	sweeping // chains, which run ahead of what other ranks may be waiting for
	priorities
)

func priorityOf(op *device.Op) priority {
	switch {
	case op.Urgent && op.Kind == device.KindLaunch:
		return feeding
	case op.Urgent:
		return urgent
	case op.Kind == device.KindLaunch:
		return computing
	case op.Kind == device.KindSweep:
		return sweeping
	}
	return moving
}

// A queue holds work by priority, and then in order of arrival.
type queue[T any] struct {
	count int
	lines [priorities]fifo.Queue[T]
}

func (q *queue[T]) empty() bool { return q.count == 0 }

func (q *queue[T]) push(v T, p priority) {
	q.lines[p].Push(v)
	q.count++
}

// priority returns that of the first value.
func (q *queue[T]) priority() priority {
	p := urgent
	for q.lines[p].Len() == 0 {
		p++
	}
	return p
}

func (q *queue[T]) first() T { return q.lines[q.priority()].Front() }

func (q *queue[T]) pop() T {
	q.count--
	return q.lines[q.priority()].Pop()
}
