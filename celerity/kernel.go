package celerity

import (
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/callsite"
	"github.com/celerity-go/celerity/internal/base/checks"
	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/device/abi"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/launch"
)

// For1 submits a kernel: Run is called once for each index of a range, on all
// devices of the job and in no particular order. So no item may read an element
// that another item writes.
//
// A kernel is a struct of accessors and plain values, marked with the comment
// //celerity:kernel so that `celerity gen` compiles it. It is copied, and Run
// must not change it.
//
//go:noinline
func For1[K any, P interface {
	*K
	Run(i int)
}](q *Queue, rng grid.Box, kernel K, opts ...TaskOption) {
	submitKernel(q, &rng, &kernel, opts, 1, func() runner {
		return func(bound unsafe.Pointer, it launch.Items) {
			k := P((*K)(bound))
			for i := it.Lo[0]; i < it.Hi[0]; i += it.Step[0] {
				k.Run(i)
			}
		}
	})
}

// For2 is [For1] over a two-dimensional range.
//
//go:noinline
func For2[K any, P interface {
	*K
	Run(i, j int)
}](q *Queue, rng grid.Box, kernel K, opts ...TaskOption) {
	submitKernel(q, &rng, &kernel, opts, 2, func() runner {
		return func(bound unsafe.Pointer, it launch.Items) {
			k := P((*K)(bound))
			for i := it.Lo[0]; i < it.Hi[0]; i += it.Step[0] {
				for j := it.Lo[1]; j < it.Hi[1]; j += it.Step[1] {
					k.Run(i, j)
				}
			}
		}
	})
}

// For3 is [For1] over a three-dimensional range.
//
//go:noinline
func For3[K any, P interface {
	*K
	Run(i, j, k int)
}](q *Queue, rng grid.Box, kernel K, opts ...TaskOption) {
	submitKernel(q, &rng, &kernel, opts, 3, func() runner {
		return func(bound unsafe.Pointer, it launch.Items) {
			p := P((*K)(bound))
			for i := it.Lo[0]; i < it.Hi[0]; i += it.Step[0] {
				for j := it.Lo[1]; j < it.Hi[1]; j += it.Step[1] {
					for k := it.Lo[2]; k < it.Hi[2]; k += it.Step[2] {
						p.Run(i, j, k)
					}
				}
			}
		}
	})
}

// A runner is the RunGo of a launch.Kernel. Making one allocates, so it is done once.
type runner = func(bound unsafe.Pointer, items launch.Items)

// submitKernel is called by For1, For2 and For3. They are not inlined, so that
// the user's call is on the frames.
func submitKernel[K any](q *Queue, rng *grid.Box, kernel *K, opts []TaskOption, dims int, makeRunner func() runner) {
	if !q.rank.Accepts() {
		return
	}
	var frames callsite.Frames
	if checks.Misuse {
		callsite.ReadFrames(&frames)
	}
	f := q.expectedForm(reflect.TypeFor[K](), unsafe.Pointer(kernel), rng, opts, &frames)
	if f == nil {
		tt := typeOf[K](func(tt *taskType) {
			tt.Dims, tt.RunGo = dims, makeRunner()
			tt.values = digest.FieldsOf(tt.Type, reflect.TypeFor[access.Accessor]())
			if tt.err = tt.NotPlain; tt.err == nil {
				tt.Code, tt.err = abi.Lookup(&tt.Struct)
				tt.Tables = abi.Tables(tt.Code)
			}
		})
		// The checks see a copy, or the kernel would move to the heap in every submit.
		use := q.useOf(tt)
		if use.draft == nil {
			use.draft = unsafe.Pointer(new(K))
		}
		*(*K)(use.draft) = *kernel
		if f = q.checkedForm(tt, use.draft, *rng, opts, callsite.Caller(2), frames); f == nil {
			return
		}
	}
	if err := f.tt.CheckTables(); err != nil {
		q.rank.Fail(f.Model().Explain(err))
		return
	}
	submitAs(q, f, kernel)
}

func (q *Queue) checkKernel(tt *taskType, rng grid.Box) error {
	const generate = "mark its type with //celerity:kernel and run `go generate`"
	switch backend := q.Backend(); {
	case tt.err != nil:
		return tt.err
	case rng.Dims() != tt.Dims:
		return fmt.Errorf("Run takes %d indices, and the range %s has %d axes", tt.Dims, rng, rng.Dims())
	case backend == "go" || tt.Code != nil && (backend != "cpu" || tt.Code.Vectorised()):
		return nil
	case backend != "cpu":
		return fmt.Errorf("it has no generated code, which the backend %s needs; %s", backend, generate)
	}
	why := "it has no generated code; " + generate
	if tt.Code != nil {
		why = "the program was built without cgo"
	}
	if q.rank.Settings().RequireGenerated {
		return errors.New("it would run as plain Go: " + why)
	}
	q.rank.WarnOnce("a kernel runs as plain Go, which is several times slower", "kernel", tt.Name, "why", why)
	return nil
}
