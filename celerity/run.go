package celerity

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/celerity-go/celerity/internal/run/job"
	"github.com/celerity-go/celerity/internal/run/settings"
	"github.com/celerity-go/celerity/internal/run/submit"
)

// ErrDryRun is what [Future.Wait] returns in a dry run, which computes no data.
var ErrDryRun = job.ErrDryRun

// Run calls program once on each rank of this process, concurrently if there
// are several, and returns when all its tasks have finished on all ranks. Every
// process of a job gets the same error. Settings come from the CELERITY_
// variables and then from the options.
//
// If the program returns an error or panics, the saves that it has submitted are
// finished first. After any other failure, the error names those that are not.
// A failed run does not wait for a kernel that never ends, which keeps its thread
// and the rank's memory.
//
// When ctx is cancelled, [Queue.Stopping] turns true. If the program has not
// called Stopping by then, the run fails instead.
//
// Under an MPI launcher Run starts MPI, unless that has been done. A process in
// which it did must end by calling [Exit].
func Run(ctx context.Context, program func(*Queue) error, opts ...Option) error {
	return run(ctx, context.Background(), program, opts).Err
}

func run(stop, abort context.Context, program func(*Queue) error, opts []Option) job.Outcome {
	j := newJob(stop, abort, opts)
	j.Program = func(s *submit.Stream) error { return program(newQueue(s)) }
	return j.Run()
}

func newJob(stop, abort context.Context, opts []Option) *job.Job {
	j := &job.Job{Settings: settings.FromEnvironment(os.Environ()), Stop: stop, Abort: abort}
	for _, o := range opts {
		if o.apply != nil {
			o.apply(&j.Settings)
		}
	}
	return j
}

// Main is [Run] for a main function: it prints an error once for the whole job,
// and exits. SIGINT, SIGTERM and SIGUSR1 cancel the run's context. Another one,
// a second or more later, fails the run even if the program calls Stopping.
func Main(program func(*Queue) error, opts ...Option) {
	stop, abort := watchSignals()
	context.AfterFunc(abort, func() {
		// A rank that is starting or closing may be waiting inside MPI.
		time.Sleep(4500 * time.Millisecond)
		job.PrintError(context.Cause(abort))
		os.Exit(1)
	})
	outcome := run(stop, abort, program, opts)
	if outcome.Err == nil || errors.Is(outcome.Err, ErrDryRun) {
		Exit(0)
	}
	if outcome.Speaks {
		job.PrintError(outcome.Err)
	} else if !outcome.Connected {
		time.Sleep(2 * time.Second) // or the launcher kills the rank that speaks before it has
	}
	Exit(1)
}

// Exit is os.Exit that first shuts MPI down, if [Run] or [Open] has started it. Before that
// it closes each [Runtime] that is still open, and with a code other than 0 fails it. If the
// code is 0 and Close returns an error, Exit prints that and exits with 1.
func Exit(code int) { job.Exit(code) }
