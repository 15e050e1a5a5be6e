package ir

import (
	"maps"
	"slices"
)

// maxSpeculated is the cost that it is worth wasting to save a branch. An
// ordinary operation costs 4.
const maxSpeculated = 48

// cost returns what it takes to run an arm whether or not it is chosen.
func (r *Rewriter) cost(arm Block) (total int) {
	const never = maxSpeculated + 1
	for _, s := range arm {
		switch s := s.(type) {
		case *Value:
			switch {
			case !s.Harmless() || s.Op == Wrap:
				return never
			case s.Op == Div || s.Op == Rem || s.Op == Sqrt:
				total += maxSpeculated / 2
			case s.Op == Select || s.Op == Eq: // so that a switch of constants has no branch
				total++
			case s.Op != Get:
				total += 4
			}
		case *Set:
			if r.target(s).Len > 0 {
				return never
			}
		case *If:
			total += 1 + r.cost(s.Then) + r.cost(s.Else)
		default:
			return never
		}
	}
	return total
}

// Harmless reports whether a value may be computed where its guards do not hold.
// A Call may not: it is dear, and its code expects an active lane.
func (v *Value) Harmless() bool {
	switch v.Op {
	case Get:
		return len(v.Args) == 0 || v.Args[0].Op == Const && v.Args[0].Bits < uint64(v.Var.Len)
	case Div, Rem:
		return v.Type.Float() || v.Args[1].Op == Const && !v.Args[1].Is(0) && !v.Args[1].Is(^uint64(0))
	}
	return v.Op != Load && v.Op != Call && !v.Op.Atomic()
}

// selectBetween computes both arms, and returns the assignments that have the
// effect of the chosen one.
func (r *Rewriter) selectBetween(cond *Value, then, otherwise Block) (sets []Set) {
	arms := [2][]Set{r.speculate(then), r.speculate(otherwise)}
	for _, set := range slices.Concat(arms[:]...) {
		if slices.ContainsFunc(sets, func(s Set) bool { return s.Var == set.Var }) {
			continue
		}
		results := [2]*Value{r.get(set.Var), r.get(set.Var)}
		for i, arm := range arms {
			for _, s := range arm {
				if s.Var == set.Var {
					results[i] = s.Value
				}
			}
		}
		sets = append(sets, Set{Var: set.Var, Value: r.Op(Select, cond, results[0], results[1])})
	}
	return sets
}

// speculate copies the values of an arm, and returns its assignments in order.
func (r *Rewriter) speculate(arm Block) (sets []Set) {
	before := maps.Clone(r.known)
	for _, s := range arm {
		done := len(sets)
		switch s := s.(type) {
		case *Set:
			sets = append(sets, Set{Var: r.target(s), Value: r.Of(s.Value)})
		case *If:
			sets = append(sets, r.selectBetween(r.Of(s.Cond), s.Then, s.Else)...)
		default:
			r.Copy(Block{s})
		}
		for _, set := range sets[done:] {
			r.known[set.Var] = set.Value
		}
	}
	r.known = before
	return sets
}
