package cpucode

import "github.com/celerity-go/celerity/internal/compiler/ir"

// A trend is a guess at how an index goes from lane to lane in most vectors. Code
// that relies on it tests each vector, and gathers where the guess is wrong.
type trend uint8

const (
	unknown   trend = iota
	following       // up by one: the kernel wraps or clamps it by itself, as in (i+1) % n
	lagging         // up more slowly, as in i/2
)

func (a *analysis) trendOf(index *ir.Value, depth int) (t trend) {
	const maxDepth = 8
	switch shape := a.shape(index); {
	case shape == linear:
		return following
	case shape == uniform || depth > maxDepth:
		return unknown
	}
	switch index.Op {
	case ir.Sub, ir.Rem, ir.Clamp, ir.Wrap:
		return a.trendOf(index.Args[0], depth+1)
	case ir.Shr, ir.Div:
		if a.trendOf(index.Args[0], depth+1) != unknown {
			return lagging
		}
	case ir.Add, ir.And, ir.Select:
		for _, arg := range index.Args {
			t = a.trendOf(arg, depth+1)
			if t != unknown {
				break
			}
		}
	}
	return t
}
