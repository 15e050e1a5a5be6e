// Package dag records a task, command or instruction graph for inspection.
// The runtime does not need the record, and keeps it only when asked to.
package dag

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/grid"
)

// A Graph is a read-only record of a graph whose nodes have kinds of type K.
type Graph[K ~string] struct {
	nodes []*Node[K] // node i has the ID i+1
}

// A Node is one node of a Graph.
type Node[K ~string] struct {
	id   int
	deps []*Node[K]
	info Info[K]
}

// Info describes a node.
type Info[K ~string] struct {
	Kind  K
	Task  int    // the task that the node stems from
	Label string // a drawing breaks it at its line ends
	Uses  []Use
	// Sibling marks the chunks of a task. One may read a region that another
	// writes, as a red-black sweep does, without being ordered.
	Sibling bool
}

// A Use is an access to a part of a buffer, or of an allocation.
type Use struct {
	Resource int
	Region   grid.Region
	Write    bool
}

// Add appends a node that depends on the nodes with the given IDs.
func Add[K ~string](g *Graph[K], info Info[K], deps []int) {
	n := &Node[K]{id: len(g.nodes) + 1, info: info}
	for _, d := range deps {
		n.deps = append(n.deps, g.nodes[d-1])
	}
	g.nodes = append(g.nodes, n)
}

// Nodes yields the nodes, each after those that it depends on.
func (g *Graph[K]) Nodes() iter.Seq[*Node[K]] { return slices.Values(g.nodes) }

// String prints one node a line, with the nodes that it depends on.
func (g *Graph[K]) String() string {
	var text strings.Builder
	for _, n := range g.nodes {
		text.WriteString(n.String())
		for i, d := range n.deps {
			if i == 0 {
				text.WriteString("  after")
			}
			fmt.Fprintf(&text, " %d", d.id)
		}
		text.WriteByte('\n')
	}
	return text.String()
}

// Kind says what the node does. Later releases may add kinds.
func (n *Node[K]) Kind() K { return n.info.Kind }

// Task returns the number of the task that the node stems from.
func (n *Node[K]) Task() int { return n.info.Task }

// Dependencies yields the nodes that this one directly depends on.
func (n *Node[K]) Dependencies() iter.Seq[*Node[K]] { return slices.Values(n.deps) }

// Follows reports whether n depends on o, directly or not.
func (n *Node[K]) Follows(o *Node[K]) bool {
	seen := map[*Node[K]]bool{}
	for open := []*Node[K]{n}; len(open) > 0; open = open[1:] {
		for _, d := range open[0].deps {
			if d == o {
				return true
			}
			if d.id > o.id && !seen[d] {
				seen[d], open = true, append(open, d)
			}
		}
	}
	return false
}

// String describes the node for people. The wording may change.
func (n *Node[K]) String() string {
	return strings.TrimSpace(fmt.Sprintf("%d %s %s", n.id, n.info.Kind, strings.ReplaceAll(n.info.Label, "\n", " ")))
}
