package celerity

import (
	"context"
	"fmt"

	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/run/submit"
)

// owner is embedded in a Queue, so that package buffer finds the stream behind it.
type owner = storage.Owner

// A Queue takes the buffers and tasks of one rank. That of [Run] belongs to the
// goroutine that the program is called on, and that of a [Runtime] to one goroutine
// at a time. Only Rank, Ranks, Devices, AllDevices, Backend, DryRun, Context, Helper
// and Fail may always be called. Any other use from elsewhere, such as from a host
// task, ends the run with an error.
type Queue struct {
	_ [0]func() // queues are not comparable
	owner
	stream *submit.Stream
}

func newQueue(s *submit.Stream) *Queue { return &Queue{owner: storage.NewOwner(s), stream: s} }

// Rank returns this rank's number, from 0. It is for output: which tasks are
// submitted must not depend on it. In a dry run it is 0.
func (q *Queue) Rank() int { return q.stream.Number }

// Ranks returns the number of ranks.
func (q *Queue) Ranks() int { return q.stream.Topology.Ranks() }

// Devices returns the number of this rank's devices.
func (q *Queue) Devices() int { return q.stream.Devices }

// AllDevices returns the number of devices of all ranks together.
func (q *Queue) AllDevices() int { return q.stream.Topology.Devices() }

// Backend returns "cpu", "go", "cuda" or "hip".
func (q *Queue) Backend() string { return q.stream.Backend }

// DryRun reports whether tasks are only scheduled, and not executed.
func (q *Queue) DryRun() bool { return q.stream.DryRun }

// Context returns a context that is cancelled when the run fails or ends.
func (q *Queue) Context() context.Context { return q.stream.Context }

// Barrier waits until every rank has finished all the tasks submitted so far.
// Every rank must call it. It is for timing: no program needs it to be right.
func (q *Queue) Barrier() error { return q.stream.Barrier(q.stream.Sites().Caller(1)) }

// Flush starts the tasks that lookahead is holding back. They start without it
// too, at the latest a quarter of a second after the last submit. But the first
// kernels on a new shape of buffer may wait, for the choice of its split, until
// 64 tasks or a task of another kind have come. Flush and Notify end that
// wait only in a [Runtime] that has no other ranks.
func (q *Queue) Flush() { q.stream.Flush() }

// Stopping reports whether the job has been asked to stop, or has failed. It
// turns true at the same call on every rank, so that they can write a checkpoint
// and return. Every rank must call it alike; once a time step is cheap. It keeps
// the program about 40 ms ahead of the devices at most, or two steps, or a second
// where those run tile by tile. If cheap steps turn dear while their tasks stay alike,
// up to 256 of them may run first.
func (q *Queue) Stopping() bool { return q.stream.Stopping() }

// Notify calls f after the tasks submitted so far have finished on this rank: a
// few tasks later, or when it has none left. It is for showing progress, and not
// for waiting: it adds no task, so the kernels that [Queue.Flush] cannot start hold it
// up too. Ranks need not call it alike. The functions run in turn on a goroutine
// of their own, and should not block it: a barrier waits up to 5 s for them.
func (q *Queue) Notify(f func()) { q.stream.Notify(f) }

// Helper marks the calling function as part of a library, as testing.T.Helper does.
// Errors, traces and reports then name the line of the library's caller for the tasks
// and buffers that the function makes. Call it first in each function that submits, and
// in each one that lies between that and the user. It takes a few nanoseconds.
func (q *Queue) Helper() { q.stream.Sites().MarkCaller() }

// Fail ends the run on every rank with an error, unless that is nil. It is for a library's
// function that returns no error, as submits do not. The run's error wraps err, and names
// the calling line or, after [Queue.Helper], that of the library's caller.
//
// Fail returns, and later submits do nothing. As when the program returns an error,
// the saves that it has submitted are finished first.
func (q *Queue) Fail(err error) {
	if err != nil {
		q.stream.Refuse(fmt.Errorf("at %s: %w", q.stream.Sites().Caller(1), err))
	}
}
