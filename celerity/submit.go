package celerity

import (
	"errors"
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/plan/footprint"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/taskgraph"
)

// A taskType is what is worked out once for each type of kernel, host task or
// library task. Only a kernel has more than the Struct and the name.
type taskType struct {
	launch.Kernel
	name   uint64        // a hash
	values digest.Fields // the plain ones
	err    error
}

// One type may serve as a kernel and as a library task, so kernels are kept apart.
var kernelTypes, otherTypes sync.Map // reflect.Type to *taskType

// typeOf describes K. For a kernel, complete adds to a new description.
func typeOf[K any](complete func(*taskType)) *taskType {
	taskTypes := &otherTypes
	if complete != nil {
		taskTypes = &kernelTypes
	}
	if known, ok := taskTypes.Load(reflect.TypeFor[K]()); ok {
		return known.(*taskType)
	}
	tt := &taskType{Kernel: launch.Kernel{Struct: launch.Describe[K]()}}
	tt.name = digest.String(tt.Name)
	if complete != nil {
		complete(tt)
	}
	known, _ := taskTypes.LoadOrStore(tt.Type, tt)
	return known.(*taskType)
}

// A typeUse is what one queue keeps for a task type.
type typeUse struct {
	verdicts []verdictCache // by field
	draft    unsafe.Pointer // a value of the type, if it is a kernel
}

func (q *Queue) useOf(tt *taskType) *typeUse {
	use := q.uses[tt]
	if use == nil {
		use = &typeUse{verdicts: make([]verdictCache, len(tt.Fields))}
		q.uses[tt] = use
	}
	return use
}

// submit completes a host or library task that has its Kind, Site and Args, and schedules it.
func (q *Queue) submit(t *task.Task, tt *taskType, rng grid.Box, opts []TaskOption) {
	if !q.rank.Accepts() {
		return
	}
	t.Struct = &tt.Struct
	if _, err := q.complete(t, tt, rng, opts); err != nil {
		q.rank.Fail(err)
		return
	}
	var hash uint64
	if q.rank.Compared() {
		hash = t.Hash(tt.name)
	}
	if q.rank.Settings().Check {
		defer q.followElements(t)()
	}
	q.rank.Submit(t, hash)
}

// complete gives a task its split and its accesses, and checks all that does not depend
// on its plain values.
func (q *Queue) complete(t *task.Task, tt *taskType, rng grid.Box, opts []TaskOption) (study *footprint.Study, err error) {
	all, err := merge(t.Kind, opts)
	if err == nil {
		t.Lane, t.Dense = all.lane, all.dense
		t.Split, err = q.split(rng, all.request)
	}
	if err == nil && t.Kind == taskgraph.Kernel {
		err = q.checkKernel(tt, rng)
	}
	if err != nil {
		return nil, t.Explain(err)
	}
	t.Accesses = slices.Grow(t.Accesses[:0], len(tt.Fields))[:len(tt.Fields)]
	caches := q.useOf(tt).verdicts
	for i := range tt.Fields {
		a := tt.Accessor(t.Args, i)
		err := q.rank.CheckUsable(a.Buffer)
		if err == nil && a.Mode.Reduces() && t.Kind != taskgraph.Kernel {
			err = errors.New("only a kernel can have a reduction")
		}
		if err == nil {
			err = caches[i].settle(t, tt, i, a)
		}
		if err != nil {
			return nil, t.Errorf(i, "%w", err)
		}
	}
	var cuts [3]bool
	cuts, t.Uncut = all.request.Cuts(t.Split)
	if panicked := task.Guard(func() error { study, err = q.examiner.Study(t, cuts); return nil }); panicked != nil {
		err = t.Explain(panicked) // in a user's own mapper
	}
	if err == nil {
		q.chooseAxes(t, all.request)
	}
	return study, err
}
