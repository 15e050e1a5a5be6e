//go:build cuda || hip

package trial

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/model/reduce"
	"github.com/celerity-go/celerity/internal/test/launchtest"
)

// A rig runs one kernel type on a GPU, with views of the test's own making.
type rig[K any] struct {
	*testing.T
	launchtest.Card
	*rand.Rand
	kernel *launch.Kernel
	code   *watchedCode
	// checked has a launch test every access against its view.
	checked bool
}

// watchedCode notes which variants run, and can make the GPU seem tiny.
type watchedCode struct {
	launch.Code
	tiny bool
	used map[string]bool
}

func (c *watchedCode) Plan(l *launch.Launch, target *launch.Target, plan *launch.Plan) {
	seeming := *target
	if c.tiny {
		seeming.Multiprocessors, seeming.MaxGrid = 1, [3]int{2, 1, 2}
	}
	c.Code.Plan(l, &seeming, plan)
	c.used[plan.Defines] = true
}

func newRig[K any](t *testing.T) *rig[K] {
	r := &rig[K]{T: t, Card: cardFor(t), Rand: rand.New(rand.NewPCG(1, 2))}
	kernel, err := launchtest.Describe[K]()
	r.must(err)
	r.kernel, r.code = kernel, &watchedCode{Code: kernel.Code, used: map[string]bool{}}
	r.kernel.Code = r.code
	return r
}

func (r *rig[K]) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// An array is the memory of one field, and how the kernel sees it.
type array struct {
	axes  [3]access.Axis
	bytes []byte
	// region, if set, is the part of the axes' box that a checked launch may use.
	region *grid.Region
}

func (a *array) data() unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(a.bytes)) }

func viewsOf(arrays []*array) (views []access.View) {
	for _, a := range arrays {
		views = append(views, access.View{Data: a.data(), Axes: a.axes})
	}
	return views
}

// onDevice runs a launch on copies of the arrays, and returns those. One array may
// stand for several fields.
func (r *rig[K]) onDevice(k K, items launch.Items, arrays ...*array) ([]*array, error) {
	l := launch.Launch{Kernel: r.kernel, Args: unsafe.Pointer(&k), Items: items}
	var copies []*array
	var memory [][]byte
	for i, a := range arrays {
		private := &array{axes: a.axes, bytes: bytes.Clone(a.bytes)}
		if first := slices.Index(arrays, a); first < i {
			private, l.Aliased = copies[first], true
		}
		copies, memory = append(copies, private), append(memory, private.bytes)
	}
	l.Views = viewsOf(copies)
	for i, a := range arrays {
		l.Views[i].Region = a.region
	}
	if r.checked {
		// The checks of a single field fit into the parameter, and those of several may not.
		l.Checks = make([]access.Check, len(arrays))
		for i := range l.Checks[:1+r.IntN(len(arrays))] {
			l.Checks[i].Unproved = math.MaxUint64
		}
	}
	return copies, r.Launch(&l, memory)
}

// inGo runs a launch in place.
func (r *rig[K]) inGo(k K, items launch.Items, arrays ...*array) {
	r.kernel.RunGo(r.kernel.Bind(unsafe.Pointer(&k), viewsOf(arrays)), items)
}

// compare fails unless the device leaves Go's bytes in every array, padding
// included. Exact sums are compared after rounding.
func (r *rig[K]) compare(k K, items launch.Items, arrays ...*array) {
	r.Helper()
	got, err := r.onDevice(k, items, arrays...)
	r.must(err)
	r.inGo(k, items, arrays...)
	for i, want := range arrays {
		field, got, want := r.kernel.Fields[i], got[i], want
		if op := field.Operator; op != nil && (op.StateSize > 64 || field.HasWindows()) {
			got, want = finished(op, got), finished(op, want)
		}
		if !bytes.Equal(got.bytes, want.bytes) {
			at := 0
			for got.bytes[at] == want.bytes[at] {
				at++
			}
			r.Fatalf("%s differs at byte %d: %x, want %x\nitems %v, tiny %v, view %+v",
				field.Path, at, got.bytes[at:min(at+8, len(got.bytes))], want.bytes[at:min(at+8, len(got.bytes))], items, r.code.tiny, want.axes)
		}
	}
}

func finished(op *reduce.Operator, states *array) *array {
	n := len(states.bytes) / op.StateSize
	result := &array{bytes: make([]byte, 8*n)}
	op.Finish(result.data(), states.data(), n)
	return result
}

// identity returns a fresh state for the scalar reduction in a field.
func (r *rig[K]) identity(field int) *array {
	return &array{axes: [3]access.Axis{{Hi: 1, Extent: 1, Stride: 1}}, bytes: bytes.Clone(r.kernel.Fields[field].Operator.Identity)}
}

func (r *rig[K]) usedEveryVariant() {
	r.Helper()
	for _, v := range r.code.Variants() {
		if !r.code.used[v] {
			r.Errorf("the variant %q never ran", v)
		}
	}
}
