package decompose

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/split"
)

const (
	// A loop is expected to take this many more turns, or as many as it has taken. After each move it
	// is trusted an eighth as much, so that a program whose phases want different grids soon stays with one.
	expectedTurns = 1000
	// A grid must cost no more than this part of an earlier one's cost to replace it. Where the data
	// lies in the earlier one, the estimate must be surer.
	clearly, surely = 0.98, 0.9
	// A move must save as much as this many messages in each exchange. Less does not show in the
	// time of a step.
	worthAMove = 4
)

// A hearing is the observed tasks that bear on one family.
type hearing struct {
	*Chooser
	family *family
	forms  []*form
	counts map[uint64]int // of each kind among the forms
	hint   [3]int         // the grid that the heaviest task has asked for, if any
}

// decide chooses the layout of a family from some tasks, of which at least one is anchored in it.
func (c *Chooser) decide(fam *family, observed []*form) {
	h := hearing{Chooser: c, family: fam, counts: map[uint64]int{}}
	for _, f := range observed {
		if slices.ContainsFunc(f.uses, func(u use) bool { return h.concerns(&u) }) {
			h.forms = append(h.forms, f)
			h.counts[f.kind]++
		}
	}
	c.decisions++
	h.anchor(len(observed))
	old := fam.layout
	fam.layout = h.best()
	fam.leader = h.leader()
	if fam.home == old.home {
		return
	}
	fam.tilt = split.Tilt{}
	if old.decided() {
		fam.moves++
	}
	if fam.shape.Dims() > 1 {
		c.report(fam.shape, fam.home, old.decided())
	}
}

func (h *hearing) concerns(u *use) bool {
	m := h.families[u.Bounds]
	return m != nil && m.family == h.family
}

func (h *hearing) anchors(f *form) bool { return f.anchor != nil && h.concerns(f.anchor) }

func (h *hearing) recurs(f *form) bool { return h.kinds[f.kind] > 1 }

// anchor decides whether tasks on parts of the family run where those lie: see family.anchored.
// Only a review of more than firstReview tasks unsets it, since a step may have many borders in a row.
func (h *hearing) anchor(observed int) {
	type place struct {
		kind    uint64
		touched grid.Box
	}
	visits := map[place]int{}
	for _, f := range h.forms {
		if h.anchors(f) && !f.bound {
			visits[place{f.kind, f.anchor.touched}]++
		}
	}
	var steady, moving float64
	var covered []grid.Box // by the steady tasks on shapes that are about the family's own
	covers := false
	for _, f := range h.forms {
		switch {
		case !h.anchors(f) || f.bound:
		case f.stencil || f.reads && (visits[place{f.kind, f.anchor.touched}] > 1 || f.whole && h.recurs(f)):
			steady, covers = steady+f.bytes, covers || f.whole
			if shape := h.family.shape; f.anchor.Bounds.Dims() == shape.Dims() && 3*f.anchor.Bounds.Count() > 2*shape.Count() {
				covered = append(covered, f.anchor.space())
			}
		case !f.whole:
			moving += f.bytes
		}
	}
	covers = covers || float64(grid.Union(covered...).Count()) >= 0.9*float64(h.family.shape.Count())
	switch {
	case h.restless:
		h.family.anchored = h.draw(3) > 0
	case covers && 2*steady >= moving:
		h.family.anchored = true
	case steady+moving > 0 && observed > firstReview:
		h.family.anchored = false
	}
}

// draw returns a number below n that is the same on every rank.
func (h *hearing) draw(n int) int {
	return int(digest.Mix(h.forms[0].kind, h.decisions) >> 32 % uint64(n))
}

// heaviest returns the task anchored in the family that has the most to do, of those that pick
// takes, or nil.
func (h *hearing) heaviest(pick func(*form) bool) (found *form) {
	most := 0.0
	for _, f := range h.forms {
		if work := f.bytes * float64(h.counts[f.kind]); h.anchors(f) && pick(f) && work > most {
			found, most = f, work
		}
	}
	return found
}

// rulers returns those that cut the heaviest range on all of the family evenly.
func (h *hearing) rulers() [3]split.Ruler {
	rulers := evenRulers(h.family.shape)
	f := h.heaviest(func(f *form) bool { return f.whole })
	if f == nil {
		return rulers
	}
	for a := range f.plain.Range.Dims() {
		l := h.families[f.anchor.Bounds].along(f, a)
		if l.axis < 0 || l.Mul != 1 {
			continue
		}
		r := split.Ruler{Lo: l.Inverse().At(f.plain.Range.Lo(a)), Unit: f.plain.Unit[a] * l.Div, Units: f.plain.Units(a), Scale: split.Unscaled}
		// The range may be that of a coarse level, or reach far beyond its buffer.
		length := h.family.shape.Len(l.axis)
		if excess := f.plain.Range.Len(a)*l.Div - length; max(excess, -excess, r.Lo, -r.Lo) <= max(rim, l.Div) && (l.Div == 1 || r.Units >= h.topology.Devices()) {
			rulers[l.axis] = r
		}
	}
	return rulers
}

// ruled returns the layout with a home. It has the given rulers, except where even cuts of the
// family's own shape give their range no longer shares.
func (f *family) ruled(home [3]int, rulers [3]split.Ruler) layout {
	for x, even := range evenRulers(f.shape) {
		if r := &rulers[x]; r.Unit == 1 && home[x] <= even.Units && mapping.CeilDiv(even.Units, home[x]) <= mapping.CeilDiv(r.Units, home[x]) {
			*r = even
		}
	}
	return layout{home, rulers}
}

// matters reports whether a family is large enough for its grid to make a difference.
func (c *Chooser) matters(f *family) bool {
	face := f.shape.Count() / f.shape.Len(f.firstLong())
	return face > 1 && (c.restless || float64(face*f.elemSize) >= c.messageBytes/2)
}

// best returns the layout that the family should have from now on. It tries layouts out on the
// family, and leaves it with any of them.
func (h *hearing) best() layout {
	fam, current := h.family, h.family.layout
	fam.rulers = h.rulers()
	lead := cmp.Or(h.heaviest(func(f *form) bool { return !f.bound && f.large }), h.heaviest(func(f *form) bool { return !f.bound }))
	if home, ok := h.fixedHome(lead); ok {
		if home == current.home {
			return current
		}
		return fam.ruled(home, fam.rulers)
	}
	home, ok := h.preferred(lead, h.families[lead.anchor.Bounds])
	if !ok || !lead.large {
		home = split.ShortestCuts(h.topology.Devices(), fam.lengths(), fam.units(), 1<<fam.firstLong())
	}
	if lead.hinted && lead.large {
		h.hint = home
	}
	obvious := fam.ruled(home, fam.rulers)
	candidates := []layout{obvious}
	if h.matters(fam) {
		for parts := range split.Grids(h.topology.Devices(), fam.units(), 1<<fam.shape.Dims()-1) {
			candidates = append(candidates, fam.ruled(parts, fam.rulers))
		}
	}
	switch {
	case h.restless:
		return candidates[h.draw(len(candidates))]
	case !current.decided() && len(candidates) == 1:
		return obvious
	case !current.decided():
		fam.layout = obvious
		h.guess(lead)
		return h.newEstimator(nil).cheapest(candidates)
	}
	loop := h.loop()
	if longer := h.period > expectedTurns*len(h.counts); loop == 0 || loop == fam.searched && !longer || !h.roomy() {
		return current
	}
	fam.searched, fam.layout = loop, current
	return h.newEstimator(&current).repaying(candidates)
}

// fixedHome returns the grid that the settings ask for, along the axes of a task's range.
func (h *hearing) fixedHome(f *form) (home [3]int, ok bool) {
	axes, _ := h.families[f.anchor.Bounds].axesAlong(f, split.AllAxes)
	if h.fixed == nil || bits.OnesCount8(uint8(axes)) < len(h.fixed) {
		return home, false
	}
	home, left := [3]int{1, 1, 1}, h.fixed
	for x := range home {
		if axes.Has(x) && len(left) > 0 {
			home[x], left = min(left[0], h.family.rulers[x].Units), left[1:]
		}
	}
	return home, true
}

// loop returns a hash of the kinds of task that recur, or 0 if none that reads does.
func (h *hearing) loop() (hash uint64) {
	if !slices.ContainsFunc(h.forms, func(f *form) bool { return f.reads && h.recurs(f) }) {
		return 0
	}
	for kind := range h.counts {
		if h.kinds[kind] > 1 {
			hash += digest.Mix(1, kind)
		}
	}
	return hash
}

// guess adds a stencil to the tasks on a volume that has only been set up so far. Most volumes are
// for stencils, and slabs cost those far more than they do in two dimensions, where as many
// buffers are matrices that want rows.
func (h *hearing) guess(lead *form) {
	axes, _ := h.families[lead.anchor.Bounds].axesAlong(lead, lead.cuttable)
	restricted := func(f *form) bool {
		return f.bound || f.large && (f.hinted || f.crosswise || f.cuttable != split.AllAxes)
	}
	if axes != split.AllAxes || h.family.stencil || h.loop() != 0 || slices.ContainsFunc(h.forms, restricted) {
		return
	}
	h.forms = []*form{h.touching(lead.anchor.Buffer, filling), h.touching(lead.anchor.Buffer, smoothing)}
}
