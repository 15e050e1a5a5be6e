// Package commandgraph shows one rank's part of each task, and the data that it
// exchanges with other ranks.
//
// Get one with celerity.WithInspection, or as a Graphviz file with
// CELERITY_GRAPHS. The shape of the graph may change between releases.
package commandgraph

import "github.com/celerity-go/celerity/internal/plan/dag"

// A Graph is read-only, and has these methods:
//
//	Nodes() iter.Seq[*Node]  // each after those that it depends on
//	String() string          // one node a line
//	Dot() string             // for Graphviz
type Graph = dag.Graph[Kind]

// A Node has these methods:
//
//	Kind() Kind
//	Task() int                      // the number of the task that it stems from
//	Dependencies() iter.Seq[*Node]  // the direct ones
//	Follows(o *Node) bool           // whether it depends on o, directly or not
//	String() string                 // for people: the wording may change
type Node = dag.Node[Kind]

// A Kind says what a node does. Later releases may add kinds.
type Kind string

// The kinds of node.
const (
	Create     Kind = "create"
	Free       Kind = "free"
	Execute    Kind = "execute"    // runs the chunks of a task that fall to this rank
	Push       Kind = "push"       // sends a box to another rank
	Await      Kind = "await"      // receives one
	Collective Kind = "collective" // sends and receives by the schedule of a collective
	Borrow     Kind = "borrow"     // makes room for a transient read
	Invalidate Kind = "invalidate" // notes that another rank has newer data
	Resolve    Kind = "resolve"    // combines the partial results of reductions
	Discard    Kind = "discard"    // drops partial results
	Fence      Kind = "fence"
	Horizon    Kind = "horizon"
	Epoch      Kind = "epoch"
)
