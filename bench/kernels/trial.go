package main

import (
	"cmp"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"unsafe"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/device/hostmem"
	"github.com/celerity-go/celerity/rangemapper"
)

var own, whole = rangemapper.OneToOne(), rangemapper.All()

// A trial holds the arrays of one pair: each as a buffer, and as memory for the twin.
// The twin takes the arrays and the sizes in the order in which they were made.
type trial struct {
	q      *celerity.Queue
	random *rand.Rand
	shrink int
	args   []uintptr
	// tolerance is how far two numbers may differ, relative to 1 or to their size. It is 0
	// unless the twin rounds otherwise: in a sum, or in the functions of its maths library.
	tolerance float64
	checks    []func() error
	frees     []func()
}

func newTrial(q *celerity.Queue, shrink int) *trial {
	return &trial{q: q, random: rand.New(rand.NewPCG(1, 2)), shrink: shrink}
}

// size gives the twin the side of arrays that have so many axes, and returns it.
func (t *trial) size(usual, axes int) int {
	n := max(int(float64(usual)/math.Pow(float64(t.shrink), 1/float64(axes))+0.5), 10)
	t.args = append(t.args, uintptr(n))
	return n
}

func (t *trial) uniform(int) float64   { return t.random.Float64() }
func (t *trial) uniform32(int) float32 { return t.random.Float32() }
func (t *trial) anyByte(int) uint8     { return uint8(t.random.Uint32()) }

func zero[T comparable](int) (x T) { return x }

// inner returns a box without its outermost layers.
func inner(b buffer.Any, layers int) grid.Box { return b.Bounds().Grow(-layers) }

func array1[T comparable](t *trial, n int, element func(at int) T) buffer.Buffer1[T] {
	return array(t, n, element, func(data []T) buffer.Buffer1[T] { return buffer.From1(t.q, data) })
}

func array2[T comparable](t *trial, rows, columns int, element func(at int) T) buffer.Buffer2[T] {
	return array(t, rows*columns, element, func(data []T) buffer.Buffer2[T] { return buffer.From2(t.q, data, rows, columns) })
}

func cube[T comparable](t *trial, n int, element func(at int) T) buffer.Buffer3[T] {
	return array(t, n*n*n, element, func(data []T) buffer.Buffer3[T] { return buffer.From3(t.q, data, n, n, n) })
}

func array[T comparable, B buffer.Of[T]](t *trial, count int, element func(int) T, from func([]T) B) B {
	theirs := twinMemory[T](t, count)
	for at := range theirs {
		theirs[at] = element(at)
	}
	b := from(theirs)
	checkLater(t, theirs, func() ([]T, error) { return celerity.Fence[T](t.q, b).Wait() })
	return b
}

func scalar[T comparable](t *trial) buffer.Scalar[T] {
	s := buffer.NewScalar[T](t.q)
	checkLater(t, twinMemory[T](t, 1), func() ([]T, error) {
		x, err := celerity.FenceValue(t.q, s).Wait()
		return []T{x}, err
	})
	return s
}

// twinMemory gives the twin its next array. That has huge pages, as buffers do, and starts
// at another place in its page than the others, which would compete for the cache's sets.
func twinMemory[T comparable](t *trial, count int) []T {
	shift := len(t.args) * 5 * 64
	bytes := shift + count*int(unsafe.Sizeof(*new(T)))
	p, err := hostmem.Alloc(bytes)
	if err != nil {
		panic(err)
	}
	t.frees = append(t.frees, func() { _ = hostmem.Free(p, bytes) })
	t.args = append(t.args, uintptr(p)+uintptr(shift))
	return unsafe.Slice((*T)(unsafe.Add(p, shift)), count)
}

func checkLater[T comparable](t *trial, theirs []T, fetch func() ([]T, error)) {
	argument := len(t.args)
	t.checks = append(t.checks, func() error {
		ours, err := fetch()
		for at, x := range ours {
			if x != theirs[at] && !near(x, theirs[at], t.tolerance) {
				return fmt.Errorf("element %d of the twin's argument %d is %v, but ours is %v", at, argument, theirs[at], x)
			}
		}
		return err
	})
}

func near[T comparable](ours, theirs T, tolerance float64) bool {
	switch x := any(ours).(type) {
	case float64:
		return math.Abs(x-any(theirs).(float64)) <= tolerance*max(math.Abs(x), 1)
	case complex128:
		return cmplx.Abs(x-any(theirs).(complex128)) <= tolerance*max(cmplx.Abs(x), 1)
	}
	return false
}

// agree compares every array of the two sides.
func (t *trial) agree() (err error) {
	for _, check := range t.checks {
		err = cmp.Or(err, check())
	}
	return err
}

func (t *trial) free() {
	for _, free := range t.frees {
		free()
	}
}
