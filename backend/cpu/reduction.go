package cpu

import (
	"slices"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device/hostmem"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/launch"
	"github.com/celerity-go/celerity/internal/model/reduce"
)

// keptStates is how many bytes of private states stay mapped between launches.
const keptStates = 1 << 20

// rounds reports whether the result of a kernel depends on the order of its items.
func rounds(k *launch.Kernel) bool {
	return slices.ContainsFunc(k.Fields, func(f launch.Field) bool { return f.Operator != nil && !f.Operator.Exact })
}

// A partial is a launch whose reductions go to states that one thread at a time
// adds to.
type partial struct {
	begun  bool
	launch launch.Launch
	views  []access.View
	block  []byte
	states unsafe.Pointer // outside the Go heap, like all memory in a view
	bytes  int
}

// begin makes p a private form of l, unless it is one already. The first
// partial adds to l's own arrays of states, which saves a pass over them.
// All partials do so where those are large arrays of windows, since a copy for each
// thread would take many times the memory of the buffer.
func (p *partial) begin(l *launch.Launch, first, alone, native bool) error {
	if p.begun {
		return nil
	}
	shares := func(i int) bool {
		return l.Kernel.Fields[i].HasWindows() && stateCount(&l.Views[i])*reduce.WindowSize > keptStates
	}
	private := func(i int) int {
		op := l.Kernel.Fields[i].Operator
		if op == nil || shares(i) {
			return 0
		}
		if n := stateCount(&l.Views[i]); n == 1 || !first {
			return roundUp(n*op.StateSize, cacheLine)
		}
		return 0
	}
	bytes, shared := 0, false
	for i := range l.Views {
		bytes, shared = bytes+private(i), shared || shares(i)
	}
	if err := p.reserve(bytes); err != nil {
		return err
	}
	p.views = append(p.views[:0], l.Views...)
	offset := 0
	for i := range p.views {
		if size := private(i); size > 0 {
			v := &p.views[i]
			makeDense(v, unsafe.Add(p.states, offset))
			l.Kernel.Fields[i].Operator.Reset(v.Data, stateCount(v))
			offset += size
		}
	}
	p.begun, p.launch = true, *l
	p.launch.Views, p.launch.Shared = p.views, shared && !alone
	if native {
		p.block = l.Kernel.Code.Pack(&p.launch, p.block[:0])
	}
	return nil
}

func (p *partial) reserve(bytes int) (err error) {
	if bytes > p.bytes {
		p.free()
		p.states, err = hostmem.Alloc(bytes)
		if err == nil {
			p.bytes = bytes
		}
	}
	return err
}

func (p *partial) free() {
	if p.bytes > 0 {
		_ = hostmem.Free(p.states, p.bytes) // fails only for a wrong address
		p.states, p.bytes = nil, 0
	}
}

func (w *work) free() {
	for i := range w.partials {
		w.partials[i].free()
	}
}

// combine adds the private states to the launch's, in order of their owners.
func (w *work) combine() {
	l := w.launch
	for owner := range w.partials {
		p := &w.partials[owner]
		if !p.begun {
			continue
		}
		for i, f := range l.Kernel.Fields {
			if p.views[i].Data != l.Views[i].Data {
				combineViews(f.Operator, &l.Views[i], &p.views[i])
			}
		}
		p.begun = false
		if p.bytes > keptStates {
			p.free()
		}
	}
}

// stored returns how many indices of its region each axis of a view stores.
func stored(v *access.View) [3]int {
	lens := [3]int{1, 1, 1}
	for d := range v.Axes {
		switch a := &v.Axes[d]; {
		case a.Stride == 0 && d > 0:
		case a.Stride == 0 || a.Hi <= a.Lo:
			lens[d] = 0
		default:
			lens[d] = (a.Offset(a.Hi-1)-a.Offset(a.Lo))/a.Stride + 1
		}
	}
	return lens
}

func stateCount(v *access.View) int {
	lens := stored(v)
	return lens[0] * lens[1] * lens[2]
}

// makeDense moves a view to memory that holds its region and no more.
func makeDense(v *access.View, data unsafe.Pointer) {
	lens, stride := stored(v), 1
	for d := len(lens) - 1; d >= 0; d-- {
		if a := &v.Axes[d]; a.Stride != 0 {
			a.Origin += a.Offset(a.Lo) / a.Stride
			a.Stride = stride
			stride *= lens[d]
		}
	}
	v.Data = data
}

// combineViews merges the states of a dense view into the view it was made from.
func combineViews(op *reduce.Operator, dst, dense *access.View) {
	lens, run, corner := stored(dst), 1, 0
	for d := len(lens) - 1; d >= 0; d-- {
		a := &dst.Axes[d]
		corner += a.Offset(a.Lo)
		if a.Stride == run {
			run, lens[d] = run*lens[d], 1
		}
	}
	src := 0
	for i := range lens[0] {
		for j := range lens[1] {
			at := corner + i*dst.Axes[0].Stride + j*dst.Axes[1].Stride
			op.Combine(unsafe.Add(dst.Data, at*op.StateSize), unsafe.Add(dense.Data, src*op.StateSize), run)
			src += run
		}
	}
}
