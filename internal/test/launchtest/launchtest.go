// Package launchtest runs single launches without the runtime, on views of a
// test's own making, so that generated code can be compared with its Go.
package launchtest

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device/abi"
	"github.com/celerity-go/celerity/internal/model/launch"
)

// A Runner carries out a launch whose views are in host memory, and returns its
// fault. Memory has the allocation that each view's Data points to the start of;
// aliased fields have the same one.
type Runner func(l *launch.Launch, memory [][]byte) error

// OnHost returns a runner of generated C, at no more than a level.
func OnHost(level abi.Level) Runner {
	return func(l *launch.Launch, _ [][]byte) error {
		code := abi.AtLevel(l.Kernel.Code, level)
		return code.RunHost(code.Pack(l, nil), l.Items)
	}
}

// Describe returns the kernel type K as the runtime would, generated code included.
func Describe[K any]() (*launch.Kernel, error) {
	k := &launch.Kernel{Struct: launch.Describe[K]()}
	run, _ := reflect.TypeFor[*K]().MethodByName("Run")
	k.Dims = run.Type.NumIn() - 1
	k.RunGo = func(bound unsafe.Pointer, it launch.Items) {
		for i := it.Lo[0]; i < it.Hi[0]; i += it.Step[0] {
			for j := it.Lo[1]; j < it.Hi[1]; j += it.Step[1] {
				for l := it.Lo[2]; l < it.Hi[2]; l += it.Step[2] {
					runItem((*K)(bound), i, j, l)
				}
			}
		}
	}
	var err error
	k.Code, err = abi.Lookup(&k.Struct)
	if k.Code == nil && err == nil {
		err = fmt.Errorf("kernel %s has no generated code", k.Name)
	}
	return k, err
}

func runItem(kernel any, i, j, l int) {
	switch k := kernel.(type) {
	case interface{ Run(int) }:
		k.Run(i)
	case interface{ Run(int, int) }:
		k.Run(i, j)
	case interface{ Run(int, int, int) }:
		k.Run(i, j, l)
	}
}
