package collectivetest

import "math/bits"

// A term is an expression over the members' contributions to one block. The
// term m is the contribution of member m, and equal expressions are equal terms.
type term int32

const nothing term = -1

type terms struct {
	words    int      // of a set of members
	sets     []uint64 // for each term, the members that it counts
	combined map[[2]term]term
}

func newTerms(members int) *terms {
	words := (members + 63) / 64
	t := &terms{words: words, sets: make([]uint64, members*words), combined: map[[2]term]term{}}
	for m := range members {
		t.set(term(m))[m/64] = 1 << (m % 64)
	}
	return t
}

func (t *terms) set(x term) []uint64 { return t.sets[int(x)*t.words:][:t.words] }

// combine returns the term with two operands, or false if they share a contribution.
func (t *terms) combine(left, right term) (term, bool) {
	if x, ok := t.combined[[2]term{left, right}]; ok {
		return x, true
	}
	a, b := t.set(left), t.set(right)
	for i := range a {
		if a[i]&b[i] != 0 {
			return nothing, false
		}
	}
	x := term(len(t.sets) / t.words)
	for i := range a {
		t.sets = append(t.sets, a[i]|b[i])
	}
	t.combined[[2]term{left, right}] = x
	return x, true
}

func (t *terms) contributions(x term) int {
	n := 0
	for _, word := range t.set(x) {
		n += bits.OnesCount64(word)
	}
	return n
}
