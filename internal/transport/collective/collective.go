// Package collective writes the algorithms of collective communication as
// data, and chooses among them. It is pure: it sends nothing, and every rank
// that asks the same question gets the same answer.
//
// # Blocks
//
// With n members the data is n blocks, of any sizes. An all-to-all has n²
// blocks, numbered from*n+to. Each [Kind] says who holds which blocks before
// and after. Consecutive blocks are usually adjacent in memory, so schedules
// prefer messages whose blocks form few runs.
//
// # Schedules
//
// [Steps] lists the messages of one member. The k-th Send from a to b meets the
// k-th Receive or Merge at b from a, and both name the same blocks. A Send
// carries the values that its member has at that point of the list.
//
// The list is not a program to run in order. A step waits only for its member's
// earlier steps on the same blocks, and a send may wait until its receive is
// posted. A Merge receives into memory of its own, and must post that receive
// without waiting for earlier sends: two members may exchange the same blocks.
//
// A member never receives a block that it holds, except to replace a partial
// result of an all-reduce by the final one. All members of an all-reduce end
// with the same expression, operand order included, and so with the same bits.
// Package collectivetest proves all this of a schedule.
//
// # Choice
//
// A [Dispatcher] picks the algorithm, by a cost formula or by a [Model] that
// package learn has fitted to timings.
package collective

import "strconv"

// A Kind says who holds which blocks before and after a collective.
type Kind uint8

const (
	AllGather     Kind = iota // member i starts with block i; all end with all
	ReduceScatter             // all contribute to all blocks; member i ends with block i
	AllReduce                 // all contribute to all blocks; all end with all
	Broadcast                 // the root starts with all blocks; all end with all
	Reduce                    // all contribute to all blocks; the root ends with all
	Gather                    // member i starts with block i; the root ends with all
	Scatter                   // the root starts with all blocks; member i ends with block i
	AllToAll                  // block from*n+to goes from member from to member to
)

// Kinds lists every kind.
var Kinds = []Kind{AllGather, ReduceScatter, AllReduce, Broadcast, Reduce, Gather, Scatter, AllToAll}

var kindNames = [...]string{"all-gather", "reduce-scatter", "all-reduce", "broadcast", "reduce", "gather", "scatter", "all-to-all"}

func (k Kind) String() string {
	if int(k) < len(kindNames) {
		return kindNames[k]
	}
	return "kind " + strconv.Itoa(int(k))
}

// Combines reports whether the members' contributions are merged.
func (k Kind) Combines() bool { return k == ReduceScatter || k == AllReduce || k == Reduce }

// Rooted reports whether one member plays a part of its own.
func (k Kind) Rooted() bool { return k == Broadcast || k == Reduce || k == Gather || k == Scatter }

// An Algorithm names a schedule, or a vendor's collective that has none.
type Algorithm string

const (
	// Direct sends every block straight to whoever needs it.
	Direct Algorithm = "direct"
	// Ring passes blocks from neighbour to neighbour, node by node.
	Ring Algorithm = "ring"
	// Recursive doubles or halves what a member holds in each of log n rounds.
	// A broadcast is a scatter and an all-gather, an all-reduce a reduce-scatter
	// and an all-gather, and an all-to-all is Bruck's.
	Recursive Algorithm = "recursive"
	// Doubling is the all-reduce that exchanges all blocks in each of log n rounds.
	Doubling Algorithm = "doubling"
	// Tree follows a binomial tree. An all-reduce goes up it and down again.
	Tree Algorithm = "tree"
	// TwoLevel has a phase inside the nodes, and a logarithmic one between them
	// in which all members of a node carry equal shares.
	TwoLevel Algorithm = "two-level"
	// TwoLevelRing is TwoLevel with a ring between the nodes.
	TwoLevelRing Algorithm = "two-level-ring"
)

// Algorithms lists those that have a schedule.
var Algorithms = []Algorithm{Direct, Ring, Recursive, Doubling, Tree, TwoLevel, TwoLevelRing}

// A Problem is one collective to carry out.
type Problem struct {
	Kind  Kind
	Nodes []int // the node of each member: any numbers, in any order
	Root  int   // a member; ignored unless the kind is rooted
	Bytes int   // of all blocks together
	// Uneven is set if the blocks differ in size. That changes costs, and no schedule.
	Uneven bool
	// OneWay counts the members of an all-to-all that only send or only receive. That too changes only costs.
	OneWay int
}

// An Op is what a member does with a message.
type Op uint8

const (
	Send    Op = iota
	Receive    // replaces the member's value of the blocks
	Merge      // receives, and combines with the member's value
)

// A Step is one end of one message.
type Step struct {
	Op          Op
	Peer        int   // a member
	Blocks      []int // ascending and never empty; steps may share it, so do not change it
	TheirsFirst bool  // of a Merge: the received value is the left operand
}

// A Choice is how to carry out a problem: every block is cut into Segments
// slices, and the algorithm runs once for each.
type Choice struct {
	Algorithm Algorithm
	Segments  int
}
