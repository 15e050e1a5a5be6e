package collective

import (
	"math/bits"
	"slices"
)

// A group is a line of peers among which a one-level algorithm runs: members,
// or whole nodes. Each has one block, which bears its own number.
type group struct {
	members []int
	me      int // an index in members
}

func everyone(n, me int) group { return group{count(n), me} }

// step returns a message about the blocks of n peers from the index lo on.
// Indices wrap around.
func (g group) step(op Op, peer, lo, n int) Step {
	size := len(g.members)
	lo = mod(lo, size)
	blocks := g.members[lo:min(lo+n, size):min(lo+n, size)]
	if lo+n > size {
		blocks = slices.Concat(g.members[:lo+n-size], blocks)
	}
	if !slices.IsSorted(blocks) {
		blocks = slices.Sorted(slices.Values(blocks))
	}
	return Step{Op: op, Peer: g.members[mod(peer, size)], Blocks: blocks}
}

func (g group) allGather(a Algorithm) []Step {
	n, me := len(g.members), g.me
	var steps []Step
	switch {
	case a == Direct:
		steps = make([]Step, 0, 2*n)
		for d := 1; d < n; d++ {
			steps = append(steps, g.step(Send, me+d, me, 1), g.step(Receive, me-d, me-d, 1))
		}
	case a == Ring:
		steps = make([]Step, 0, 2*n)
		for d := 1; d < n; d++ {
			steps = append(steps, g.step(Send, me+1, me-d+1, 1), g.step(Receive, me-1, me-d, 1))
		}
	case n&(n-1) == 0:
		for d := 1; d < n; d *= 2 {
			steps = append(steps, g.step(Send, me^d, me&^(d-1), d), g.step(Receive, me^d, (me^d)&^(d-1), d))
		}
	default:
		// Bruck's: a member holds the d blocks from its own on. Folding the odd
		// members into a power of two would avoid the runs that wrap around, but
		// takes one more round and moves twice the bytes.
		for d := 1; d < n; d *= 2 {
			steps = append(steps, g.step(Send, me-d, me, min(d, n-d)), g.step(Receive, me+d, me+d, min(d, n-d)))
		}
	}
	return steps
}

// descend calls visit for each edge of the binomial tree at the index me: first
// the one from its parent, then those to its children, largest first. The
// subtree below an edge is [lo, hi). The tree halves ranges, rather than
// rotating the root to 0, so that no subtree wraps around.
func descend(n, root, me int, visit func(op Op, peer, lo, hi int)) {
	for lo, hi := 0, n; hi-lo > 1; {
		mid := (lo + hi) / 2
		childLo, childHi := mid, hi
		if root >= mid {
			childLo, childHi = lo, mid
		}
		switch me {
		case root:
			visit(Send, childLo, childLo, childHi)
		case childLo:
			visit(Receive, root, childLo, childHi)
		}
		if childLo <= me && me < childHi {
			root = childLo
		}
		if me < mid {
			hi = mid
		} else {
			lo = mid
		}
	}
}

// star is like descend, for the tree in which all are children of the root.
func star(n, root, me int, visit func(op Op, peer, lo, hi int)) {
	if me != root {
		visit(Receive, root, me, me+1)
		return
	}
	for d := 1; d < n; d++ {
		child := (root + d) % n
		visit(Send, child, child, child+1)
	}
}

func (g group) scatter(a Algorithm, root int) []Step {
	walk := descend
	if a == Direct {
		walk = star
	}
	var steps []Step
	walk(len(g.members), root, g.me, func(op Op, peer, lo, hi int) {
		steps = append(steps, g.step(op, peer, lo, hi-lo))
	})
	return steps
}

func (g group) broadcast(a Algorithm, root int) []Step {
	n, all := len(g.members), count(len(g.members))
	var steps []Step
	whole := func(op Op, peer, _, _ int) {
		steps = append(steps, Step{Op: op, Peer: g.members[mod(peer, n)], Blocks: all})
	}
	switch a {
	case Direct:
		star(n, root, g.me, whole)
	case Tree:
		descend(n, root, g.me, whole)
	case Ring:
		if g.me != root {
			whole(Receive, g.me-1, 0, n)
		}
		if (g.me+1)%n != root {
			whole(Send, g.me+1, 0, n)
		}
	default:
		steps = g.scatterAllGather(root)
	}
	return steps
}

// scatterAllGather broadcasts among members in their own order. The all-gather
// leaves out what the scatter has already brought to a member.
func (g group) scatterAllGather(root int) []Step {
	n := len(g.members)
	steps := g.scatter(Tree, root)
	for _, s := range g.allGather(Recursive) {
		receiver := g.me
		if s.Op == Send {
			receiver = s.Peer
		}
		heldLo, heldHi := 0, n
		descend(n, root, receiver, func(op Op, _, lo, hi int) {
			if op == Receive {
				heldLo, heldHi = lo, hi
			}
		})
		s.Blocks = slices.DeleteFunc(slices.Clone(s.Blocks), func(b int) bool { return heldLo <= b && b < heldHi })
		if len(s.Blocks) > 0 {
			steps = append(steps, s)
		}
	}
	return steps
}

// allToAll is among members in their own order.
func (g group) allToAll(a Algorithm) []Step {
	n, me := len(g.members), g.me
	var steps []Step
	if a == Direct {
		steps = make([]Step, 0, 2*n)
		blocks := make([]int, 2*n)
		for d := 1; d < n; d++ {
			to, from := (me+d)%n, (me-d+n)%n
			out, in := blocks[d:d+1:d+1], blocks[n+d:n+d+1:n+d+1]
			out[0], in[0] = me*n+to, from*n+me
			steps = append(steps, Step{Op: Send, Peer: to, Blocks: out}, Step{Op: Receive, Peer: from, Blocks: in})
		}
		return steps
	}
	// Bruck's: a block hops d members on if the distance that it has to go has
	// the bit d. By then it has covered the lower bits.
	leaving := func(holder, d int) []int {
		blocks := make([]int, 0, n/2)
		for covered := d - 1; covered >= 0; covered-- {
			from := mod(holder-covered, n)
			for distance := covered + d; distance < n; distance += 2 * d {
				blocks = append(blocks, from*n+(from+distance)%n)
			}
		}
		slices.Sort(blocks)
		return blocks
	}
	for d := 1; d < n; d *= 2 {
		from := mod(me-d, n)
		steps = append(steps, Step{Op: Send, Peer: (me + d) % n, Blocks: leaving(me, d)}, Step{Op: Receive, Peer: from, Blocks: leaving(from, d)})
	}
	return steps
}

// doublingAllReduce is among members in their own order. The first few pair
// up, so that a power of two is left. The lower member's value is always the
// left operand, so both sides of an exchange compute the same.
func (g group) doublingAllReduce() []Step {
	n, me, all := len(g.members), g.me, g.members
	active := 1 << (bits.Len(uint(n)) - 1)
	pairs := n - active
	paired := me < 2*pairs
	if paired && me%2 == 1 {
		return []Step{{Op: Send, Peer: me - 1, Blocks: all}, {Op: Receive, Peer: me - 1, Blocks: all}}
	}
	var steps []Step
	index := me - pairs
	if paired {
		index = me / 2
		steps = append(steps, Step{Op: Merge, Peer: me + 1, Blocks: all})
	}
	for d := 1; d < active; d *= 2 {
		peer := (index ^ d) + min(index^d, pairs)
		steps = append(steps, Step{Op: Send, Peer: peer, Blocks: all}, Step{Op: Merge, Peer: peer, Blocks: all, TheirsFirst: peer < me})
	}
	if paired {
		steps = append(steps, Step{Op: Send, Peer: me + 1, Blocks: all})
	}
	return steps
}
