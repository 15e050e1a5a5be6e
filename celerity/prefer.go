package celerity

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/run/submit"
	"github.com/celerity-go/celerity/taskgraph"
)

// Prefer says where a buffer is best kept: where the options would cut a kernel over its
// bounds. Later kernels that use the buffer element by element, and have no hint or
// placement of their own, are cut in the same places. Buffers of the same shape that those
// kernels write take on the preference, unless they have one.
//
// With no options, the buffer is left to the runtime, and takes on no other's preference.
//
// Prefer moves no data and changes no result. It is for a library that leaves its output
// cut in an unusual way, so that its user's kernels go to the data.
//
//go:noinline
func Prefer(q *Queue, b buffer.Any, opts ...TaskOption) {
	var options submit.Options
	merge(&options, taskgraph.Kernel, opts)
	q.stream.Prefer(storage.Of(b), &options)
}
