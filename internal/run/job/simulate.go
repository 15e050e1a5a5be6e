package job

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/celerity-go/celerity/internal/files/recording"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
	"github.com/celerity-go/celerity/internal/run/simulator"
)

// A simulation is a dry run whose requests go to the simulator, in place of one
// rank's scheduler.
type simulation struct {
	mu sync.Mutex // a Future may be awaited on any goroutine
	*simulator.Simulator
	recorded *recording.Reader // or nil
}

// runSimulated answers the request of the context, or that of the tool's file.
func (j *Job) runSimulated() error {
	if request := simulator.Requested(j.Stop); request != nil {
		return j.simulate(request)
	}
	request, err := simulator.ReadRequest(j.Simulate)
	if err != nil {
		return fmt.Errorf("%sSIMULATE: %w", prefix, err)
	}
	err = j.simulate(request)
	if request.Result == nil {
		// The program may keep the error to itself.
		request.Failure = err.Error()
	}
	return cmp.Or(request.WriteFile(j.Simulate), err)
}

func (j *Job) simulate(request *simulator.Request) (err error) {
	request.Result = nil
	laidOut, s := *request, new(simulation)
	laidOut.DevicesPerRank = min(cmp.Or(request.DevicesPerRank, j.Devices, 1), request.Devices)
	if s.Simulator, err = simulator.New(&laidOut); err != nil {
		return err
	}
	if request.Recorded != "" {
		if s.recorded, err = recording.Open(request.Recorded); err != nil {
			return err
		}
		defer s.recorded.Close()
	}
	j.simulation, j.DryRun, j.Backend = s, s.Topology.Ranks(), s.Info.Name
	j.Machine = cmp.Or(j.Machine, request.Machine)
	r := newRank(j, s.Topology, 0, s.Info)
	s.Start(r.ctx, func(rank int) scheduler.Config {
		settings := j.Settings
		if rank > 0 { // the first speaks for all
			settings.Explain = nil
		}
		return settings.scheduling(s.Topology, rank, s.Info, request.Machine.Node.GPUAwareMPI)
	}, j.Trace != "")
	r.start()()
	if err = cmp.Or(r.awaitNotifier(), context.Cause(r.ctx)); err == nil {
		request.Result, err = s.finish(j.Trace)
	}
	r.Fail(errEnded)
	r.saves.discard()
	return cmp.Or(err, r.given.free())
}

func (s *simulation) finish(tracePath string) (*simulator.Result, error) {
	result, err := s.Finish()
	if err == nil && tracePath != "" {
		err = s.Trace(filepath.Base(os.Args[0])).WriteFile(tracePath)
	}
	if err != nil {
		return nil, err
	}
	if s.recorded != nil && s.recorded.Arguments != arguments() {
		result.Warnings = append(result.Warnings, fmt.Sprintf("the recorded run had other arguments: %s", s.recorded.Arguments))
	}
	return result, nil
}

// submit plays a request. To the program, all is finished at once.
func (s *simulation) submit(r *Rank, request scheduler.Request) {
	if request.Notify != nil {
		request.Notify()
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.Submit(request); err != nil {
		r.Fail(err)
	} else if t := request.Task; t != nil && t.Done != nil {
		close(t.Done)
	}
}

// await makes the simulated ranks wait for a fence, and fetches its recorded result.
func (s *simulation) await(r *Rank, f *Fence) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Failed() {
		return context.Cause(r.ctx)
	}
	err := s.Await(f.number)
	switch {
	case err != nil:
	case s.recorded == nil:
		s.Unanswered(f.task.Site)
		return ErrDryRun
	default:
		if err = s.recorded.Read(f.number, f.data()); err != nil {
			err = f.task.Explain(err)
		}
	}
	if err != nil {
		r.Fail(err)
	}
	return err
}
