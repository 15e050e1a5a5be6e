package decompose

import (
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/split"
)

// maxShapes bounds the shapes that are remembered. Tasks on further ones keep their plain splits.
const maxShapes = 1 << 12

// A family is some shapes of buffer that are cut alike. Its axes are those of one of them.
type family struct {
	shape    grid.Box
	elemSize int // of the first buffer of that shape
	members  []*member

	layout
	tilt split.Tilt // see tilt.go
	// leader, unless it is 0, is the length of the dictated slabs that the family follows.
	leader int
	// stencil is set once a task has read around its items, and forStencil if that came before
	// the first layout was chosen.
	stencil, forStencil bool
	// parted is set once the chooser has waited to see where a task on a part, such as a border, belongs.
	parted bool
	// anchored is set if the same tasks work on all of the family again and again. A task on a
	// part then runs where that part lies. Otherwise each part is shared out anew, as the rows
	// of a history must be.
	anchored bool
	moves    int    // how often the home has changed
	searched uint64 // a hash of the loop for which the grids were compared last
}

// A layout says where a family lies.
type layout struct {
	home   [3]int // the parts of each axis
	rulers [3]split.Ruler
}

// decided reports whether a layout has been chosen, so that data may lie in it.
func (l *layout) decided() bool { return l.home != [3]int{} }

// A member is a shape of buffer in a family.
type member struct {
	*family
	links [3]link // for each axis of the shape
}

// A link says which axis of its family an axis of a shape lies along.
type link struct {
	axis        int // or -1 for none
	split.Scale     // from the family's indices to the shape's
}

// families has the member for each shape that a task has been aligned with.
type families map[grid.Box]*member

// of returns the member for a use's buffer. A new shape founds a family, unless there are too many.
func (fs families) of(u *use) *member {
	if m := fs[u.Bounds]; m != nil || len(fs) == maxShapes {
		return m
	}
	m := &member{family: &family{shape: u.Bounds, elemSize: u.ElemSize}}
	m.members, m.rulers = []*member{m}, evenRulers(u.Bounds)
	for d := range m.links {
		m.links[d] = link{d, split.Unscaled}
	}
	fs[u.Bounds] = m
	return m
}

func evenRulers(shape grid.Box) (rulers [3]split.Ruler) {
	for x := range rulers {
		rulers[x] = split.Ruler{Unit: 1, Units: shape.Len(x), Scale: split.Unscaled}
	}
	return rulers
}

func (f *family) lengths() [3]int { return [3]int{f.shape.Len(0), f.shape.Len(1), f.shape.Len(2)} }

// firstLong returns the first axis that can be cut, or 0.
func (f *family) firstLong() int {
	lengths := f.lengths()
	return max(slices.IndexFunc(lengths[:], func(n int) bool { return n > 1 }), 0)
}

func (l *layout) units() [3]int {
	return [3]int{l.rulers[0].Units, l.rulers[1].Units, l.rulers[2].Units}
}

// tie joins the families of the buffers that a task uses side by side, and reports whether there
// were several. The task's anchor has a member.
func (fs families) tie(f *form) (joined bool) {
	if f.anchor.slices() {
		return false
	}
	for i := range f.uses {
		a, b := f.anchor, &f.uses[i]
		if !b.aligned || b.slices() || fs.of(b) == nil || fs.of(a).family == fs.of(b).family {
			continue
		}
		if fs.of(b).outranks(fs.of(a).family) {
			a, b = b, a
		}
		joined = fs.absorb(a, b) || joined
	}
	return joined
}

// outranks reports whether another family should take on this one's layout. A coarse level
// cannot rule a fine one. Among equals, it is the one that has the better reasons for its layout.
func (f *family) outranks(o *family) bool {
	if mine, theirs := f.shape.Count(), o.shape.Count(); 2*mine > 3*theirs || 2*theirs > 3*mine {
		return mine > theirs
	}
	return f.decided() && (!o.decided() || f.stencil && !o.stencil)
}

// absorb moves the members of b's family to a's. It declines if they would lose an axis on which
// they could be cut, as two volumes would that meet only in a surface.
func (fs families) absorb(a, b *use) bool {
	kept, gone := fs[a.Bounds], fs[b.Bounds]
	links := [3]link{{axis: -1}, {axis: -1}, {axis: -1}} // for each axis of b's family
	for db, theirs := range gone.links[:b.Bounds.Dims()] {
		if da, across := a.beside(b, db); da >= 0 && theirs.axis >= 0 && kept.links[da].axis >= 0 {
			links[theirs.axis] = link{kept.links[da].axis, kept.links[da].Then(across).Then(theirs.Inverse())}
		}
	}
	linked := false
	for x, l := range links[:gone.shape.Dims()] {
		if l.axis < 0 && gone.shape.Len(x) > mostComponents || max(l.Mul, l.Div) > finestScale {
			return false
		}
		linked = linked || l.axis >= 0
	}
	if !linked {
		return false
	}
	for _, m := range gone.members {
		for d, old := range m.links {
			m.links[d] = link{axis: -1}
			if old.axis < 0 || links[old.axis].axis < 0 {
				continue
			}
			if scale := links[old.axis].Then(old.Scale); max(scale.Mul, scale.Div) <= finestScale {
				m.links[d] = link{links[old.axis].axis, scale}
			}
		}
		m.family, kept.members = kept.family, append(kept.members, m)
	}
	return true
}

// beside returns the axis of the use's buffer that runs beside axis d of another's in their task,
// or -1, and the scale from the first to the second.
func (u *use) beside(o *use, d int) (int, split.Scale) {
	if o.axes[d].Source != mapping.Follows {
		columns := u.Bounds.Dims() == o.Bounds.Dims() && u.axes[d].Source == mapping.Whole && o.axes[d].Source == mapping.Whole
		if more := o.Bounds.Len(d) - u.Bounds.Len(d); columns && max(more, -more) <= rim {
			return d, split.Unscaled
		}
		return -1, split.Scale{}
	}
	mine := u.following(o.axes[d].From)
	if mine < 0 {
		return -1, split.Scale{}
	}
	// A shift counts only as far as ghost cells explain it. An upwind stencil has one too.
	scale, ghosts := u.scale(mine).Inverse().Then(o.scale(d)), o.Bounds.Len(d)-u.Bounds.Len(mine)
	if scale.Mul != scale.Div {
		ghosts = 0
	}
	if other := o.Bounds.Len(d) - (split.Scale{Mul: scale.Mul, Div: scale.Div}).At(u.Bounds.Len(mine)); max(other, -other) > rim*max(scale.Mul/scale.Div, 1)+o.Bounds.Len(d)/8 {
		return -1, split.Scale{} // one buffer is only a part of the other
	}
	scale.Shift = min(max(scale.Shift, min(ghosts, 0)), max(ghosts, 0))
	return mine, scale
}

// along returns the link from the family to an axis of a task's range. The member is its anchor's.
func (m *member) along(f *form, axis int) link {
	d := f.anchor.following(axis)
	if d < 0 || m.links[d].axis < 0 {
		return link{axis: -1}
	}
	scale := m.links[d].Then(f.anchor.scale(d).Inverse())
	if max(scale.Mul, scale.Div) > finestScale {
		return link{axis: -1}
	}
	return link{m.links[d].axis, scale}
}

// axesAlong returns the family's axes along some of a task's that can be cut. It reports whether
// each of those has one.
func (m *member) axesAlong(f *form, of split.Axes) (axes split.Axes, all bool) {
	all = true
	for a := range f.plain.Range.Dims() {
		if !of.Has(a) || f.plain.Units(a) == 1 {
			continue
		}
		if x := m.along(f, a).axis; x >= 0 {
			axes |= 1 << x
		} else {
			all = false
		}
	}
	return axes, all && axes != 0
}
