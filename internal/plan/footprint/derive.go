package footprint

import (
	"math"
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/device/abi"
	"github.com/celerity-go/celerity/internal/model/mapping"
)

// Derive returns a built-in mapper that covers all the given index expressions of a buffer.
func Derive(accesses [][]abi.Index, rng, bounds grid.Box) mapping.Affine {
	rangeDims, bufferDims := rng.Dims(), bounds.Dims()
	s := mapping.Spec{Dims: bufferDims}
	if len(accesses) == 0 {
		s.Axes[0] = mapping.Axis{Source: mapping.Fixed}
		return mapping.New(s)
	}
	var followed [3]bool
	aligned, plain := true, rangeDims == bufferDims
	for a := range bufferDims {
		axis, overhangs := deriveAxis(accesses, a, rng, bounds.Len(a))
		if axis.Source == mapping.Follows && followed[axis.From] {
			axis = mapping.Axis{} // a diagonal
		} else if axis.Source == mapping.Follows {
			followed[axis.From] = true
		}
		s.Axes[a] = axis
		aligned = aligned && axis.Source == mapping.Follows && axis.Mul == 1 && axis.Div == 1 && !overhangs && axis.Lo >= 0 && axis.Hi >= 0
		plain = plain && axis == mapping.Identity(a)
	}
	if plain {
		return mapping.OneToOne
	}
	s.Star = aligned && !slices.ContainsFunc(accesses, offOnTwoAxes)
	return mapping.New(s)
}

func offOnTwoAxes(access []abi.Index) bool {
	off := 0
	for _, index := range access {
		if index.Const != 0 {
			off++
		}
	}
	return off > 1
}

// deriveAxis covers the indices on axis a, whose length is n. It also reports
// whether items beyond the buffer's edge are clamped back to it.
func deriveAxis(accesses [][]abi.Index, a int, rng grid.Box, n int) (axis mapping.Axis, overhangs bool) {
	first := accesses[0][a]
	from := slices.IndexFunc(first.Factors[:], func(factor int) bool { return factor != 0 })
	mul, div := 0, max(first.Divisor, 1)
	var only [3]int
	if from >= 0 {
		mul = first.Factors[from]
		only[from] = mul
	}
	if mul < 0 || only != first.Factors || from < 0 && div > 1 {
		return mapping.Axis{Source: mapping.Whole}, false
	}
	// The halo, around the indices that Scale(mul, div) gives an item.
	below, above, clamped, wrapped := math.MinInt, math.MinInt, false, false
	for _, access := range accesses {
		index := access[a]
		if index.Unknown || index.Factors != first.Factors || index.Divisor != first.Divisor {
			return mapping.Axis{Source: mapping.Whole}, false
		}
		reach := mapping.CeilDiv(index.Const-mul+1, div) + index.Offset
		if div > 1 && mul*rng.Lo(from)+index.Const < 0 { // it may be rounded up
			reach++
		}
		below, above = max(below, -mapping.FloorDiv(index.Const, div)-index.Offset), max(above, reach)
		clamped, wrapped = clamped || index.Clamped, wrapped || index.Wrapped
	}
	if clamped { // a clamped index falls back towards the unshifted one
		below, above = max(below, 0), max(above, mapping.CeilDiv(1-mul, div))
	}
	if from < 0 {
		return mapping.Axis{Source: mapping.Fixed, Lo: -below, Hi: above, Periodic: wrapped}, false
	}
	if clamped {
		after, before := mapping.FloorDiv(mul*(rng.Hi(from)-1), div)-(n-1), 1-mapping.CeilDiv(mul*(rng.Lo(from)+1), div)
		below, above, overhangs = max(below, after), max(above, before), after > 0 || before > 0
	}
	return mapping.Axis{Source: mapping.Follows, From: from, Mul: mul, Div: div, Lo: below, Hi: max(above, -below), Periodic: wrapped}, overhangs
}
