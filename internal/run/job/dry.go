package job

import (
	"cmp"
	"context"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
)

// runDry schedules the program as the middle rank of a job, and executes nothing.
func (j *Job) runDry() error {
	if err := j.checkReports(0); err != nil {
		return err
	}
	info := device.Info{Name: j.Backend, Devices: max(j.Devices, 1), HostAddressable: j.Backend != "cuda" && j.Backend != "hip"}
	if info.Name == "auto" {
		info.Name = "cpu"
	}
	r := j.newRank(machine.Uniform(j.DryRun, info.Devices), j.DryRun/2, info, false, nil, finishAtOnce, new(tracing))
	r.start()()
	err := cmp.Or(r.awaitNotifier(), context.Cause(r.ctx))
	if err == nil {
		err = cmp.Or(r.report(func(s scheduler.Stats) ([]scheduler.Stats, error) { return []scheduler.Stats{s}, nil }), r.dryEnd)
	}
	r.Fail(errEnded)
	r.saves.discard()
	return cmp.Or(err, r.given.free())
}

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
