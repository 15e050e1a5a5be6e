package main

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/rangemapper"
)

// algebra has kernels of linear algebra, searching and sampling.
var algebra = []pair{
	{"moments", "Sums over directions, added up in the buffer itself", func(t *trial) func() {
		n := t.size(40_000, 1)
		weights, psi, phi := array2(t, 9, 24, t.uniform), array2(t, 24, n, t.uniform), array2(t, 9, n, zero[float64])
		return func() {
			celerity.For2(t.q, phi.Bounds(), moments{weights.Read(whole), psi.Read(whole), phi.ReadWrite(own)})
		}
	}},
	{"butterfly", "One stage of a Fourier transform", func(t *trial) func() {
		n := 256 * t.size(2000, 1)
		t.tolerance = 1e-15
		number := func(int) complex128 { return complex(t.uniform(0), t.uniform(0)) }
		from, roots, to := array1(t, n, number), array1(t, 128, number), array1(t, n, zero[complex128])
		return func() {
			celerity.For1(t.q, to.Bounds(), butterfly{from.Read(whole), roots.Read(whole), to.Write(own), 128})
		}
	}},
	{"permute", "Elements fetched in a new order", func(t *trial) func() {
		n := t.size(1_000_000, 1)
		order, from, to := array1(t, n, func(i int) int32 { return t.around(i, 5000, n) }), array1(t, n, t.uniform), array1(t, n, zero[float64])
		return func() { celerity.For1(t.q, to.Bounds(), permute{order.Read(own), from.Read(whole), to.Write(own)}) }
	}},
	{"darts", "Monte Carlo with a generator in each item", func(t *trial) func() {
		n := t.size(20_000, 1)
		hits := scalar[int](t)
		return func() { celerity.For1(t.q, grid.Size(n), darts{hits.Reduce(), 50}) }
	}},
	{"ellpack", "A sparse product with seven entries a row", func(t *trial) func() {
		n := t.size(300_000, 1)
		columns := array2(t, 7, n, func(at int) int32 { return t.around(at%n, 300, n) })
		values, x, y := array2(t, 7, n, t.uniform), array1(t, n, t.uniform), array1(t, n, zero[float64])
		return func() {
			celerity.For1(t.q, y.Bounds(), ellpack{columns.Read(whole), values.Read(whole), x.Read(whole), y.Write(own)})
		}
	}},
	{"elements", "A matrix of 8 × 8 on each element's unknowns", func(t *trial) func() {
		n := t.size(100_000, 1)
		matrix, from, to := array2(t, 8, 8, t.uniform), array2(t, n, 8, t.uniform), array2(t, n, 8, zero[float64])
		row := rangemapper.Axes(rangemapper.Along(0), rangemapper.Whole())
		return func() { celerity.For1(t.q, grid.Size(n), elements{matrix.Read(whole), from.Read(row), to.Write(row)}) }
	}},
	{"search", "A binary search in a table of energies", func(t *trial) func() {
		n := t.size(100_000, 1)
		table, x, found := array1(t, 4000, func(i int) float64 { return float64(i) / 4000 }), array1(t, n, t.uniform), array1(t, n, zero[int32])
		return func() { celerity.For1(t.q, x.Bounds(), search{table.Read(whole), x.Read(own), found.Write(own)}) }
	}},
	{"triangle", "A triangular matrix times a vector", func(t *trial) func() {
		n := t.size(2000, 2)
		a, x, y := array2(t, n, n, t.uniform), array1(t, n, t.uniform), array1(t, n, zero[float64])
		return func() { celerity.For1(t.q, y.Bounds(), triangle{a.Read(whole), x.Read(whole), y.Write(own)}) }
	}},
}

//celerity:kernel
type moments struct {
	Weights, Psi buffer.Read2[float64]
	Phi          buffer.ReadWrite2[float64]
}

func (k *moments) Run(m, z int) {
	for d := range k.Psi.Len(0) {
		k.Phi.Set(m, z, k.Phi.At(m, z)+k.Weights.At(m, d)*k.Psi.At(d, z))
	}
}

//celerity:kernel
type butterfly struct {
	From, Roots buffer.Read1[complex128]
	To          buffer.Write1[complex128]
	Half        int
}

func (k *butterfly) Run(i int) {
	turned := k.Roots.At(i%k.Half) * k.From.At(i|k.Half)
	if i&k.Half == 0 {
		k.To.Set(i, k.From.At(i)+turned)
	} else {
		k.To.Set(i, k.From.At(i-k.Half)-turned)
	}
}

//celerity:kernel
type permute struct {
	Order buffer.Read1[int32]
	From  buffer.Read1[float64]
	To    buffer.Write1[float64]
}

func (k *permute) Run(i int) { k.To.Set(i, k.From.At(int(k.Order.At(i)))) }

//celerity:kernel
type darts struct {
	Hits   buffer.Sum[int]
	Throws int
}

func (k *darts) Run(i int) {
	state, hits := uint64(i)*0x9e3779b97f4a7c15+1, 0
	next := func() float64 {
		state = state*6364136223846793005 + 1442695040888963407
		return float64(state>>11) / (1 << 53)
	}
	for range k.Throws {
		if x, y := next(), next(); x*x+y*y < 1 {
			hits++
		}
	}
	k.Hits.Add(hits)
}

//celerity:kernel
type ellpack struct {
	Columns buffer.Read2[int32]
	Values  buffer.Read2[float64]
	X       buffer.Read1[float64]
	Y       buffer.Write1[float64]
}

func (k *ellpack) Run(i int) {
	sum := 0.0
	for slot := range k.Values.Len(0) {
		sum += k.Values.At(slot, i) * k.X.At(int(k.Columns.At(slot, i)))
	}
	k.Y.Set(i, sum)
}

//celerity:kernel
type elements struct {
	Matrix, From buffer.Read2[float64]
	To           buffer.Write2[float64]
}

func (k *elements) Run(e int) {
	for row := range 8 {
		sum := 0.0
		for column := range 8 {
			sum += k.Matrix.At(row, column) * k.From.At(e, column)
		}
		k.To.Set(e, row, sum)
	}
}

//celerity:kernel
type search struct {
	Table, X buffer.Read1[float64]
	Found    buffer.Write1[int32]
}

func (k *search) Run(i int) {
	x, low, high := k.X.At(i), 0, k.Table.Len(0)
	for high-low > 1 {
		if mid := (low + high) / 2; k.Table.At(mid) > x {
			high = mid
		} else {
			low = mid
		}
	}
	k.Found.Set(i, int32(low))
}

//celerity:kernel
type triangle struct {
	A buffer.Read2[float64]
	X buffer.Read1[float64]
	Y buffer.Write1[float64]
}

func (k *triangle) Run(i int) {
	sum := 0.0
	for j := 0; j <= i; j++ {
		sum += k.A.At(i, j) * k.X.At(j)
	}
	k.Y.Set(i, sum)
}
