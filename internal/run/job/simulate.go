package job

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device/hostmem"
	"github.com/celerity-go/celerity/internal/files/recording"
	"github.com/celerity-go/celerity/internal/plan/scheduler"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/internal/run/settings"
	"github.com/celerity-go/celerity/internal/run/simulator"
	"github.com/celerity-go/celerity/internal/run/submit"
)

// A simulation is the submit.Runner of a simulated run. It gives the program's requests
// to the simulator, which has a scheduler for every rank.
type simulation struct {
	rank     *submit.Rank
	recorded *recording.Reader // the results of a real run's fences; nil if there is no recording
	fences   int               // how many fences have been submitted
	records  int               // how many of those a recording has

	mu sync.Mutex // guards the simulator, since a fence may be awaited on any goroutine
	*simulator.Simulator
}

// runSimulated runs the simulation that the job's context asks for, or else the one in the
// file that CELERITY_SIMULATE names. The result then goes back into that file.
func (j *Job) runSimulated() error {
	if request := simulator.Requested(j.Stop); request != nil {
		return j.simulate(request)
	}
	request, err := simulator.ReadRequest(j.Simulate)
	if err != nil {
		return fmt.Errorf("%sSIMULATE: %w", settings.Prefix, err)
	}
	err = j.simulate(request)
	if request.Result == nil {
		// The file carries the error too, since the program may not print it.
		request.Failure = err.Error()
	}
	return cmp.Or(request.WriteFile(j.Simulate), err)
}

func (j *Job) simulate(request *simulator.Request) (err error) {
	request.Result = nil
	laidOut, s := *request, new(simulation)
	laidOut.DevicesPerRank = min(cmp.Or(request.DevicesPerRank, j.Devices, 1), request.Devices)
	s.Simulator, err = simulator.New(&laidOut)
	if err != nil {
		return err
	}
	if request.Recorded != "" {
		s.recorded, err = recording.Open(request.Recorded)
		if err != nil {
			return err
		}
		defer s.recorded.Close()
	}
	j.Machine = cmp.Or(j.Machine, request.Machine)
	s.rank = j.describe(0, s.Topology, s.Info)
	s.rank.DryRun, s.rank.Capacity = true, cmp.Or(j.DeviceBytes, int(request.Machine.Device.CapacityBytes))
	defer s.rank.Fail(submit.ErrEnded)
	s.Start(s.rank.Context, func(rank int) scheduler.Config {
		return j.scheduling(s.Topology, rank, s.Info, request.Machine.Node.GPUAwareMPI, rank == 0)
	}, j.Trace != "")
	if _, err := j.newRank(s.rank, s, nil).runWithoutData(); err != nil {
		return err
	}
	request.Result, err = s.finish(j.Trace)
	return err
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

// Take hands a request to the simulator. The program sees its task finish at once, since
// only simulated time passes.
func (s *simulation) Take(request scheduler.Request) {
	if request.Notify != nil {
		request.Notify()
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.Submit(request); err != nil {
		s.rank.Fail(err)
	} else if t := request.Task; t != nil && t.Done != nil {
		close(t.Done)
	}
}

func (*simulation) Keep(data unsafe.Pointer, bytes int) (*hostmem.Block, error) {
	return freedBlock(data, bytes)
}

func (s *simulation) HasResults() bool { return s.recorded != nil }

func (s *simulation) Fence(t *task.Task, bytes int) func() error {
	s.fences++
	if !t.Unrecorded {
		s.records++
	}
	number, record := s.fences, s.records
	return sync.OnceValue(func() error { return s.await(t, number, record, bytes) })
}

// await makes the simulated ranks wait for a fence, and fetches its recorded result.
func (s *simulation) await(fence *task.Task, number, record, bytes int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.rank.Failed() {
		return context.Cause(s.rank.Context)
	}
	if err := s.Await(number); err != nil {
		s.rank.Fail(err)
		return err
	}
	if fence.Unrecorded {
		return ErrDryRun
	}
	if s.recorded == nil {
		s.Unanswered(fence.Site)
		return ErrDryRun
	}
	if err := s.recorded.Read(record, unsafe.Slice((*byte)(fence.Result), bytes)); err != nil {
		err = fence.Explain(err)
		s.rank.Fail(err)
		return err
	}
	return nil
}
