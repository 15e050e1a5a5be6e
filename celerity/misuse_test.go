package celerity_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/rangemapper"
)

type withPointer struct{ P *int }

func (*withPointer) Run(int) {}

//lint:ignore U1000 the field exists only to be refused
type sliceMapper struct{ rows *[]int }

func (sliceMapper) Map(chunk, _ grid.Box) grid.Region { return chunk.Region() }

type flatMapper struct{}

func (flatMapper) Map(grid.Box, grid.Box) grid.Region { return grid.Span(0, 1).Region() }

type divide struct {
	Out buffer.Write1[int]
	By  int
}

func (k *divide) Run(i int) { k.Out.Set(i, i/k.By) }

type both struct {
	In   buffer.Read1[int]
	Into buffer.Sum1[int]
}

func (*both) Run(int) {}

func TestMisuseGetsAnErrorThatNamesTheCauseAndTheCallSite(t *testing.T) {
	var foreign buffer.Buffer2[float32]
	must(t, asGo(func(q *celerity.Queue) error { foreign = filled(q, "foreign", 4, 4); return nil }))
	same, all := rangemapper.OneToOne(), grid.Size(4, 4)
	type buffers struct{ a, b buffer.Buffer2[float32] }
	copying := func(in func(buffers) buffer.Read2[float32], down, right int, opts ...celerity.TaskOption) func(*celerity.Queue, buffers) {
		return func(q *celerity.Queue, x buffers) {
			celerity.For2(q, all, shift{in(x), x.b.Write(same), down, right}, opts...)
		}
	}
	through := func(m rangemapper.Mapper) func(buffers) buffer.Read2[float32] {
		return func(x buffers) buffer.Read2[float32] { return x.a.Read(m) }
	}
	for name, c := range map[string]struct {
		program func(*celerity.Queue, buffers)
		want    []string
	}{
		"an index of -1":      {copying(through(rangemapper.Star(1)), -1, 0), []string{"kernel shift", "kernels_test.go:", `index [-1 0], outside buffer "a"`}},
		"one past the end":    {copying(through(rangemapper.Star(1)), 0, 1), []string{"kernel shift", ` 4], outside buffer "a"`}},
		"a nil mapper":        {copying(through(nil), 0, 0), []string{"field In", "nil"}},
		"a negative radius":   {copying(through(rangemapper.Star(-1)), 0, 0), []string{"radius, -1"}},
		"too few axes":        {copying(through(rangemapper.Axes(rangemapper.Whole())), 0, 0), []string{"is for a 1D buffer, and this one is 2D"}},
		"a mapper's pointer":  {copying(through(sliceMapper{}), 0, 0), []string{"sliceMapper.rows", "rangemapper.Table"}},
		"a mapper's result":   {copying(through(flatMapper{}), 0, 0), []string{"flatMapper returned a region with 1 axes"}},
		"an unset accessor":   {copying(func(buffers) (_ buffer.Read2[float32]) { return }, 0, 0), []string{"field In: it has no buffer"}},
		"another run":         {copying(func(buffers) buffer.Read2[float32] { return foreign.Read(same) }, 0, 0), []string{`"foreign" belongs to another`}},
		"a use after Free":    {copying(func(x buffers) buffer.Read2[float32] { x.a.Free(); return x.a.Read(same) }, 0, 0), []string{`"a" is used after Free`}},
		"a stride of 0":       {copying(through(same), 0, 0, celerity.Stride(0)), []string{"Stride"}},
		"a lane for a kernel": {copying(through(same), 0, 0, celerity.Lane("x")), []string{"Lane does not apply"}},
		"too large a mesh":    {copying(through(same), 0, 0, celerity.Place(celerity.NewMesh(3), 0)), []string{"needs 3 devices, and the job has 2"}},
		"an unused mesh axis": {copying(through(same), 0, 0, celerity.Place(celerity.NewMesh(2))), []string{"axis 0 of the mesh is not used"}},
		"a second Free":       {func(_ *celerity.Queue, x buffers) { x.a.Free(); x.a.Free() }, []string{"freed already"}},
		"overlapping writes": {func(q *celerity.Queue, x buffers) {
			celerity.For2(q, all, fill{Out: x.a.Write(rangemapper.Star(1))})
		}, []string{"kernel fill", `both write [0,2)×[0,4) of buffer "a"`}},
		"a read of nothing": {func(q *celerity.Queue, x buffers) {
			fresh := buffer.New2[float32](q, 4, 4).Named("fresh")
			celerity.For2(q, grid.Size(3, 4), fill{Out: fresh.Write(same)})
			celerity.Fence(q, fresh)
		}, []string{`reads [3,4)×[0,4) of buffer "fresh", which nothing has written`}},
		"a division by zero": {func(q *celerity.Queue, _ buffers) {
			celerity.For1(q, grid.Size(4), divide{Out: buffer.New1[int](q, 4).Write(same)})
		}, []string{"kernel divide", "divide by zero"}},
		"a read of a reduction's target": {func(q *celerity.Queue, _ buffers) {
			b := buffer.Zeros1[int](q, 4)
			celerity.For1(q, b.Bounds(), both{b.Read(same), b.Accumulate(same)})
		}, []string{"one of the two is a reduction"}},
		"a wrong arity":         {func(q *celerity.Queue, x buffers) { celerity.For2(q, grid.Size(4), fill{}) }, []string{"takes 2 indices"}},
		"a pointer in a kernel": {func(q *celerity.Queue, _ buffers) { celerity.For1(q, grid.Size(1), withPointer{}) }, []string{"field P", "*int"}},
		"a negative size":       {func(q *celerity.Queue, _ buffers) { buffer.New1[int](q, -3) }, []string{"-3 is negative"}},
		"an overflowing size":   {func(q *celerity.Queue, _ buffers) { buffer.New2[int](q, 1<<32, 1<<32) }, []string{"overflows"}},
		"an overflowing range":  {func(q *celerity.Queue, _ buffers) { celerity.For2(q, grid.Size(math.MaxInt, 2), fill{}) }, []string{"overflows"}},
		"too little data":       {func(q *celerity.Queue, _ buffers) { buffer.From2(q, []int{1}, 2, 2) }, []string{"has 4 elements, and was given 1"}},
		"strings in a buffer":   {func(q *celerity.Queue, _ buffers) { buffer.New1[string](q, 2) }, []string{"string is not a number"}},
		"a fence beyond memory": {func(q *celerity.Queue, _ buffers) { celerity.Fence(q, buffer.Zeros1[int](q, 1<<45)) }, []string{"out of memory"}},
	} {
		t.Run(name, func(t *testing.T) {
			err := asGo(func(q *celerity.Queue) error {
				c.program(q, buffers{filled(q, "a", 4, 4), filled(q, "b", 4, 4)})
				return nil
			}, celerity.WithRanks(2))
			wantError(t, err, append(c.want, "misuse_test.go:")...)
		})
	}
}

func TestACheckedRunFindsWhatBoundsAloneDoNot(t *testing.T) {
	same, interior := rangemapper.OneToOne(), grid.Size(6, 6).Grow(-1)
	for name, c := range map[string]struct {
		program func(q *celerity.Queue, a, b buffer.Buffer2[float32])
		want    []string
	}{
		"a read of another item's write": {func(q *celerity.Queue, a, _ buffer.Buffer2[float32]) {
			celerity.For2(q, interior, shift{a.Read(rangemapper.Star(1)), a.Write(same), 0, -1})
		}, []string{"item [1 2]", `reads element [1 1] of buffer "a", which item [1 1] of the same task writes`}},
		"a write of another item's read": {func(q *celerity.Queue, a, _ buffer.Buffer2[float32]) {
			celerity.For2(q, interior, shift{a.Read(rangemapper.Star(1)), a.Write(same), 1, 0})
		}, []string{"item [2 1]", `writes element [2 1] of buffer "a", which item [1 1] of the same task reads`}},
		"a red-black sweep": {program: func(q *celerity.Queue, a, _ buffer.Buffer2[float32]) {
			celerity.For2(q, interior, shift{a.Read(rangemapper.Star(1)), a.Write(same), 1, 0}, celerity.Stride(2, 2))
		}},
		"disjoint regions": {program: func(q *celerity.Queue, a, _ buffer.Buffer2[float32]) {
			celerity.For2(q, grid.Size(3, 6), shift{a.Read(rangemapper.Fixed(a.Bounds().With(0, 3, 6))), a.Write(same), 3, 0})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			err := asGo(func(q *celerity.Queue) error {
				c.program(q, filled(q, "a", 6, 6), filled(q, "b", 6, 6))
				return nil
			}, celerity.WithCheck(true))
			wantError(t, err, c.want...)
			if c.want == nil {
				must(t, err)
			}
		})
	}
}

// relay copies, if its item is From, the element at To, and sets its own.
type relay struct {
	In       buffer.Read1[int]
	Out      buffer.Write1[int]
	From, To int
	Spares   int // an item that sets nothing
}

func (k *relay) Run(i int) {
	v := i
	if i == k.From {
		v = k.In.At(k.To)
	}
	if i != k.Spares {
		k.Out.Set(i, v)
	}
}

func TestACheckedRunFindsARaceBetweenAnyTwoItemsOnAnySplit(t *testing.T) {
	const n = 6
	for _, split := range [][3]int{{1, 1, 3}, {1, 2, 1}, {3, 1, 1}, {2, 2, 2}} {
		for _, c := range []struct{ from, to, spares int }{{0, 5, -1}, {3, 2, -1}, {5, 0, 1}, {3, 2, 2}, {0, 5, 5}, {4, 4, -1}} {
			err := asGo(func(q *celerity.Queue) error {
				a := buffer.Zeros1[int](q, n).Named("a")
				celerity.For1(q, a.Bounds(), relay{a.Read(rangemapper.All()), a.Write(rangemapper.OneToOne()), c.from, c.to, c.spares}, celerity.Oversubscribe(split[2]))
				_, err := celerity.Fence(q, a).Wait()
				if racy := c.to != c.from && c.to != c.spares; racy && err == nil {
					t.Errorf("%v, %+v: the fence returned the result of a race", split, c)
				}
				return err
			}, celerity.WithCheck(true), celerity.WithRanks(split[0]), celerity.WithDevices(split[1]))
			if c.to == c.from || c.to == c.spares {
				must(t, err)
				continue
			}
			wantError(t, err, "kernel relay at misuse_test.go:", fmt.Sprintf("item [%d]", c.from), fmt.Sprintf("item [%d]", c.to), fmt.Sprintf(`element [%d] of buffer "a"`, c.to))
		}
	}
}

func TestDataThatDoesNotFitADeviceNamesTheBufferTheBytesAndTheDevice(t *testing.T) {
	err := asGo(func(q *celerity.Queue) error { filled(q, "big", 100, 100); return nil }, celerity.WithDevices(2), celerity.WithDeviceMemory(10_000))
	wantError(t, err, `buffer "big" needs 20000 bytes on device 0`)
}

func TestABadSettingListsTheValidOnes(t *testing.T) {
	for _, c := range [][3]string{
		{"CELERITY_BAKEND", "cpu", "CELERITY_BACKEND, CELERITY_DEVICES"},
		{"CELERITY_LOOKAHEAD", "yes", "auto, none, infinite"},
		{"CELERITY_RANKS", "0", "from 1 to"},
		{"CELERITY_CHECK", "true", "0, 1"},
	} {
		t.Run(c[0], func(t *testing.T) {
			t.Setenv(c[0], c[1])
			wantError(t, asGo(func(*celerity.Queue) error { return nil }), c[0], c[2])
		})
	}
}

func TestABadOptionIsReportedAsItsVariable(t *testing.T) {
	for want, option := range map[string]celerity.Option{
		"CELERITY_MACHINE=nowhere: ":    celerity.WithMachine("nowhere"),
		"CELERITY_DISPATCHER=nowhere: ": celerity.WithDispatcher("nowhere"),
		"CELERITY_STALL=0s: ":           celerity.WithStallReport(0),
		"CELERITY_THREADS=-1: ":         celerity.WithThreads(-1),
	} {
		wantError(t, asGo(func(*celerity.Queue) error { return nil }, option), want)
	}
}
