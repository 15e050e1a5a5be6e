package gen

import (
	"slices"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// maxNeighbours is a cube of radius 2.
const maxNeighbours = 125

// unrolled returns a kernel without its loops over neighbours, so that a description
// has the offset of each. It is not for making code, which would be too long.
func unrolled(k *ir.Kernel) *ir.Kernel {
	r := ir.Rewriter{Unroll: map[*ir.Loop]bool{}}
	var choose func(block ir.Block, copies int)
	choose = func(block ir.Block, copies int) {
		for _, s := range block {
			inside := copies
			if loop, ok := s.(*ir.Loop); ok && turns(loop) <= maxNeighbours/copies && movesAnIndex(loop) {
				r.Unroll[loop], inside = true, copies*turns(loop)
			}
			for _, inner := range ir.Blocks(s) {
				choose(*inner, inside)
			}
		}
	}
	choose(k.Body, 1)
	if len(r.Unroll) == 0 {
		return k
	}
	copied := *k
	copied.Body = r.Rewrite(k.Body)
	return &copied
}

// turns returns how often a loop runs, or too many if that is not a small constant.
func turns(loop *ir.Loop) int {
	if loop.Counter == nil || loop.Items || loop.From.Op != ir.Const || loop.To.Op != ir.Const || loop.From == loop.To {
		return maxNeighbours + 1
	}
	return int(min(loop.To.Bits-loop.From.Bits, maxNeighbours+1))
}

// movesAnIndex reports whether an accessor's index is made from both the loop's
// counter and the item's index.
func movesAnIndex(loop *ir.Loop) bool {
	return loop.Body.Contains(func(s ir.Stmt) bool {
		touch, ok := s.(*ir.Touch)
		return ok && slices.ContainsFunc(touch.Index, func(index *ir.Value) bool {
			parts := map[*ir.Value]bool{}
			return collect(index, parts) && parts[loop.Counter]
		})
	})
}

// collect adds what a value is computed from, short of loads, and reports whether
// the item's index is among that.
func collect(v *ir.Value, parts map[*ir.Value]bool) (ofItem bool) {
	if parts[v] || v.Op == ir.Load {
		return false
	}
	parts[v], ofItem = true, v.Op == ir.Index
	for _, arg := range v.Args {
		ofItem = collect(arg, parts) || ofItem
	}
	return ofItem
}
