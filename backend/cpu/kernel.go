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

// leastItems returns how many items a slice should have, however long they take.
func (k *kernel) leastItems() int {
	if code := k.of.Code; k.native && !code.Grouped() && code.LeastItems() != 1 {
		return max(vectorItems, code.LeastItems())
	}
	return 1
}

// A work is a launch that threads share.
type work struct {
	launch   *launch.Launch
	kernel   *kernel
	block    []byte    // the arguments, unless the kernel has a reduction
	partials []partial // for each thread, or for each part of a job that has pieces
}

func (w *work) prepare(b *backend, l *launch.Launch) {
	w.launch, w.kernel = l, b.kernelOf(l.Kernel)
	switch k := w.kernel; {
	case k.reduces && w.partials == nil:
		w.partials = make([]partial, len(b.threads))
	case !k.reduces && k.native:
		w.block = l.Kernel.Code.Pack(l, w.block[:0])
	}
}

// A runner runs items of a launch on one thread.
type runner struct {
	launch *launch.Launch
	block  []byte
	bound  unsafe.Pointer // nil unless the kernel runs as Go
}

// runner returns one that adds to the partial states of an owner.
func (w *work) runner(t *thread, owner int) (runner, error) {
	r := runner{launch: w.launch, block: w.block}
	if w.kernel.reduces {
		p := &w.partials[owner]
		if err := p.begin(w.launch, owner == 0, len(w.partials) == 1, w.kernel.native); err != nil {
			return r, err
		}
		r.launch, r.block = &p.launch, p.block
	}
	if !w.kernel.runsNatively(w.launch) {
		r.bound = t.bind(r.launch)
	}
	return r, nil
}

func (r *runner) run(t *thread, items launch.Items) error {
	if r.bound != nil {
		r.launch.RunGo(r.bound, items, &t.item)
		return nil
	}
	return r.launch.Kernel.Code.RunHost(r.block, items)
}

func (j *job) planLaunch(b *backend, l *launch.Launch) {
	j.prepare(b, l)
	j.space, j.cost, j.reduces = newSpace(l.Items), &j.kernel.cost, j.kernel.reduces
	j.least = j.kernel.leastItems()
}

// compute runs a slice of a launch.
func (j *job) compute(t *thread, s slice) error {
	owner := t.index
	if j.piece > 0 {
		owner = s.part
		defer j.parts[s.part].busy.Store(false)
	}
	r, err := j.runner(t, owner)
	if err != nil {
		return err
	}
	start := now()
	for from, to := s.from, s.from; from < s.to; {
		if from == to {
			to = j.endOfPiece(from, s)
		}
		var box launch.Items
		box, from = j.space.box(from, to)
		if err := r.run(t, box); err != nil {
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
