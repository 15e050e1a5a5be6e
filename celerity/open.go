package celerity

import (
	"context"

	"github.com/celerity-go/celerity/internal/run/job"
)

// A Runtime is this process's rank of a job, inside a program that has a life of its own:
// a server, a GUI, or another simulation. While it has no work it uses no CPU to speak of.
type Runtime struct {
	job   *job.Embedded
	queue *Queue
}

// Open starts this process's rank, for a program that cannot be one function for [Run].
// Every process of the job calls it, and then submits the same tasks. It takes the
// settings that Run does, but refuses more than one rank in the process.
//
// Open leaves signals to the program. When ctx is cancelled, [Queue.Stopping] turns true.
// If the program has not called Stopping by then, the run fails instead.
//
// Under an MPI launcher Open starts MPI, unless that has been done. A process in
// which it did must end by calling [Exit]. A program that starts MPI itself asks for
// MPI_THREAD_MULTIPLE.
func Open(ctx context.Context, opts ...Option) (*Runtime, error) {
	embedded, err := newJob(ctx, context.Background(), opts).Open()
	if err != nil {
		return nil, err
	}
	return &Runtime{embedded, newQueue(embedded.Stream)}, nil
}

// Queue returns the runtime's queue. Any goroutine may use it, but for those of its own
// tasks. The calls must come one after another, as under a mutex: two that overlap fail
// the run. After a failure or Close, submits do nothing and waits return an error.
func (r *Runtime) Queue() *Queue { return r.queue }

// Close waits until all tasks have finished on all ranks, frees what the runtime holds,
// and returns what [Run] would. Every process must call it, also after a failure. Further
// calls return the same, and the futures of a run that has not failed keep their data.
func (r *Runtime) Close() error { return r.job.Close() }
