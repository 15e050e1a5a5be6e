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
	"github.com/celerity-go/celerity/internal/run/trace"
	"github.com/celerity-go/celerity/internal/run/trace/record"
	"github.com/celerity-go/celerity/internal/transport"
)

// tracing records one rank's part of a trace. Its zero value records nothing.
type tracing struct {
	observer  executor.Observer
	scheduled func(began, ended time.Duration, tasks int)
	moved     func(trace.Move)
	run       *record.Run
}

// startTracing begins a rank's trace, if one is asked for. Every rank calls it before its
// program starts.
func (j *Job) startTracing(net transport.Transport, topology *machine.Topology, info device.Info) (*tracing, error) {
	if j.Trace == "" {
		return new(tracing), nil
	}
	run, err := record.Start(net, record.Config{Path: j.Trace, Backend: info.Name, Topology: topology, Clock: record.ProcessClock()})
	if err != nil {
		return nil, traceError(err)
	}
	if info.Orders {
		run.StreamName = gpu.StreamName
	}
	return &tracing{run.Observe, run.Scheduled, run.Moved, run}, nil
}

// finish completes the trace, or abandons it after a failure, and returns the rank's error.
// It is called once the executor has stopped. If the run has not failed, every rank calls
// it, so it may use the transport.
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

// salvage writes what it can of a failed run's trace, once the transport is closed. It only
// prints an error of its own, so that the verdict stays the run's error.
func (t *tracing) salvage(verdict error) {
	if t.run == nil || verdict == nil {
		return
	}
	if err := t.run.Salvage(verdict); err != nil {
		fmt.Fprintln(os.Stderr, traceError(err))
	}
}

// traceError puts the name of CELERITY_TRACE before an error, unless that is another rank's.
func traceError(err error) error {
	if _, remote := errors.AsType[*transport.Failure](err); remote || err == nil {
		return err
	}
	return fmt.Errorf("%sTRACE: %w", settings.Prefix, err)
}
