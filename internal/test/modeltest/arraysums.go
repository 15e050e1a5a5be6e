package modeltest

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/kernel"
)

// A term says what to add to which element, counted in row-major order.
type term[T kernel.Float] struct {
	Element int
	Value   T
}

// addTerms adds each term to a line, a plane and a cube with the same number of elements.
//
//celerity:kernel
type addTerms[T kernel.Float] struct {
	Terms buffer.Read1[term[T]]
	Line  buffer.Sum1[T]
	Plane buffer.Sum2[T]
	Cube  buffer.Sum3[T]
}

// A mass is a float type of a program's own.
type mass float32

var _, _ = addTerms[mass]{}, addTerms[float64]{}

func (k *addTerms[T]) Run(i int) {
	t, side := k.Terms.At(i), k.Cube.Len(0)
	k.Line.Add(t.Element, t.Value)
	k.Plane.Add(t.Element/side, t.Element%side, t.Value)
	k.Cube.Add(t.Element/side/side, t.Element/side%side, t.Element%side, t.Value)
}

// spreadOut adds the value of each cell of a periodic plane to it and to three neighbours.
//
//celerity:kernel
type spreadOut struct {
	Values buffer.Read2[float64]
	Sums   buffer.Sum2[float64]
}

func (k *spreadOut) Run(i, j int) {
	for corner := range 4 {
		k.Sums.Add((i+corner/2)%k.Sums.Len(0), (j+corner%2)%k.Sums.Len(1), k.Values.At(i, j))
	}
}

//celerity:kernel
type copyFloats struct {
	From buffer.Read1[float64]
	To   buffer.Write1[float64]
}

func (k *copyFloats) Run(i int) { k.To.Set(i, k.From.At(i)) }

// addInTurns adds a value to the elements in turn, Stride apart.
//
//celerity:kernel
type addInTurns struct {
	Sums   buffer.Sum1[float64]
	Value  float64
	Stride int
}

func (k *addInTurns) Run(i int) { k.Sums.Add(i*k.Stride%k.Sums.Len(0), k.Value) }

// addRising adds ever larger values to two elements, so that their windows move up
// while other items add to them.
//
//celerity:kernel
type addRising struct {
	Sums        buffer.Sum1[float64]
	Items, Bits int
}

func rising(i, items, bits int) float64 {
	value := kernel.Uniform[float64](1, i, 0) - 0.25
	for range int(kernel.Uniform[float64](2, i, 0) * float64(1+i*bits/items/32)) {
		value *= 1 << 32
	}
	return value
}

func (k *addRising) Run(i int) { k.Sums.Add(i%2, rising(i, k.Items, k.Bits)) }

//celerity:kernel
type addUniform struct{ Sums buffer.Sum1[float32] }

func (k *addUniform) Run(i int) { k.Sums.Add(i%2, 1+kernel.Uniform[float32](1, i, 0)) }

//celerity:kernel fastmath
type addQuickly struct {
	Sums  buffer.Sum1[float64]
	Value float64
}

func (k *addQuickly) Run(i int) { k.Sums.Add(i%k.Sums.Len(0), k.Value) }
