// Package taskgraph shows the tasks of a program and the dependencies between
// them. The task graph is the same on every rank.
//
// Get one with celerity.WithInspection, or as a Graphviz file with
// CELERITY_GRAPHS. The shape of the graph may change between releases.
package taskgraph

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
	Create     Kind = "create" // makes a buffer
	Free       Kind = "free"
	Kernel     Kind = "kernel"
	Host       Kind = "host"
	Library    Kind = "library"
	Collective Kind = "collective" // moves or sums data, and runs no code
	Fence      Kind = "fence"
	Horizon    Kind = "horizon" // stands for all older tasks, which bounds the graph
	Epoch      Kind = "epoch"   // a barrier, or the end of the program
)
