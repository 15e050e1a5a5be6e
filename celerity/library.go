package celerity

import (
	"unsafe"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/internal/run/submit"
	"github.com/celerity-go/celerity/taskgraph"
)

// A Device tells a library task which GPU it enqueues work on.
type Device struct {
	backend string
	chunk   grid.Box
	stream  unsafe.Pointer
}

// Backend returns "cuda" or "hip".
func (d *Device) Backend() string { return d.backend }

// Chunk returns this device's part of the task's range.
func (d *Device) Chunk() grid.Box { return d.chunk }

// Stream returns the cudaStream_t or hipStream_t to enqueue the work on.
func (d *Device) Stream() unsafe.Pointer { return d.stream }

// Library submits a task that calls cuBLAS, cuFFT or your own device code. The
// range is split into one chunk for each device, which is never cut further.
// Each accessor's Memory method gives its pointer, box and strides; see [Dense].
//
// On a GPU, RunDevice is called with the device's context current. It must only
// enqueue work on the stream: the data may not be there yet, and it must neither
// wait nor use At and Set. On the CPU, RunHost is called instead and does the work.
func Library[L any, P interface {
	*L
	RunDevice(*Device) error
	RunHost(*Host) error
}](q *Queue, rng grid.Box, t L, opts ...TaskOption) {
	call := func(bound unsafe.Pointer, chunk grid.Box, stream unsafe.Pointer) error {
		if q.stream.OnGPUs() {
			return P((*L)(bound)).RunDevice(&Device{q.Backend(), chunk, stream})
		}
		return P((*L)(bound)).RunHost(&Host{rank: q.stream.Rank, chunk: chunk})
	}
	var options submit.Options
	merge(&options, taskgraph.Library, opts)
	submit.Call(q.stream, &task.Task{Kind: taskgraph.Library, Site: q.stream.Sites().Caller(1), Callback: task.Callback{Call: call}}, &t, rng, &options)
}
