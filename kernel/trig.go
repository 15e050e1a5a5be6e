package kernel

import "math"

// Sin returns the sine of x, in radians.
func Sin[T Float](x T) T {
	r, quarters := quarterTurns(Abs(x))
	return ifFinite(x, negateIf(signBit(x), sineAfter(quarters, r)))
}

// Cos returns the cosine of x, in radians.
func Cos[T Float](x T) T {
	r, quarters := quarterTurns(Abs(x))
	return ifFinite(x, sineAfter(quarters+1, r))
}

// Tan returns the tangent of x, in radians.
func Tan[T Float](x T) T {
	r, quarters := quarterTurns(Abs(x))
	odd := quarters&1 != 0
	sin, cos := sineAndCosine(r)
	n := orderedSum(choose(odd, cos.hi, sin.hi), choose(odd, cos.lo, sin.lo))
	d := orderedSum(choose(odd, sin.hi, cos.hi), choose(odd, sin.lo, cos.lo))
	q := wideQuotient(n, d)
	return ifFinite(x, negateIf(odd != signBit(x), q.hi+q.lo))
}

func ifFinite[T Float](x, result T) T { return choose(Abs(x) < infinity[T](), result, notANumber[T]()) }

// sineAfter returns sin(quarters·π/2 + r).
func sineAfter[T Float](quarters uint32, r pair[T]) T {
	sin, cos := sineAndCosine(r)
	return negateIf(quarters&2 != 0, choose(quarters&1 != 0, cos.hi+cos.lo, sin.hi+sin.lo))
}

// sineAndCosine takes |r| ≤ π/4. The results' parts overlap.
func sineAndCosine[T Float](r pair[T]) (sin, cos pair[T]) {
	z := T(r.hi * r.hi)
	cos = orderedSum(1, T(-0.5*z))
	sin = pair[T]{r.hi, mad(T(r.hi*z), sinSeries(z), T(r.lo*cos.hi))}
	cos.lo += mad(T(z*z), cosSeries(z), T(-r.hi*r.lo))
	return sin, cos
}

// π/2 in pieces of 33 bits, whose products with a count below 2²⁰ are exact.
const (
	halfPi1 = 0x1921fb544p-32
	halfPi2 = 0x85a308d3p-65
	halfPi3 = 0x2633145cp-98
	halfPi4 = math.Pi/2 - halfPi1 - halfPi2 - halfPi3
)

// quarterTurns writes x ≥ 0 as quarters·π/2 + r with |r| ≤ π/4. Only the lowest
// two bits of quarters mean anything.
func quarterTurns[T Float](x T) (r pair[T], quarters uint32) {
	k := nearest(float64(float64(x) * (2 / math.Pi)))
	quarters = uint32(math.Float64bits(k + 0x1p52))
	wide := pair[float64]{mad(k, -halfPi1, float64(x)), 0}
	if single[T]() {
		wide.hi = mad(k, -(halfPi3 + halfPi4), mad(k, -halfPi2, wide.hi))
	} else {
		second := exactSum(wide.hi, float64(k*-halfPi2))
		third := exactSum(second.hi, float64(k*-halfPi3))
		wide = orderedSum(third.hi, mad(k, -halfPi4, second.lo+third.lo))
	}
	if x > 0x1p20 {
		wide, quarters = manyQuarterTurns(float64(x))
	}
	if single[T]() {
		return pair[T]{T(wide.hi), T(wide.hi - float64(T(wide.hi)))}, quarters
	}
	return pair[T]{T(wide.hi), T(wide.lo)}, quarters
}

// manyQuarterTurns is quarterTurns for a huge x, by Payne and Hanek's method:
// x·2/π modulo 4 depends on only 192 bits of 2/π, which x's exponent selects.
func manyQuarterTurns(x float64) (r pair[float64], quarters uint32) {
	bits := math.Float64bits(x)
	mantissa := bits&(1<<52-1) | 1<<52
	first := bits>>52 - (1075 + 2 - 64) // the earlier bits only add whole turns
	word, shift := first>>6, first&63
	// The product has its point after the second bit of top.
	var top, middle, carry uint64
	next := wordOfTwoOverPi(word + 3)
	for i := range uint64(3) {
		this := wordOfTwoOverPi(word + 2 - i)
		hi, lo := multiply(mantissa, this<<shift|next>>1>>(63-shift))
		lo += carry
		if lo < carry {
			hi++
		}
		top, middle, carry, next = lo, top, hi, this
	}
	const low42 = 1<<42 - 1
	turn := exactSum(float64(float64(int64(top<<2)>>22)*0x1p-42),
		float64(float64(int64((top<<22|middle>>42)&low42))*0x1p-84))
	turn = exactSum(turn.hi, mad(float64(int64(middle&low42)), 0x1p-126, turn.lo))
	const halfPi = 0x1.921fb54442d18p0
	r = wideProduct(turn.hi, halfPi)
	return orderedSum(r.hi, mad(turn.lo, halfPi, mad(turn.hi, math.Pi/2-halfPi, r.lo))), uint32((top + 1<<61) >> 62)
}

// multiply returns both halves of a·b.
func multiply(a, b uint64) (hi, lo uint64) {
	const low = 1<<32 - 1
	one := (a>>32)*(b&low) + (a&low)*(b&low)>>32
	other := (a&low)*(b>>32) + one&low
	return (a>>32)*(b>>32) + one>>32 + other>>32, a * b
}

// wordOfTwoOverPi returns the digit i of 2/π in base 2⁶⁴. Digit 0 is the whole part.
func wordOfTwoOverPi(i uint64) (word uint64) {
	switch i {
	case 1:
		word = 0xa2f9836e4e441529
	case 2:
		word = 0xfc2757d1f534ddc0
	case 3:
		word = 0xdb6295993c439041
	case 4:
		word = 0xfe5163abdebbc561
	case 5:
		word = 0xb7246e3a424dd2e0
	case 6:
		word = 0x06492eea09d1921c
	case 7:
		word = 0xfe1deb1cb129a73e
	case 8:
		word = 0xe88235f52ebb4484
	case 9:
		word = 0xe99c7026b45f7e41
	case 10:
		word = 0x3991d639835339f4
	case 11:
		word = 0x9c845f8bbdf9283b
	case 12:
		word = 0x1ff897ffde05980f
	case 13:
		word = 0xef2f118b5a0a6d1f
	case 14:
		word = 0x6d367ecf27cb09b7
	case 15:
		word = 0x4f463f669e5fea2d
	case 16:
		word = 0x7527bac7ebe5f17b
	case 17:
		word = 0x3d0739f78a5292ea
	case 18:
		word = 0x6bfb5fb11f8d5d08
	case 19:
		word = 0x56033046fc7b6bab
	}
	return word
}
