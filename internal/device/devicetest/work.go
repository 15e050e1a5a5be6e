package devicetest

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/launch"
)

// A field is a box of int64 in some memory, and what it ought to hold.
type field struct {
	area
	lo, hi [3]int
	want   []int64
}

func (r *rig) newField(m device.Memory, lo, hi [3]int) *field {
	f := &field{lo: lo, hi: hi, want: make([]int64, (hi[0]-lo[0])*(hi[1]-lo[1])*(hi[2]-lo[2]))}
	copy(bytesOf(f.want), r.noise(8*len(f.want)))
	f.area = r.holding(m, bytesOf(f.want))
	return f
}

func (r *rig) check(f *field, what string) {
	r.Helper()
	r.expect(f.area, bytesOf(f.want), what)
}

func (f *field) at(i, j, k int) *int64 {
	return &f.want[((i-f.lo[0])*(f.hi[1]-f.lo[1])+j-f.lo[1])*(f.hi[2]-f.lo[2])+k-f.lo[2]]
}

func (f *field) view() access.View {
	v, stride := access.View{Data: f.data}, 1
	for d := 2; d >= 0; d-- {
		v.Axes[d] = access.Axis{Lo: f.lo[d], Hi: f.hi[d], Extent: f.hi[d], Origin: f.lo[d], Stride: stride}
		stride *= f.hi[d] - f.lo[d]
	}
	return v
}

func (f *field) items() launch.Items { return launch.Items{Lo: f.lo, Hi: f.hi, Step: [3]int{1, 1, 1}} }

// blendOp returns a launch of blend, and works out what it should leave in out.
func blendOp(out, in *field, divisor int64, items launch.Items) *device.Op {
	if divisor != 0 {
		each(items, func(i, j, k int) {
			*out.at(i, j, k) = blended(*in.at(i, j, k), *out.at(i, j, k), divisor, [3]int{i, j, k})
		})
	}
	return &device.Op{Kind: device.KindLaunch, Device: out.memory.Device(), Launch: launch.Launch{
		Kernel: blendKernel, Args: unsafe.Pointer(&blend{Divisor: divisor}), Views: []access.View{in.view(), out.view()}, Items: items,
	}}
}

// totalOp does the same for total, which adds to the first element of sum.
func totalOp(sum, in *field, items launch.Items) *device.Op {
	each(items, func(i, j, k int) { sum.want[0] += *in.at(i, j, k) })
	scalar := access.View{Data: sum.data, Axes: [3]access.Axis{{Hi: 1, Extent: 1, Stride: 1}}}
	return &device.Op{Kind: device.KindLaunch, Device: sum.memory.Device(), Launch: launch.Launch{
		Kernel: totalKernel, Args: unsafe.Pointer(new(total)), Views: []access.View{in.view(), scalar}, Items: items,
	}}
}

var ranges = []launch.Items{
	{Lo: [3]int{0, 0, 0}, Hi: [3]int{1, 1, 1}, Step: [3]int{1, 1, 1}},
	{Lo: [3]int{5, 0, 0}, Hi: [3]int{1006, 1, 1}, Step: [3]int{1, 1, 1}},
	{Lo: [3]int{3, 2, 0}, Hi: [3]int{40, 133, 1}, Step: [3]int{1, 1, 1}},
	{Lo: [3]int{0, 7, 1}, Hi: [3]int{1, 8, 5000}, Step: [3]int{1, 1, 1}},
	{Lo: [3]int{1, 2, 3}, Hi: [3]int{30, 41, 150}, Step: [3]int{1, 1, 1}},
	{Lo: [3]int{1, 0, 2}, Hi: [3]int{20, 33, 201}, Step: [3]int{2, 3, 2}},
}

// around returns a field that reaches past the items on every side.
func (r *rig) around(m device.Memory, items launch.Items, margin int) *field {
	lo, hi := items.Lo, items.Hi
	for d := range lo {
		lo[d], hi[d] = max(lo[d]-margin, 0), hi[d]+margin
	}
	return r.newField(m, lo, hi)
}

func launches(r *rig) {
	for n, items := range ranges {
		m := device.Of(n % 2)
		in, out := r.around(m, items, 2), r.around(m, items, 1)
		for divisor := range int64(3) {
			r.run(blendOp(out, in, divisor+1, items))
		}
		r.check(out, fmt.Sprintf("blend over %v", items))
		r.check(in, "the input of blend")
	}
}

func reductions(r *rig) {
	for n, items := range ranges {
		m := device.Of(n % 2)
		in := r.around(m, items, 1)
		a, b := r.newField(m, [3]int{}, [3]int{2, 1, 1}), r.newField(m, [3]int{}, [3]int{2, 1, 1})
		for range 2 {
			// Two at once must not share their scratch memory.
			r.run(totalOp(a, in, items), totalOp(b, in, in.items()))
		}
		r.check(a, fmt.Sprintf("total over %v", items))
		r.check(b, fmt.Sprintf("total around %v", items))
	}
}

// A program submits ops with exactly the dependencies that their data needs.
type program struct {
	*rig
	fields  []*field
	writer  map[*field]*device.Op
	readers map[*field][]*device.Op
	ops     []*device.Op
}

func (r *rig) newProgram(hi [3]int) *program {
	p := &program{rig: r, writer: map[*field]*device.Op{}, readers: map[*field][]*device.Op{}}
	for _, m := range slices.Concat(memories, memories, memories[2:]) {
		p.fields = append(p.fields, r.newField(m, [3]int{}, hi))
	}
	return p
}

func (p *program) submitRandomOp() {
	order := p.random.Perm(len(p.fields))
	dst, src := p.fields[order[0]], p.fields[order[1]]
	neighbour := slices.IndexFunc(order[1:], func(i int) bool { return p.fields[i].memory == dst.memory })
	var op *device.Op
	switch kind := p.random.IntN(12); {
	case kind < 8 && dst.memory.Device() >= 0:
		src = p.fields[order[1+neighbour]]
		if kind < 6 {
			op = blendOp(dst, src, 1, dst.items())
		} else {
			op = totalOp(dst, src, src.items())
		}
	case kind == 11:
		src = nil
		value, count := p.random.Int64(), 1+p.random.IntN(len(dst.want))
		op = fillOp(dst.area, 0, bytesOf([]int64{value}), count)
		copy(dst.want, slices.Repeat([]int64{value}, count))
	default:
		// Part of the old contents stays, so that an earlier mistake does too.
		op = copyOp(dst.area, src.area)
		count := 1 + p.random.IntN(len(dst.want))
		op.Copy.Width = 8 * copy(dst.want, src.want[:count])
	}
	op.Urgent = p.random.IntN(4) == 0
	p.ops = append(p.ops, p.submit(op, append(p.readers[dst], p.writer[dst], p.writer[src])...))
	p.writer[dst], p.readers[dst] = op, nil
	p.readers[src] = append(p.readers[src], op)
}

func randomPrograms(r *rig) {
	p := r.newProgram([3]int{3, 10, 50})
	for round := range 20 {
		for range 25 {
			p.submitRandomOp()
			if r.random.IntN(8) == 0 {
				_, err := r.poll()
				r.must(err)
			}
		}
		r.must(r.await(p.ops...))
		for _, f := range p.fields {
			r.check(f, fmt.Sprintf("round %d of a random program", round))
		}
	}
}

func closeInFlight(r *rig) {
	p := r.newProgram([3]int{8, 32, 200})
	for range 20 {
		p.submitRandomOp()
	}
	var running atomic.Int32
	r.submit(callOp(func(unsafe.Pointer) error {
		defer running.Add(-1)
		running.Add(1)
		return nil
	}))
	// Close frees what the ops work on, so one that outlives it faults.
	r.close()
	if running.Load() != 0 {
		r.Error("a call has outlived Close")
	}
}

func callOp(call func(stream unsafe.Pointer) error) *device.Op {
	return &device.Op{Kind: device.KindCall, Device: 1, Call: call}
}

func calls(r *rig) {
	var count atomic.Int32
	onHost := r.backend.Info().HostAddressable
	call := func(stream unsafe.Pointer) error {
		count.Add(1)
		if (stream == nil) != onHost {
			return fmt.Errorf("backend %s gave a call the stream %p", r.backend.Info().Name, stream)
		}
		return nil
	}
	first := r.submit(callOp(call))
	r.must(r.await(first, r.submit(callOp(call), first), r.submit(callOp(call))))
	if count.Load() != 3 {
		r.Errorf("three calls ran %d times", count.Load())
	}
}

func failedCall(r *rig) {
	cause := errors.New("the library gave up")
	if err := r.mustFail(callOp(func(unsafe.Pointer) error { return cause }), cause.Error()); !errors.Is(err, cause) {
		r.Errorf("%v does not wrap the call's error", err)
	}
}

func panickingCall(r *rig) {
	_ = r.mustFail(callOp(func(unsafe.Pointer) error { panic("out of luck") }), "out of luck")
}

func kernelFault(r *rig) {
	items := ranges[2]
	in, out := r.around(device.Of(1), items, 0), r.around(device.Of(1), items, 0)
	r.submit(totalOp(r.around(device.Of(1), ranges[0], 0), in, items))
	_ = r.mustFail(blendOp(out, in, 0, items), errDivide.Error())
}
