package cpucode

import (
	"slices"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// follows guesses whether an index goes up by one from lane to lane in most vectors: the
// kernel wraps or clamps it by itself, as in (i+1) % n. Code that relies on the guess tests
// each vector, and gathers where it is wrong.
func (a *analysis) follows(index *ir.Value, depth int) bool {
	const maxDepth = 8
	if shape := a.shape(index); shape != varying || depth > maxDepth {
		return shape == linear
	}
	follows := func(arg *ir.Value) bool { return a.follows(arg, depth+1) }
	switch index.Op {
	case ir.Rem, ir.And:
		return follows(index.Args[0]) && isLongPeriod(index.Args[1])
	case ir.Sub, ir.Clamp, ir.Wrap:
		return follows(index.Args[0])
	case ir.Add:
		return slices.ContainsFunc(index.Args, follows) && min(a.shape(index.Args[0]), a.shape(index.Args[1])) == uniform
	case ir.Select:
		return slices.ContainsFunc(index.Args[1:], follows)
	}
	return false
}

// isLongPeriod guesses whether most vectors lie within one period of a remainder.
func isLongPeriod(modulus *ir.Value) bool { return modulus.Op != ir.Const || modulus.Bits >= 32 }

// halved matches an index like j/2 + c, which two lanes share, and returns j and c.
// The second is nil if nothing is added.
func (a *analysis) halved(index *ir.Value) (whole, added *ir.Value) {
	if index.Op == ir.Add && a.shape(index.Args[1]) == uniform {
		index, added = index.Args[0], index.Args[1]
	}
	if (index.Op == ir.Div && index.Args[1].Is(2) || index.Op == ir.Shr && index.Args[1].Is(1)) && a.shape(index.Args[0]) == linear {
		return index.Args[0], added
	}
	return nil, nil
}
