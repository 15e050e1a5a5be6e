package footprint

import (
	"math"
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/device/abi"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/model/split"
	"github.com/celerity-go/celerity/internal/plan/task"
)

// A share is one of the rank's chunks under a user's own mapper, with the rule that
// allows the largest box of its region.
type share struct {
	chunk grid.Box
	rule  *access.Rule
}

func (s *Study) distribution(field int) split.Distribution {
	return split.Distribution{Split: s.split, Mapper: s.uses[field].mapper}
}

func (s *Study) studyReach() {
	for i := range s.uses {
		if u := &s.uses[i]; u.rule == nil {
			for c := range s.split.ChunksOf(s.Rank) {
				u.shares = append(u.shares, share{c.Box, s.ruleOf(largestBox(s.distribution(i).Of(c.Box, u.bounds)), u.bounds)})
			}
		}
	}
	for i := range s.code.List {
		if a := &s.code.List[i]; s.leftToTests(a) {
			s.unproved = append(s.unproved, a)
		} else if !s.provesReach(a) {
			s.unproved, s.depends = append(s.unproved, a), s.depends|s.code.inputsOf(a)
		}
	}
}

// leftToTests reports whether an access is not worth trying to prove or to refute: one that goes by
// data into a device's listed share. Those shares change all the time, and each change would try again.
func (s *Study) leftToTests(a *abi.Access) bool {
	_, listed := mapping.AsPerDevice(s.uses[s.code.fieldOf(a)].mapper)
	return listed && s.code.fromData(a)
}

func largestBox(r grid.Region) mapping.Affine {
	var largest grid.Box
	for box := range r.Boxes() {
		if box.Count() > largest.Count() {
			largest = box
		}
	}
	var spec mapping.Spec
	for d := range spec.Axes {
		spec.Axes[d] = mapping.Axis{Source: mapping.Fixed, Lo: largest.Lo(d), Hi: largest.Hi(d)}
	}
	return mapping.New(spec)
}

func (s *Study) judgeReach(t *task.Task, v *Verdict) error {
	if s.code == nil {
		for i := range v.Checks {
			v.Checks[i].Unproved = math.MaxUint64
		}
	}
	var tested []*abi.Access
	for _, a := range s.unproved {
		if !s.leftToTests(a) {
			if s.code.inputsOf(a) != 0 && s.provesReach(a) {
				continue
			}
			if found, ok := s.findStray(a); ok {
				return s.explain(t, found)
			}
		}
		v.Checks[s.code.fieldOf(a)].Unproved |= bitOf(a)
		tested = append(tested, a)
	}
	s.confineToRim(tested, v)
	return nil
}

// bitOf returns the bit of an access in a Check. Several may share one.
func bitOf(a *abi.Access) uint64 { return 1 << (a.Site % 64) }

// provesReach reports whether an access is sure to be allowed, for every item.
func (s *Study) provesReach(a *abi.Access) bool {
	u := &s.uses[s.code.fieldOf(a)]
	if u.rule != nil {
		return s.obeys(a, u.rule, s.split.Range)
	}
	return !slices.ContainsFunc(u.shares, func(own share) bool { return !s.obeys(a, own.rule, own.chunk) })
}

func (s *Study) obeys(a *abi.Access, r *access.Rule, items grid.Box) bool {
	for d := range r.Windows {
		if !s.plainlyStays(a, d, &r.Windows[d], &items) && !(s.proves(inBuffer, a, d, r, items) && s.proves(inWindow, a, d, r, items)) {
			return false
		}
	}
	return !r.Star || len(r.Windows) == 1 || s.proves(inStar, a, 0, r, items)
}

// prove sets the prover to work on a claim about axis d of an access.
func (s *Study) prove(c claim, a *abi.Access, d int, r *access.Rule, items grid.Box) bool {
	switch c {
	case inBuffer:
		return s.staysInBuffer(a, d, r.Windows[d].Length, items)
	case inWindow:
		return s.staysInWindow(a, d, &r.Windows[d], items)
	}
	return s.staysInStar(a, r, items)
}

// never reports whether no item that makes an access can meet a claim about some of its
// indices, and about its own index on the axes whose bits are in varying.
func (s *Study) never(a *abi.Access, items grid.Box, varying uint64, claim func()) bool {
	p := &s.prover
	return p.refutes(func() {
		p.anyItem(0, items, s.split.Step)
		putOff := p.assumeMade(0, a, varying)
		claim()
		p.resume(putOff)
	})
}

func (s *Study) staysInBuffer(a *abi.Access, d, length int, items grid.Box) bool {
	p := &s.prover
	return s.never(a, items, s.code.sources[a.Index[d]].varying, func() {
		i := p.value(0, a.Index[d])
		p.requireAny(-1, p.excess(i, constant(0)), p.shifted(i, -int64(length)))
	})
}

// staysInWindow takes the index to be inside the buffer.
func (s *Study) staysInWindow(a *abi.Access, d int, w *access.Window, items grid.Box) bool {
	if w.Mul == 0 && w.Below >= 0 && w.Above >= w.Length {
		return true
	}
	return s.never(a, items, s.code.sources[a.Index[d]].varying|1<<w.From, func() { s.assumeOutside(a, d, w, w.Below, w.Above) })
}

func (s *Study) staysInStar(a *abi.Access, r *access.Rule, items grid.Box) bool {
	for d := range r.Windows {
		for other := range d {
			if !s.never(a, items, s.code.sourcesOf(a.Index).varying|itemBits, func() {
				s.assumeOutside(a, d, &r.Windows[d], 0, 0)
				s.assumeOutside(a, other, &r.Windows[other], 0, 0)
			}) {
				return false
			}
		}
	}
	return true
}

// assumeOutside assumes that the index on axis d lies further than below and above
// from the core of a window. With a chunk [start, stop), that core is
// [⌊start·Mul/Div⌋, ⌈stop·Mul/Div⌉), so the tests need no division.
func (s *Study) assumeOutside(a *abi.Access, d int, w *access.Window, below, above int) {
	p := &s.prover
	index, start := p.value(0, a.Index[d]), p.items[0][w.From]
	if w.Unit > w.Step {
		_, past := p.divide(p.shifted(start, -int64(w.Origin)), int64(w.Unit), noChoice)
		start = p.plus(start, -1, past)
	}
	mul, div, periods := int64(w.Mul), int64(w.Div), 0
	if w.Periodic {
		periods = 1
	}
	for period := -periods; period <= periods; period++ {
		i := p.shifted(index, int64(period*w.Length))
		top := p.scaled(p.shifted(i, -int64(above)), div)
		p.requireAny(choice(-2-3*d-period),
			p.plus(p.scaled(start, mul), -div, p.shifted(i, int64(below)+1)),
			p.plus(top, -mul, p.shifted(start, int64(w.Unit))),
			p.plus(top, -mul, constant(int64(w.End))))
	}
}

// findStray looks for a witness that is sure to make an access which it may not.
func (s *Study) findStray(a *abi.Access) (found stray, ok bool) {
	p, field := &s.prover, s.code.fieldOf(a)
	if !slices.ContainsFunc(a.Index, func(t int) bool { return !s.code.sources[t].unknown }) {
		return found, false
	}
	s.eachWitness(func(item [3]int) bool {
		for _, turn := range turnsOf(a) {
			p.pin(item, turn)
			if surely, _ := p.made(a); surely {
				found = stray{field: field, line: s.code.Sites[a.Site].Line, item: item, element: p.element(a)}
				found.allowed = s.regionOf(field, item)
				ok = !meets(found.allowed, found.box(s.uses[field].bounds))
				if ok {
					return false
				}
			}
		}
		return true
	})
	return found, ok
}

// regionOf returns what a mapper gives the smallest chunk around an item. A user's own
// is asked only about chunks that some job would have.
func (s *Study) regionOf(field int, item [3]int) grid.Region {
	chunk, u := s.split.Range, &s.uses[field]
	for a := range chunk.Dims() {
		if u.rule != nil || s.cuts[a] {
			chunk = chunk.With(a, item[a], item[a]+1)
		}
	}
	return s.distribution(field).Of(s.split.Snap(chunk, s.grain), u.bounds)
}

// box returns the elements that e may be.
func (e *element) box(bounds grid.Box) grid.Box {
	for d := range bounds.Dims() {
		if !e.unknown[d] {
			bounds = bounds.With(d, e.index[d], max(e.index[d], e.index[d]+1))
		}
	}
	return bounds
}

func meets(r grid.Region, b grid.Box) bool {
	for part := range r.Boxes() {
		if part.Overlaps(b) {
			return true
		}
	}
	return false
}
