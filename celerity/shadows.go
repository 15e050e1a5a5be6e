package celerity

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/taskgraph"
)

// A checked run keeps what it learns about a buffer's elements in a shadow: a buffer of
// the same shape, which host tasks of its own fill and read. See races.go and unset.go.

func newShadow[T any](q *Queue, bounds grid.Box, name string) *storage.Buffer {
	switch bounds.Dims() {
	case 1:
		return storage.Of(buffer.Zeros1[T](q, bounds.Len(0)).Named(name))
	case 2:
		return storage.Of(buffer.Zeros2[T](q, bounds.Len(0), bounds.Len(1)).Named(name))
	}
	return storage.Of(buffer.Zeros3[T](q, bounds.Len(0), bounds.Len(1), bounds.Len(2)).Named(name))
}

type withShadow struct{ Shadow access.Accessor }

// withShadowAndData has the buffer itself too, to take its place among that buffer's tasks.
type withShadowAndData struct{ Shadow, Data access.Accessor }

// byRank gives each rank of a host task what its chunks of another task have.
type byRank struct {
	of   split.Distribution
	hash uint64 // of that, which the hash of a mapper does not look into
}

func (m byRank) Map(ranks, bounds grid.Box) (r grid.Region) {
	for rank := ranks.Lo(0); rank < ranks.Hi(0); rank++ {
		r = r.Union(m.of.OfRank(rank, bounds))
	}
	return r
}

func onRanks(d split.Distribution, b *storage.Buffer, mode access.Mode) task.Access {
	return task.Access{Buffer: b, Mapper: byRank{d, d.Hash(0)}, Mode: mode}
}

// submitCheck submits a host task for every rank, which errors call by the name of the
// task that it checks. The checks of each buffer take turns on a lane of their own.
func submitCheck[H withShadow | withShadowAndData](q *Queue, checked *task.Task, of *storage.Buffer, run func(*H) error, accesses ...task.Access) {
	tt := typeOf[H](nil)
	t := &task.Task{
		Kind: taskgraph.Host, Site: checked.Site, Lane: fmt.Sprint("celerity check ", of.ID),
		Title: strings.TrimSuffix(checked.String(), fmt.Sprint(" at ", checked.Site)),
		Split: q.everyRank, Struct: &tt.Struct, Args: unsafe.Pointer(new(H)), Accesses: accesses,
		Call: func(bound unsafe.Pointer, _ grid.Box, _ unsafe.Pointer) error { return run((*H)(bound)) },
	}
	for i, a := range accesses {
		tt.Accessor(t.Args, i).Buffer = a.Buffer
	}
	q.rank.Submit(t, t.Hash(tt.name))
}
