// Package celerity runs one Go program on a laptop or on a cluster of GPUs,
// with the same bits on both.
//
// A program makes buffers (package buffer) and submits kernels over ranges of
// indices. Each accessor of a kernel has a range mapper (package rangemapper)
// that says which elements a part of the range touches. From that alone the
// runtime splits the work over ranks and devices, moves the data, and hides the
// moving behind the computing. Tasks behave as if they ran one after another,
// in the order of their submission.
//
// [Run] calls the program once on every rank, and every rank must submit the
// same tasks. The runtime checks that they do.
//
// Submits return at once, and return nothing. The first failure on any rank
// ends the run on every rank: later submits do nothing, waits return the error,
// and so does Run.
package celerity

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"time"

	"github.com/celerity-go/celerity/internal/job"
)

// ErrDryRun is what [Future.Wait] returns in a dry run, which computes no data.
var ErrDryRun = job.ErrDryRun

// Run calls program once on each rank of this process, concurrently if there
// are several, and returns when all its tasks have finished on all ranks. Every
// process of a job gets the same error. Settings come from the CELERITY_
// variables and then from the options.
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
	j := &job.Job{
		Settings: job.FromEnvironment(os.Environ()), Stop: stop, Abort: abort,
		Program: func(r *job.Rank) error { return program(newQueue(r)) },
	}
	for _, o := range opts {
		if o.apply != nil {
			o.apply(&j.Settings)
		}
	}
	return j.Run()
}

// Main is [Run] for a main function: it prints an error once for the whole job,
// and exits. SIGINT, SIGTERM and SIGUSR1 cancel the run's context. Another one,
// a second or more later, fails the run even if the program calls Stopping.
func Main(program func(*Queue) error, opts ...Option) {
	stop, abort := watchSignals()
	outcome := run(stop, abort, program, opts)
	if outcome.Err == nil || errors.Is(outcome.Err, ErrDryRun) {
		Exit(0)
	}
	if outcome.Speaks {
		fmt.Fprintf(os.Stderr, "%s: %v\n", filepath.Base(os.Args[0]), outcome.Err)
	} else if !outcome.Connected {
		time.Sleep(2 * time.Second) // or the launcher kills the rank that speaks before it has
	}
	Exit(1)
}

// Exit is os.Exit that first shuts MPI down, if [Run] has started it.
func Exit(code int) { job.Exit(code) }

func watchSignals() (stop, abort context.Context) {
	stop, requestStop := context.WithCancelCause(context.Background())
	abort, requestAbort := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, stopSignals...)
	go func() {
		requestStop(fmt.Errorf("stopped by a signal (%v)", <-signals))
		first := time.Now()
		for s := range signals {
			// A launcher may pass on a signal that the rank has had already.
			if time.Since(first) > time.Second {
				requestAbort(fmt.Errorf("stopped by a second signal (%v)", s))
				signal.Stop(signals)
			}
		}
	}()
	return stop, abort
}
