package rangemapper

import "github.com/celerity-go/celerity/internal/model/mapping"

// An Axis says which indices of one buffer axis a chunk touches. See [Axes].
type Axis struct {
	axis    mapping.Axis
	invalid string
}

// Axes builds a mapper from one Axis for each axis of the buffer. The range
// may have another number of axes than the buffer.
//
//	Axes(Along(0), Along(1), Whole())      // item (i, j) owns a pencil of a 3D field
//	Axes(Along(0).Halo(2, 0))              // an upwind stencil: i-2 to i
//	Axes(Along(0).Scale(2, 1).Halo(1, 0))  // a coarse item reads fine 2i-1 to 2i+1
//	Axes(Along(0).Scale(1, 2).Halo(0, 1))  // a fine item reads coarse i/2 and i/2+1
//	Axes(Between(t, t+1), Along(0))        // item i writes element i of row t
func Axes(axes ...Axis) Mapper {
	s := mapping.Spec{Dims: len(axes)}
	if len(axes) < 1 || len(axes) > len(s.Axes) {
		return invalid("rangemapper.Axes takes 1 to 3 axes, not %d", len(axes))
	}
	for d, a := range axes {
		if a.invalid != "" {
			return invalid("axis %d of the mapper: %s", d, a.invalid)
		}
		s.Axes[d] = a.axis
	}
	return mapping.Make(s)
}

// Along follows an axis of the task's range: item i touches index i.
func Along(rangeAxis int) Axis {
	if rangeAxis < 0 || rangeAxis > 2 {
		return Axis{invalid: "Along takes axis 0, 1 or 2"}
	}
	return Axis{axis: mapping.Identity(rangeAxis)}
}

// Whole touches every index of the axis.
func Whole() Axis { return Axis{} }

// Between touches the indices [lo, hi), whatever the item.
func Between(lo, hi int) Axis {
	return Axis{axis: mapping.Axis{Source: mapping.Fixed, Lo: max(lo, -maxReach), Hi: min(hi, maxReach)}}
}

// Halo widens an axis made by [Along]: it also touches below indices before
// and above indices after. One of them may be negative, which shifts it:
// Halo(-1, 1) takes item i to index i+1.
func (a Axis) Halo(below, above int) Axis {
	bounded := func(n int) int { return max(min(n, maxReach), -maxReach) }
	a.axis.Lo, a.axis.Hi = bounded(a.axis.Lo+bounded(below)), bounded(a.axis.Hi+bounded(above))
	if a.axis.Lo+a.axis.Hi < 0 {
		a.invalid = "Halo takes distances and not offsets, so their sum cannot be negative: Halo(1, 0) reaches i-1"
	}
	return a.following("Halo")
}

// Scale stretches an axis made by [Along] by mul/div, before any halo is
// added. With Scale(2, 1) item i touches 2i and 2i+1; with Scale(1, 2), i/2.
func (a Axis) Scale(mul, div int) Axis {
	if mul < 1 || div < 1 || a.axis.Mul > maxScale/mul || a.axis.Div > maxScale/div {
		a.invalid = "Scale takes positive numbers, up to 2^20 in all"
		return a
	}
	a.axis.Mul *= mul
	a.axis.Div *= div
	return a.following("Scale")
}

func (a Axis) following(method string) Axis {
	if a.invalid == "" && a.axis.Source != mapping.Follows {
		a.invalid = method + " applies only to an axis made by Along"
	}
	return a
}
