package reduce

import (
	"math"
	"math/big"
	"unsafe"
)

// An Accumulator holds a sum of floats exactly, as one long fixed-point number.
// Since nothing is rounded until the end, the sum has the same bits in any
// order, and each backend is free to get there in its own fastest way.
//
// Generated code knows this layout. It may leave any limb anywhere in ±2⁶².
type Accumulator struct {
	// Limb i counts units of 2^(32i − 1074).
	Limbs [68]int64
	// Each is non-zero once such a value has been added.
	NaN, PlusInf, MinusInf int64
}

const (
	limbBits    = 32
	minExponent = -1074
)

// Add adds x.
func (a *Accumulator) Add(x float64) {
	bits := math.Float64bits(x)
	exponent, mantissa := int(bits>>52&0x7ff), bits&(1<<52-1)
	switch {
	case exponent == 0x7ff && mantissa != 0:
		a.NaN = 1
		return
	case exponent == 0x7ff && x > 0:
		a.PlusInf = 1
		return
	case exponent == 0x7ff:
		a.MinusInf = 1
		return
	case exponent > 0:
		mantissa |= 1 << 52
		exponent--
	}
	limb, shift := exponent/limbBits, uint(exponent%limbBits)
	sign := 1 - 2*int64(bits>>63)
	upper := mantissa >> (limbBits - shift)
	l := a.Limbs[limb : limb+3]
	l[0] += sign * int64(uint32(mantissa<<shift))
	l[1] += sign * int64(uint32(upper))
	l[2] += sign * int64(upper>>limbBits)
	const roomy = 1 << 61
	if uint64(l[0]+roomy)|uint64(l[1]+roomy)|uint64(l[2]+roomy) >= 2*roomy {
		a.carry()
	}
}

// carry brings every limb but the last into [0, 2³²).
func (a *Accumulator) carry() {
	for i := range len(a.Limbs) - 1 {
		a.Limbs[i+1] += a.Limbs[i] >> limbBits
		a.Limbs[i] &= 1<<limbBits - 1
	}
}

// Merge adds the sum that o holds.
func (a *Accumulator) Merge(o *Accumulator) {
	a.carry()
	for i, limb := range &o.Limbs {
		a.Limbs[i] += limb
	}
	a.carry()
	a.NaN |= o.NaN
	a.PlusInf |= o.PlusInf
	a.MinusInf |= o.MinusInf
}

// Round returns the float nearest to the sum. A sum of zero is +0.
func Round[T float32 | float64](a *Accumulator) T {
	switch {
	case a.NaN != 0 || a.PlusInf != 0 && a.MinusInf != 0:
		return T(math.NaN())
	case a.PlusInf != 0:
		return T(math.Inf(1))
	case a.MinusInf != 0:
		return T(math.Inf(-1))
	}
	low := 0
	for low < len(a.Limbs) && a.Limbs[low] == 0 {
		low++
	}
	var units, limb big.Int
	for i := len(a.Limbs) - 1; i >= low; i-- {
		units.Lsh(&units, limbBits).Add(&units, limb.SetInt64(a.Limbs[i]))
	}
	sum := new(big.Float).SetInt(&units)
	sum.SetMantExp(sum, limbBits*low+minExponent)
	if unsafe.Sizeof(T(0)) == 4 {
		nearest, _ := sum.Float32()
		return T(nearest)
	}
	nearest, _ := sum.Float64()
	return T(nearest)
}

// A ComplexAccumulator sums the real and the imaginary parts apart.
type ComplexAccumulator struct{ Real, Imag Accumulator }

// Add adds z.
func (a *ComplexAccumulator) Add(z complex128) {
	a.Real.Add(real(z))
	a.Imag.Add(imag(z))
}
