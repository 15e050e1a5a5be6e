package submit

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/celerity-go/celerity/internal/base/bell"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/device/hostmem"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/internal/run/balance"
	"github.com/celerity-go/celerity/internal/run/settings"
	"github.com/celerity-go/celerity/internal/run/trace"
	"github.com/celerity-go/celerity/internal/transport/agreement"
)

// A Rank describes the rank that a program runs on, and holds the first failure of its
// run. Its fields never change, and any goroutine may call its methods.
type Rank struct {
	// Number counts from 0. It is 0 in a dry run, where one rank speaks for all.
	Number   int
	Topology *machine.Topology
	Backend  string
	Devices  int
	// MostThreads is the most threads on which any rank runs CPU kernels.
	MostThreads int
	// Capacity is the bytes that every device of the job can hold, or 0 if that is not known.
	Capacity int
	DryRun   bool // nothing is executed
	// Communicator is the MPI communicator of collective host tasks, or nil without MPI.
	Communicator *int
	// Borrowings counts the uses of Communicator: see mpi.Borrowings. It is nil without one.
	Borrowings *atomic.Int64
	// Account counts the host memory that the rank takes. It is nil in a dry run.
	Account  *hostmem.Account
	Settings *settings.Settings
	Log      *slog.Logger

	// Context is cancelled when the run fails or ends.
	Context context.Context
	// Fail ends the run on every rank, unless it has ended.
	Fail context.CancelCauseFunc
	// Roused, unless nil, is rung when an idle rank has something to watch over again.
	Roused bell.Bell
	// Moved, unless nil, is told when cuts move to balance a loop. Only the program's goroutine calls it.
	Moved func(trace.Move)

	warned sync.Map // the messages that warnOnce has logged
}

// Failed reports whether further submits are in vain.
func (r *Rank) Failed() bool { return r.Context.Err() != nil }

// OnGPUs reports whether the rank's devices are GPUs.
func (r *Rank) OnGPUs() bool { return device.IsGPU(r.Backend) }

// await waits for a channel to close, or for the run to fail.
func (r *Rank) await(done <-chan struct{}) error {
	select {
	case <-done:
	case <-r.Context.Done():
		select {
		case <-done:
		default:
			return context.Cause(r.Context)
		}
	}
	return nil
}

// warnOnce logs a warning, once for the whole job.
func (r *Rank) warnOnce(message string, args ...any) {
	if r.Number != 0 {
		return
	}
	if _, given := r.warned.LoadOrStore(message, true); !given {
		r.Log.Warn(message, args...)
	}
}

// A Runner is what lies below a stream. Package job has one for a real run, one for a
// dry run and one for a simulated run.
type Runner interface {
	// Take is given the program's requests in order. It may block.
	Take(scheduler.Request)
	// Keep copies the initial data of a buffer, and sees to it that the copy is freed.
	Keep(data unsafe.Pointer, bytes int) (*hostmem.Block, error)
	// HasResults reports whether fences are filled in, and so need memory.
	HasResults() bool
	// Fence is told of each fence, and of the size of its result, before Take is. It
	// returns nil, or a function that any goroutine calls after it has waited for the
	// fence, and that reports why there is no result if there is none.
	Fence(t *task.Task, bytes int) (fetch func() error)
}

// Peers connects a stream with those of the job's other ranks.
type Peers struct {
	// Enter starts an agreement at once, whatever tasks are waiting. Any goroutine may call it.
	Enter func(*agreement.Agreement)
	// Stop is cancelled when this process is asked to stop.
	Stop context.Context
	// Meter is the executor's, or nil if the run is not balanced. Nudge is executor.Inbox.Nudge.
	Meter *balance.Meter
	Nudge func(*agreement.Census, time.Duration)
}
