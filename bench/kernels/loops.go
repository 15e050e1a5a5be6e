package main

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/rangemapper"
)

// loops has the kernels in which each item runs a long loop.
var loops = []pair{
	{"columns", "A tridiagonal solve down each column", func(t *trial) func() {
		n := t.size(1024, 2)
		rhs, upper, x := array2(t, n, n, t.uniform), array2(t, n, n, zero[float64]), array2(t, n, n, zero[float64])
		column := rangemapper.Axes(rangemapper.Whole(), rangemapper.Along(0))
		return func() {
			celerity.For1(t.q, grid.Size(n), solveColumns{rhs.Read(column), upper.ReadWrite(column), x.ReadWrite(column), 0.25})
		}
	}},
	{"rows", "The same along each row", func(t *trial) func() {
		n := t.size(1024, 2)
		rhs, upper, x := array2(t, n, n, t.uniform), array2(t, n, n, zero[float64]), array2(t, n, n, zero[float64])
		row := rangemapper.Axes(rangemapper.Along(0), rangemapper.Whole())
		return func() {
			celerity.For1(t.q, grid.Size(n), solveRows{rhs.Read(row), upper.ReadWrite(row), x.ReadWrite(row), 0.25})
		}
	}},
	{"matvec", "A dense matrix times a vector", func(t *trial) func() {
		n := t.size(2000, 2)
		a, x, y := array2(t, n, n, t.uniform), array1(t, n, t.uniform), array1(t, n, zero[float64])
		return func() { celerity.For1(t.q, y.Bounds(), matvec{a.Read(whole), x.Read(whole), y.Write(own)}) }
	}},
	{"vecmat", "A vector times a dense matrix", func(t *trial) func() {
		n := t.size(2000, 2)
		a, x, y := array2(t, n, n, t.uniform), array1(t, n, t.uniform), array1(t, n, zero[float64])
		return func() { celerity.For1(t.q, y.Bounds(), vecmat{a.Read(whole), x.Read(whole), y.Write(own)}) }
	}},
	{"matmul", "A product of dense matrices", func(t *trial) func() {
		n := t.size(400, 2)
		a, b, c := array2(t, n, n, t.uniform), array2(t, n, n, t.uniform), array2(t, n, n, zero[float64])
		return func() {
			celerity.For2(t.q, c.Bounds(), matmul{a.Read(rangemapper.Slice(1)), b.Read(rangemapper.Slice(0)), c.Write(own)})
		}
	}},
	{"filter", "A filter of 32 taps, whose number is a field", func(t *trial) func() {
		n := t.size(1_000_000, 1)
		taps, in, out := array1(t, 32, t.uniform32), array1(t, n+32, t.uniform32), array1(t, n, zero[float32])
		ahead := rangemapper.Axes(rangemapper.Along(0).Halo(0, 32))
		return func() { celerity.For1(t.q, out.Bounds(), filter{taps.Read(whole), in.Read(ahead), out.Write(own), 32}) }
	}},
	{"mandelbrot", "Iterations until each point escapes", func(t *trial) func() {
		n := t.size(300, 2)
		counts := array2(t, n, n, zero[int32])
		return func() { celerity.For2(t.q, counts.Bounds(), mandelbrot{counts.Write(own), 3 / float64(n)}) }
	}},
}

//celerity:kernel
type solveColumns struct {
	Rhs      buffer.Read2[float64]
	Upper, X buffer.ReadWrite2[float64]
	R        float64
}

func (k *solveColumns) Run(j int) {
	n := k.Rhs.Len(0)
	var upper, x float64
	for i := range n {
		pivot := 1 / (1 + 2*k.R + k.R*upper)
		upper, x = -k.R*pivot, (k.Rhs.At(i, j)+k.R*x)*pivot
		k.Upper.Set(i, j, upper)
		k.X.Set(i, j, x)
	}
	for i := n - 2; i >= 0; i-- {
		k.X.Set(i, j, k.X.At(i, j)-k.Upper.At(i, j)*k.X.At(i+1, j))
	}
}

//celerity:kernel
type solveRows struct {
	Rhs      buffer.Read2[float64]
	Upper, X buffer.ReadWrite2[float64]
	R        float64
}

func (k *solveRows) Run(i int) {
	n := k.Rhs.Len(1)
	var upper, x float64
	for j := range n {
		pivot := 1 / (1 + 2*k.R + k.R*upper)
		upper, x = -k.R*pivot, (k.Rhs.At(i, j)+k.R*x)*pivot
		k.Upper.Set(i, j, upper)
		k.X.Set(i, j, x)
	}
	for j := n - 2; j >= 0; j-- {
		k.X.Set(i, j, k.X.At(i, j)-k.Upper.At(i, j)*k.X.At(i, j+1))
	}
}

//celerity:kernel
type matvec struct {
	A buffer.Read2[float64]
	X buffer.Read1[float64]
	Y buffer.Write1[float64]
}

func (k *matvec) Run(i int) {
	sum := 0.0
	for j := range k.X.Len(0) {
		sum += k.A.At(i, j) * k.X.At(j)
	}
	k.Y.Set(i, sum)
}

//celerity:kernel
type vecmat struct {
	A buffer.Read2[float64]
	X buffer.Read1[float64]
	Y buffer.Write1[float64]
}

func (k *vecmat) Run(j int) {
	sum := 0.0
	for i := range k.X.Len(0) {
		sum += k.X.At(i) * k.A.At(i, j)
	}
	k.Y.Set(j, sum)
}

//celerity:kernel
type matmul struct {
	A, B buffer.Read2[float64]
	C    buffer.Write2[float64]
}

func (k *matmul) Run(i, j int) {
	sum := 0.0
	for l := range k.A.Len(1) {
		sum += k.A.At(i, l) * k.B.At(l, j)
	}
	k.C.Set(i, j, sum)
}

//celerity:kernel
type filter struct {
	Taps, In buffer.Read1[float32]
	Out      buffer.Write1[float32]
	Count    int
}

func (k *filter) Run(i int) {
	var sum float32
	for tap := range k.Count {
		sum += k.Taps.At(tap) * k.In.At(i+tap)
	}
	k.Out.Set(i, sum)
}

//celerity:kernel
type mandelbrot struct {
	Counts buffer.Write2[int32]
	Step   float64
}

func (k *mandelbrot) Run(i, j int) {
	cx, cy := float64(j)*k.Step-2, float64(i)*k.Step-1.5
	var x, y float64
	var count int32
	for ; count < 200 && x*x+y*y < 4; count++ {
		x, y = x*x-y*y+cx, 2*x*y+cy
	}
	k.Counts.Set(i, j, count)
}
