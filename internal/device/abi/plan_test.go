package abi

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"
	"unsafe"

	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/launch"
)

var largeGPU = launch.Target{Lanes: 32, Multiprocessors: 132, MaxGrid: [3]int{1<<31 - 1, 65535, 65535}}

// stencilCode is the code of a kernel that reads a plane of float32 around its items.
func stencilCode(t *testing.T, name string) *code {
	device, err := json.Marshal(Device{
		Entry: "stencil", Rows: 1, Columns: 4,
		Fields: []DeviceField{{Dims: 2, Size: 4, Aligned: true, Reaches: []Reach{{Axis: 1, ItemAxis: 1, Distance: 1}}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	d := &Descriptor{Type: name, Dims: 2, Fields: []Field{{Path: "In"}}, Faults: []string{"division by zero"}, Device: device}
	return &code{Descriptor: d, device: lazyDevice(d, fstest.MapFS{DeviceFile: {Data: []byte(SectionMark)}}, 0)}
}

func overPlane(rows, columns int) *launch.Launch {
	axes := [3]access.Axis{{Hi: rows, Extent: rows, Stride: columns}, {Hi: columns, Extent: columns, Stride: 1}}
	return &launch.Launch{
		Kernel: &launch.Kernel{Dims: 2}, Views: []access.View{{Axes: axes}},
		Items: launch.Items{Hi: [3]int{rows, columns, 1}, Step: [3]int{1, 1, 1}},
	}
}

func TestALaunchGetsTheFastestVariantThatIsRight(t *testing.T) {
	const general = "GAPS=1 ALIASED=1 WIDE=1"
	for _, c := range []struct {
		name, want string
		change     func(*launch.Launch)
	}{
		{"the usual", "TILED=1 ALIGNED=1", func(*launch.Launch) {}},
		{"odd rows", "TILED=1", func(l *launch.Launch) { l.Views[0].Axes[0].Stride++ }},
		{"a stride", "", func(l *launch.Launch) { l.Items.Step[1] = 2 }},
		{"one column", "", func(l *launch.Launch) { l.Items.Hi[1] = 1 }},
		{"items past the buffer", "", func(l *launch.Launch) { l.Items.Hi[1]++ }},
		{"an alias", "GAPS=1 ALIASED=1", func(l *launch.Launch) { l.Aliased = true }},
		{"a gap in each row", "GAPS=1 ALIASED=1", func(l *launch.Launch) { l.Views[0].Axes[1].Gap = 4 }},
		{"2³² elements", "TILED=1 ALIGNED=1 GAPS=1 WIDE=1", func(l *launch.Launch) { *l = *overPlane(1<<16, 1<<16) }},
		{"the last band of 2³² elements", "TILED=1 ALIGNED=1", func(l *launch.Launch) {
			*l = *overPlane(1<<16, 1<<16)
			l.Items.Lo[0], l.Views[0].Axes[0].Lo, l.Views[0].Axes[0].Origin = 60_000, 60_000, 60_000
		}},
		{"odd memory", general, func(l *launch.Launch) { l.Views[0].Data = unsafe.Add(unsafe.Pointer(new(int32)), 1) }},
	} {
		l, plan := overPlane(512, 512), new(launch.Plan)
		c.change(l)
		stencilCode(t, "k").Plan(l, &largeGPU, plan)
		if plan.Defines != c.want {
			t.Errorf("%s: got %q, want %q", c.name, plan.Defines, c.want)
		}
	}
}

func TestGridsSuitTheRangeAndKeepToTheLimits(t *testing.T) {
	for _, size := range [][2]int{{4096, 4096}, {1, 100_000}, {100_000, 1}, {1 << 31, 3}, {3, 1 << 35}} {
		l, plan := overPlane(size[0], size[1]), new(launch.Plan)
		stencilCode(t, "k").Plan(l, &largeGPU, plan)
		room := 0
		for _, d := range plan.Dispatches {
			if n := d.Block[0] * d.Block[1] * d.Block[2]; n%64 != 0 || n > 256 || d.Grid[1] > 65535 || d.Grid[0]*d.Block[0] >= 1<<32 {
				t.Errorf("%v: grid %v of blocks %v", size, d.Grid, d.Block)
			}
			room += d.Grid[0] * d.Block[0] * d.Grid[1] * d.Block[1]
		}
		if strings.Contains(plan.Defines, "TILED") {
			room *= 4
		}
		if items := l.Items.Count(); room < items || room > items*3/2 {
			t.Errorf("%v: the threads have room for %d items", size, room)
		}
	}
}

func TestPlanningAgainAllocatesNothing(t *testing.T) {
	c, l, plan := stencilCode(t, "k"), overPlane(512, 512), new(launch.Plan)
	if n := testing.AllocsPerRun(10, func() { c.Plan(l, &largeGPU, plan) }); n != 0 {
		t.Errorf("%g allocations", n)
	}
}

func TestAKernelExplainsOnlyItsOwnFaults(t *testing.T) {
	ours, other := stencilCode(t, "ours"), stencilCode(t, "other")
	record := &launch.FaultRecord{ours.device().tag}
	if err := ours.Fault(record); err == nil || err.Error() != "division by zero" {
		t.Errorf("got %v", err)
	}
	if other.Fault(record) != nil || ours.Fault(new(launch.FaultRecord)) != nil {
		t.Error("it explained a fault that was not its own")
	}
}

func TestAPatchedPlanIsTheOneThatPlanningAfreshGives(t *testing.T) {
	type values struct {
		Shift int
		_     int32
		Scale float32
	}
	unproved := []access.Check{{Unproved: 1}}
	for _, c := range []struct {
		name          string
		checks, other []access.Check
		room          int
	}{
		{"proved", nil, unproved, 0},
		{"checks in the parameter", unproved, nil, 96},
		{"uploaded checks", unproved, []access.Check{{Unproved: 3}}, 1},
	} {
		code, kept := stencilCode(t, "k"), new(launch.Plan)
		d := code.device()
		d.Params, d.SmallParams = []Param{{From: 0, To: 0, Size: 8}, {From: 12, To: 8, Size: 4}}, []int{0}
		twin := *d
		twin.variants, twin.defines, twin.CheckWords, d.checked = nil, nil, c.room, &twin
		twin.addVariant(checked | general)

		l, target := overPlane(1<<22, 16), largeGPU
		target.MaxGrid[1] = 1000 // for several dispatches
		l.Kernel.Fields = []launch.Field{{Offset: unsafe.Sizeof(values{}), Dims: 2}}
		l.Args, l.Checks = unsafe.Pointer(&values{Shift: 1, Scale: 2}), c.checks
		code.Plan(l, &target, kept)

		l.Args, target.Fault = unsafe.Pointer(&values{Shift: -3, Scale: 4}), unsafe.Pointer(new(launch.FaultRecord))
		fresh := new(launch.Plan)
		code.Plan(l, &target, fresh)
		if !code.Patch(l, &target, kept) || len(kept.Dispatches) < 2 || !reflect.DeepEqual(kept, fresh) {
			t.Errorf("%s: patching gives %v, and planning %v", c.name, kept.Dispatches[0], fresh.Dispatches[0])
		}
		l.Checks = c.other
		if code.Patch(l, &target, kept) {
			t.Errorf("%s: the plan was kept for other checks", c.name)
		}
		l.Args, l.Checks = unsafe.Pointer(&values{Shift: 1 << 40}), c.checks
		if code.Patch(l, &target, kept) {
			t.Errorf("%s: a plan for 32-bit indices was kept for a shift of 2⁴⁰", c.name)
		}
	}
}
