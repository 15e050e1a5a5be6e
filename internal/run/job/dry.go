package job

import (
	"cmp"
	"context"
	"errors"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/device/hostmem"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/internal/run/submit"
)

// ErrDryRun is what a fence yields in a dry run.
var ErrDryRun = errors.New("a dry run computes no data")

// runDry schedules the program as the middle rank of a job, and executes nothing.
func (j *Job) runDry() error {
	if err := j.checkReports(0); err != nil {
		return err
	}
	info := device.Info{Name: j.Backend, Devices: max(j.Devices, 1), HostAddressable: !device.IsGPU(j.Backend)}
	if info.Name == "auto" {
		info.Name = "cpu"
	}
	middle, topology := cmp.Or(j.Test.DryRank, j.DryRun/2), machine.Uniform(j.DryRun, info.Devices)
	described := j.describe(middle, topology, info)
	described.Number, described.DryRun = 0, true
	p := j.newPlanning(described, j.scheduling(topology, middle, info, false, true), finishAtOnce)
	r := j.newRank(described, dryRunner{p}, nil)
	r.startScheduler(p)
	lackedData, err := r.runWithoutData()
	if err == nil {
		err = cmp.Or(p.report(func(s scheduler.Stats) ([]scheduler.Stats, error) {
			s.Moves = r.stream.Moves()
			return []scheduler.Stats{s}, nil
		}), lackedData)
	}
	r.Fail(submit.ErrEnded)
	return err
}

// runWithoutData runs the program of a dry or a simulated run to its end. That it returns
// ErrDryRun is no failure, since what it has submitted until then still counts: such an
// error is returned as lackedData.
func (r *rank) runWithoutData() (lackedData, failure error) {
	r.startProgram(func(err error) {
		if errors.Is(err, ErrDryRun) {
			lackedData = err
		} else {
			r.Fail(err)
		}
	})
	r.running.Wait()
	failure = cmp.Or(r.stream.AwaitNotified(), context.Cause(r.Context))
	r.stream.Saves.Discard()
	return lackedData, failure
}

// A dryRunner is the submit.Runner of a dry run.
type dryRunner struct{ *planning }

func (dryRunner) Keep(data unsafe.Pointer, bytes int) (*hostmem.Block, error) {
	return freedBlock(data, bytes)
}

func (dryRunner) HasResults() bool { return false }

func (dryRunner) Fence(*task.Task, int) func() error { return func() error { return ErrDryRun } }

// freedBlock stands for the initial data of a buffer where no executor will read or free it.
func freedBlock(data unsafe.Pointer, bytes int) (*hostmem.Block, error) {
	block, err := hostmem.Clone(nil, data, bytes)
	if err != nil {
		return nil, err
	}
	return block, block.Free()
}

// finishAtOnce takes the place of the executor in a dry run: it reports each task as
// finished, and runs nothing.
func finishAtOnce(_ context.Context, work []scheduler.Work) error {
	for _, w := range work {
		for _, notify := range w.Task.Notify {
			notify()
		}
		if w.Task.Done != nil {
			close(w.Task.Done)
		}
		w.Task.Release()
	}
	return nil
}
