package main

import (
	"math"

	"github.com/celerity-go/celerity/mesh"
)

// A cell ties each pair of its corners together like a spring. The weight of the edge between
// the corners i and j is −∫∇φᵢ·∇φⱼ over the cell, where φ is a corner's hat function.

// triangle has the weight of the edge opposite each corner.
//
//celerity:kernel
type triangle struct {
	Weights mesh.Read[[3]float64]
	X       mesh.Gather[float64]
	Sums    mesh.Scatter[float64]
}

func (k *triangle) Run(cell mesh.Element) {
	w := k.Weights.At(cell)
	a, b, c := k.X.At(cell, 0), k.X.At(cell, 1), k.X.At(cell, 2)
	bc, ca, ab := w[0]*(b-c), w[1]*(c-a), w[2]*(a-b)
	k.Sums.Add(cell, 0, ab-ca)
	k.Sums.Add(cell, 1, bc-ab)
	k.Sums.Add(cell, 2, ca-bc)
}

//celerity:kernel
type measureTriangle struct {
	measuring
	Weights mesh.Write[[3]float64]
}

func (k *measureTriangle) Run(cell mesh.Element) {
	a, b, c := k.Points.At(cell, 0), k.Points.At(cell, 1), k.Points.At(cell, 2)
	bc, ca, ab := minus(c, b), minus(a, c), minus(b, a)
	normal := cross(ab, bc)
	area := math.Sqrt(dot(normal, normal)) / 2
	scale := -1 / (4 * area)
	k.Weights.Set(cell, [3]float64{scale * dot(ca, ab), scale * dot(ab, bc), scale * dot(bc, ca)})
	k.share(cell, 3, area)
}

// tetrahedron has the weights of the edges ab, ac, ad, bc, bd and cd.
//
//celerity:kernel
type tetrahedron struct {
	Weights mesh.Read[[6]float64]
	X       mesh.Gather[float64]
	Sums    mesh.Scatter[float64]
}

func (k *tetrahedron) Run(cell mesh.Element) {
	w := k.Weights.At(cell)
	a, b, c, d := k.X.At(cell, 0), k.X.At(cell, 1), k.X.At(cell, 2), k.X.At(cell, 3)
	ab, ac, ad, bc, bd, cd := w[0]*(a-b), w[1]*(a-c), w[2]*(a-d), w[3]*(b-c), w[4]*(b-d), w[5]*(c-d)
	k.Sums.Add(cell, 0, ab+ac+ad)
	k.Sums.Add(cell, 1, bc+bd-ab)
	k.Sums.Add(cell, 2, cd-ac-bc)
	k.Sums.Add(cell, 3, -ad-bd-cd)
}

//celerity:kernel
type measureTetrahedron struct {
	measuring
	Weights mesh.Write[[6]float64]
}

func (k *measureTetrahedron) Run(cell mesh.Element) {
	origin := k.Points.At(cell, 0)
	u, v, w := minus(k.Points.At(cell, 1), origin), minus(k.Points.At(cell, 2), origin), minus(k.Points.At(cell, 3), origin)
	// These are the gradients of the hat functions, times six volumes.
	a, b, c, d := cross(minus(w, u), minus(v, u)), cross(v, w), cross(w, u), cross(u, v)
	volume := math.Abs(dot(u, b)) / 6
	scale := -1 / (36 * volume)
	k.Weights.Set(cell, [6]float64{scale * dot(a, b), scale * dot(a, c), scale * dot(a, d), scale * dot(b, c), scale * dot(b, d), scale * dot(c, d)})
	k.share(cell, 4, volume)
}

type vector = [3]float64

func minus(a, b vector) vector { return vector{a[0] - b[0], a[1] - b[1], a[2] - b[2]} }

func dot(a, b vector) float64 { return a[0]*b[0] + a[1]*b[1] + a[2]*b[2] }

func cross(a, b vector) vector {
	return vector{a[1]*b[2] - a[2]*b[1], a[2]*b[0] - a[0]*b[2], a[0]*b[1] - a[1]*b[0]}
}
