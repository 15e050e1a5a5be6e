package main

//go:generate go tool celerity gen

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/examples/internal/conjugate"
	"github.com/celerity-go/celerity/mesh"
)

// apply sets y = A·x and dot = x·y, in one pass.
func (s *system) apply(q *celerity.Queue, y, x conjugate.Vector, dot conjugate.Scalar) {
	mesh.For(q, s.a.Rows, multiply{AX: s.a.Times(x), X: x.Read(), Y: y.Write(), Dot: dot.Reduce()})
}

//celerity:kernel
type multiply struct {
	AX  mesh.Product[float64]
	X   mesh.Read[float64]
	Y   mesh.Write[float64]
	Dot buffer.Sum[float64]
}

func (k *multiply) Run(row mesh.Element) {
	y := k.AX.At(row)
	k.Y.Set(row, y)
	k.Dot.Add(k.X.At(row) * y)
}

// maxError waits for the greatest distance of any unknown from the answer.
func (s *system) maxError(q *celerity.Queue, x conjugate.Vector) (float64, error) {
	worst := buffer.NewScalar[float64](q)
	mesh.For(q, s.a.Rows, compare{X: x.Read(), Answer: s.answer.Read(), Error: worst.Reduce()})
	return celerity.FenceValue(q, worst).Wait()
}

//celerity:kernel
type compare struct {
	X, Answer mesh.Read[float64]
	Error     buffer.Max[float64]
}

func (k *compare) Run(i mesh.Element) {
	miss := k.X.At(i) - k.Answer.At(i)
	k.Error.Add(max(miss, -miss))
}
