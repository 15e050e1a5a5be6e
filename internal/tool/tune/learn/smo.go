package learn

import "math"

// An example is a point on one side of a boundary.
type example struct {
	index int     // in the matrix of similarities
	side  float64 // +1 or -1
	limit float64 // of its multiplier: what it costs to get the example wrong
}

const (
	tolerance = 1e-3
	// A boundary that has not converged by then is still a usable one, and
	// cross-validation judges it like any other.
	maxPassesOfSMO = 200
)

// solve finds the boundary of widest soft margin by sequential minimal
// optimisation. It returns each example's multiplier times its side.
//
// Each iteration moves weight from one example to another, which keeps their
// sum at 0. The first is the one that most wants more; the second is the one
// with which the dual objective then gains most.
func solve(similarity [][]float64, examples []example) (weights []float64, bias float64) {
	n := len(examples)
	weights = make([]float64, n)
	residual := make([]float64, n) // the side, less the weighted similarities
	lo, hi := make([]float64, n), make([]float64, n)
	for i, e := range examples {
		residual[i] = e.side
		lo[i], hi[i] = min(0, e.side*e.limit), max(0, e.side*e.limit)
	}
	for iteration := 0; ; iteration++ {
		up, most, least := -1, math.Inf(-1), math.Inf(1)
		for i, r := range residual {
			if r > most && weights[i] < hi[i] {
				up, most = i, r
			}
			if r < least && weights[i] > lo[i] {
				least = r
			}
		}
		switch {
		case n == 0:
			return weights, 0
		case up < 0 || math.IsInf(least, 1): // all are on one side
			return weights, examples[0].side
		case most-least < tolerance || iteration == maxPassesOfSMO*n:
			return weights, (most + least) / 2
		}
		toUp := similarity[examples[up].index]
		down, gain, step := -1, -1.0, 0.0
		for i, r := range residual {
			if r < most && weights[i] > lo[i] {
				k := examples[i].index
				curvature := max(toUp[examples[up].index]+similarity[k][k]-2*toUp[k], 1e-12)
				if g := (most - r) * (most - r) / curvature; g > gain {
					down, gain, step = i, g, (most-r)/curvature
				}
			}
		}
		step = min(step, hi[up]-weights[up], weights[down]-lo[down])
		weights[up], weights[down] = min(weights[up]+step, hi[up]), max(weights[down]-step, lo[down])
		toDown := similarity[examples[down].index]
		for i, e := range examples {
			residual[i] -= step * (toUp[e.index] - toDown[e.index])
		}
	}
}
