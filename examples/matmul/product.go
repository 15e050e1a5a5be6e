package main

//go:generate go tool celerity gen

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/rangemapper"
)

type matrix = buffer.Buffer2[float32]

// multiply sets c = a·b. An element of c needs its row of a and its column of b.
func multiply(q *celerity.Queue, c, a, b matrix) {
	celerity.For2(q, c.Bounds(), product{
		A: a.Read(rangemapper.Slice(1)),
		B: b.Read(rangemapper.Slice(0)),
		C: c.Write(rangemapper.OneToOne()),
	})
}

//celerity:kernel
type product struct {
	A, B buffer.Read2[float32]
	C    buffer.Write2[float32]
}

func (k *product) Run(i, j int) {
	var sum float32
	for l := range k.A.Len(1) {
		sum += k.A.At(i, l) * k.B.At(l, j)
	}
	k.C.Set(i, j, sum)
}

// triangles makes factors with a known product. A has ones up to its diagonal
// and B twos from its diagonal on, so element (i, j) of A·B is 2·(min(i, j) + 1).
//
//celerity:kernel
type triangles struct{ A, B buffer.Write2[float32] }

func (k *triangles) Run(i, j int) {
	var a, b float32
	if j <= i {
		a = 1
	}
	if j >= i {
		b = 2
	}
	k.A.Set(i, j, a)
	k.B.Set(i, j, b)
}

//celerity:kernel
type countWrong struct {
	C     buffer.Read2[float32]
	Wrong buffer.Sum[int]
}

func (k *countWrong) Run(i, j int) {
	if k.C.At(i, j) != float32(2*(min(i, j)+1)) {
		k.Wrong.Add(1)
	}
}
