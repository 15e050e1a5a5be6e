package kernel

import "math"

// Exp returns e to the power of x.
func Exp[T Float](x T) T { return choose(isNaN(x), notANumber[T](), expOfSum(x, 0)) }

// ln2 returns log 2. The product of hi and any exponent of T is exact.
func ln2[T Float]() pair[T] {
	if single[T]() {
		return pair[T]{0x1.62e4p-1, math.Ln2 - 0x1.62e4p-1}
	}
	return pair[T]{0x1.62e42fefa38p-1, math.Ln2 - 0x1.62e42fefa38p-1}
}

// expOfSum returns exp(x + tail) for a tail far below 1, as 2^k·exp(r).
func expOfSum[T Float](x, tail T) T {
	limit := choose[T](single[T](), 110, 760) // the result is 0 or +Inf beyond
	x = choose(x > limit, limit, x)
	x = choose(x < -limit, -limit, x)
	k := nearest(T(x * math.Log2E))
	hi, lo := mad(-k, ln2[T]().hi, x), mad(-k, ln2[T]().lo, tail)
	r := hi + lo
	e := 1 + (hi + mad(T(r*r), expSeries(r), lo))
	// Two factors reach the subnormals and infinity, which one cannot.
	half := Floor(T(k * 0.5))
	return T(T(e*powerOfTwo(half)) * powerOfTwo(k-half))
}

// powerOfTwo returns 2^k for a whole k, if that is a normal number. The sum
// leaves the biased exponent in the lowest bits.
func powerOfTwo[T Float](k T) T {
	if single[T]() {
		return T(math.Float32frombits(math.Float32bits(float32(k)+(0x1p23+127)) << 23))
	}
	return T(math.Float64frombits(math.Float64bits(float64(k)+(0x1p52+1023)) << 52))
}

// Log returns the natural logarithm of x.
func Log[T Float](x T) T {
	// log(1+f) = 2·atanh(s) = f − f²/2 + s·(f²/2 + 2s²/3 + …)
	k, f := aroundOne(x)
	s := f / (2 + f)
	z, halfSquare := T(s*s), T(T(0.5*f)*f)
	rest := mad(s, mad(z, logSeries(z), halfSquare), T(k*ln2[T]().lo))
	return logOfSpecial(x, mad(k, ln2[T]().hi, f-(halfSquare-rest)))
}

// logOfSpecial returns log x, given its value for a positive and finite x.
func logOfSpecial[T Float](x, usual T) T {
	usual = choose(x == 0, -infinity[T](), usual)
	usual = choose(x == infinity[T](), x, usual)
	return choose(x >= 0, usual, notANumber[T]())
}

// aroundOne writes a positive x as 2^k·(1+f), with 1+f between √½ and √2.
func aroundOne[T Float](x T) (k, f T) {
	tiny := x < 0x1p-126
	x = T(x * choose[T](tiny, 0x1p54, 1))
	k = choose[T](tiny, -54, 0)
	if single[T]() {
		const rootHalf = 0x3f3504f3
		above := math.Float32bits(float32(x)) - rootHalf
		return k + T(int32(above)>>23), T(math.Float32frombits(above&(1<<23-1)+rootHalf)) - 1
	}
	const rootHalf = 0x3fe6a09e667f3bcd
	above := math.Float64bits(float64(x)) - rootHalf
	return k + T(int32(above>>32)>>20), T(math.Float64frombits(above&(1<<52-1)+rootHalf)) - 1
}

// wideLog returns the logarithm of a positive and finite x to about 64 bits.
func wideLog(x float64) pair[float64] {
	const twoThirds = 0x1.5555555555555p-1
	// log(1+f) = 2s + s³·(2/3 + s²·…)
	k, f := aroundOne(x)
	s := wideQuotient(pair[float64]{f, 0}, orderedSum(2, f))
	z := wideProduct(s.hi, s.hi)
	cube := wideProduct(z.hi, s.hi)
	cube.lo = mad(z.lo, s.hi, cube.lo)
	factor := orderedSum(twoThirds, mad(z.hi, wideLogSeries(z.hi), mad(z.lo, 0.4, 2.0/3-twoThirds)))
	term := wideProduct(cube.hi, factor.hi)
	small := mad(cube.hi, factor.lo, mad(cube.lo, factor.hi, term.lo))
	small = mad(s.lo, 2/(1-z.hi), small) // by the derivative
	series := orderedSum(s.hi+s.hi, term.hi)
	sum := orderedSum(float64(k*ln2[float64]().hi), series.hi)
	return orderedSum(sum.hi, mad(k, ln2[float64]().lo, sum.lo+(series.lo+small)))
}

// Pow returns x to the power of y.
func Pow[T Float](x, y T) T {
	power := positivePower(Abs(x), y)
	half := T(y * 0.5)
	whole := Floor(y) == y
	odd := whole && Floor(half) != half && Abs(y) >= 1
	power = negateIf(odd && signBit(x), power)
	undefined := isNaN(x) || isNaN(y) || x < 0 && x > -infinity[T]() && !whole
	power = choose(undefined, notANumber[T](), power)
	return choose(x == 1 || y == 0, 1, power)
}

func positivePower[T Float](x, y T) T {
	// Beyond this limit only 1 has a power other than 0 and +Inf.
	y = choose(y > 0x1p70, 0x1p70, y)
	y = choose(y < -0x1p70, -0x1p70, y)
	if single[T]() {
		return T(expOfSum(float64(float64(y)*Log(float64(x))), 0))
	}
	log := wideLog(float64(x))
	exponent := wideProduct(float64(y), logOfSpecial(float64(x), log.hi))
	tail := choose(Abs(exponent.hi) < 750, mad(float64(y), log.lo, exponent.lo), 0)
	return T(expOfSum(exponent.hi, tail))
}

// Tanh returns the hyperbolic tangent of x.
func Tanh[T Float](x T) T {
	a := Abs(x)
	z := T(a * a)
	near := mad(a, T(z*tanhSeries(z)), a)
	far := 1 - 2/(expOfSum(a+a, 0)+1)
	return choose(isNaN(x), notANumber[T](), negateIf(signBit(x), choose(a < 0.8, near, far)))
}
