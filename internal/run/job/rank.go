package job

import (
	"context"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/celerity-go/celerity/internal/base/bell"
	"github.com/celerity-go/celerity/internal/base/callsite"
	"github.com/celerity-go/celerity/internal/base/checks"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/device/hostmem"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/model/stopwatch"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/internal/run/executor"
	"github.com/celerity-go/celerity/internal/transport/agreement"
	"github.com/celerity-go/celerity/taskgraph"
)

// The kinds of step that a program takes.
const (
	stepKernel = iota
	stepHost
	stepLibrary
	stepFence
	stepCreate
	stepFree
	stepBarrier
	stepStopping
	stepEnd
	stepCollective
)

// stepNames is what a report of diverging ranks calls them.
var stepNames = []string{
	stepKernel: "a kernel", stepHost: "a host task", stepLibrary: "a library task", stepFence: "a fence", stepCreate: "a new buffer",
	stepFree: "a Free", stepBarrier: "a barrier", stepStopping: "a call of Stopping", stepEnd: "the end of the program",
	stepCollective: "a collective",
}

var stepOf = map[taskgraph.Kind]int{
	taskgraph.Kernel: stepKernel, taskgraph.Host: stepHost, taskgraph.Library: stepLibrary,
	taskgraph.Fence: stepFence, taskgraph.Create: stepCreate, taskgraph.Free: stepFree, taskgraph.Collective: stepCollective,
}

// A Rank is the runtime as one rank's program sees it. Unless a method says
// otherwise, only the program's goroutine calls it.
type Rank struct {
	Topology *machine.Topology
	Backend  string
	Devices  int
	Log      *slog.Logger
	Account  *hostmem.Account // nil in a dry run

	job             *Job
	rank            int
	communicator    int
	hasCommunicator bool

	ctx     context.Context
	cancel  context.CancelCauseFunc
	running sync.WaitGroup
	dryEnd  error

	goroutine    uintptr  // the program's
	runningTasks sync.Map // from a goroutine to its runningTask
	submits      int      // but for kernels

	queue     *scheduler.Queue
	scheduler *scheduler.Scheduler
	graphs    *scheduler.Graphs
	inbox     *executor.Inbox // nil in a dry run
	ledger    *agreement.Ledger
	stopping  stopping
	drift     drift
	buffers   int
	frees     int
	given     givenBlocks
	backlog   backlog
	saves     saves
	notifier  notifier
	held      held
	began     time.Time
	watch     stopwatch.Watch
}

func newRank(j *Job, topology *machine.Topology, rank int, info device.Info) *Rank {
	r := &Rank{
		Topology: topology, Backend: info.Name, Devices: info.Devices, job: j, rank: rank,
		Log:   j.logger(rank),
		queue: scheduler.NewQueue(), ledger: agreement.NewLedger(stepNames), backlog: backlog{alive: map[int]*hostmem.Block{}},
		saves: saves{finished: bell.New()}, stopping: stopping{sites: map[callsite.Site]int{}},
	}
	r.ctx, r.cancel = context.WithCancelCause(context.WithoutCancel(j.Stop))
	return r
}

func (s *Settings) logger(rank int) *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: s.Log})).With("rank", rank)
}

// Settings returns how the job is run.
func (r *Rank) Settings() *Settings { return &r.job.Settings }

// Rank returns the rank's number. A dry run has one rank to speak for all: 0.
func (r *Rank) Rank() int {
	if r.DryRun() {
		return 0
	}
	return r.rank
}

// DryRun reports whether nothing is executed.
func (r *Rank) DryRun() bool { return r.job.DryRun > 0 }

// Compared reports whether there are other ranks to compare tasks with.
func (r *Rank) Compared() bool { return checks.Divergence && r.Topology.Ranks() > 1 && !r.DryRun() }

// Communicator returns the MPI communicator of collective host tasks.
func (r *Rank) Communicator() (handle int, ok bool) { return r.communicator, r.hasCommunicator }

// Context is cancelled when the run fails or ends. Any goroutine may call it.
func (r *Rank) Context() context.Context { return r.ctx }

// Fail ends the run on every rank, unless it has ended. Any goroutine may call it.
func (r *Rank) Fail(err error) { r.cancel(err) }

// Failed reports whether further submits are in vain.
func (r *Rank) Failed() bool { return r.ctx.Err() != nil }

// WarnOnce logs a warning, once for the whole job.
func (r *Rank) WarnOnce(message string, args ...any) {
	if r.Rank() != 0 {
		return
	}
	if _, given := r.job.warned.LoadOrStore(message, true); !given {
		r.Log.Warn(message, args...)
	}
}

func (r *Rank) request(req scheduler.Request) {
	if r.held.settle != nil && r.holds(req) {
		return
	}
	switch s := r.job.simulation; {
	case r.Failed():
	case s != nil:
		s.submit(r, req)
	default:
		r.queue.Put(r.ctx, req)
	}
}

// note enters a step in the ledger. If now is set, it returns an agreement on
// all steps so far.
func (r *Rank) note(s agreement.Step, now bool) (a *agreement.Agreement) {
	if !r.Compared() || r.Failed() {
		return nil
	}
	if due := r.ledger.Add(s); now {
		a = r.ledger.Close()
		r.inbox.Enter(a)
	} else if due {
		r.agreeRoutinely()
	}
	return a
}

// SubmitKernel is Submit for a kernel. It does not look into the task, which is
// seldom in the cache.
func (r *Rank) SubmitKernel(t *task.Task, site callsite.Site, hash uint64) {
	r.watch.Task()
	r.note(agreement.Step{Hash: hash, What: stepKernel, Site: site}, false)
	r.request(scheduler.Request{Task: t})
}

// Frees returns how many buffers the program has freed.
func (r *Rank) Frees() int { return r.frees }

// Submit schedules a task with the given digest. Neither a host task nor the
// result of a fence, which are how data leaves the runtime, goes ahead of the
// task's Agreement.
func (r *Rank) Submit(t *task.Task, hash uint64) (fenced *agreement.Agreement) {
	r.watch.Task()
	a := r.note(agreement.Step{Hash: hash, What: stepOf[t.Kind], Site: t.Site}, t.Kind == taskgraph.Host || t.Kind == taskgraph.Fence)
	switch r.submits++; t.Kind {
	case taskgraph.Host:
		t.Agreement = a
		r.stopping.left -= hostSteps
		fallthrough
	case taskgraph.Library:
		r.stopping.happensAt(t.Site)
		r.track(t)
	case taskgraph.Free:
		r.frees++
	}
	r.request(scheduler.Request{Task: t})
	return a
}

// Await waits for a channel to close, or the run to fail.
func (r *Rank) Await(done <-chan struct{}) error {
	select {
	case <-done:
	case <-r.ctx.Done():
		select {
		case <-done:
		default:
			return context.Cause(r.ctx)
		}
	}
	return nil
}

// Barrier waits until every rank has finished all that was submitted.
func (r *Rank) Barrier(site callsite.Site) error {
	if !r.Accepts() {
		return context.Cause(r.ctx)
	}
	defer func() { r.watch.Barrier(time.Since(r.began).Seconds()) }()
	r.stopping.happensAt(site)
	t := r.epoch(site, false)
	done := t.Done
	if t.Agreement != nil {
		done = t.Agreement.Done
	}
	if err := r.Await(done); err != nil {
		return err
	}
	return r.awaitNotifier()
}

func (r *Rank) epoch(site callsite.Site, last bool) *task.Task {
	step := agreement.Step{What: stepBarrier, Site: site}
	if last {
		step.What = stepEnd
	}
	r.note(step, true)
	t := &task.Task{Kind: taskgraph.Epoch, Site: site, Last: last, Done: make(chan struct{})}
	if !r.DryRun() {
		t.Agreement = r.ledger.Close()
	}
	r.request(scheduler.Request{Task: t})
	return t
}

// Flush releases what lookahead holds.
func (r *Rank) Flush() {
	if r.Accepts() {
		r.request(scheduler.Request{Flush: true})
	}
}
