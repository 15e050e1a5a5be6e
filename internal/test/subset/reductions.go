package subset

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/kernel"
)

//celerity:kernel
type Sum[T kernel.Float | complex64 | complex128] struct {
	In    buffer.Read1[T]
	Total buffer.Sum[T]
}

func (k *Sum[T]) Run(i int) { k.Total.Add(k.In.At(i)) }

type plus[T kernel.Float] struct{}

func (plus[T]) Identity() T      { return 0 }
func (plus[T]) Combine(a, b T) T { return a + b }

// RoundedSum is what the speed of Sum is measured against.
//
//celerity:kernel
type RoundedSum[T kernel.Float] struct {
	In    buffer.Read1[T]
	Total buffer.Reduction[T, plus[T]]
}

func (k *RoundedSum[T]) Run(i int) { k.Total.Add(k.In.At(i)) }

type span struct {
	Ends  [2]int16
	Count uint32
	Any   bool
}

type hull struct{}

func (hull) Identity() span { return span{Ends: [2]int16{1<<15 - 1, -1 << 15}} }

func (hull) Combine(a, b span) span {
	if !b.Any {
		return a
	}
	return span{[2]int16{min(a.Ends[0], b.Ends[0]), max(a.Ends[1], b.Ends[1])}, a.Count + b.Count, true}
}

//celerity:kernel
type Reductions struct {
	X         buffer.Read2[float32]
	N         buffer.Read2[int16]
	Total     buffer.Sum[float64]
	Phase     buffer.Sum[complex64]
	Wrapping  buffer.Sum[int8]
	Least     buffer.Min[float32]
	Greatest  buffer.Max[float64]
	Smallest  buffer.Min[uint64]
	Largest   buffer.Max[int16]
	Lowest    buffer.ArgMin[float32]
	Highest   buffer.ArgMax[int16]
	All, None buffer.And
	Some      buffer.Or
	Hull      buffer.Reduction[span, hull]
}

func (k *Reductions) Run(i, j int) {
	x, n := k.X.At(i, j), k.N.At(i, j)
	k.Wrapping.Add(int8(n))
	k.Highest.Add(i*1000+j, n%50)
	k.All.Add(j >= 0)
	k.None.Add(j != 21)
	k.Some.Add(n == 3)
	for range n % 3 {
		k.Total.Add(float64(x) / 3)
		k.Total.Add(0.1)
	}
	if n%2 == 0 {
		return
	}
	k.Phase.Add(complex(x, float32(n)))
	k.Least.Add(x)
	k.Greatest.Add(-float64(kernel.Abs(x)))
	k.Smallest.Add(uint64(n))
	k.Largest.Add(n / 2)
	k.Lowest.Add(i*1000+j, x)
	k.Hull.Add(span{[2]int16{n, n}, 1, true})
}

// Histogram adds to arrays of every dimension.
//
//celerity:kernel
type Histogram struct {
	In      buffer.Read2[uint8]
	Counts  buffer.Sum1[int32]
	Rows    buffer.Sum1[float64]
	Deposit buffer.Sum2[float32]
	Small   buffer.Sum3[uint8]
}

func (k *Histogram) Run(i, j int) {
	v := k.In.At(i, j)
	k.Counts.Add(int(v)%k.Counts.Len(0), -1)
	k.Rows.Add(i, float64(v))
	k.Deposit.Add(i, j, 0.25)
	if v > 100 {
		k.Deposit.Add(i/2, j/2, float32(v))
		k.Small.Add(0, 1, j, v)
	}
}

// Tally adds floats to a few elements, where the largest hides the others, and to
// many, where it does not.
//
//celerity:kernel
type Tally struct {
	In          buffer.Read1[float64]
	Few, Nearby buffer.Sum1[float64]
	Narrow      buffer.Sum1[float32]
	Scale       float64
}

func (k *Tally) Run(i int) {
	x := k.In.At(i) * k.Scale
	k.Few.Add(i%5, x)
	k.Narrow.Add(i/3, float32(x))
	if x > 0 {
		k.Nearby.Add(i, x/3)
		k.Nearby.Add(i/2, -x/1000)
	}
}
