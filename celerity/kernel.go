package celerity

import (
	"unsafe"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/run/submit"
	"github.com/celerity-go/celerity/taskgraph"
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
	var options submit.Options
	merge(&options, taskgraph.Kernel, opts)
	submit.Kernel(q.stream, &rng, &kernel, &options, 1, func() submit.Loop {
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
	var options submit.Options
	merge(&options, taskgraph.Kernel, opts)
	submit.Kernel(q.stream, &rng, &kernel, &options, 2, func() submit.Loop {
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
	var options submit.Options
	merge(&options, taskgraph.Kernel, opts)
	submit.Kernel(q.stream, &rng, &kernel, &options, 3, func() submit.Loop {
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
