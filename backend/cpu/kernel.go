package cpu

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/celerity-go/celerity/internal/model/launch"
)

// A kernel is what a backend knows of a kernel type.
type kernel struct {
	of *launch.Kernel
	cost
	native  bool // it runs as generated code
	reduces bool
	rounds  bool // its result depends on the order of its items

	// These belong to the executor.
	block   []byte // the arguments of a brief launch
	steady  int    // how many brief launches have run since one took much longer than expected
	untimed int    // how many more may run before the next is timed
}

func (b *backend) kernelOf(of *launch.Kernel) *kernel {
	if k := b.latest; k != nil && k.of == of {
		return k
	}
	b.latest = b.kernels[of]
	if b.latest == nil {
		b.latest = &kernel{
			of: of, native: b.vectorised && of.Code != nil && of.Code.Vectorised(), rounds: rounds(of),
			reduces: slices.ContainsFunc(of.Fields, func(f launch.Field) bool { return f.Operator != nil }),
		}
		b.kernels[of] = b.latest
	}
	return b.latest
}

func (k *kernel) runsNatively(l *launch.Launch) bool { return k.native && !l.ReadsOwnWrites() }

func (j *job) planLaunch(b *backend, l *launch.Launch) {
	k := l.Kernel
	j.kernel = b.kernelOf(k)
	j.space, j.cost, j.reduces = newSpace(l.Items), &j.kernel.cost, j.kernel.reduces
	if !j.kernel.native || k.Code.Grouped() || k.Code.LeastItems() == 1 {
		j.least = 1
	} else {
		j.least = max(j.least, k.Code.LeastItems())
	}
	switch {
	case j.reduces && j.partials == nil:
		j.partials = make([]partial, len(b.threads))
	case !j.reduces && j.kernel.native:
		j.block = k.Code.Pack(l, j.block[:0])
	}
}

// compute runs a slice of a launch.
func (j *job) compute(t *thread, s slice) error {
	l, block := &j.op.Launch, j.block
	native := j.kernel.runsNatively(l)
	if j.reduces {
		owner := t.index
		if j.piece > 0 {
			owner = s.part
			defer j.parts[s.part].busy.Store(false)
		}
		p := &j.partials[owner]
		if err := p.begin(l, owner == 0, len(j.partials) == 1, j.kernel.native); err != nil {
			return err
		}
		l, block = &p.launch, p.block
	}
	var bound unsafe.Pointer
	if !native {
		bound = t.bind(l)
	}
	start := now()
	for from, to := s.from, s.from; from < s.to; {
		if from == to {
			to = j.endOfPiece(from, s)
		}
		var box launch.Items
		box, from = j.space.box(from, to)
		if !native {
			l.RunGo(bound, box, &t.item)
		} else if err := l.Kernel.Code.RunHost(block, box); err != nil {
			return err
		}
	}
	j.cost.observe(s.to-s.from, now()-start)
	return nil
}

func (j *job) endOfPiece(from int, s slice) int {
	if j.piece == 0 {
		return s.to
	}
	return j.space.cut(from, j.piece, j.parts[s.part].end)
}

// bind is Kernel.Bind into a value that the thread keeps, so that it allocates
// only once.
func (t *thread) bind(l *launch.Launch) unsafe.Pointer {
	k := l.Kernel
	bound := t.bound[k]
	if bound == nil {
		bound = k.Bind(l.Args, l.Views)
		t.bound[k] = bound
	}
	reflect.NewAt(k.Type, bound).Elem().Set(reflect.NewAt(k.Type, l.Args).Elem())
	k.Attach(bound, l.Views, l.Shared)
	return bound
}
