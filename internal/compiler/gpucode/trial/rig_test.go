//go:build cuda || hip

package trial

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"
	"unsafe"

	"github.com/celerity-go/celerity/internal/abi"
	"github.com/celerity-go/celerity/internal/access"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/gpu"
	"github.com/celerity-go/celerity/internal/launch"
)

// A rig runs one kernel type on a GPU, with views of the test's own making.
type rig[K any] struct {
	*testing.T
	*rand.Rand
	backend device.Backend
	kernel  *launch.Kernel
	code    *watchedCode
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
	runtime.LockOSThread()
	backend, err := open(device.Config{Devices: 1, LocalRanks: 1, Wake: func() {}})
	if errors.Is(err, gpu.ErrAbsent) {
		t.Skip(err)
	}
	r := &rig[K]{T: t, Rand: rand.New(rand.NewPCG(1, 2)), backend: backend, kernel: &launch.Kernel{Struct: launch.Describe[K]()}}
	r.must(err)
	t.Cleanup(func() { r.must(backend.Close()) })
	code, err := abi.Lookup(&r.kernel.Struct)
	r.must(err)
	r.code = &watchedCode{Code: code, used: map[string]bool{}}
	r.kernel.Code = r.code
	r.kernel.Dims, _ = runner(new(K))
	return r
}

func runner(k any) (dims int, run func(i, j, l int)) {
	switch k := k.(type) {
	case interface{ Run(i int) }:
		return 1, func(i, _, _ int) { k.Run(i) }
	case interface{ Run(i, j int) }:
		return 2, func(i, j, _ int) { k.Run(i, j) }
	}
	return 3, k.(interface{ Run(i, j, l int) }).Run
}

func (r *rig[K]) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig[K]) do(op device.Op) error {
	if err := r.backend.Submit(&op); err != nil {
		return err
	}
	for {
		if done, _, err := r.backend.Poll(nil); err != nil || len(done) > 0 {
			return err
		}
		time.Sleep(20 * time.Microsecond)
	}
}

func (r *rig[K]) move(dst, src device.Side, n int) {
	dst.RowPitch, dst.PlanePitch, src.RowPitch, src.PlanePitch = n, n, n, n
	r.must(r.do(device.Op{Kind: device.KindCopy, Copy: device.Copy{Dst: dst, Src: src, Width: n, Rows: 1, Planes: 1}}))
}

// An array is the memory of one field, and how the kernel sees it.
type array struct {
	axes  [3]access.Axis
	bytes []byte
}

func (a *array) data() unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(a.bytes)) }

// onDevice runs a launch, and returns the contents of the arrays after it. One
// array may stand for several fields.
func (r *rig[K]) onDevice(k K, items launch.Items, arrays ...*array) ([]*array, error) {
	l := launch.Launch{Kernel: r.kernel, Args: unsafe.Pointer(&k), Items: items}
	sides := map[*array]device.Side{}
	for _, a := range arrays {
		if _, seen := sides[a]; seen {
			l.Aliased = true
		} else {
			p, err := r.backend.Alloc(device.Of(0), len(a.bytes))
			r.must(err)
			sides[a] = device.Side{Memory: device.Of(0), Data: p}
			r.move(sides[a], device.Side{Data: a.data()}, len(a.bytes))
		}
		l.Views = append(l.Views, access.View{Data: sides[a].Data, Axes: a.axes})
	}
	if err := r.do(device.Op{Kind: device.KindLaunch, Launch: l}); err != nil {
		return nil, err
	}
	var after []*array
	for i, a := range arrays {
		after = append(after, &array{a.axes, make([]byte, len(a.bytes))})
		r.move(device.Side{Data: after[i].data()}, sides[a], len(a.bytes))
	}
	for a, side := range sides {
		r.must(r.backend.Free(side.Memory, side.Data, len(a.bytes)))
	}
	return after, nil
}

// inGo runs a launch in place.
func (r *rig[K]) inGo(k K, items launch.Items, arrays ...*array) {
	var views []access.View
	for _, a := range arrays {
		views = append(views, access.View{Data: a.data(), Axes: a.axes})
	}
	_, run := runner((*K)(r.kernel.Bind(unsafe.Pointer(&k), views)))
	for i := items.Lo[0]; i < items.Hi[0]; i += items.Step[0] {
		for j := items.Lo[1]; j < items.Hi[1]; j += items.Step[1] {
			for l := items.Lo[2]; l < items.Hi[2]; l += items.Step[2] {
				run(i, j, l)
			}
		}
	}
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
		if op := field.Operator; op != nil && op.StateSize > 64 {
			got, want = finished(op.Finish, got), finished(op.Finish, want)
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

func finished(finish func(dst, src unsafe.Pointer, n int), state *array) *array {
	result := &array{bytes: make([]byte, 8)}
	finish(result.data(), state.data(), 1)
	return result
}

// identity returns a fresh state for the scalar reduction in a field.
func (r *rig[K]) identity(field int) *array {
	return &array{[3]access.Axis{{Hi: 1, Extent: 1, Stride: 1}}, bytes.Clone(r.kernel.Fields[field].Operator.Identity)}
}

func (r *rig[K]) usedEveryVariant() {
	r.Helper()
	for _, v := range r.code.Variants() {
		if !r.code.used[v] {
			r.Errorf("the variant %q never ran", v)
		}
	}
}
