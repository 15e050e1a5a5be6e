package job

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"sync"
	"time"

	"github.com/celerity-go/celerity/internal/base/bell"
	"github.com/celerity-go/celerity/internal/device/hostmem"
	"github.com/celerity-go/celerity/internal/files/recording"
	"github.com/celerity-go/celerity/internal/run/executor"
	"github.com/celerity-go/celerity/internal/run/settings"
	"github.com/celerity-go/celerity/internal/run/simulator"
	"github.com/celerity-go/celerity/internal/run/submit"
	"github.com/celerity-go/celerity/internal/transport"
	"github.com/celerity-go/celerity/internal/transport/inproc"
	"github.com/celerity-go/celerity/internal/transport/launcher"
	"github.com/celerity-go/celerity/internal/transport/mpi"
)

// A Job is a program and how to run it.
type Job struct {
	settings.Settings
	Program func(*submit.Stream) error
	// Stop asks the program to end: through Stopping if it calls that, and
	// otherwise by failing the run. Abort always fails it.
	Stop, Abort context.Context

	embedded   bool // the Program lends its stream to a host, which may leave it idle
	supervisor supervisor
	tally      *hostmem.Tally    // counts the ranks' memory; nil unless all ranks are in this process
	recorder   *recording.Writer // records the results of rank 0's fences; nil unless that is asked for
}

// An Outcome is how a job ended, as one process sees it.
type Outcome struct {
	Err error
	// Speaks is set on one process of the job: the one to print Err.
	Speaks bool
	// Connected is set if every process has the outcome before any exits.
	Connected bool
}

// Run runs the program on each of this process's ranks.
func (j *Job) Run() Outcome {
	j.supervisor.failed = bell.New()
	launched, ok := launcher.Detect()
	simulated := j.Simulate != "" || simulator.Requested(j.Stop) != nil
	if j.Record != "" && (simulated || j.DryRun > 0) {
		j.Fail(fmt.Errorf("%sRECORD needs a real run, not a dry or a simulated one", settings.Prefix))
	}
	if !simulated && (j.Communicator != nil || ok && launched.Ranks != 1) {
		return j.runUnderMPI(launched)
	}
	o := Outcome{Err: j.Err, Speaks: true, Connected: true}
	switch {
	case o.Err != nil:
	case simulated:
		o.Err = j.runSimulated()
	case j.DryRun > 0:
		o.Err = j.runDry()
	default:
		o.Err = j.recording(true, j.runInProcess)
	}
	return o
}

func (j *Job) runInProcess() error {
	ranks, ended := max(j.Ranks, 1), make(chan error, 1)
	go func() { ended <- j.runRanks(ranks) }()
	_, err := j.supervisor.await(ended, kernelGrace)
	if failure, ok := err.(*transport.Failure); ok && ranks == 1 {
		return failure.Err
	}
	return err
}

func (j *Job) runRanks(ranks int) error {
	j.tally = hostmem.NewTally(ranks)
	network := inproc.New(ranks)
	if j.Test.Shuffle != 0 {
		network = inproc.NewShuffled(ranks, j.Test.Shuffle)
	}
	verdicts := make([]error, ranks)
	var running sync.WaitGroup
	for rank := range ranks {
		running.Go(func() {
			lockThread(func() {
				inbox := executor.NewInbox()
				verdicts[rank] = j.runRank(inbox, network.Open(rank, inbox.Wake))
			})
		})
	}
	running.Wait()
	return cmp.Or(verdicts...)
}

func (j *Job) runUnderMPI(launched launcher.Job) (o Outcome) {
	if j.Ranks > 0 || j.DryRun > 0 {
		j.Fail(fmt.Errorf("%sRANKS and %sDRY_RUN run in one process, and cannot be used under an MPI launcher", settings.Prefix, settings.Prefix))
	}
	lockThread(func() {
		net, release, err := j.openMPI()
		defer release()
		if err != nil {
			o = Outcome{Err: err, Speaks: launched.Rank == 0}
			return
		}
		o = Outcome{Speaks: net.Info().Rank == 0, Connected: true}
		if o.Speaks && !net.Info().AnyThread {
			j.logger(0).Info("MPI runs without MPI_THREAD_MULTIPLE, so host tasks get no communicator")
		}
		o.Err = j.recording(o.Speaks, func() error { return j.runConnected(net) })
	})
	return o
}

// runConnected runs this process's rank of an MPI job.
func (j *Job) runConnected(net transport.Transport) error {
	ended := make(chan error, 1)
	run := func() { ended <- j.runRank(executor.NewInbox(), net) }
	await := func() error {
		// Higher ranks wait longer, so that if several are stuck, the lowest reports the error.
		turn := time.Duration(min(bits.Len(uint(net.Info().Rank)), 4)) * 250 * time.Millisecond
		connected, err := j.supervisor.await(ended, kernelGrace+turn)
		if connected {
			mpi.Abort(err)
		}
		return err
	}
	if net.Info().AnyThread {
		go lockThread(run)
		return await()
	}
	// MPI may be called only on this thread, so Run cannot return before the rank does.
	verdict := make(chan error, 1)
	go func() { verdict <- await() }()
	run()
	return <-verdict
}
