package decompose

import (
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/model/storage"
	"github.com/celerity-go/celerity/internal/plan/task"
	"github.com/celerity-go/celerity/taskgraph"
)

const (
	// rim is how many indices of an axis a range may leave out, and still count as all of it.
	rim = 8
	// An axis up to this long that a range does not follow holds components, such as those of a
	// velocity, and is no direction in space.
	mostComponents = 32
	// Beyond these a shape or a scale is left alone, so that no product of the two overflows.
	longestAxis = 1 << 40
	finestScale = 1 << 20
)

// A form is a task as far as it bears on the choice of its split.
type form struct {
	// Tasks of one kind have the same type, buffers of the same shapes, and the same values of bound,
	// whole, large and stencil. A kind that recurs is a part of a loop.
	kind  uint64
	plain *split.Split // the split that the task has if it follows nothing
	uses  []use        // scalars are left out
	// preference is that of one of its buffers, if the task follows it. Plain is then the result.
	preference *split.Split
	// anchor is the use that the range is to lie with, or nil if none lies as the range does.
	anchor *use
	bytes  float64 // that the aligned uses touch

	axes     split.Axes // those that the plain split cuts
	cuttable split.Axes // those that may be cut at all
	hinted   bool       // an option has named the axes
	bound    bool       // the task keeps its plain split
	rigid    bool       // no tilt may change its cuts
	rounds   bool       // nor may any if this is set, which it is only once the task is observed
	slabs    int        // the length that a mapper shares out, if it dictates the cuts
	// crosswise is set if a large buffer is transposed or repeated along the range, as in a
	// product of matrices. Its transfers are collectives, which want slabs.
	crosswise bool
	heavy     bool // an item reads much, so that a few workers must not get all the items
	whole     bool // the range covers its anchor, but for a rim
	large     bool // it covers an eighth of its anchor, and so is no mere border
	stencil   bool // it is large, and reads around its items
	reads     bool
}

// A use is a task's access to a buffer.
type use struct {
	*storage.Buffer
	mode    access.Mode
	mapper  mapping.Affine // unless it is the user's own
	own     bool
	axes    [3]mapping.Axis
	touched grid.Box
	// aligned is set if the buffer follows each long axis of the range, once and in order.
	aligned bool
}

// describe fills in the form of a task, and reuses its memory. The task has the plain split
// of a request.
func (f *form) describe(t *task.Task, plain *split.Split, r *split.Request, name uint64) {
	*f = form{kind: name, plain: plain, uses: f.uses[:0], axes: r.AxesOf(plain), hinted: r.Axes != 0}
	rng := plain.Range
	if cuts := r.Shares.Values(); cuts != nil {
		f.slabs = cuts[len(cuts)-1]
	}
	// A range with an item for each rank, or for one, means just that.
	f.bound = r.Mesh != split.Mesh{} || rng.Empty() || r.OnHost && (rng.Count() == plain.Workers() || rng.Count() == 1)
	f.bound = f.bound || t.Kind == taskgraph.Library // what it calls may count on even shares for all devices
	for i := range t.Accesses {
		a := &t.Accesses[i]
		m, builtIn := a.Mapper.(mapping.Affine)
		f.bound = f.bound || !builtIn // its accesses were checked against the plain chunks
		if a.Buffer.Bounds.Count() > 1 || a.Mode.Writes() {
			f.uses = append(f.uses, newUse(a, m, builtIn, rng))
			// The lists and tables of a task with dictated cuts change their sizes all the time.
			if r.Shares == (mapping.Cuts{}) || f.uses[len(f.uses)-1].aligned {
				f.kind = digest.Box(f.kind, a.Buffer.Bounds)
			}
		}
	}
	for i := range f.uses {
		f.note(&f.uses[i])
	}
	f.cuttable = f.axes
	if !f.hinted {
		f.cuttable |= f.separated()
	}
	f.rigid = f.bound || t.Kind != taskgraph.Kernel
	f.bound = f.bound || f.anchor == nil
	if f.anchor != nil {
		part, whole := f.anchor.extent()
		f.whole, f.large = whole, 8*part >= 1
	}
	f.stencil = f.stencil && f.large
	f.kind = digest.Flag(digest.Flag(digest.Flag(digest.Flag(f.kind, f.bound), f.whole), f.large), f.stencil)
}

// bind has a task that has been described keep its plain split.
func (f *form) bind() { f.bound, f.rigid, f.kind = true, true, digest.Flag(f.kind, true) }

func newUse(a *task.Access, m mapping.Affine, builtIn bool, rng grid.Box) use {
	u := use{Buffer: a.Buffer, mode: a.Mode, mapper: m, own: !builtIn, touched: a.Buffer.Bounds}
	if u.own {
		return u
	}
	u.axes, u.touched = m.Spec().Axes, m.Map(rng, u.Bounds).Bounds()
	u.aligned = !u.touched.Empty() && u.Bounds.Count() > 1
	var followed split.Axes
	for d, axis := range u.axes[:u.Bounds.Dims()] {
		u.aligned = u.aligned && u.Bounds.Len(d) <= longestAxis
		if axis.Source == mapping.Follows {
			u.aligned = u.aligned && followed < 1<<axis.From && max(axis.Mul, axis.Div) <= finestScale && max(axis.Lo, -axis.Lo, axis.Hi, -axis.Hi) <= longestAxis
			followed |= 1 << axis.From
		}
	}
	for a := range rng.Dims() {
		u.aligned = u.aligned && (followed.Has(a) || rng.Len(a) == 1)
	}
	return u
}

// note adds what a use says about the task.
func (f *form) note(u *use) {
	const table = 1 << 10 // elements that every item may read at no cost to speak of
	rng, count := f.plain.Range, u.touched.Count()
	f.reads = f.reads || u.mode == access.Read || u.mode == access.ReadWrite
	if !u.aligned {
		if dims := u.Bounds.Dims(); count > 0 && !u.own && dims >= rng.Dims() && !u.mapper.Uniform(dims) {
			f.crosswise = true
		}
		f.heavy = f.heavy || count > table
		return
	}
	f.bytes += u.bytes()
	f.heavy = f.heavy || count/table > rng.Count()
	for _, axis := range u.axes[:u.Bounds.Dims()] {
		f.stencil = f.stencil || axis.Source == mapping.Follows && axis.Lo+axis.Hi > 0
	}
	if a := f.anchor; a == nil || u.mode.Writes() && !a.mode.Writes() || u.mode.Writes() == a.mode.Writes() && u.bytes() > a.bytes() {
		f.anchor = u
	}
}

// separated returns the axes across which no two chunks would write the same element.
func (f *form) separated() split.Axes {
	rng := f.plain.Range
	axes := split.Axes(1<<rng.Dims() - 1)
	for i := range f.uses {
		u := &f.uses[i]
		if !u.mode.Writes() {
			continue
		}
		if u.own || !u.mapper.Tiles(u.Bounds.Dims()) {
			return 0
		}
		for j := range i {
			if o := &f.uses[j]; o.Buffer == u.Buffer && o.mode.Writes() && o.mapper != u.mapper && o.touched.Overlaps(u.touched) {
				return 0
			}
		}
		var apart split.Axes
		for d, axis := range u.axes[:u.Bounds.Dims()] {
			wraps := axis.Periodic && rng.Len(axis.From)*axis.Mul > u.Bounds.Len(d)
			if axis.Source == mapping.Follows && axis.Div == 1 && axis.Lo+axis.Hi <= 0 && !wraps {
				apart |= 1 << axis.From
			}
		}
		axes &= apart
	}
	return axes
}

func (u *use) bytes() float64 { return float64(u.touched.Count()) * float64(u.ElemSize) }

// space returns the box that the use touches, with all components of each element.
func (u *use) space() grid.Box {
	box := u.touched
	for d := range u.Bounds.Dims() {
		if u.axes[d].Source != mapping.Follows && u.Bounds.Len(d) <= mostComponents {
			box = box.With(d, 0, u.Bounds.Len(d))
		}
	}
	return box
}

// extent returns which part of its buffer the use touches, and whether that is all but a rim.
func (u *use) extent() (part float64, whole bool) {
	box, whole := u.space(), true
	for d := range box.Dims() {
		whole = whole && u.Bounds.Len(d)-box.Len(d) <= rim && 4*box.Len(d) >= 3*u.Bounds.Len(d)
	}
	return float64(box.Count()) / float64(u.Bounds.Count()), whole
}

// slices reports whether the use fixes an axis of its buffer to a part, as one on a wall does.
func (u *use) slices() bool {
	box := u.space()
	for d := range box.Dims() {
		if u.axes[d].Source != mapping.Follows && u.Bounds.Len(d)-box.Len(d) > rim {
			return true
		}
	}
	return false
}

// following returns the axis of the buffer that follows an axis of the range, or -1.
func (u *use) following(axis int) int {
	for d := range u.Bounds.Dims() {
		if u.axes[d].Source == mapping.Follows && u.axes[d].From == axis {
			return d
		}
	}
	return -1
}

// scale takes an item to the middle of what it touches on an axis of the buffer that follows it.
func (u *use) scale(d int) split.Scale {
	a := &u.axes[d]
	return split.Scale{Mul: a.Mul, Div: a.Div, Shift: (a.Hi - a.Lo) / 2}
}
