// Package trial holds kernels that between them take every path of the device
// emitter and the planner. Its tests run them on a GPU, or on the stand-in, and
// compare the results with Go's.
package trial

//go:generate go tool celerity gen

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/kernel"
)

// Line is a stencil in one dimension, with tiles of two items.
//
//celerity:kernel
type Line struct {
	In  buffer.Read1[float64]
	Out buffer.ReadWrite1[float64]
}

func (k *Line) Run(i int) {
	k.Out.Set(i, k.Out.At(i)+k.In.Wrapped(i-2)-k.In.Clamped(i+1)+k.In.Wrapped(i+2)/float64(i+1))
}

// Plane is a stencil whose items take different branches.
//
//celerity:kernel
type Plane struct {
	In     buffer.Read2[float32]
	Out    buffer.ReadWrite2[float32]
	Marks  buffer.Write2[uint8]
	Flip   bool
	Weight [2]float32
}

func (k *Plane) Run(i, j int) {
	sum := k.In.Wrapped(i-1, j) - k.In.Clamped(i+1, j-1) + k.In.Wrapped(i, j+1)
	if k.Flip {
		sum -= k.In.Wrapped(i+2, j-2)
	}
	if sum > 0 {
		k.Marks.Set(i, j, uint8(i-j))
		sum = float32(k.Out.At(i, j) * k.Weight[j&1])
	}
	k.Out.Set(i, j, sum)
}

// Space is a stencil in three dimensions.
//
//celerity:kernel
type Space struct {
	In  buffer.Read3[int32]
	Out buffer.Write3[int32]
}

func (k *Space) Run(i, j, l int) {
	k.Out.Set(i, j, l, k.In.Wrapped(i-1, j, l)*k.In.Wrapped(i, j+1, l)-k.In.Clamped(i, j, l-1)+int32(i+j+l))
}

// Reread sees its own store through another accessor, if the two are aliased.
//
//celerity:kernel
type Reread struct {
	In  buffer.Read1[int32]
	Out buffer.Write1[int32]
}

func (k *Reread) Run(i int) {
	k.Out.Set(i, k.In.At(i)+1)
	k.Out.Set(i, k.In.At(i)*3)
}

// Product pairs rows with columns.
//
//celerity:kernel
type Product struct {
	A, B  buffer.Read2[float32]
	C     buffer.Write2[float32]
	Inner int
}

func (k *Product) Run(i, j int) {
	sum := float32(i)
	for l := range k.Inner {
		sum += float32(k.A.At(i, l) * k.B.At(l, j))
	}
	k.C.Set(i, j, sum)
}

// A Charge is an element whose size is no power of two.
type Charge struct{ X, Y, Q float32 }

// Pairs has every item walk along two buffers.
//
//celerity:kernel
type Pairs struct {
	Charges  buffer.Read1[Charge]
	Weights  buffer.Read1[float64]
	Out      buffer.ReadWrite1[float64]
	Total    buffer.Sum[float64]
	From, To int
}

func (k *Pairs) Run(i int) {
	sum := k.Out.At(i)
	for j := k.From; j < k.To; j++ {
		if j == i || j < 0 || j >= k.Charges.Len(0) {
			continue
		}
		c := k.Charges.At(j)
		sum += float64(c.Q/(c.X-float32(i))+c.Y) / k.Weights.At(j)
	}
	k.Out.Set(i, sum)
	k.Total.Add(sum)
}

// Sums adds floats exactly.
//
//celerity:kernel
type Sums struct {
	Narrow      buffer.Read1[float32]
	Wide        buffer.Read1[float64]
	NarrowTotal buffer.Sum[float32]
	WideTotal   buffer.Sum[float64]
}

func (k *Sums) Run(i int) {
	k.NarrowTotal.Add(k.Narrow.At(i))
	k.WideTotal.Add(k.Wide.At(i))
}

// Parity is an operator whose result does not depend on the order.
type Parity struct{}

func (Parity) Identity() [3]uint16 { return [3]uint16{1, 0, 0} }

func (Parity) Combine(a, b [3]uint16) [3]uint16 {
	return [3]uint16{a[0] * b[0], a[1] ^ b[1], a[2] + b[2]}
}

// Folds has one of each other kind of scalar reduction.
//
//celerity:kernel
type Folds struct {
	In    buffer.Read3[float32]
	Count buffer.Sum[int]
	Least buffer.Min[float32]
	Where buffer.ArgMax[float32]
	Any   buffer.Or
	Own   buffer.Reduction[[3]uint16, Parity]
}

func (k *Folds) Run(i, j, l int) {
	x := k.In.At(i, j, l)
	k.Count.Add(i - j + l)
	k.Least.Add(x)
	k.Where.Add((i&63)<<12+(j&63)<<6+l&63, kernel.Floor(4*x))
	k.Any.Add(x > 0.99)
	k.Own.Add([3]uint16{uint16(2*i + 1), uint16(j), uint16(l)})
}

// Deposit adds to arrays.
//
//celerity:kernel
type Deposit struct {
	In     buffer.Read1[float64]
	Counts buffer.Sum1[int]
	Bytes  buffer.Sum1[int8]
	Narrow buffer.Sum2[float32]
	Wide   buffer.Sum1[float64]
	First  int
}

func (k *Deposit) Run(i int) {
	x := k.In.At(i)
	k.Counts.Add(k.First+i%7, i)
	k.Bytes.Add(k.First+i%7, int8(i))
	k.Narrow.Add(k.First+i%7, k.First+i%3, float32(x))
	k.Wide.Add(k.First+i%7, x)
}

// Divide faults on a zero.
//
//celerity:kernel
type Divide struct {
	In    buffer.Read1[int32]
	Total buffer.Sum[float32]
}

func (k *Divide) Run(i int) { k.Total.Add(float32(1000 / k.In.At(i))) }

// Census counts items, however many.
//
//celerity:kernel
type Census struct{ Count, Indices buffer.Sum[int] }

func (k *Census) Run(i int) {
	k.Count.Add(1)
	k.Indices.Add(i)
}

// Elementary calls every function of package kernel.
//
//celerity:kernel
type Elementary[T kernel.Float] struct {
	In  buffer.Read1[[2]T]
	Out buffer.Write1[[16]T]
}

func (k *Elementary[T]) Run(i int) {
	x, y := k.In.At(i)[0], k.In.At(i)[1]
	k.Out.Set(i, [16]T{
		kernel.Sqrt(kernel.Abs(x)), kernel.InvSqrt(kernel.Abs(x)), kernel.Floor(x), kernel.Exp(x), kernel.Log(x), kernel.Tanh(x),
		kernel.Sin(x), kernel.Cos(x), kernel.Tan(x), kernel.Atan(x), kernel.Asin(x), kernel.Acos(x),
		kernel.Pow(x, y), kernel.Atan2(x, y), kernel.Uniform[T](7, i, 1), kernel.Normal[T](7, i, 2),
	})
}

var (
	_ Elementary[float32]
	_ Elementary[float64]
)

// Rows walks rows of uneven length. Its first field has an index that rises with the
// loop, and one from data.
//
//celerity:kernel
type Rows struct {
	Links, Starts buffer.Read1[int32]
	Steps         buffer.Read2[[2]float64]
	Out           buffer.Write1[float64]
	Total         buffer.Sum[int]
}

func (k *Rows) Run(i int) {
	x, at := 0.0, int(k.Starts.At(i))
	for ; at < int(k.Starts.At(i+1)); at++ {
		link := int(k.Links.At(int(k.Links.At(at))))
		if link%3 == 0 {
			continue
		}
		step := k.Steps.At(link, i%2)
		x = x*step[0] + step[1]
		k.Total.Add(link)
	}
	for at := k.Starts.At(i) / 2; at < k.Starts.At(i)/2+6; at++ {
		x += k.Steps.At(int(at), 0)[1]
	}
	half := i / 2
	for n := range i % 7 {
		x -= float64(k.Starts.At(half + n))
	}
	k.Out.Set(i, x+float64(at))
}

// Scatter adds integers to elements that they choose themselves.
//
//celerity:kernel
type Scatter struct {
	In    buffer.Read1[int]
	Wide  buffer.Sum1[int]
	Short buffer.Sum1[int16]
	Bins  uint
}

func (k *Scatter) Run(i int) {
	x := k.In.At(i)
	k.Wide.Add(3+int(uint(x+i)%k.Bins), x)
	k.Short.Add(3+int(uint(i)%k.Bins), int16(x))
}
