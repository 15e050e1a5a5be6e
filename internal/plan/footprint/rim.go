package footprint

import (
	"math"
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/device/abi"
	"github.com/celerity-go/celerity/internal/model/mapping"
)

// Take a stencil that covers its whole buffer, and looks at a neighbour only if a flag in the data
// says that there is one. Nothing proves that it stays in the buffer. But only the items on the rim
// of the range could leave it, so the others need no test.

// confineToRim notes which of the accesses that a verdict tests are sure to be allowed inside the rim.
// The rim is as wide as the halos, or a share of the range if that proves more. The second box
// lies within the first, so what holds for that one still does.
func (s *Study) confineToRim(tested []*abi.Access, v *Verdict) {
	const wideShare = 64
	var inner grid.Box
	left := tested
	for _, share := range [...]int{math.MaxInt, wideShare} {
		if len(left) == 0 {
			break
		}
		box := s.insideRim(share)
		if rest := slices.DeleteFunc(slices.Clone(left), func(a *abi.Access) bool { return s.provesInside(a, box) }); len(rest) < len(left) {
			inner, left = box, rest
		}
	}
	if len(left) == len(tested) {
		return
	}
	for i := range v.Checks {
		v.Checks[i].OnRim, v.Checks[i].Inner = v.Checks[i].Unproved, inner
	}
	for _, a := range left {
		v.Checks[s.code.fieldOf(a)].OnRim &^= bitOf(a)
	}
}

// insideRim returns the range without the items whose halos may pass its ends, and without at least
// one in so many of them at each end. It is empty unless the range is dense. An axis that would keep
// only a few items has no rim.
func (s *Study) insideRim(share int) grid.Box {
	const leastInside = 8 // items along an axis
	inner := s.split.Range
	for axis := range inner.Dims() {
		margin := max(inner.Len(axis)/share, 1)
		for _, u := range s.uses {
			for d := 0; u.rule != nil && d < len(u.rule.Windows); d++ {
				if w := &u.rule.Windows[d]; w.From == axis && w.Mul > 0 {
					margin = max(margin, mapping.CeilDiv(min(max(w.Below, w.Above), w.Length), w.Mul)*w.Div)
				}
			}
		}
		if s.split.Step[axis] > 1 {
			return grid.Box{}
		}
		if margin <= (inner.Len(axis)-leastInside)/2 {
			inner = inner.With(axis, inner.Lo(axis)+margin, inner.Hi(axis)-margin)
		}
	}
	if inner == s.split.Range {
		return grid.Box{}
	}
	return inner
}

// provesInside reports whether an access is sure to be allowed for the items of a box.
func (s *Study) provesInside(a *abi.Access, inner grid.Box) bool {
	rule := s.uses[s.code.fieldOf(a)].rule
	fromData := slices.ContainsFunc(a.Index, func(t int) bool { return s.code.sources[t].unknown })
	return rule != nil && !fromData && !inner.Empty() && s.obeys(a, rule, inner)
}
