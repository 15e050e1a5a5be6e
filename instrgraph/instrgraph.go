// Package instrgraph shows the single operations that one rank carries out.
// Only the edges of this graph order execution.
//
// Get one with celerity.WithInspection, or as a Graphviz file with
// CELERITY_GRAPHS. The shape of the graph may change between releases.
package instrgraph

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
	Alloc   Kind = "alloc"
	Free    Kind = "free"
	Copy    Kind = "copy"
	Fill    Kind = "fill"
	Send    Kind = "send"
	Receive Kind = "receive"
	Launch  Kind = "launch"  // runs a chunk of a kernel on a device
	Host    Kind = "host"    // runs a chunk of a host task
	Library Kind = "library" // runs a chunk of a library task
	Check   Kind = "check"   // tries a chunk of a kernel on a copy of its data, watching every access
	Combine Kind = "combine" // merges partial results
	Add     Kind = "add"     // sums two arrays of partial results on a device
	Vendor  Kind = "vendor"  // takes part in a collective that MPI or NCCL carries out
	Signal  Kind = "signal"  // wakes the program
	Horizon Kind = "horizon" // follows all earlier instructions
)
