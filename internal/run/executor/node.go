package executor

import (
	"time"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/plan/instr"
	"github.com/celerity-go/celerity/internal/plan/task"
)

// A node is an instruction in flight. Nodes are recycled.
type node struct {
	*instr.Instruction
	id   int
	task *task.Task

	blockers   int // how many predecessors the node still waits for
	successors edges
	eager      bool // the node may be issued as soon as its eager predecessors are, since the backend orders them
	issued     bool
	sequence   int        // for a message, its number in its channel
	briefs     *briefs    // what a send of Briefs has in flight
	inFull     bool       // the message's Briefs were too long, and its Accumulators follow
	op         *device.Op // set when the node is issued, if the backend does its work
	part       *part      // nil unless the node is a launch of which some has run in a chain

	admittedAt, issuedAt time.Duration // set only if there is an Observer
	givenAt              time.Duration // when a launch on a GPU was admitted, if the run is balanced
}

// edges are a list of the nodes that wait for one. A slice in each node would go
// on growing for a long time, since a recycled node takes on every role in turn.
type edges struct{ first, last *edge }

type edge struct {
	to   *node
	next *edge
}

func (l *edges) append(e *edge) {
	e.next = nil
	if l.first == nil {
		l.first = e
	} else {
		l.last.next = e
	}
	l.last = e
}

// address returns the pointer for a place in an allocation, or in the result of n's task.
func (n *node) address(p instr.Place) unsafe.Pointer {
	if p.Result {
		return unsafe.Add(n.task.Result, p.Offset)
	}
	return unsafe.Add(p.Data, p.Offset)
}

// boundViews returns the views of a Run, with their addresses. Those change between two
// replays of the Run only if a buffer has been freed, and so after the earlier one has finished.
func (n *node) boundViews() []access.View {
	for i, a := range n.Allocations {
		if v := &n.Views[i]; a != nil && v.Data != a.Data {
			v.Data, n.Launched, n.Plan = a.Data, false, nil // a GPU's plan has the old address
		}
	}
	return n.Views
}

// A table finds the nodes in flight by their IDs, which count from 1.
type table struct {
	ring           []*node // indexed by ID modulo its length, which is a power of two
	oldest, newest int     // the IDs of all nodes in flight lie between these, inclusive
	count          int     // how many nodes are in flight
	spare          []*node
	spareEdges     *edge
	spareOps       []*device.Op
}

// slab is how many nodes, or edges, are allocated at once.
const slab = 128

func newTable() table { return table{ring: make([]*node, 1024), oldest: 1} }

// get returns the node with an ID, or nil if it has finished.
func (t *table) get(id int) *node {
	if id < t.oldest {
		return nil
	}
	return t.ring[id&(len(t.ring)-1)]
}

func (t *table) add(in *instr.Instruction, of *task.Task) *node {
	if t.newest-t.oldest+1 == len(t.ring) {
		ring := make([]*node, 2*len(t.ring))
		for id := t.oldest; id <= t.newest; id++ {
			ring[id&(len(ring)-1)] = t.get(id)
		}
		t.ring = ring
	}
	if len(t.spare) == 0 {
		nodes := make([]node, slab)
		for i := range nodes {
			t.spare = append(t.spare, &nodes[i])
		}
	}
	n := t.spare[len(t.spare)-1]
	t.spare = t.spare[:len(t.spare)-1]
	t.newest++
	t.count++
	n.Instruction, n.id, n.task = in, t.newest, of
	t.ring[n.id&(len(t.ring)-1)] = n
	return n
}

func (t *table) link(from, to *node) {
	if t.spareEdges == nil {
		edges := make([]edge, slab)
		for i := range edges {
			edges[i].next, t.spareEdges = t.spareEdges, &edges[i]
		}
	}
	e := t.spareEdges
	t.spareEdges, e.to = e.next, to
	from.successors.append(e)
	to.blockers++
}

// giveOp gives a node a recycled op. Only its Kind is set: the other fields hold what
// its last use left there.
func (t *table) giveOp(n *node, kind device.Kind) *device.Op {
	if last := len(t.spareOps) - 1; last >= 0 {
		n.op, t.spareOps = t.spareOps[last], t.spareOps[:last]
	} else {
		n.op = new(device.Op)
	}
	n.op.Kind = kind
	return n.op
}

func (t *table) remove(n *node) {
	t.ring[n.id&(len(t.ring)-1)] = nil
	for t.oldest <= t.newest && t.get(t.oldest) == nil {
		t.oldest++
	}
	if op := n.op; op != nil {
		op.Call, op.Launch.Args, op.Plan, op.Fragments.Table = nil, nil, nil, nil
		t.spareOps = append(t.spareOps, op)
	}
	n.Instruction, n.task, n.op, n.part = nil, nil, nil, nil
	n.issued, n.inFull = false, false
	t.spare = append(t.spare, n)
	t.count--
}
