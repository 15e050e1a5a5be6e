package devicetest

import (
	_ "embed"
	"errors"
	"unsafe"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/launch"
)

//go:embed kernels.cu.txt
var deviceSource string

// blend changes Out in a way that shows an item run twice, not at all, or out of
// turn. It faults if Divisor is 0.
type blend struct {
	In      buffer.Read3[int64]
	Out     buffer.ReadWrite3[int64]
	Divisor int64
}

func (b *blend) Run(i, j, k int) {
	b.Out.Set(i, j, k, blended(b.In.At(i, j, k), b.Out.At(i, j, k), b.Divisor, [3]int{i, j, k}))
}

func blended(in, out, divisor int64, index [3]int) int64 {
	return 3*out + in/divisor + int64(index[0]+7*index[1]+31*index[2])
}

// total adds up In.
type total struct {
	In  buffer.Read3[int64]
	Sum buffer.Sum[int64]
}

func (t *total) Run(i, j, k int) { t.Sum.Add(t.In.At(i, j, k)) }

var (
	blendKernel = &launch.Kernel{Struct: launch.Describe[blend](), Dims: 3, Code: code{}, RunGo: func(bound unsafe.Pointer, items launch.Items) {
		each(items, (*blend)(bound).Run)
	}}
	totalKernel = &launch.Kernel{Struct: launch.Describe[total](), Dims: 3, Code: code{sums: true}, RunGo: func(bound unsafe.Pointer, items launch.Items) {
		each(items, (*total)(bound).Run)
	}}
)

func each(items launch.Items, run func(i, j, k int)) {
	for i := items.Lo[0]; i < items.Hi[0]; i += items.Step[0] {
		for j := items.Lo[1]; j < items.Hi[1]; j += items.Step[1] {
			for k := items.Lo[2]; k < items.Hi[2]; k += items.Step[2] {
				run(i, j, k)
			}
		}
	}
}

// params is the argument block of both kernels, on the host and on a device.
type params struct {
	in, out        array
	lo, step, lens [3]int64
	divisor        int64
	fault, scratch uint64
}

type array struct {
	data   uint64
	origin [3]int64
	stride [3]int64
}

func arrayOf(v *access.View) array {
	a := array{data: uint64(uintptr(v.Data))}
	for d, axis := range v.Axes {
		a.origin[d], a.stride[d] = int64(axis.Origin), int64(axis.Stride)
	}
	return a
}

func (a *array) at(index [3]int) *int64 {
	var offset int64
	for d, i := range index {
		offset += (int64(i) - a.origin[d]) * a.stride[d]
	}
	return (*int64)(unsafe.Add(*(*unsafe.Pointer)(unsafe.Pointer(&a.data)), 8*offset))
}

// code stands for what the generator would make of blend, or of total.
type code struct{ sums bool }

const (
	blendFault = 0xb1e4d // the first word of blend's fault record
	// total runs in two passes, with one partial sum for each thread in between.
	totalBlocks, totalThreads = 3, 32
)

var errDivide = errors.New("integer divide by zero")

func (code) SetsAll(int) bool     { return false }
func (code) LeastItems() int      { return 0 }
func (code) Grouped() bool        { return false }
func (code) Vectorised() bool     { return true }
func (code) DeviceSource() string { return deviceSource }

func (code) Patch(*launch.Launch, *launch.Target, *launch.Plan) bool { return false }

func (c code) Variants() []string {
	if c.sums {
		return []string{"SUMS=1 PARTIALS=96"}
	}
	return []string{"SUMS=0 STRIDED=0", "SUMS=0 STRIDED=1"}
}

func (c code) params(l *launch.Launch) params {
	p := params{in: arrayOf(&l.Views[0]), out: arrayOf(&l.Views[1])}
	for d := range p.lo {
		p.lo[d], p.step[d], p.lens[d] = int64(l.Items.Lo[d]), int64(l.Items.Step[d]), int64(l.Items.Len(d))
	}
	if !c.sums {
		p.divisor = (*blend)(l.Args).Divisor
	}
	return p
}

func (p *params) bytes() []byte { return unsafe.Slice((*byte)(unsafe.Pointer(p)), unsafe.Sizeof(*p)) }

func (c code) Pack(l *launch.Launch, block []byte) []byte {
	p := c.params(l)
	return append(block[:0], p.bytes()...)
}

func (c code) RunHost(block []byte, items launch.Items) error {
	var p params
	copy(p.bytes(), block)
	if !c.sums && p.divisor == 0 {
		return errDivide
	}
	each(items, func(i, j, k int) {
		if index := [3]int{i, j, k}; c.sums {
			*p.out.at([3]int{}) += *p.in.at(index)
		} else {
			*p.out.at(index) = blended(*p.in.at(index), *p.out.at(index), p.divisor, index)
		}
	})
	return nil
}

func (c code) Plan(l *launch.Launch, target *launch.Target, plan *launch.Plan) {
	p := c.params(l)
	p.fault = uint64(uintptr(target.Fault))
	*plan = launch.Plan{Defines: c.Variants()[0], Dispatches: plan.Dispatches[:0]}
	dispatch := func(entry string, grid, block [3]int) {
		plan.Dispatches = append(plan.Dispatches, launch.Dispatch{
			Entry: entry, Grid: grid, Block: block, Params: append([]byte(nil), p.bytes()...), ScratchAt: int(unsafe.Offsetof(p.scratch)),
		})
	}
	if c.sums {
		plan.Scratch = 8 * totalBlocks * totalThreads
		dispatch("gather", [3]int{totalBlocks, 1, 1}, [3]int{totalThreads, 1, 1})
		dispatch("finish", [3]int{1, 1, 1}, [3]int{1, 1, 1})
		return
	}
	if l.Items.Step != [3]int{1, 1, 1} {
		plan.Defines = c.Variants()[1]
	}
	dispatch("blend", [3]int{(l.Items.Len(2) + 15) / 16, (l.Items.Len(1) + 1) / 2, l.Items.Len(0)}, [3]int{16, 2, 1})
}

func (c code) Fault(record *launch.FaultRecord) error {
	if !c.sums && record[0] == blendFault {
		return errDivide
	}
	return nil
}
