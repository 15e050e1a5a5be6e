package celerity

import (
	"context"
	"unsafe"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/internal/run/submit"
	"github.com/celerity-go/celerity/taskgraph"
)

// A Host tells a task that runs on the CPU where it is.
type Host struct {
	rank       *submit.Rank
	chunk      grid.Box
	collective bool
}

// Rank returns the rank that the task runs on.
func (h *Host) Rank() int { return h.rank.Number }

// Ranks returns the number of ranks.
func (h *Host) Ranks() int { return h.rank.Topology.Ranks() }

// Chunk returns this call's part of the task's range.
func (h *Host) Chunk() grid.Box { return h.chunk }

// Context returns a context that is cancelled when the run fails. A task that
// blocks must watch it.
func (h *Host) Context() context.Context { return h.rank.Context }

// Communicator returns, in a task of [HostCollective] that runs under MPI, the
// Fortran handle (for MPI_Comm_f2c) of a communicator over all ranks.
func (h *Host) Communicator() (handle int, ok bool) {
	if !h.collective || h.rank.Communicator == nil {
		return 0, false
	}
	return *h.rank.Communicator, true
}

// HostOnce submits a host task that runs on rank 0. Its range is [0, 1).
//
// A host task is a struct of accessors and any other Go values, and its Run may
// be any Go. It is copied, and runs on a goroutine of its own while the program
// goes on. An error from it ends the run. On a rank, host tasks run in the order
// of their submission, unless they are put on different lanes with [Lane].
func HostOnce[H any, P interface {
	*H
	Run(*Host) error
}](q *Queue, t H, opts ...TaskOption) {
	submitHost[H, P](q, grid.Size(1), &t, opts, false)
}

// HostEach submits a host task (see [HostOnce]) that runs on every rank. Its
// range is [0, ranks), and each rank's chunk is its own number.
func HostEach[H any, P interface {
	*H
	Run(*Host) error
}](q *Queue, t H, opts ...TaskOption) {
	submitHost[H, P](q, grid.Size(q.Ranks()), &t, opts, false)
}

// HostFor submits a host task (see [HostOnce]) whose range is split like a
// kernel's, into one chunk for each rank. A rank that gets no items does not run it.
func HostFor[H any, P interface {
	*H
	Run(*Host) error
}](q *Queue, rng grid.Box, t H, opts ...TaskOption) {
	submitHost[H, P](q, rng, &t, opts, false)
}

// HostCollective is [HostFor] for a task that calls MPI's collectives, or a
// parallel I/O library, through [Host.Communicator]. It runs on every rank, even
// with an empty chunk, and never beside another such task.
func HostCollective[H any, P interface {
	*H
	Run(*Host) error
}](q *Queue, rng grid.Box, t H, opts ...TaskOption) {
	submitHost[H, P](q, rng, &t, opts, true)
}

func submitHost[H any, P interface {
	*H
	Run(*Host) error
}](q *Queue, rng grid.Box, value *H, opts []TaskOption, collective bool) {
	t := &task.Task{Kind: taskgraph.Host, Site: q.stream.Sites().Caller(2), Callback: task.Callback{Collective: collective}}
	if proxy, ok := any(value).(task.Proxy); ok {
		t.Title, t.Site = proxy.Origin()
	}
	t.Call = func(bound unsafe.Pointer, chunk grid.Box, _ unsafe.Pointer) error {
		return P((*H)(bound)).Run(&Host{q.stream.Rank, chunk, collective})
	}
	var options submit.Options
	merge(&options, taskgraph.Host, opts)
	submit.Call(q.stream, t, value, rng, &options)
}
