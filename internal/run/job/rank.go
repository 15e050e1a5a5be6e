package job

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/internal/run/submit"
)

// A rank is one rank's program and the goroutines that serve it, in any kind of run.
type rank struct {
	*submit.Rank
	job     *Job
	stream  *submit.Stream
	running sync.WaitGroup // counts the program's goroutine and the scheduler's
}

// describe returns the facts about a rank that its stream needs in every kind of run.
func (j *Job) describe(number int, topology *machine.Topology, info device.Info) *submit.Rank {
	r := &submit.Rank{Number: number, Topology: topology, Backend: info.Name, Devices: info.Devices, Capacity: j.DeviceBytes, Settings: &j.Settings, Log: j.logger(number)}
	r.MostThreads = max(j.Threads, 1)
	r.Context, r.Fail = context.WithCancelCause(context.WithoutCancel(j.Stop))
	return r
}

func (j *Job) logger(rank int) *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: j.Log})).With("rank", rank)
}

func (j *Job) newRank(described *submit.Rank, runner submit.Runner, peers *submit.Peers) *rank {
	return &rank{Rank: described, job: j, stream: submit.NewStream(described, runner, peers)}
}

// startScheduler runs a scheduler on a goroutine of its own.
func (r *rank) startScheduler(p *planning) {
	r.running.Go(func() {
		if err := p.scheduler.Run(r.Context, p.queue); err != nil {
			r.Fail(err)
		}
	})
}

// startProgram runs the program on a goroutine of its own. If it returns an error or
// panics, fail is called on that goroutine.
func (r *rank) startProgram(fail func(error)) {
	unwatchAbort := context.AfterFunc(r.job.Abort, func() { r.Fail(context.Cause(r.job.Abort)) })
	unwatchStop := context.AfterFunc(r.job.Stop, func() {
		if !r.stream.Listening() {
			r.Fail(context.Cause(r.job.Stop))
		}
	})
	context.AfterFunc(r.Context, func() {
		unwatchAbort()
		unwatchStop()
	})
	r.running.Go(func() {
		r.stream.Begin()
		err := errors.New("the program's goroutine exited")
		defer func() {
			if err != nil {
				fail(err)
			}
			r.stream.End()
		}()
		err = task.Guard(func() error {
			if err := r.job.CheckGrid(r.Topology.Devices()); err != nil {
				return err
			}
			return r.job.Program(r.stream)
		})
	})
}
