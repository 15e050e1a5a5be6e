package modeltest

import (
	"math"

	"github.com/celerity-go/celerity/buffer"
)

//celerity:kernel
type statistics struct {
	In     buffer.Read1[float32]
	Sum    buffer.Sum[float32]
	Count  buffer.Sum[int]
	Min    buffer.Min[float32]
	Max    buffer.Max[float32]
	ArgMin buffer.ArgMin[float32]
	ArgMax buffer.ArgMax[float32]
	AllNeg buffer.And
	AnyNaN buffer.Or
}

func (k *statistics) Run(i int) {
	v := k.In.At(i)
	k.Sum.Add(v)
	k.Count.Add(1)
	k.Min.Add(v)
	k.Max.Add(v)
	k.ArgMin.Add(i, v)
	k.ArgMax.Add(i, v)
	k.AllNeg.Add(v < 0)
	k.AnyNaN.Add(math.IsNaN(float64(v)))
}

//celerity:kernel
type sumDoubles struct {
	In  buffer.Read1[float64]
	Sum buffer.Sum[float64]
}

func (k *sumDoubles) Run(i int) { k.Sum.Add(k.In.At(i)) }

// An amplitude has the size of a float64, and is told from one only by its kind.
type amplitude complex64

//celerity:kernel
type sumComplex struct {
	In     buffer.Read1[complex128]
	Wide   buffer.Sum[complex128]
	Narrow buffer.Sum[amplitude]
}

func (k *sumComplex) Run(i int) {
	k.Wide.Add(k.In.At(i))
	k.Narrow.Add(amplitude(k.In.At(i)))
}

//celerity:kernel
type subtractComplex struct {
	X  buffer.ReadWrite1[complex128]
	By buffer.Read0[complex128]
}

func (k *subtractComplex) Run(i int) { k.X.Set(i, k.X.At(i)-k.By.At()) }

//celerity:kernel
type sumConstant struct {
	Value float32
	Sum   buffer.Sum[float32]
}

func (k *sumConstant) Run(int) { k.Sum.Add(k.Value) }

//celerity:kernel
type divideBy struct {
	X  buffer.ReadWrite1[float64]
	By buffer.Read0[float64]
}

func (k *divideBy) Run(i int) { k.X.Set(i, k.X.At(i)/k.By.At()) }

// An interval is the state of a reduction with several fields and some padding.
type interval struct {
	Lo int16
	Hi int64
}

type hull struct{}

func (hull) Identity() interval { return interval{math.MaxInt16, math.MinInt64} }

func (hull) Combine(a, b interval) interval { return interval{min(a.Lo, b.Lo), max(a.Hi, b.Hi)} }

type product struct{}

func (product) Identity() uint32           { return 1 }
func (product) Combine(a, b uint32) uint32 { return a * b }

//celerity:kernel
type ownReductions struct {
	In      buffer.Read2[int]
	Hull    buffer.Reduction[interval, hull]
	Product buffer.Reduction[uint32, product]
}

func (k *ownReductions) Run(i, j int) {
	v := k.In.At(i, j)
	k.Hull.Add(interval{int16(v), int64(v)})
	k.Product.Add(uint32(v) | 1)
}

//celerity:kernel
type histogram struct {
	In   buffer.Read1[int]
	Bins buffer.Sum1[int32]
}

func (k *histogram) Run(i int) { k.Bins.Add(k.In.At(i)%k.Bins.Len(0), 1) }

// offsetInCell places a particle in eighths of its cell, so that its weights
// add without rounding and any order gives the same sums.
func offsetInCell(i, j, particle int) (y, x float32) {
	return float32((3*i+j+particle)%8) / 8, float32((i+5*j+3*particle)%8) / 8
}

// deposit spreads a particle of each cell over the cell's four corners.
//
//celerity:kernel
type deposit struct {
	Density  buffer.Sum2[float32]
	Particle int
}

func (k *deposit) Run(i, j int) {
	y, x := offsetInCell(i, j, k.Particle)
	below, right := (i+1)%k.Density.Len(0), (j+1)%k.Density.Len(1)
	k.Density.Add(i, j, (1-y)*(1-x))
	k.Density.Add(i, right, (1-y)*x)
	k.Density.Add(below, j, y*(1-x))
	k.Density.Add(below, right, y*x)
}
