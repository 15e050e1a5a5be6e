package cpucode

import (
	"cmp"
	"slices"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// Where each lane fetches for itself, as in T.At(x) and T.At(x+1) with an x from data, it can fetch
// neighbouring numbers at once. So such loads are brought together, and written as if the
// later elements were further fields of the first. No gap can lie between two valid neighbours.

// A neighbour is a load whose last index is base + distance. Base is nil for a constant index.
type neighbour struct {
	load     *ir.Value
	base     *ir.Value
	distance int64
}

func (a *analysis) asNeighbour(s ir.Stmt) (n neighbour, ok bool) {
	v, ok := s.(*ir.Value)
	if !ok || v.Op != ir.Load || v.Mem.Size() < 4 || v.Mem.Size() != v.Field.ElemSize || v.Field.Dims == 0 || len(v.Args) > v.Field.Dims {
		return n, false
	}
	last := len(v.Args) - 1
	n = neighbour{load: v, base: v.Args[last]}
	switch index := n.base; {
	case index.Op == ir.Const:
		n.base, n.distance = nil, int64(index.Bits)
	case index.Op == ir.Add && index.Args[1].Op == ir.Const:
		n.base, n.distance = index.Args[0], int64(index.Args[1].Bits)
	}
	whole, _ := a.halved(v.Args[last])
	return n, a.widest(v.Args[:last]...) != uniform || a.shape(v.Args[last]) == varying && !a.follows(v.Args[last], 0) && whole == nil
}

func (n neighbour) sameRow(o neighbour) bool {
	last := len(n.load.Args) - 1
	return n.load.Field == o.load.Field && n.base == o.base && slices.Equal(n.load.Args[:last], o.load.Args[:last])
}

// joinNeighbours changes a block in place, and returns it.
func joinNeighbours(block ir.Block, a *analysis) ir.Block {
	joined := map[ir.Stmt]bool{}
	for i := 0; i < len(block); i++ {
		for _, inner := range ir.Blocks(block[i]) {
			*inner = joinNeighbours(*inner, a)
		}
		first, ok := a.asNeighbour(block[i])
		if !ok || joined[first.load] {
			continue
		}
		rest := block[i:]
		if end := slices.IndexFunc(rest, isBarrier); end >= 0 {
			rest = rest[:end]
		}
		run := a.runWith(first, rest, joined)
		if len(run) < 2 {
			continue
		}
		// Each load comes after its index and its check.
		var before, loads ir.Block
		for _, s := range rest {
			if slices.ContainsFunc(run, func(n neighbour) bool { return n.prepares(s) }) {
				before = append(before, s)
			}
		}
		lowest := run[0].load.Args
		for k, n := range run {
			n.load.Args, n.load.Offset, joined[n.load] = lowest, k*n.load.Mem.Size(), true
			loads = append(loads, n.load)
		}
		front := slices.Concat(before, loads)
		copy(rest, slices.Concat(front, slices.DeleteFunc(slices.Clone(rest), func(s ir.Stmt) bool { return slices.Contains(front, s) })))
	}
	return block
}

// isBarrier matches the statements that no load may be moved across.
func isBarrier(s ir.Stmt) bool { return ir.IsStore(s) || ir.Blocks(s) != nil }

// prepares reports whether a statement is the load's last index, or a check of its element.
func (n neighbour) prepares(s ir.Stmt) bool {
	touch, isTouch := s.(*ir.Touch)
	return s == ir.Stmt(n.load.Args[len(n.load.Args)-1]) || isTouch && touch.Field == n.load.Field && slices.Equal(touch.Index, n.load.Args)
}

// runWith returns the loads of a block that fetch consecutive elements around one, in order.
func (a *analysis) runWith(first neighbour, block ir.Block, joined map[ir.Stmt]bool) (run []neighbour) {
	for _, s := range block {
		if n, ok := a.asNeighbour(s); ok && !joined[s] && n.sameRow(first) {
			run = append(run, n)
		}
	}
	slices.SortStableFunc(run, func(a, b neighbour) int { return cmp.Compare(a.distance, b.distance) })
	run = slices.CompactFunc(run, func(a, b neighbour) bool { return a.distance == b.distance })
	from := slices.Index(run, first)
	to := from + 1
	for from > 0 && run[from-1].distance+1 == run[from].distance {
		from--
	}
	for to < len(run) && run[to-1].distance+1 == run[to].distance {
		to++
	}
	return run[from:to]
}
