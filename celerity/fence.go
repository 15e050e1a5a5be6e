package celerity

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/run/submit"
)

// A Future is data on its way to the program. It has no test for readiness,
// since the ranks would get different answers and diverge.
type Future[V any] struct {
	fence *submit.Fence
	value *V
}

// Wait returns the data, or an error: as a rule, the one that ended the run. It waits
// only for the tasks that produce the data. In a dry run it returns [ErrDryRun].
// Any goroutine may call it, but a host task only for a fence that came before it.
func (f *Future[V]) Wait() (V, error) {
	if err := f.fence.Wait(); err != nil {
		var none V
		return none, err
	}
	return *f.value, nil
}

// Fence gives each rank its own row-major copy of a buffer, as the tasks
// submitted so far leave it. Every rank must call it.
func Fence[T any](q *Queue, b buffer.Of[T]) *Future[[]T] { return fenceBox(q, b, b.Bounds()) }

// FenceBox is [Fence] for a part of a buffer. A box that is not inside the buffer
// is an error of this future alone, and the run goes on.
func FenceBox[T any](q *Queue, b buffer.Of[T], box grid.Box) *Future[[]T] { return fenceBox(q, b, box) }

// FenceValue is [Fence] for a scalar.
func FenceValue[T any](q *Queue, s buffer.Scalar[T]) *Future[T] {
	value := new(T)
	return &Future[T]{submit.FenceValue(q.stream, storage.Of(s), s.Bounds(), q.stream.Sites().Caller(1), value), value}
}

func fenceBox[T any](q *Queue, b buffer.Of[T], box grid.Box) *Future[[]T] {
	fence, elements := submit.FenceBox[T](q.stream, storage.Of(b), box, q.stream.Sites().Caller(2))
	return &Future[[]T]{fence, &elements}
}
