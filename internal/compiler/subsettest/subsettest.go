// Package subsettest checks generated code against the Go that it was made from.
//
// It runs each kernel of package subset on the same random data, once through
// its Run method and once through a [Runner], over several ranges and shapes of
// view. All memory must then hold the same bits, except in the payload of a NaN.
package subsettest

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"unsafe"

	"github.com/celerity-go/celerity/internal/abi"
	"github.com/celerity-go/celerity/internal/access"
	"github.com/celerity-go/celerity/internal/launch"
)

// A Runner carries out a launch whose views are in host memory, and returns its
// fault. Memory has the allocation that each view's Data points to the start of;
// aliased fields have the same one.
type Runner func(l *launch.Launch, memory [][]byte) error

// A testCase is a kernel with its plain values.
type testCase struct {
	kernel *launch.Kernel
	args   unsafe.Pointer
	// reach is how far from an item's own index it accesses, or else anywhere.
	reach     int
	tame      bool    // floats are finite, and of ordinary size
	wide      bool    // floats are finite, and of any size
	aliased   bool    // the first two fields are one buffer
	hollow    bool    // only the first and last five columns are accessed
	tolerance float64 // relative
	fault     string
}

const anywhere = -1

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
	if k.Code, err = abi.Lookup(&k.Struct); k.Code == nil && err == nil {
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

func of[K any](t *testing.T, kernel K, c testCase) testCase {
	var err error
	if c.kernel, err = Describe[K](); err != nil {
		t.Fatal(err)
	}
	c.args = unsafe.Pointer(&kernel)
	return c
}

// Compare runs every case as a subtest.
func Compare(t *testing.T, run Runner) {
	for _, c := range cases(t) {
		t.Run(c.kernel.Name, func(t *testing.T) {
			for seed, s := range c.scenes() {
				if err := c.compare(s, uint64(seed), run); err != nil {
					t.Fatalf("%s: %v", s.name, err)
				}
			}
		})
	}
}

func (c *testCase) compare(s scene, seed uint64, run Runner) error {
	want, got := c.build(s, seed), c.build(s, seed)
	err := run(&launch.Launch{Kernel: c.kernel, Args: c.args, Views: got.views, Items: s.items, Aliased: c.aliased}, got.memory)
	switch {
	case c.fault == "" && err != nil:
		return err
	case c.fault != "" && (err == nil || !strings.Contains(err.Error(), c.fault) || !strings.Contains(err.Error(), "control.go:")):
		return fmt.Errorf("got the fault %v, want %q with its place", err, c.fault)
	case c.fault != "":
		return nil
	}
	c.kernel.RunGo(c.kernel.Bind(c.args, want.views), s.items)
	for i, f := range c.kernel.Fields {
		a, b := want.results(i), got.results(i)
		for e := range a.Len() {
			if !same(a.Index(e), b.Index(e), c.tolerance) {
				return fmt.Errorf("element %d of the allocation of %s is\n%+v, and Go gives\n%+v", e, f.Path, b.Index(e), a.Index(e))
			}
		}
	}
	return nil
}

// A world is the memory of one launch.
type world struct {
	kernel *launch.Kernel
	views  []access.View
	memory [][]byte
	elems  []reflect.Value // slices over the memory
}

func (c *testCase) build(s scene, seed uint64) *world {
	w := &world{kernel: c.kernel}
	random := rand.New(rand.NewPCG(seed, 1))
	for i, f := range c.kernel.Fields {
		elem, dims := accessorAt(c.kernel.Type, f.Offset)
		view, count := s.view(dims)
		size := int(elem.Size())
		if f.Operator != nil {
			size = f.Operator.StateSize
		}
		memory := unsafe.Slice((*byte)(unsafe.Pointer(&make([]uint64, count*size/8+1)[0])), count*size)
		if c.aliased && i == 1 {
			memory = w.memory[0]
		}
		view.Data = unsafe.Pointer(&memory[0])
		if f.Operator != nil {
			f.Operator.Reset(view.Data, count)
			w.elems = append(w.elems, reflect.MakeSlice(reflect.SliceOf(elem), count, count))
		} else {
			w.elems = append(w.elems, reflect.SliceAt(elem, view.Data, count))
			c.fill(w.elems[i], random)
		}
		w.views, w.memory = append(w.views, view), append(w.memory, memory)
	}
	return w
}

func (w *world) results(field int) reflect.Value {
	if op := w.kernel.Fields[field].Operator; op != nil {
		op.Finish(w.elems[field].UnsafePointer(), w.views[field].Data, w.elems[field].Len())
	}
	return w.elems[field]
}

// accessorAt finds the accessor at an offset in a type, and returns the type and
// the number of dimensions of its buffer.
func accessorAt(t reflect.Type, offset uintptr) (elem reflect.Type, dims int) {
	if t.Kind() == reflect.Array {
		return accessorAt(t.Elem(), offset%t.Elem().Size())
	}
	if !strings.HasSuffix(t.PkgPath(), "/buffer") {
		for f := range t.Fields() {
			if offset < f.Offset+f.Type.Size() {
				return accessorAt(f.Type, offset-f.Offset)
			}
		}
	}
	if at, ok := reflect.PointerTo(t).MethodByName("At"); ok {
		return at.Type.Out(0), at.Type.NumIn() - 1
	}
	method, ok := reflect.PointerTo(t).MethodByName("Set")
	if !ok {
		method, _ = reflect.PointerTo(t).MethodByName("Add")
	}
	if strings.HasPrefix(t.Name(), "Arg") {
		return t.Field(0).Type.Elem(), 0
	}
	return method.Type.In(method.Type.NumIn() - 1), method.Type.NumIn() - 2
}
