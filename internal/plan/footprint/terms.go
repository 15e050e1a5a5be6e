package footprint

import "github.com/celerity-go/celerity/internal/device/abi"

// A condition's value is the number 1 if it holds, 0 if it does not, and else either.
var either = number{opaque: true, lo: 0, hi: 1}

func truth(holds, fails bool) number {
	switch {
	case holds:
		return constant(1)
	case fails:
		return constant(0)
	}
	return either
}

// frameOf returns the frame in which a term is kept: what does not vary is shared.
func (p *prover) frameOf(f frame, term int) frame {
	if p.code.sources[term].varying == 0 {
		return 0
	}
	return f
}

// value returns what is known of a term in the case in hand.
func (p *prover) value(f frame, term int) number {
	f = p.frameOf(f, term)
	k := &p.known[f][term]
	if k.round == p.round {
		return k.number
	}
	if p.code.Terms[term].Op >= abi.Less {
		if way, ok := p.wayOf(choiceOf(f, term, false)); ok {
			p.assume(f, term, way == 1)
			return k.number
		}
	}
	k.number, k.round = p.evaluate(f, term), p.round
	return k.number
}

func (p *prover) evaluate(f frame, term int) number {
	switch t := &p.code.Terms[term]; t.Op {
	case abi.Const:
		return constant(int64(t.A))
	case abi.Item:
		return p.items[f][t.A]
	case abi.Length:
		return constant(int64(p.uses[t.A].bounds.Len(t.B)))
	case abi.Value:
		return p.input(t.A)
	case abi.Unknown:
		return p.variable(int64(t.A), int64(t.B))
	case abi.Counter:
		return p.counter(p.value(f, t.A), p.value(f, t.B))
	case abi.Select:
		return p.selected(f, t)
	case abi.Within:
		x, lo, hi := p.shifted(p.value(f, t.A), 0), int64(p.code.Terms[t.B].A), int64(p.code.Terms[t.C].A)
		if x.bounded() && lo <= x.lo && x.hi <= hi {
			return x
		}
		return p.variable(lo, hi)
	case abi.Less, abi.Equal, abi.And, abi.Not:
		return p.condition(f, t)
	default:
		if x := p.arithmetic(t.Op, p.value(f, t.A), f, term); x.bounded() {
			return x
		}
		return anyNumber // it may have wrapped around
	}
}

func (p *prover) input(i int) number {
	switch {
	case p.inputs != nil:
		return constant(p.inputs[i])
	case p.onlyCounts:
		return p.variable(0, maxCount)
	}
	return p.variable(-infinity, infinity)
}

func (p *prover) counter(from, to number) number {
	switch {
	case !p.pinned:
		return p.variable(from.lo, max(p.shifted(to, -1).hi, from.lo))
	case p.turn == lastTurn:
		return p.shifted(to, -1)
	}
	return p.shifted(from, p.turn)
}

func (p *prover) selected(f frame, t *abi.Term) number {
	switch cond := p.value(f, t.A); {
	case cond.lo == 1:
		return p.value(f, t.B)
	case cond.hi == 0:
		return p.value(f, t.C)
	}
	p.choose(choiceOf(p.frameOf(f, t.A), t.A, false), 0, 1)
	x, y := p.value(f, t.B), p.value(f, t.C)
	return p.variable(min(x.lo, y.lo), max(x.hi, y.hi))
}

func (p *prover) arithmetic(op abi.Op, x number, f frame, term int) number {
	if op == abi.Power {
		if !x.fixed() || x.lo < 0 || x.lo > 62 {
			return anyNumber
		}
		return constant(1 << x.lo)
	}
	switch y := p.value(f, p.code.Terms[term].B); {
	case op == abi.Add:
		return p.plus(x, 1, y)
	case op == abi.Sub:
		return p.plus(x, -1, y)
	case op == abi.Mul:
		return p.product(x, y)
	case op == abi.BitAnd:
		return p.bitAnd(x, y, choiceOf(f, term, false))
	case !y.fixed() || y.lo <= 0:
		return anyNumber
	case op == abi.Quotient:
		quotient, _ := p.divide(x, y.lo, choiceOf(f, term, false))
		return quotient
	default:
		_, remainder := p.divide(x, y.lo, choiceOf(f, term, false))
		return remainder
	}
}

func (p *prover) condition(f frame, t *abi.Term) number {
	x := p.value(f, t.A)
	switch {
	case t.Op == abi.Not:
		return truth(x.hi == 0, x.lo == 1)
	case t.Op == abi.And && x.hi == 0:
		return x
	}
	y := p.value(f, t.B)
	if t.Op == abi.And {
		return truth(x.lo == 1 && y.lo == 1, y.hi == 0)
	}
	difference := p.plus(y, -1, x)
	if t.Op == abi.Less {
		return truth(difference.lo > 0, difference.hi <= 0)
	}
	return truth(difference.lo == 0 && difference.hi == 0, difference.lo > 0 || difference.hi < 0)
}

// assume adds what follows if a condition holds, or if it does not.
func (p *prover) assume(f frame, term int, holds bool) {
	f = p.frameOf(f, term)
	k, wanted := &p.known[f][term], truth(holds, !holds)
	if way, ok := p.wayOf(choiceOf(f, term, false)); ok && way != wanted.lo {
		p.impossible = true
	}
	if k.round == p.round && k.number.fixed() {
		p.impossible = p.impossible || k.number.lo != wanted.lo
		return
	}
	k.number, k.round = wanted, p.round
	switch t := &p.code.Terms[term]; {
	case t.Op == abi.Not:
		p.assume(f, t.A, !holds)
	case t.Op == abi.And && holds:
		p.assume(f, t.A, true)
		p.assume(f, t.B, true)
	case t.Op == abi.And:
		p.assumeNotBoth(f, t.A, t.B)
	case t.Op == abi.Less && holds:
		p.require(p.excess(p.value(f, t.A), p.value(f, t.B)))
	case t.Op == abi.Less:
		p.require(p.plus(p.value(f, t.A), -1, p.value(f, t.B)))
	case holds:
		p.requireZero(p.plus(p.value(f, t.A), -1, p.value(f, t.B)))
	default:
		x, y := p.value(f, t.A), p.value(f, t.B)
		p.requireAny(choiceOf(f, term, true), p.excess(x, y), p.excess(y, x))
	}
}

func (p *prover) assumeNotBoth(f frame, a, b int) {
	switch x, y := p.value(f, a), p.value(f, b); {
	case x.hi == 0 || y.hi == 0:
	case x.lo == 1:
		p.assume(f, b, false)
	case y.lo == 1:
		p.assume(f, a, false)
	default:
		p.choose(choiceOf(p.frameOf(f, a), a, false), 0, 1)
	}
}
