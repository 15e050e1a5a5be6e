package footprint

import (
	"math/bits"

	"github.com/celerity-go/celerity/internal/model/mapping"
)

// A number is what a prover knows of an integer: its bounds, and unless it is
// opaque, how it follows from the variables.
type number struct {
	linear
	opaque bool
	lo, hi int64
}

func constant(n int64) number {
	if !finite(n) {
		return anyNumber
	}
	return number{linear: linear{constant: n}, lo: n, hi: n}
}

var anyNumber = number{opaque: true, lo: -infinity, hi: infinity}

func (x *number) bounded() bool { return finite(x.lo) && finite(x.hi) }

func (x *number) fixed() bool { return x.lo == x.hi && finite(x.lo) }

// variable returns a new number of which only the bounds are known.
func (s *system) variable(lo, hi int64) number {
	x := number{lo: saturated(lo), hi: saturated(hi)}
	if x.fixed() {
		return constant(lo)
	}
	x.opaque = s.variables == maxVariables
	if !x.opaque {
		s.lo[s.variables], s.hi[s.variables], x.factors[s.variables] = x.lo, x.hi, 1
		s.variables++
	}
	return x
}

// widened returns the bounds [lo, hi] + k·[from, to].
func widened(lo, hi, k, from, to int64) (int64, int64) {
	from, to = times(k, from), times(k, to)
	if k < 0 {
		from, to = to, from
	}
	sumLo, sumHi := saturated(lo+from), saturated(hi+to)
	if min(lo, from) == -infinity {
		sumLo = -infinity
	}
	if max(hi, to) == infinity {
		sumHi = infinity
	}
	return sumLo, sumHi
}

// plus returns x + k·y, which does not wrap around. k is finite.
func (s *system) plus(x number, k int64, y number) number {
	x.lo, x.hi = widened(x.lo, x.hi, k, y.lo, y.hi)
	x.opaque = x.opaque || y.opaque || !x.add(k, &y.linear, s.variables)
	if !x.opaque {
		lo, hi := x.constant, x.constant
		for v, factor := range x.factors[:s.variables] {
			if factor != 0 {
				lo, hi = widened(lo, hi, factor, s.lo[v], s.hi[v])
			}
		}
		x.lo, x.hi = max(x.lo, lo), min(x.hi, hi)
	}
	if x.fixed() {
		return constant(x.lo)
	}
	return x
}

func (s *system) shifted(x number, by int64) number { return s.plus(x, 1, constant(by)) }

func (s *system) scaled(x number, k int64) number { return s.plus(constant(0), k, x) }

// excess returns y − x − 1, which is at least 0 if x < y.
func (s *system) excess(x, y number) number { return s.shifted(s.plus(y, -1, x), -1) }

func (s *system) product(x, y number) number {
	switch {
	case x.fixed():
		return s.scaled(y, x.lo)
	case y.fixed():
		return s.scaled(x, y.lo)
	case !x.bounded() || !y.bounded():
		return anyNumber
	}
	a, b, c, d := times(x.lo, y.lo), times(x.lo, y.hi), times(x.hi, y.lo), times(x.hi, y.hi)
	return s.variable(min(a, b, c, d), max(a, b, c, d))
}

// require adds the constraint that x is at least 0.
func (s *system) require(x number) {
	if x.hi < 0 {
		s.impossible = true
	}
	if x.lo >= 0 || x.opaque {
		return
	}
	rows := len(s.rows)
	s.keep(&row{linear: x.linear})
	if len(s.rows) > rows {
		s.tighten(rows)
	}
}

// requireZero adds the constraint that x is 0.
func (s *system) requireZero(x number) {
	if x.hi < 0 || x.lo > 0 {
		s.impossible = true
	}
	rows := len(s.rows)
	if !x.opaque {
		s.keep(&row{linear: x.linear, equality: true})
	}
	if len(s.rows) > rows {
		s.tighten(rows)
	}
}

// tighten turns the last row into bounds, if it has a single variable.
func (s *system) tighten(last int) {
	r, only := &s.rows[last], -1
	for v, factor := range r.factors[:s.variables] {
		if factor != 0 && only >= 0 {
			return
		} else if factor != 0 {
			only = v
		}
	}
	bound := -r.constant * r.factors[only] // the factor is ±1
	if r.equality || r.factors[only] > 0 {
		s.lo[only] = max(s.lo[only], bound)
	}
	if r.equality || r.factors[only] < 0 {
		s.hi[only] = min(s.hi[only], bound)
	}
	s.rows, s.impossible = s.rows[:last], s.impossible || s.lo[only] > s.hi[only]
}

// A division is a quotient and a remainder that a prover has worked out.
type division struct {
	dividend            linear
	divisor             int64
	quotient, remainder number
}

// divide returns ⌊x/by⌋ and the remainder, for a positive divisor. Where the quotient
// has only a few values, as in (i+1) % n, each is a case of the choice.
func (p *prover) divide(x number, by int64, c choice) (quotient, remainder number) {
	const few = 4
	for i := range p.divisions {
		if d := &p.divisions[i]; d.divisor == by && !x.opaque && d.dividend == x.linear {
			return d.quotient, d.remainder
		}
	}
	x = p.shifted(x, 0) // with the latest bounds
	lo, hi := x.lo, x.hi
	if finite(lo) {
		lo = mapping.FloorDiv(lo, by)
	}
	if finite(hi) {
		hi = mapping.FloorDiv(hi, by)
	}
	if lo < hi && hi-lo < few && x.bounded() && c != noChoice {
		if taken, ok := p.choose(c, lo, hi); ok {
			lo, hi = taken, taken
		}
	}
	quotient = p.variable(lo, hi)
	remainder = p.plus(x, -by, quotient)
	p.require(remainder)
	p.require(p.excess(remainder, constant(by)))
	remainder.lo, remainder.hi = max(remainder.lo, 0), min(remainder.hi, by-1)
	if remainder.opaque {
		remainder = p.variable(remainder.lo, max(remainder.hi, remainder.lo))
	}
	if !x.opaque {
		p.divisions = append(p.divisions, division{x.linear, by, quotient, remainder})
	}
	return quotient, remainder
}

// bitAnd returns x & y. With a constant that has one or two runs of ones, that is
// made of remainders.
func (p *prover) bitAnd(x, y number, c choice) number {
	if x.fixed() {
		x, y = y, x
	}
	mask := y.lo
	switch {
	case x.fixed():
		return constant(x.lo & mask)
	case y.fixed() && mask < 0:
		return p.plus(x, -1, p.bitAnd(x, constant(^mask), c))
	case y.fixed() && bits.OnesCount64(uint64(mask^mask<<1)) <= 4 && finite(2*mask):
		result := constant(0)
		for edges, sign := uint64(mask^mask<<1), int64(-1); edges != 0; edges, sign = edges&(edges-1), -sign {
			if by := int64(edges & -edges); by > 1 {
				_, remainder := p.divide(x, by, c)
				result, c = p.plus(result, sign, remainder), noChoice
			}
		}
		result.lo, result.hi = max(result.lo, 0), min(result.hi, mask)
		return result
	case x.lo >= 0 && y.lo >= 0:
		return p.variable(0, min(x.hi, y.hi))
	case x.lo >= 0:
		return p.variable(0, x.hi)
	case y.lo >= 0:
		return p.variable(0, y.hi)
	}
	return anyNumber
}
