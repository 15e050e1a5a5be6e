// Package subset holds kernels that between them use all of the kernel subset.
// Package subsettest runs them; cgo could not build them in a test file.
//
// The kernels over numbers apply each operation twice: to values that differ
// along a row, and to values that do not, since those take another path.
package subset

//go:generate go tool celerity gen

import (
	"math"
	"math/bits"
	"math/cmplx"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/kernel"
)

type integer interface {
	int8 | uint16 | int32 | uint32 | int | uint64
}

type integerResults[T integer] struct {
	Same     [13]T
	Less     bool
	Narrow   int16
	Wide     int64
	Single   float32
	Double   float64
	Unsigned uint8
}

//celerity:kernel
type Integers[T integer] struct {
	A, B buffer.Read1[T]
	Out  buffer.Write2[[2]integerResults[T]]
}

func (k *Integers[T]) Run(i, j int) {
	k.Out.Set(i, j, [2]integerResults[T]{onIntegers(k.A.At(j), k.B.At(i)), onIntegers(k.A.At(i), k.B.At(i))})
}

func onIntegers[T integer](a, b T) (r integerResults[T]) {
	r.Same = [...]T{a + b - 100, a * b, -a ^ b, a&^b | ^b&3, a << uint8(b), b >> uint8(a), a >> (b & 7), min(a, b, 9), max(a, b), a/8 + a%4, a / 7, 0, 0}
	if a != 0 {
		r.Same[11], r.Same[12] = b/a, b%a
	}
	r.Less, r.Narrow, r.Wide, r.Unsigned = a < b != (a >= 5), int16(a), int64(a), uint8(a)
	r.Single, r.Double = float32(a), float64(a)
	return r
}

type floatResults[T kernel.Float] struct {
	Same   [10]T
	Exact  [8]float64
	Truths [4]bool
	Int    int
	Int32  int32
	Uint32 uint32
	Uint64 uint64
	Int8   int8
	Single float32
}

//celerity:kernel
type Floats[T kernel.Float] struct {
	A, B buffer.Read1[T]
	Out  buffer.Write2[[2]floatResults[T]]
}

func (k *Floats[T]) Run(i, j int) {
	k.Out.Set(i, j, [2]floatResults[T]{onFloats(k.A.At(j), k.B.At(i)), onFloats(k.A.At(i), k.B.At(i))})
}

func onFloats[T kernel.Float](a, b T) floatResults[T] {
	x, y := float64(a), float64(b)
	return floatResults[T]{
		Same: [...]T{T(a*b) + 0.1, a / b, -a - b, min(a, b), max(a, b), max(a, 0), min(a, 1.5), kernel.InvSqrt(a), kernel.Floor(a), T(math.Ceil(x))},
		Exact: [...]float64{
			math.Trunc(x), math.Round(x), math.RoundToEven(x), math.FMA(x, y, 1.0/3), math.Min(x, y), math.Max(x, y), math.Dim(x, y), math.Copysign(x, y),
		},
		Truths: [...]bool{a < b || a == 0, a != b, a >= b, math.IsNaN(x) || math.IsInf(x, -1) || math.Signbit(y)},
		Int:    int(inRange(a, -1e18)), Int32: int32(inRange(a, -2e9)), Int8: int8(inRange(a, -100)),
		Uint32: uint32(kernel.Abs(inRange(a, -4e9))), Uint64: uint64(kernel.Abs(inRange(a, -1.8e19))), Single: float32(a),
	}
}

// inRange keeps conversions to what Go defines.
func inRange[T kernel.Float](x, least T) T {
	if x >= least && x <= -least {
		return x
	}
	return 0
}

// Overflow converts floats that do not fit, which gives what it gives on amd64.
//
//celerity:kernel
type Overflow struct {
	In  buffer.Read1[float64]
	Out buffer.Write1[[6]uint64]
}

func (k *Overflow) Run(i int) {
	x := k.In.At(i)
	k.Out.Set(i, [...]uint64{uint64(int(x)), uint64(int32(x)), uint64(uint32(x)), uint64(x), uint64(int16(x)), uint64(uint8(float32(x)))})
}

//celerity:kernel
type Bits struct {
	A, B buffer.Read1[uint64]
	Out  buffer.Write2[[10]uint64]
}

func (k *Bits) Run(i, j int) {
	a, b := k.A.At(j), k.B.At(i)
	hi, lo := bits.Mul64(a, b)
	hi32, lo32 := bits.Mul32(uint32(a), uint32(b))
	sum, carry := bits.Add64(a, b, a>>5&1)
	difference, borrow := bits.Sub64(a, b, b>>5&1)
	counts := bits.LeadingZeros64(a) | bits.TrailingZeros32(uint32(a))<<8 | bits.OnesCount(uint(a))<<16 | bits.Len16(uint16(b))<<24
	k.Out.Set(i, j, [...]uint64{
		hi, lo, uint64(hi32)<<32 | uint64(lo32), sum, difference, carry + 2*borrow, uint64(counts),
		bits.RotateLeft64(a, int(b)), uint64(bits.RotateLeft32(uint32(a), -7)), bits.Reverse64(a) + uint64(bits.ReverseBytes32(uint32(b))),
	})
}

//celerity:kernel
type Complex[T complex64 | complex128] struct {
	A, B buffer.Read1[T]
	Out  buffer.Write2[[6]T]
}

func (k *Complex[T]) Run(i, j int) {
	a, b := k.A.At(j), k.B.At(i)
	z := complex128(a)
	if a == b {
		z++
	}
	k.Out.Set(i, j, [...]T{a * b, a / b, -a + b - 2i, T(complex(imag(z), real(z))), T(cmplx.Conj(z)), T(complex(cmplx.Abs(z), math.Hypot(real(z), real(complex128(b)))))})
}

//celerity:kernel
type Elementary[T kernel.Float] struct {
	In  buffer.Read1[T]
	Out buffer.Write2[[5]T]
}

func (k *Elementary[T]) Run(i, j int) {
	x := k.In.At(j) * T(i)
	k.Out.Set(i, j, [...]T{kernel.Exp(x), kernel.Log(x), kernel.Sin(x), kernel.Atan(x), kernel.Uniform[T](7, j, i)})
}

// Calls passes each kind of argument to the functions that are written once: one that
// all lanes share, one that steps from lane to lane, and any other. Some lanes are idle.
//
//celerity:kernel
type Calls struct {
	In  buffer.Read1[float32]
	Out buffer.Write2[[4]float32]
}

func (k *Calls) Run(i, j int) {
	x, shared := k.In.At(j), float32(i)+0.5
	out := [4]float32{kernel.Pow(x, shared), kernel.Pow(shared, x), kernel.Cos(shared * 1e7)}
	if j%3 != 0 {
		out[3] = kernel.Cos(x) + kernel.Normal[float32](7, j, i)
	}
	k.Out.Set(i, j, out)
}

// Counts shifts by untyped constants whose default type is not an integer.
//
//celerity:kernel
type Counts struct {
	In  buffer.Read1[int32]
	Out buffer.Write1[[4]int32]
}

func (k *Counts) Run(i int) {
	const two = 2.0
	n := k.In.At(i)
	halved := n
	halved >>= 1.0
	k.Out.Set(i, [...]int32{n << two, n >> 1e1, n << (1 + 0i), halved})
}
