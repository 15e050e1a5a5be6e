// Package stdlib is what kernels run in place of functions of math, math/bits and
// math/cmplx, and of Go's own complex division. Each has the exact results of the original,
// and its name, after "Complex" for those of cmplx. All are written in the kernel subset.
//
// Nothing imports it: package lower compiles its source.
package stdlib

import (
	"math"
	"math/bits"
)

const sign = 1 << 63

func NaN() float64           { return math.Float64frombits(0x7ff8000000000001) }
func IsNaN(x float64) bool   { return !(x <= Inf(1)) }
func Signbit(x float64) bool { return math.Float64bits(x) >= sign }

func Inf(s int) float64 { return math.Float64frombits(0x7ff<<52 | uint64(s)&sign) }

func IsInf(x float64, s int) bool { return x == Inf(1) && s >= 0 || x == Inf(-1) && s <= 0 }

func Copysign(x, y float64) float64 {
	return math.Float64frombits(math.Float64bits(x)&^sign | math.Float64bits(y)&sign)
}

func Round(x float64) float64 {
	whole := math.Trunc(x)
	if math.Abs(x-whole) >= 0.5 {
		whole += Copysign(1, x)
	}
	return whole
}

// Min differs from the built-in min in that an infinity beats a NaN.
func Min(x, y float64) float64 {
	if IsInf(x, -1) || IsInf(y, -1) {
		return Inf(-1)
	}
	return min(x, y)
}

func Max(x, y float64) float64 { return -Min(-x, -y) }

func Dim(x, y float64) float64 { return max(x-y, 0) }

// Hypot divides by the longer side first, so that no square overflows.
func Hypot(x, y float64) float64 {
	long, short := max(math.Abs(x), math.Abs(y)), min(math.Abs(x), math.Abs(y))
	switch {
	case IsInf(x, 0) || IsInf(y, 0):
		return Inf(1)
	case long == 0:
		return 0
	}
	ratio := short / long
	return long * math.Sqrt(1+ratio*ratio)
}

func ComplexAbs(z complex128) float64     { return Hypot(real(z), imag(z)) }
func ComplexConj(z complex128) complex128 { return complex(real(z), -imag(z)) }

func LeadingZeros(x uint) int     { return bits.LeadingZeros64(uint64(x)) }
func LeadingZeros32(x uint32) int { return bits.LeadingZeros64(uint64(x)) - 32 }
func LeadingZeros16(x uint16) int { return bits.LeadingZeros64(uint64(x)) - 48 }
func LeadingZeros8(x uint8) int   { return bits.LeadingZeros64(uint64(x)) - 56 }

func Len(x uint) int     { return Len64(uint64(x)) }
func Len64(x uint64) int { return 64 - bits.LeadingZeros64(x) }
func Len32(x uint32) int { return Len64(uint64(x)) }
func Len16(x uint16) int { return Len64(uint64(x)) }
func Len8(x uint8) int   { return Len64(uint64(x)) }

func OnesCount(x uint) int     { return bits.OnesCount64(uint64(x)) }
func OnesCount32(x uint32) int { return bits.OnesCount64(uint64(x)) }
func OnesCount16(x uint16) int { return bits.OnesCount64(uint64(x)) }
func OnesCount8(x uint8) int   { return bits.OnesCount64(uint64(x)) }

func TrailingZeros(x uint) int     { return OnesCount(^x & (x - 1)) }
func TrailingZeros64(x uint64) int { return bits.OnesCount64(^x & (x - 1)) }
func TrailingZeros32(x uint32) int { return OnesCount32(^x & (x - 1)) }
func TrailingZeros16(x uint16) int { return OnesCount16(^x & (x - 1)) }
func TrailingZeros8(x uint8) int   { return OnesCount8(^x & (x - 1)) }

func RotateLeft(x uint, k int) uint       { return x<<(uint(k)&63) | x>>(uint(-k)&63) }
func RotateLeft64(x uint64, k int) uint64 { return x<<(uint(k)&63) | x>>(uint(-k)&63) }
func RotateLeft32(x uint32, k int) uint32 { return x<<(uint(k)&31) | x>>(uint(-k)&31) }
func RotateLeft16(x uint16, k int) uint16 { return x<<(uint(k)&15) | x>>(uint(-k)&15) }
func RotateLeft8(x uint8, k int) uint8    { return x<<(uint(k)&7) | x>>(uint(-k)&7) }

// swapRuns exchanges neighbouring runs of n bits.
func swapRuns(x uint64, n uint) uint64 {
	lower := ^uint64(0) / (1<<n + 1)
	return x&lower<<n | x>>n&lower
}

func ReverseBytes(x uint) uint       { return uint(ReverseBytes64(uint64(x))) }
func ReverseBytes64(x uint64) uint64 { return swapRuns(swapRuns(swapRuns(x, 32), 16), 8) }
func ReverseBytes32(x uint32) uint32 { return uint32(ReverseBytes64(uint64(x)) >> 32) }
func ReverseBytes16(x uint16) uint16 { return x<<8 | x>>8 }

func Reverse(x uint) uint       { return uint(Reverse64(uint64(x))) }
func Reverse64(x uint64) uint64 { return swapRuns(swapRuns(swapRuns(ReverseBytes64(x), 4), 2), 1) }
func Reverse32(x uint32) uint32 { return uint32(Reverse64(uint64(x)) >> 32) }
func Reverse16(x uint16) uint16 { return uint16(Reverse64(uint64(x)) >> 48) }
func Reverse8(x uint8) uint8    { return uint8(Reverse64(uint64(x)) >> 56) }

func Mul32(x, y uint32) (hi, lo uint32) { return uint32(uint64(x) * uint64(y) >> 32), x * y }

func Add32(x, y, carry uint32) (sum, carryOut uint32) {
	wide := uint64(x) + uint64(y) + uint64(carry)
	return uint32(wide), uint32(wide >> 32)
}

func Sub32(x, y, borrow uint32) (difference, borrowOut uint32) {
	wide := uint64(x) - uint64(y) - uint64(borrow)
	return uint32(wide), uint32(wide >> 63)
}

func Add64(x, y, carry uint64) (sum, carryOut uint64) {
	return x + y + carry, (x>>1 + y>>1 + (x&1+y&1+carry)>>1) >> 63
}

func Sub64(x, y, borrow uint64) (difference, borrowOut uint64) {
	difference, carry := Add64(x, ^y, 1-borrow)
	return difference, 1 - carry
}

func Add(x, y, carry uint) (sum, carryOut uint) {
	wide, out := Add64(uint64(x), uint64(y), uint64(carry))
	return uint(wide), uint(out)
}

func Sub(x, y, borrow uint) (difference, borrowOut uint) {
	wide, out := Sub64(uint64(x), uint64(y), uint64(borrow))
	return uint(wide), uint(out)
}

// Quotient is x / y: Smith's method, and then the infinities and zeros of C99.
func Quotient(x, y complex128) complex128 {
	a, b, c, d := real(x), imag(x), real(y), imag(y)
	var re, im float64
	if math.Abs(c) >= math.Abs(d) {
		ratio := d / c
		scale := c + ratio*d
		re, im = (a+b*ratio)/scale, (b-a*ratio)/scale
	} else {
		ratio := c / d
		scale := d + ratio*c
		re, im = (a*ratio+b)/scale, (b*ratio-a)/scale
	}
	switch {
	case !IsNaN(re) || !IsNaN(im):
	case y == 0 && !(IsNaN(a) && IsNaN(b)):
		re, im = Copysign(Inf(1), c)*a, Copysign(Inf(1), c)*b
	case (IsInf(a, 0) || IsInf(b, 0)) && finite(c) && finite(d):
		a, b = direction(a), direction(b)
		re, im = Inf(1)*(a*c+b*d), Inf(1)*(b*c-a*d)
	case (IsInf(c, 0) || IsInf(d, 0)) && finite(a) && finite(b):
		c, d = direction(c), direction(d)
		re, im = 0*(a*c+b*d), 0*(b*c-a*d)
	}
	return complex(re, im)
}

func finite(x float64) bool { return math.Abs(x) < Inf(1) }

// direction is ±1 for an infinity, and else ±0.
func direction(x float64) float64 {
	if IsInf(x, 0) {
		return Copysign(1, x)
	}
	return Copysign(0, x)
}
