// Package bufferio moves buffers between the ranks and shared files, for
// packages npy, checkpoint and output.
//
// Everything happens in host tasks on one lane, so a rank's tasks run in the
// order of their submits, and may hand each other state in ordinary variables.
// Between ranks, order and data go through small buffers: rank 0 announces, or
// collects. Only rank 0 judges what it finds on the disk, and all ranks get its
// verdict, so a file that looks different to two ranks cannot make them submit
// different tasks.
package bufferio

import (
	"context"
	"unsafe"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/callsite"
	"github.com/celerity-go/celerity/internal/files/npyfile"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/rangemapper"
)

// A Call is the user's call that tasks are submitted for.
type Call struct {
	*celerity.Queue
	origin
}

// NewCall describes the call of the exported function that calls NewCall.
func NewCall(q *celerity.Queue, function string) Call {
	return Call{q, origin{function, storage.RegistryOf(q).Sites().Caller(2)}}
}

// An origin makes a task that embeds it a task.Proxy.
type origin struct {
	function string
	site     callsite.Site
}

func (o origin) Origin() (string, callsite.Site) { return o.function, o.site }

// Lane is the name of the lane of all tasks on files.
const Lane = "celerity files"

func onLane() celerity.TaskOption { return celerity.Lane(Lane) }

// An Accessor is one to a buffer of any element type and dimension.
type Accessor struct{ a access.Accessor }

// Access returns the accessor for a task's field.
func Access(b *storage.Buffer, m rangemapper.Mapper, mode access.Mode) Accessor {
	return Accessor{access.Accessor{Buffer: b, Mapper: m, Mode: mode}}
}

// Rows returns the bytes of the rows [lo, hi) in place, if the accessor's region has whole rows of
// a buffer with one or two axes.
func (u *Accessor) Rows(lo, hi int) []byte {
	b := u.a.Buffer
	if bytes := (hi - lo) * b.Bounds.Len(1) * b.ElemSize; bytes > 0 {
		return unsafe.Slice((*byte)(u.memory(grid.Span(lo, hi)).First), bytes)
	}
	return nil
}

// memory says where a box of the accessor's region lies.
func (u *Accessor) memory(box grid.Box) npyfile.Part {
	a := &u.a
	part := npyfile.Part{Elem: a.Buffer.Elem, Box: box}
	offset := 0
	for d := range box.Dims() {
		part.Strides[d] = a.View.Axes[d].Stride
		offset += a.View.Axes[d].Offset(box.Lo(d))
	}
	part.First, a.Exposed = unsafe.Add(a.View.Data, offset*a.Buffer.ElemSize), true
	return part
}

// MaxBuffers is the most buffers that one task on a file can use side by side.
const MaxBuffers = 9

// A visitor is given a rank's chunk of a range, and where that lies in each buffer.
type visitor = func(ctx context.Context, chunk grid.Box, memory []npyfile.Part) error

// A task's type fixes the number of its accessors, so there are three sizes of task.
type (
	noData   [0]Accessor
	oneData  [1]Accessor
	manyData [MaxBuffers]Accessor
)

type filePart[D noData | oneData | manyData] struct {
	origin
	Data  D
	visit visitor
}

func (t *filePart[D]) accessors() []Accessor {
	return unsafe.Slice((*Accessor)(unsafe.Pointer(&t.Data)), len(t.Data))
}

func (t *filePart[D]) Run(h *celerity.Host) error {
	memory := make([]npyfile.Part, len(t.Data))
	for i := range memory {
		memory[i] = t.accessors()[i].memory(h.Chunk())
	}
	return t.visit(h.Context(), h.Chunk(), memory)
}

// submit gives the accessors that are left over the last of the buffers again.
func (t filePart[D]) submit(q Call, box grid.Box, buffers []*storage.Buffer, mode access.Mode) {
	for i := range len(t.Data) {
		t.accessors()[i] = Access(buffers[min(i, len(buffers)-1)], rangemapper.OneToOne(), mode)
	}
	celerity.HostFor(q.Queue, box, t, onLane())
}

// forChunks has each rank that gets a chunk of a box visit it.
func forChunks(q Call, box grid.Box, buffers []*storage.Buffer, mode access.Mode, visit visitor) {
	switch {
	case box.Empty():
	case len(buffers) == 0:
		filePart[noData]{origin: q.origin, visit: visit}.submit(q, box, buffers, mode)
	case len(buffers) == 1:
		filePart[oneData]{origin: q.origin, visit: visit}.submit(q, box, buffers, mode)
	default:
		filePart[manyData]{origin: q.origin, visit: visit}.submit(q, box, buffers, mode)
	}
}

// forParts has each rank that gets a part of the buffer visit it.
func forParts(q Call, b *storage.Buffer, mode access.Mode, visit func(context.Context, npyfile.Part) error) {
	forChunks(q, b.Bounds, []*storage.Buffer{b}, mode, func(ctx context.Context, _ grid.Box, memory []npyfile.Part) error {
		return visit(ctx, memory[0])
	})
}

// A fileStep makes values for other ranks.
type fileStep[V any] struct {
	origin
	Out  buffer.Write1[V]
	fill func(out []V) error
}

func (t *fileStep[V]) Run(*celerity.Host) error {
	m := t.Out.Memory()
	return t.fill(t.Out.Row(m.Box.Lo(0), m.Box.Hi(0)))
}

// A fileNews takes all the values that a fileStep made.
type fileNews[V any] struct {
	origin
	In   buffer.Read1[V]
	take func(in []V) error
}

func (t *fileNews[V]) Run(*celerity.Host) error { return t.take(t.In.Row(0, t.In.Len(0))) }

// produce returns a buffer of n values that rank 0 fills. The caller frees it.
func produce[V any](q Call, n int, fill func([]V) error) buffer.Buffer1[V] {
	values := buffer.New1[V](q.Queue, n).Named("file notice")
	celerity.HostOnce(q.Queue, fileStep[V]{q.origin, values.Overwrite(rangemapper.All()), fill}, onLane())
	return values
}

// announce has rank 0 make a value, and then every rank take it.
func announce[V any](q Call, give func() (V, error), take func(V)) {
	value := produce(q, 1, func(out []V) (err error) {
		out[0], err = give()
		return err
	})
	celerity.HostEach(q.Queue, fileNews[V]{q.origin, value.Read(rangemapper.All()), func(in []V) error {
		take(in[0])
		return nil
	}}, onLane())
	value.Free()
}

// collect has every rank make n values, and then rank 0 take all, rank by rank.
func collect[V any](q Call, n int, give, take func([]V) error) {
	values := buffer.New1[V](q.Queue, q.Ranks()*n).Named("file receipts")
	own := rangemapper.Axes(rangemapper.Along(0).Scale(n, 1))
	celerity.HostEach(q.Queue, fileStep[V]{q.origin, values.Overwrite(own), give}, onLane())
	celerity.HostOnce(q.Queue, fileNews[V]{q.origin, values.Read(rangemapper.All()), take}, onLane())
	values.Free()
}

type fileFailure struct {
	origin
	err error
}

func (t *fileFailure) Run(*celerity.Host) error { return t.err }

// Fail ends the run with an error, for a submit that cannot return one.
func Fail(q Call, err error) { celerity.HostOnce(q.Queue, fileFailure{q.origin, err}, onLane()) }
