package job

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/celerity-go/celerity/internal/base/bell"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/internal/plan/tiling"
	"github.com/celerity-go/celerity/internal/run/balance"
	"github.com/celerity-go/celerity/internal/run/executor"
	"github.com/celerity-go/celerity/internal/run/submit"
	"github.com/celerity-go/celerity/internal/transport"
	"github.com/celerity-go/celerity/internal/transport/collective"
	"github.com/celerity-go/celerity/internal/transport/mpi"
	"github.com/celerity-go/celerity/internal/transport/nearby"
)

// After a failure, the user's code gets a grace period to notice and return. It may be
// waiting for something that will never come, and no failure may hang a job.
const grace = time.Second

// slabBytes is how much of a large array is moved at a time when it is resized on the CPU.
// The resize needs only that much memory beyond the new array.
const slabBytes = 16 << 20

// equipment is what a rank of a real run has opened before its program starts.
type equipment struct {
	portion
	inbox    *executor.Inbox
	net      transport.Transport
	backend  device.Backend
	topology *machine.Topology
	// leastCapacity is that of the smallest device of the job.
	leastCapacity int
	tracing       *tracing
	vendors       []collective.Algorithm // the vendors' collectives that every rank has
	executor      *executor.Executor
	meter         *balance.Meter // nil unless the run is balanced
}

// runRank is the life of one rank of a real run, on the goroutine that becomes its
// executor. It returns the verdict.
func (j *Job) runRank(inbox *executor.Inbox, net transport.Transport) error {
	if j.Err != nil {
		return closeWith(net, j.Err, true)
	}
	if err := j.checkReports(net.Info().Rank); err != nil {
		return closeWith(net, err, true)
	}
	part, err := j.share(net)
	if part.tallyFile != nil {
		defer part.tallyFile.Close()
	}
	if err != nil {
		_, relayed := errors.AsType[*transport.Failure](err)
		return closeWith(net, err, !relayed)
	}
	part.Wake, part.Timed = inbox.Wake, j.Trace != ""
	backend, err := j.openBackend(net.Info().Rank, part.Config)
	if err != nil {
		return closeWith(net, err, false)
	}
	e := &equipment{portion: part, inbox: inbox, net: net, backend: backend}
	if err := j.connect(e); err != nil {
		return cmp.Or(closeWith(e.net, err, false), backend.Close())
	}
	// No program may fail before all ranks have connected, or Open would succeed on only some.
	// A failure that cuts this exchange short reaches the executor too.
	_, _ = exchange(e.net, struct{}{})
	r := j.newLiveRank(e, net)
	executed, judged := j.supervisor.add(r.rank)
	return r.stream.Recognise(r.close(r.execute(executed), judged))
}

// connect completes the equipment of a rank that has its transport and its backend. It
// builds further transports on the first, and leaves the outermost in e even after an error.
func (j *Job) connect(e *equipment) (err error) {
	opened, info := e.net, e.backend.Info()
	e.topology, e.leastCapacity, err = j.survey(e.net, info, cmp.Or(j.DeviceBytes, e.capacity()), &e.portion)
	if err == nil {
		e.tracing, err = j.startTracing(e.net, e.topology, info)
	}
	if err == nil {
		e.net, err = j.routeMessages(e.net, info)
	}
	if sharesProcess := e.net.Info().Wakes; err == nil && !sharesProcess {
		e.net, err = nearby.Join(e.net, info.HostAddressable || !e.net.TakesDevicePointers(info.Name))
	}
	if err == nil {
		e.net, e.vendors, err = j.openVendors(opened, e.net, e.topology, e.backend)
	}
	if err == nil {
		e.meter = j.newMeter(e, info)
		config := executor.Config{SpareCore: e.spareCore, Account: e.account, Observer: e.tracing.observer, Meter: e.meter}
		if j.tiles(info) {
			config.Tiles = &tiling.Limits{Threads: info.Threads, Cache: cmp.Or(j.Test.CacheBytes, info.Cache), Tiny: j.Test.TinyTiles}
		}
		e.executor, err = executor.New(e.inbox, e.backend, e.net, config)
	}
	return err
}

// newMeter returns what times the rank's devices, or nil if the run is not balanced. That is
// alike on all ranks.
func (j *Job) newMeter(e *equipment, info device.Info) *balance.Meter {
	// CPU devices that share their cores get them as they need them.
	shared := !device.IsGPU(info.Name) && (e.topology.Ranks() == 1 || e.crowded)
	// A check takes most of the time, and whether a limit on memory holds must not depend on a clock.
	unfit := j.Check || e.limited
	if e.topology.Devices() == 1 || j.Test.RandomCuts == 0 && (!j.Balance || shared || unfit) {
		return nil
	}
	lo, hi := e.topology.DevicesOf(e.net.Info().Rank)
	return balance.NewMeter(lo, hi, device.IsGPU(info.Name))
}

// capacity returns about what each of the rank's devices can hold, or 0 if that is not known.
func (e *equipment) capacity() int {
	info := e.backend.Info()
	return cmp.Or(info.Capacity, e.account.Share()/info.Devices)
}

// A liveRank is a rank of a real run.
type liveRank struct {
	*rank
	*equipment
	runner *liveRunner
}

// newLiveRank is also given the transport that e's are built on.
func (j *Job) newLiveRank(e *equipment, opened transport.Transport) *liveRank {
	number, info := e.net.Info().Rank, e.backend.Info()
	described := j.describe(number, e.topology, info)
	described.Account, described.Capacity, described.MostThreads = e.account, e.leastCapacity, e.mostThreads
	described.Roused, described.Moved = bell.New(), e.tracing.moved
	if handle, ok := e.net.Communicator(); ok {
		described.Communicator, described.Borrowings = &handle, mpi.Borrowings(opened)
	}

	config := j.scheduling(e.topology, number, info, e.net.TakesDevicePointers(info.Name), number == 0)
	config.Memory.Capacity, config.Memory.SlabBytes = e.capacity(), slabBytes
	config.Scheduled, config.Drained, config.Collectives = e.tracing.scheduled, e.inbox.Drained, j.dispatcher(info, e.vendors...)
	runner := &liveRunner{planning: j.newPlanning(described, config, func(ctx context.Context, work []scheduler.Work) error {
		described.Roused.Ring()
		return e.inbox.Submit(ctx, work)
	})}
	if number == 0 {
		runner.recorder = j.recorder
	}
	e.inbox.SetBudget(j.budget())
	return &liveRank{j.newRank(described, runner, &submit.Peers{Enter: e.inbox.Enter, Stop: j.Stop, Meter: e.meter, Nudge: e.inbox.Nudge}), e, runner}
}

// execute runs the program, and writes the reports if it succeeds. It calls executed when
// the executor has stopped.
func (r *liveRank) execute(executed func()) error {
	r.Log.Info("started", "ranks", r.Topology.Ranks(), "backend", r.Backend, "devices", r.Rank.Devices, "threads", r.Threads)
	r.startScheduler(r.runner.planning)
	r.startProgram(r.stream.FailAfterSaves)
	go r.watchOver()
	err := task.Guard(func() error { return r.executor.Run(r.Context) })
	executed()
	if err == nil {
		r.running.Wait()
		err = r.stream.AwaitNotified()
	}
	if err == nil {
		times := r.stream.Times()
		err = r.runner.report(func(s scheduler.Stats) ([]scheduler.Stats, error) {
			s.Devices, s.Threads, s.Cores, s.Times = r.Rank.Devices, r.Threads, runtime.NumCPU(), times
			s.Moves = r.stream.Moves()
			return exchange(r.net, s)
		})
	}
	return r.tracing.finish(r.net, err)
}

// close ends a rank with its own error, or nil, and returns the verdict. It calls judged
// when only the backend is left to close.
func (r *liveRank) close(err error, judged func(verdict error)) error {
	// An error that was given to Fail comes from the program or from a check of its calls,
	// and not from executing a task.
	ofProgram := r.Failed() && errors.Is(err, context.Cause(r.Context))
	r.Fail(cmp.Or(err, submit.ErrEnded))

	hostTasksEnded := endsWithin(grace, r.executor.WaitForHostTasks)
	if err != nil {
		if r.Number == 0 { // wait briefly, so that the error also names the saves that the program was about to submit
			endsWithin(grace/10, r.running.Wait)
		}
		err = r.discardDrafts(err)
	}
	verdict := closeWith(r.net, err, ofProgram)
	r.tracing.salvage(verdict)
	endsWithin(grace, func() {
		r.running.Wait()
		_ = r.stream.AwaitNotified() // the verdict stands
	})
	r.stream.Saves.Discard()
	judged(verdict)
	if !hostTasksEnded {
		if r.Communicator != nil {
			mpi.Straggling(r.executor.WaitForHostTasks)
		}
		return cmp.Or(verdict, r.executor.Close()) // a host task may still touch its memory, which therefore stays
	}
	return cmp.Or(verdict, r.backend.Close(), r.executor.Close(), r.runner.given.free())
}

// endsWithin reports whether wait returns in time.
func endsWithin(limit time.Duration, wait func()) bool {
	ended := make(chan struct{})
	go func() {
		wait()
		close(ended)
	}()
	select {
	case <-ended:
		return true
	case <-time.After(limit):
		return false
	}
}
