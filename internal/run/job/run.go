package job

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/celerity-go/celerity/internal/base/callsite"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/device/hostmem"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/internal/run/executor"
	"github.com/celerity-go/celerity/internal/transport"
	"github.com/celerity-go/celerity/internal/transport/collective"
	"github.com/celerity-go/celerity/internal/transport/mpi"
	"github.com/celerity-go/celerity/internal/transport/nearby"
)

// After a failure, the user's code gets this long to notice and return. It may
// be waiting for something that will never come, and no failure may hang a job.
const grace = time.Second

// slabBytes is how much more memory than its new array a large resize takes on the CPU.
const slabBytes = 16 << 20

// ErrDryRun is what a fence yields in a dry run.
var ErrDryRun = errors.New("a dry run computes no data")

var errEnded = errors.New("the run has ended")

// runRank is the life of one rank, on the goroutine that becomes its executor.
// It returns the verdict that all ranks share.
func (j *Job) runRank(inbox *executor.Inbox, net transport.Transport) error {
	if j.Err != nil {
		return closeWith(net, j.Err, true)
	}
	if err := j.checkReports(net.Info().Rank); err != nil {
		return closeWith(net, err, true)
	}
	config, err := j.share(net)
	if config.tallyFile != nil {
		defer config.tallyFile.Close()
	}
	if err != nil {
		_, relayed := errors.AsType[*transport.Failure](err)
		return closeWith(net, err, !relayed)
	}
	config.Wake, config.Timed = inbox.Wake, j.Trace != ""
	backend, err := openBackend(j.Backend, config.Config)
	if err != nil {
		return closeWith(net, err, false)
	}
	topology, err := j.survey(net, backend.Info())
	var traced *tracing
	if err == nil {
		traced, err = j.startTracing(net, topology, backend.Info())
	}
	opened := net
	if err == nil {
		net, err = j.routeMessages(net, backend.Info())
	}
	if info := backend.Info(); err == nil && !net.Info().Wakes { // or the ranks share a process
		net, err = nearby.Join(net, info.HostAddressable || !net.TakesDevicePointers(info.Name))
	}
	var extra []collective.Algorithm
	if err == nil {
		net, extra, err = j.openVendors(opened, net, topology, backend)
	}
	var exec *executor.Executor
	if err == nil {
		exec, err = executor.New(inbox, backend, net, executor.Config{SpareCore: config.spareCore, Account: config.account, Observer: traced.observer})
	}
	if err != nil {
		return cmp.Or(closeWith(net, err, false), backend.Close())
	}

	r := j.newRank(topology, net.Info().Rank, backend.Info(), net.TakesDevicePointers(backend.Info().Name), config.account, inbox.Submit, traced, extra...)
	r.inbox = inbox
	inbox.SetBudget(j.budget())
	r.communicator, r.hasCommunicator = net.Communicator()
	r.Log.Info("started", "ranks", topology.Ranks(), "backend", r.Backend, "devices", r.Devices, "threads", config.Threads)
	executed, judged := j.supervisor.add(r)
	waitForRank := r.start()
	go r.watchOver(exec, net)
	err = task.Guard(func() error { return exec.Run(r.ctx) })
	if executed(); err == nil {
		waitForRank()
		err = r.awaitNotifier()
	}
	if err == nil {
		times := r.watch.Times(time.Since(r.began).Seconds())
		err = r.report(func(s scheduler.Stats) ([]scheduler.Stats, error) {
			s.Devices, s.Threads, s.Cores, s.Times = r.Devices, config.Threads, runtime.NumCPU(), times
			return exchange(net, s)
		})
	}
	err = traced.finish(net, err)
	ofProgram := r.failedWith(err)
	r.Fail(cmp.Or(err, errEnded))

	hostTasksEnded := endsWithin(grace, exec.WaitForHostTasks)
	if err != nil {
		if r.rank == 0 { // which then also names the saves that the program was about to submit
			endsWithin(grace/10, waitForRank)
		}
		err = r.discardDrafts(err)
	}
	verdict := closeWith(net, err, ofProgram)
	traced.salvage(verdict)
	endsWithin(grace, func() {
		waitForRank()
		_ = r.awaitNotifier() // the verdict stands
	})
	r.saves.discard()
	judged(verdict)
	if !hostTasksEnded {
		if r.hasCommunicator {
			mpi.Straggling(exec.WaitForHostTasks)
		}
		return cmp.Or(verdict, exec.Close()) // one may still touch its memory, which therefore stays
	}
	return cmp.Or(verdict, backend.Close(), exec.Close(), r.given.free())
}

func (j *Job) newRank(topology *machine.Topology, rank int, info device.Info, sendable bool, account *hostmem.Account, sink scheduler.Sink, traced *tracing, extra ...collective.Algorithm) *Rank {
	r := newRank(j, topology, rank, info)
	if j.Inspect != nil || j.Graphs != "" {
		r.graphs = new(scheduler.Graphs)
	}
	config := j.scheduling(topology, rank, info, sendable)
	if r.Account = account; account != nil {
		config.Memory.Capacity, config.Memory.SlabBytes = cmp.Or(info.Capacity, account.Share()/info.Devices), slabBytes
	}
	// Ranks of one process copy their messages themselves. Tests that shuffle
	// those messages get the instructions of a run under MPI.
	config.Memory.HeapSendable = j.Ranks > 0 && j.Shuffle == 0
	config.Graphs, config.Scheduled, config.Collectives = r.graphs, traced.scheduled, j.dispatcher(extra...)
	r.scheduler = scheduler.New(config, sink)
	return r
}

// start runs the program and the scheduler. It returns a function that waits for both.
func (r *Rank) start() (wait func()) {
	r.began = time.Now()
	unwatchAbort := context.AfterFunc(r.job.Abort, func() { r.Fail(context.Cause(r.job.Abort)) })
	unwatchStop := context.AfterFunc(r.job.Stop, func() {
		if !r.stopping.listening.Load() {
			r.Fail(context.Cause(r.job.Stop))
		}
	})
	context.AfterFunc(r.ctx, func() {
		unwatchAbort()
		unwatchStop()
	})
	if r.job.simulation == nil { // which has a scheduler for every rank
		r.running.Go(func() {
			if err := r.scheduler.Run(r.ctx, r.queue); err != nil {
				r.Fail(err)
			}
		})
	}
	r.running.Go(func() {
		r.goroutine = callsite.Goroutine()
		err := errors.New("the program's goroutine exited")
		defer func() {
			if r.DryRun() && errors.Is(err, ErrDryRun) {
				r.dryEnd, err = err, nil
			}
			if err != nil {
				r.failAfterSaves(err)
			}
			r.epoch(0, true)
		}()
		err = task.Guard(func() error { return r.job.Program(r) })
	})
	return r.running.Wait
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
