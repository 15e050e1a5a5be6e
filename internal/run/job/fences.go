package job

import (
	"fmt"
	"os"
	"sync"
	"unsafe"

	"github.com/celerity-go/celerity/internal/files/recording"
	"github.com/celerity-go/celerity/internal/plan/task"
)

// A Fence is one of a run that is recorded or simulated. Elsewhere it is nil.
type Fence struct {
	task          *task.Task
	number, bytes int
	first         sync.Once // later, the program may have changed the data
	err           error
}

func (f *Fence) data() []byte { return unsafe.Slice((*byte)(f.task.Result), f.bytes) }

// FencesHaveData reports whether a fence needs memory for its result.
func (r *Rank) FencesHaveData() bool {
	return !r.DryRun() || r.job.simulation != nil && r.job.simulation.recorded != nil
}

// NewFence numbers a fence of so many bytes, which is about to be submitted.
func (r *Rank) NewFence(t *task.Task, bytes int) *Fence {
	if r.job.simulation == nil && (r.job.recorder == nil || r.rank != 0) {
		return nil
	}
	r.job.fences++
	return &Fence{task: t, number: r.job.fences, bytes: bytes}
}

// Fetched is called when the program has waited for a fence. It reports why
// there is no data, if there is none. Any goroutine may call it.
func (r *Rank) Fetched(f *Fence) error {
	switch {
	case f == nil && r.DryRun():
		return ErrDryRun
	case f == nil:
		return nil
	}
	f.first.Do(func() {
		if s := r.job.simulation; s != nil {
			f.err = s.await(r, f)
		} else if f.err = recordError(r.job.recorder.Add(f.number, f.data())); f.err != nil {
			r.Fail(f.err)
		}
	})
	return f.err
}

// recording calls run, and records its fences if this process has rank 0.
func (j *Job) recording(hasRankZero bool, run func() error) (err error) {
	if j.Record == "" || !hasRankZero {
		return run()
	}
	if j.recorder, err = recording.Create(j.Record); err != nil {
		j.Fail(recordError(err)) // the run passes it on to the other ranks
		return run()
	}
	defer j.recorder.Discard()
	if err := run(); err != nil {
		return err
	}
	return recordError(j.recorder.Commit(arguments()))
}

func arguments() string { return fmt.Sprintf("%q", os.Args[1:]) }

func recordError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%sRECORD: %w", prefix, err)
}
