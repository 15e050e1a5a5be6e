package job

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/device/gpu"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/run/executor"
	"github.com/celerity-go/celerity/internal/run/settings"
	"github.com/celerity-go/celerity/internal/run/trace/record"
	"github.com/celerity-go/celerity/internal/transport"
)

// tracing records one rank's part of a trace. Its zero value records nothing.
type tracing struct {
	observer  executor.Observer
	scheduled func(began, ended time.Duration, tasks int)
	run       *record.Run
}

// startTracing is called by every rank, before its program starts.
func (j *Job) startTracing(net transport.Transport, topology *machine.Topology, info device.Info) (*tracing, error) {
	if j.Trace == "" {
		return new(tracing), nil
	}
	run, err := record.Start(net, record.Config{Path: j.Trace, Backend: info.Name, Topology: topology, Clock: record.ProcessClock()})
	if err != nil {
		return nil, traceError(err)
	}
	if info.Orders {
		run.LaneName = gpu.LaneName
	}
	return &tracing{run.Observe, run.Scheduled, run}, nil
}

// finish is called once the executor has stopped. If the run has not failed,
// every rank calls it, and may use the transport.
func (t *tracing) finish(net transport.Transport, failure error) error {
	if t.run == nil {
		return failure
	}
	if failure == nil {
		failure = traceError(t.run.Finish(net))
	}
	if failure != nil {
		t.run.Abandon()
	}
	return failure
}

// salvage is called once the transport is closed. The verdict stays the run's error.
func (t *tracing) salvage(verdict error) {
	if t.run == nil || verdict == nil {
		return
	}
	if err := t.run.Salvage(verdict); err != nil {
		fmt.Fprintln(os.Stderr, traceError(err))
	}
}

// traceError names the setting, unless the error is another rank's.
func traceError(err error) error {
	if _, remote := errors.AsType[*transport.Failure](err); remote || err == nil {
		return err
	}
	return fmt.Errorf("%sTRACE: %w", settings.Prefix, err)
}
