package submit

import (
	"fmt"
	"reflect"
	"strings"
	"unsafe"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/taskgraph"
)

// A checker does the work of a checked run (CELERITY_CHECK) that no chunk can do alone.
// It keeps what it learns about a buffer's elements in a shadow: a buffer of the same
// shape, which host tasks of its own fill and read. See races.go and unset.go.
type checker struct {
	*Stream
	coverages map[*storage.Buffer]*coverage
}

// newShadow makes a shadow of a buffer, with zeros of type T.
func newShadow[T any](c *checker, of *storage.Buffer, name string) *storage.Buffer {
	elem := reflect.TypeFor[T]()
	shadow := &storage.Buffer{Owner: c.Stream, Site: of.Site, Bounds: of.Bounds, Elem: elem, ElemSize: int(elem.Size()), Contents: storage.Zeros}
	shadow.Name.Store(&name)
	c.create(shadow, nil, 0)
	return shadow
}

// withShadow is the struct of a checker's host task.
type withShadow struct{ Shadow access.Accessor }

// withShadowAndData has the buffer itself too, to take its place among that buffer's tasks.
type withShadowAndData struct{ Shadow, Data access.Accessor }

// byRank is a mapper that gives each rank of a host task what its chunks of another task have.
type byRank struct {
	of   split.Distribution
	hash uint64 // the distribution's, since the hash of a mapper does not follow pointers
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
func submitCheck[H withShadow | withShadowAndData](c *checker, checked *task.Task, of *storage.Buffer, run func(*H) error, accesses ...task.Access) {
	tt := typeOf[H]()
	t := &task.Task{
		Kind: taskgraph.Host, Site: checked.Site,
		Title: strings.TrimSuffix(checked.String(), fmt.Sprint(" at ", checked.Site)),
		Split: c.splitter.everyRank, Struct: &tt.Struct, Args: unsafe.Pointer(new(H)), Accesses: accesses,
		Callback: task.Callback{
			Lane: fmt.Sprint("celerity check ", of.ID),
			Call: func(bound unsafe.Pointer, _ grid.Box, _ unsafe.Pointer) error { return run((*H)(bound)) },
		},
	}
	for i, a := range accesses {
		tt.Accessor(t.Args, i).Buffer = a.Buffer
	}
	t.ResolveRegions()
	c.send(t, t.Hash(tt.nameHash))
}
