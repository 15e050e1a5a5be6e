package celerity

import (
	"fmt"
	"unsafe"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/callsite"
	"github.com/celerity-go/celerity/internal/device/hostmem"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/internal/run/job"
	"github.com/celerity-go/celerity/internal/transport/agreement"
	"github.com/celerity-go/celerity/rangemapper"
	"github.com/celerity-go/celerity/taskgraph"
)

// A Future is data on its way to the program. It has no test for readiness,
// since the ranks would get different answers and diverge.
type Future[V any] struct {
	rank     *job.Rank
	done     chan struct{}
	agreed   *agreement.Agreement
	fence    *job.Fence
	pointer  *V
	position int
}

// Wait returns the data, or the error that ended the run. It waits only for the
// tasks that produce the data. In a dry run it returns [ErrDryRun].
// Any goroutine may call it, but a host task only for a fence that came before it.
func (f *Future[V]) Wait() (V, error) {
	f.rank.CheckWait(f.position)
	err := f.rank.Await(f.done)
	if err == nil && f.agreed != nil {
		err = f.rank.Await(f.agreed.Done)
	}
	if err == nil {
		err = f.rank.Fetched(f.fence)
	}
	if err != nil {
		var none V
		return none, err
	}
	return *f.pointer, nil
}

// Fence gives each rank its own row-major copy of a buffer, as the tasks
// submitted so far leave it. Every rank must call it.
func Fence[T any](q *Queue, b buffer.Of[T]) *Future[[]T] { return fenceBox(q, b, b.Bounds()) }

// FenceBox is [Fence] for a part of a buffer.
func FenceBox[T any](q *Queue, b buffer.Of[T], box grid.Box) *Future[[]T] { return fenceBox(q, b, box) }

// FenceValue is [Fence] for a scalar.
func FenceValue[T any](q *Queue, s buffer.Scalar[T]) *Future[T] {
	f := &Future[T]{rank: q.rank}
	if t := q.newFence(storage.Of(s), s.Bounds(), callsite.Caller(1)); t != nil {
		value := new(T)
		t.Result, f.done, f.pointer = unsafe.Pointer(value), t.Done, value
		f.fence = q.rank.NewFence(t, int(unsafe.Sizeof(*value)))
		f.agreed, f.position = q.rank.Submit(t, t.Hash(0)), q.rank.Position()
	}
	return f
}

func fenceBox[T any](q *Queue, b buffer.Of[T], box grid.Box) *Future[[]T] {
	f := &Future[[]T]{rank: q.rank, pointer: new([]T)}
	if t := q.newFence(storage.Of(b), box, callsite.Caller(2)); t != nil {
		if q.rank.FencesHaveData() {
			var err error
			if *f.pointer, err = hostmem.Make[T](q.rank.Account, box.Count()); err != nil {
				record := storage.Of(b)
				q.rank.Fail(t.Explain(fmt.Errorf("each rank's copy of %s needs %d bytes: %w", record, box.Count()*record.ElemSize, err)))
				return f
			}
		}
		t.Result, f.done = unsafe.Pointer(unsafe.SliceData(*f.pointer)), t.Done
		f.fence = q.rank.NewFence(t, len(*f.pointer)*storage.Of(b).ElemSize)
		f.agreed, f.position = q.rank.Submit(t, t.Hash(0)), q.rank.Position()
	}
	return f
}

// newFence returns a fence that lacks its Result, or nil if the run has failed.
func (q *Queue) newFence(b *storage.Buffer, box grid.Box, site callsite.Site) *task.Task {
	if !q.rank.Accepts() {
		return nil
	}
	t := &task.Task{Kind: taskgraph.Fence, Site: site, Split: q.everyRank, Done: make(chan struct{})}
	err := q.rank.CheckUsable(b)
	switch {
	case err != nil:
	case box.Dims() != b.Bounds.Dims() || !b.Bounds.Covers(box):
		err = fmt.Errorf("the box %s is not a part of %s, whose bounds are %s", box, b, b.Bounds)
	}
	if err != nil {
		q.rank.Fail(t.Explain(err))
		return nil
	}
	t.Accesses = []task.Access{{Buffer: b, Mapper: rangemapper.Fixed(box), Mode: access.Read}}
	if q.rank.Settings().Check {
		q.followElements(t) // nothing comes after a read
	}
	return t
}
