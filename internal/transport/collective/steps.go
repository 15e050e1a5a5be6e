package collective

import (
	"fmt"
	"slices"
)

// Steps returns the messages of one member. Where an algorithm has no form for
// the problem, its nearest relative stands in. It panics if a is not among
// [Algorithms].
func Steps(p Problem, a Algorithm, member int) []Step {
	if !slices.Contains(Algorithms, a) {
		panic(fmt.Sprintf("collective: %q has no schedule", a))
	}
	if !p.Kind.Rooted() {
		p.Root = 0
	}
	l := newLayout(p.Nodes)
	a = resolve(p.Kind, a, l.shape())
	// Three kinds are others played backwards.
	switch p.Kind {
	case ReduceScatter:
		return reversed(l.spread(AllGather, a, member, 0), Merge)
	case Reduce:
		return reversed(l.spread(Broadcast, a, member, p.Root), Merge)
	case Gather:
		return reversed(l.spread(Scatter, a, member, p.Root), Receive)
	case AllReduce:
		if a == Doubling {
			return everyone(len(p.Nodes), member).doublingAllReduce()
		}
		down := l.spread(AllReduce, a, member, 0)
		return append(reversed(down, Merge), down...)
	}
	return l.spread(p.Kind, a, member, p.Root)
}

// Candidates returns the algorithms that have a form of their own for the
// problem, in the order of [Algorithms]. The others repeat one of these.
func Candidates(p Problem) []Algorithm { return candidates(p.Kind, shapeOf(p.Nodes)) }

func candidates(k Kind, s shape) []Algorithm {
	return slices.DeleteFunc(slices.Clone(Algorithms), func(a Algorithm) bool { return resolve(k, a, s) != a })
}

// resolve returns the algorithm that runs when a is asked for.
func resolve(k Kind, a Algorithm, s shape) Algorithm {
	if s.members <= 2 && (k != AllReduce || a != Doubling) {
		return Direct
	}
	if s.nodes == 1 || s.nodes == s.members {
		switch a {
		case TwoLevel:
			a = Recursive
		case TwoLevelRing:
			a = Ring
		}
	}
	if a == TwoLevelRing && s.nodes == 2 && s.largest <= directInsideNode {
		a = TwoLevel
	}
	if a == Doubling && k != AllReduce {
		a = Recursive
	}
	switch {
	case a == Tree && (k == AllGather || k == ReduceScatter || k == AllToAll):
		return Recursive
	case a == Recursive && (k == Gather || k == Scatter):
		return Tree
	case a == Ring && (k == Gather || k == Scatter || k == AllToAll):
		return Direct
	}
	return a
}

// spread returns a schedule that only copies, and brings no block to a member
// twice. For AllReduce it is the second half, which hands out the results.
func (l *layout) spread(k Kind, a Algorithm, member, root int) []Step {
	if a == TwoLevel || a == TwoLevelRing {
		return l.twoLevel(k, a, member, root)
	}
	g := everyone(len(l.order), member)
	if a == Ring || a == Tree && k != Scatter {
		// Their messages are one block or all, so any order keeps them in one
		// run, and this one crosses the network least.
		g.members, g.me, root = l.order, l.place[member], l.place[root]
	}
	switch {
	case k == AllToAll:
		return g.allToAll(a)
	case k == Scatter:
		return g.scatter(a, root)
	case k == Broadcast, k == AllReduce && a == Tree:
		return g.broadcast(a, root)
	}
	return g.allGather(a)
}

// reversed plays a schedule from spread backwards. Each block took a tree from
// its source, so it now flows up that tree, and arrives with the given op.
func reversed(steps []Step, arrive Op) []Step {
	back := slices.Clone(steps)
	slices.Reverse(back)
	for i := range back {
		if back[i].Op == Send {
			back[i].Op = arrive
		} else {
			back[i].Op = Send
		}
	}
	return back
}
