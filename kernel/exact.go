package kernel

import (
	"math"
	"unsafe"
)

// A Float is either floating-point type. The functions over it give the same
// bits on every backend. Sqrt, Abs and Floor are exact; the others are within
// two units in the last place, and treat special values as package math does.
type Float interface{ ~float32 | ~float64 }

// Sqrt returns the square root of x.
func Sqrt[T Float](x T) T { return T(math.Sqrt(float64(x))) }

// InvSqrt returns 1/Sqrt(x). In a fastmath kernel it may be one instruction.
func InvSqrt[T Float](x T) T { return 1 / Sqrt(x) }

// Abs returns the absolute value of x.
func Abs[T Float](x T) T {
	if single[T]() {
		return T(math.Float32frombits(math.Float32bits(float32(x)) &^ (1 << 31)))
	}
	return T(math.Abs(float64(x)))
}

// Floor returns the greatest whole number that is not above x.
func Floor[T Float](x T) T { return T(math.Floor(float64(x))) }

// The rest of this file is what the elementary functions are built from. They
// choose between values where a library would branch or look up a table, so
// that neighbouring items run in step. Every product stands in a conversion,
// which forbids Go to fuse it with an addition.

func single[T Float]() bool { return unsafe.Sizeof(T(0)) == 4 }

func choose[T Float](condition bool, yes, no T) T {
	if condition {
		no = yes
	}
	return no
}

// mad returns a·b + c, rounded twice.
func mad[T Float](a, b, c T) T { return T(a*b) + c }

func nearest[T Float](x T) T { return Floor(x + 0.5) }

func infinity[T Float]() T { return T(math.Float32frombits(0x7f800000)) }

// notANumber has fixed bits, unlike the NaNs that arithmetic makes.
func notANumber[T Float]() T {
	if single[T]() {
		return T(math.Float32frombits(0x7fc00000))
	}
	return T(math.Float64frombits(0x7ff8 << 48))
}

func isNaN[T Float](x T) bool { return !(x <= infinity[T]()) }

func signBit[T Float](x T) bool {
	if single[T]() {
		return int32(math.Float32bits(float32(x))) < 0
	}
	return int64(math.Float64bits(float64(x))) < 0
}

func negateIf[T Float](condition bool, x T) T { return choose(condition, -x, x) }

// A pair is the number hi + lo, with about twice the precision of T.
type pair[T Float] struct{ hi, lo T }

// exactSum returns a + b and its rounding error.
func exactSum[T Float](a, b T) pair[T] {
	sum := a + b
	fromB := sum - a
	return pair[T]{sum, (a - (sum - fromB)) + (b - fromB)}
}

// orderedSum is exactSum for |a| ≥ |b|.
func orderedSum[T Float](a, b T) pair[T] {
	sum := a + b
	return pair[T]{sum, b - (sum - a)}
}

// upperHalf keeps so few bits of x that the product of two results is exact.
func upperHalf[T Float](x T) T {
	if single[T]() {
		return T(math.Float32frombits(math.Float32bits(float32(x)) &^ (1<<12 - 1)))
	}
	return T(math.Float64frombits(math.Float64bits(float64(x)) &^ (1<<27 - 1)))
}

// wideProduct returns a·b and nearly all of its rounding error.
func wideProduct[T Float](a, b T) pair[T] {
	a1, b1 := upperHalf(a), upperHalf(b)
	a2, b2 := a-a1, b-b1
	product := T(a * b)
	return pair[T]{product, mad(a2, b2, mad(a2, b1, mad(a1, b2, mad(a1, b1, -product))))}
}

// wideQuotient returns n/d and nearly all of its error.
func wideQuotient[T Float](n, d pair[T]) pair[T] {
	q := n.hi / d.hi
	back := wideProduct(q, d.hi)
	return pair[T]{q, mad(-q, d.lo, (n.hi-back.hi)-back.lo+n.lo) / d.hi}
}
