package dag

import (
	"fmt"
	"math/big"
)

// CheckRaces reports two nodes that touch the same elements, one of them
// writing, with no path between them. It compares every pair, and so shares
// nothing with the region maps that the edges came from. It is for tests.
func CheckRaces[K ~string](g *Graph[K]) error {
	type use struct {
		Use
		node *Node[K]
	}
	ancestors := make([]big.Int, len(g.nodes)+1)
	earlier := map[int][]use{}
	for _, n := range g.nodes {
		before := &ancestors[n.id]
		for _, d := range n.deps {
			before.Or(before, &ancestors[d.id]).SetBit(before, d.id, 1)
		}
		for _, u := range n.info.Uses {
			for _, e := range earlier[u.Resource] {
				siblings := n.info.Sibling && e.node.info.Sibling && n.info.Task == e.node.info.Task
				conflict := u.Write && e.Write || (u.Write || e.Write) && !siblings
				if !conflict || e.node == n || before.Bit(e.node.id) == 1 {
					continue
				}
				if common := u.Region.Intersect(e.Region); !common.Empty() {
					return fmt.Errorf("nothing orders %q and %q, which both touch %s", e.node, n, common)
				}
			}
			earlier[u.Resource] = append(earlier[u.Resource], use{u, n})
		}
	}
	return nil
}
