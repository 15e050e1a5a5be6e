package split

import (
	"sort"

	"github.com/celerity-go/celerity/internal/model/mapping"
)

// A Ruler places the cuts of an axis where those of another range fall, so that ranges which
// differ by a border, a staggered row or a level of refinement have their cuts in line. That
// other range begins at Lo, and is cut between its Units, each Unit long.
//
// The zero Ruler stands for the even cuts of the range itself.
type Ruler struct {
	Lo, Unit, Units int
	Scale           // from an index of the other range to one of this
	// Shares, unless it is zero, has the proportions of uneven shares, as cuts of any length from 0.
	Shares mapping.Cuts
}

func (r *Ruler) uneven() bool { return r.Shares != mapping.Cuts{} }

// Cut returns where share i of some begins.
func (r *Ruler) Cut(i, parts int) int {
	if r.uneven() {
		shares := r.Shares.Values()
		i, parts = shares[i], shares[parts]
	}
	return r.At(r.Lo + cut(r.Units, i, parts)*r.Unit)
}

// ShareOf returns which of some shares holds an index. The first and the last have no outer end.
func (r *Ruler) ShareOf(index, parts int) int {
	return sort.Search(parts-1, func(i int) bool { return r.Cut(i+1, parts) > index })
}

// A Scale takes the index i to ⌈i·Mul/Div⌉ + Shift.
type Scale struct{ Mul, Div, Shift int }

// Unscaled leaves each index as it is.
var Unscaled = Scale{1, 1, 0}

// At returns where an index goes.
func (s Scale) At(index int) int { return mapping.CeilDiv(index*s.Mul, s.Div) + s.Shift }

// Then returns the scale that applies s and then o, to within an index.
func (s Scale) Then(o Scale) Scale {
	mul, div := s.Mul*o.Mul, s.Div*o.Div
	common := mul
	for rest := div; rest != 0; {
		common, rest = rest, common%rest
	}
	return Scale{mul / common, div / common, o.At(s.Shift)}
}

// Inverse returns the scale that undoes s, to within an index.
func (s Scale) Inverse() Scale {
	return Scale{s.Div, s.Mul, mapping.CeilDiv(-s.Shift*s.Div, s.Mul)}
}
