package footprint

import (
	"slices"

	"github.com/celerity-go/celerity/internal/abi"
	"github.com/celerity-go/celerity/internal/mapping"
)

// Derive returns a built-in mapper that covers all the accesses to a buffer.
func Derive(accesses []abi.Access, rangeDims, bufferDims int) mapping.Affine {
	s := mapping.Spec{Dims: bufferDims}
	if len(accesses) == 0 {
		s.Axes[0] = mapping.Axis{Source: mapping.Fixed}
		return mapping.New(s)
	}
	var followed [3]bool
	aligned, plain := true, rangeDims == bufferDims
	for a := range bufferDims {
		axis := deriveAxis(accesses, a)
		if axis.Source == mapping.Follows && followed[axis.From] {
			axis = mapping.Axis{} // a diagonal
		} else if axis.Source == mapping.Follows {
			followed[axis.From] = true
		}
		s.Axes[a] = axis
		aligned = aligned && axis.Source == mapping.Follows && axis.Mul == 1 && axis.Lo >= 0 && axis.Hi >= 0
		plain = plain && axis == mapping.Identity(a)
	}
	if plain {
		return mapping.OneToOne
	}
	s.Star = aligned && !slices.ContainsFunc(accesses, offOnTwoAxes)
	return mapping.New(s)
}

func offOnTwoAxes(access abi.Access) bool {
	off := 0
	for _, index := range access.Index {
		if index.Const != 0 {
			off++
		}
	}
	return off > 1
}

func deriveAxis(accesses []abi.Access, a int) mapping.Axis {
	first := accesses[0].Index[a]
	least, most, clamped, wrapped := first.Const, first.Const, false, false
	for _, access := range accesses {
		index := access.Index[a]
		if index.Unknown || index.Factors != first.Factors {
			return mapping.Axis{Source: mapping.Whole}
		}
		least, most = min(least, index.Const), max(most, index.Const)
		clamped, wrapped = clamped || index.Clamped, wrapped || index.Wrapped
	}
	if clamped { // a clamped index falls back towards the unshifted one
		least, most = min(least, 0), max(most, 0)
	}
	if first.Factors == [3]int{} {
		return mapping.Axis{Source: mapping.Fixed, Lo: least, Hi: most + 1, Periodic: wrapped}
	}
	for from, factor := range first.Factors {
		var only [3]int
		if only[from] = factor; factor > 0 && only == first.Factors {
			return mapping.Axis{Source: mapping.Follows, From: from, Mul: factor, Div: 1, Lo: -least, Hi: max(most+1-factor, least), Periodic: wrapped}
		}
	}
	return mapping.Axis{Source: mapping.Whole}
}
