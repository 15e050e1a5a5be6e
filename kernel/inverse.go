package kernel

import "math"

// quarterPi returns π/4. Small multiples of hi are exact.
func quarterPi[T Float]() pair[T] {
	if single[T]() {
		return pair[T]{0x1.921fbp-1, math.Pi/4 - 0x1.921fbp-1}
	}
	return pair[T]{0x1.921fb54442d18p-1, math.Pi/4 - 0x1.921fb54442d18p-1}
}

// afterEighths returns eighths·π/4 + t + rest, where rest is much less than t.
func afterEighths[T Float](eighths, t, rest T) T {
	head := orderedSum(T(eighths*quarterPi[T]().hi), t)
	return head.hi + (head.lo + mad(eighths, quarterPi[T]().lo, rest))
}

// Atan returns the arctangent of x, in radians.
func Atan[T Float](x T) T { return Atan2(x, 1) }

// Atan2 returns the angle of the point (x, y), between −π and π.
func Atan2[T Float](y, x T) T {
	steep := Abs(y) > Abs(x)
	small, large := choose(steep, Abs(x), Abs(y)), choose(steep, Abs(y), Abs(x))
	large = choose(large == 0, 1, large)
	bothInfinite := small == infinity[T]()
	small, large = choose(bothInfinite, 1, small), choose(bothInfinite, 1, large)

	// Near the diagonal, measure from the diagonal. The scale keeps the sum finite.
	diagonal := small+small > large
	scale := choose[T](large > 1, 0.5, 1)
	t := choose(diagonal, T((small-large)*scale), small) / choose(diagonal, mad(small, scale, T(large*scale)), large)
	eighths := choose[T](diagonal, 1, 0)
	eighths = choose(steep, 2-eighths, eighths)
	eighths = choose(signBit(x), 4-eighths, eighths)
	t = negateIf(steep != signBit(x), t)

	z := T(t * t)
	angle := afterEighths(eighths, t, T(T(t*z)*atanSeries(z)))
	return choose(isNaN(x) || isNaN(y), notANumber[T](), negateIf(signBit(y), angle))
}

// Asin returns the arcsine of x, in radians.
func Asin[T Float](x T) T {
	a := Abs(x)
	t, rest := arc(a)
	far := a > 0.5
	angle := afterEighths(choose[T](far, 2, 0), negateIf(far, t), negateIf(far, rest))
	return choose(a <= 1, negateIf(signBit(x), angle), notANumber[T]())
}

// Acos returns the arccosine of x, in radians.
func Acos[T Float](x T) T {
	a := Abs(x)
	t, rest := arc(a)
	far, left := a > 0.5, x < 0
	eighths := choose(far, choose[T](left, 4, 0), 2)
	angle := afterEighths(eighths, negateIf(far == left, t), negateIf(far == left, rest))
	return choose(a <= 1, angle, notANumber[T]())
}

// arc returns asin a for a up to ½, and acos a above, as a sum.
func arc[T Float](a T) (t, rest T) {
	far := a > 0.5
	z := choose(far, T(0.5*(1-a)), T(a*a))
	t = choose(far, T(2*Sqrt(z)), a)
	return t, T(T(t*z) * asinSeries(z))
}
