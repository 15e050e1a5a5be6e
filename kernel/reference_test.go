package kernel

import (
	"math"
	"math/big"
	"sync"
)

// The reference functions sum Taylor series in long floats. They share no
// constant and no method with the functions under test.

const referenceBits = 200

func long(x float64) *big.Float { return new(big.Float).SetPrec(referenceBits).SetFloat64(x) }

func add(a, b *big.Float) *big.Float { return new(big.Float).Add(a, b) }
func sub(a, b *big.Float) *big.Float { return new(big.Float).Sub(a, b) }
func mul(a, b *big.Float) *big.Float { return new(big.Float).Mul(a, b) }
func quo(a, b *big.Float) *big.Float { return new(big.Float).Quo(a, b) }
func neg(a *big.Float) *big.Float    { return new(big.Float).Neg(a) }
func root(a *big.Float) *big.Float   { return new(big.Float).Sqrt(a) }

// taylor sums terms, of which each is the one before times x·ratio(n).
func taylor(first, x *big.Float, ratio func(n float64) (over, under float64)) *big.Float {
	sum, term := first, first
	for n := 1.0; term.Sign() != 0 && term.MantExp(nil) > sum.MantExp(nil)-int(sum.Prec()); n++ {
		over, under := ratio(n)
		term = quo(mul(mul(term, x), long(over)), long(under))
		sum = add(sum, term)
	}
	return sum
}

func oddOverOdd(n float64) (over, under float64) { return 2*n - 1, 2*n + 1 }

func smallAtan(x *big.Float) *big.Float { return taylor(x, neg(mul(x, x)), oddOverOdd) }

var longPi = sync.OnceValue(func() *big.Float {
	one := long(1).SetPrec(1400)
	return sub(mul(long(16), smallAtan(quo(one, long(5)))), mul(long(4), smallAtan(quo(one, long(239)))))
})

var longLn2 = sync.OnceValue(func() *big.Float { return logNearOne(long(2)) })

func logNearOne(x *big.Float) *big.Float {
	s := quo(sub(x, long(1)), add(x, long(1)))
	return mul(long(2), taylor(s, mul(s, s), oddOverOdd))
}

func refLog(x *big.Float) *big.Float {
	m := long(0)
	e := x.MantExp(m)
	return add(logNearOne(m), mul(long(float64(e)), longLn2()))
}

func refExpm1(x *big.Float) *big.Float {
	return taylor(x, x, func(n float64) (over, under float64) { return 1, n + 1 })
}

func refExp(x *big.Float) *big.Float {
	rough, _ := x.Float64()
	if math.Abs(rough) > 2000 {
		return long(math.Exp(rough))
	}
	k := math.Round(rough / math.Ln2)
	e := add(long(1), refExpm1(sub(x, mul(long(k), longLn2()))))
	return e.SetMantExp(e, int(k))
}

func refTanh(x *big.Float) *big.Float {
	e := sub(refExp(add(x, x)), long(1))
	if x.MantExp(nil) < 0 {
		e = refExpm1(add(x, x))
	}
	if e.IsInf() {
		return long(1)
	}
	return quo(e, add(e, long(2)))
}

func refSin(x *big.Float) *big.Float {
	halves, _ := quo(x, longPi()).Int(nil)
	r := sub(x, mul(new(big.Float).SetInt(halves), longPi())).SetPrec(referenceBits)
	if halves.Bit(0) != 0 {
		r.Neg(r)
	}
	return taylor(r, neg(mul(r, r)), func(n float64) (over, under float64) { return 1, 2 * n * (2*n + 1) })
}

func refCos(x *big.Float) *big.Float { return refSin(add(x, quo(longPi(), long(2)))) }
func refTan(x *big.Float) *big.Float { return quo(refSin(x), refCos(x)) }

func refAtan(x *big.Float) *big.Float {
	for range 3 { // each halves the angle
		x = quo(x, add(long(1), root(add(long(1), mul(x, x)))))
	}
	return mul(long(8), smallAtan(x))
}

func refAtan2(y, x *big.Float) *big.Float {
	switch angle := refAtan(quo(y, x)); {
	case x.Sign() > 0:
		return angle
	case y.Signbit():
		return sub(angle, longPi())
	default:
		return add(angle, longPi())
	}
}

func refAsin(x *big.Float) *big.Float {
	return mul(long(2), refAtan(quo(x, add(long(1), root(sub(long(1), mul(x, x)))))))
}

func refAcos(x *big.Float) *big.Float { return sub(quo(longPi(), long(2)), refAsin(x)) }

func refPow(x, y *big.Float) *big.Float { return refExp(mul(y, refLog(x))) }
