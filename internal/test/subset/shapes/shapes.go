// Package shapes has helpers that the kernels of package subset use from afar.
package shapes

// A Vec is a point in the plane.
type Vec[T ~float32 | ~float64] struct{ X, Y T }

// Dot returns the scalar product.
func (v Vec[T]) Dot(w Vec[T]) T { return T(v.X*w.X) + T(v.Y*w.Y) }

// Scale multiplies v in place.
func (v *Vec[T]) Scale(by T) { v.X, v.Y = v.X*by, v.Y*by }

// Ramp is a functor with state.
type Ramp struct {
	Slope float32
	Knots [3]float32
}

// At returns the slope times the distance past the last knot before x.
func (r Ramp) At(x float32) float32 {
	for i := len(r.Knots) - 1; i >= 0; i-- {
		if x > r.Knots[i] {
			return r.Slope * (x - r.Knots[i])
		}
	}
	return 0
}

var directions = [5][2]int{{0, 0}, {0, 1}, {1, 0}, {0, -1}, {-1, 0}}

// Direction returns the step to one of a cell's four neighbours, or to itself.
func Direction(q int) (down, right int) { return directions[q][0], directions[q][1] }
