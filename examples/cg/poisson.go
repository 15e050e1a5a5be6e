package main

import "github.com/celerity-go/celerity/buffer"

// poisson returns the five-point matrix of −∇² on a grid of n×n unknowns, with
// zeros around it, and the right-hand side whose solution is [dome].
func poisson(n int) (a csr, b []float64) {
	a.starts = []int{0}
	for y := range n {
		for x := range n {
			sum := 0.0
			for _, p := range []struct{ y, x, weight int }{{y - 1, x, -1}, {y, x - 1, -1}, {y, x, 4}, {y, x + 1, -1}, {y + 1, x, -1}} {
				if p.y >= 0 && p.y < n && p.x >= 0 && p.x < n {
					e := entry{Column: p.y*n + p.x, Value: float64(p.weight)}
					a.entries = append(a.entries, e)
					sum += e.Value * dome(n, e.Column)
				}
			}
			a.starts, b = append(a.starts, len(a.entries)), append(b, sum)
		}
	}
	return a, b
}

// dome is unknown i of the solution: 16·s(1−s)·t(1−t) on the unit square.
func dome(n, i int) float64 {
	s, t := float64(i/n+1)/float64(n+1), float64(i%n+1)/float64(n+1)
	return 16 * s * (1 - s) * t * (1 - t)
}

//celerity:kernel
type compare struct {
	X     buffer.Read1[float64]
	N     int
	Error buffer.Max[float64]
}

func (k *compare) Run(i int) {
	miss := k.X.At(i) - dome(k.N, i)
	k.Error.Add(max(miss, -miss))
}
