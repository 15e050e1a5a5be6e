package route

import (
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/reduce"
	"github.com/celerity-go/celerity/internal/model/region"
	"github.com/celerity-go/celerity/internal/transport/collective"
	"github.com/celerity-go/celerity/internal/transport/offload"
)

// A VendorCall is a Transfer that a vendor's collective carries out.
type VendorCall struct {
	offload.Call
	// All is every member's share, and Mine this rank's, as they lie one after another.
	All, Mine []Part
}

// chooser returns what chooses among the algorithms that can carry out a
// collective. It depends on nothing that its ranks could see differently.
func (rt *Router) chooser(b *Buffer, found *group, members []int, op *reduce.Operator) func(collective.Problem) collective.Choice {
	return func(p collective.Problem) collective.Choice {
		choice := rt.dispatcher.Choose(p)
		if v, ok := offload.Named(choice.Algorithm); ok && !(vendorsDo(p.Kind, b, found, op) && rt.connects(v, members)) {
			return rt.dispatcher.Formula(p)
		}
		return choice
	}
}

// vendorsDo reports whether vendors have a collective. They get no scalar, whose
// sum has the same bits on any split.
func vendorsDo(kind collective.Kind, b *Buffer, found *group, op *reduce.Operator) bool {
	switch kind {
	case collective.AllGather:
		return len(found.ranks()) == len(found.readers)
	case collective.ReduceScatter, collective.AllReduce:
		return offload.Sums(op.Number) && b.Bounds.Count() > 1
	}
	return false
}

// connects reports whether a candidate has the communicators for some ranks.
func (rt *Router) connects(v offload.Candidate, members []int) bool {
	var all []int
	for rank := range rt.topology.Ranks() {
		all = append(all, rt.topology.Node(rank))
	}
	nodes := byNode(all)
	switch {
	case slices.ContainsFunc(nodes, func(ranks []int) bool { return slices.Equal(ranks, members) }):
		return true
	case len(members) < len(all):
		return false
	}
	return !v.TwoLevel || len(nodes) < len(all) && !slices.ContainsFunc(nodes, func(ranks []int) bool { return len(ranks) != len(nodes[0]) })
}

// byNode groups the indices of a list of nodes, in the order in which those appear.
func byNode(nodes []int) (groups [][]int) {
	places := map[int]int{}
	for i, node := range nodes {
		if _, seen := places[node]; !seen {
			places[node], groups = len(groups), append(groups, nil)
		}
		groups[places[node]] = append(groups[places[node]], i)
	}
	return groups
}

// delegate builds the schedule of a vendor's candidate.
func (s *builder) delegate(v offload.Candidate) *Schedule {
	nodes, call := byNode(s.Nodes), offload.Call{Library: v.Library, Scope: offload.Node, Kind: s.Kind}
	me, _ := slices.BinarySearch(s.members, s.rank)
	if len(nodes) > 1 && !v.TwoLevel {
		call.Scope = offload.Job
	}
	for segment := range s.Segments {
		clear(s.cells)
		switch {
		case v.TwoLevel && len(nodes) > 1:
			s.inTwoLevels(call, nodes, me, segment)
		case s.Kind == collective.AllReduce:
			s.call(call, [][]int{s.addCells(s.appendSegment(nil, s.region, segment), segment)}, 0)
		default:
			shares := make([][]int, len(s.members))
			for block := range shares {
				shares[block] = s.cellsOf(block, segment)
			}
			s.call(call, shares, me)
		}
	}
	return s.Schedule
}

// inTwoLevels has each member deal with those that have its seat, or position on its node,
// on the other nodes, by ordinary messages. The vendor sums before that, and gathers after it.
func (s *builder) inTwoLevels(call offload.Call, nodes [][]int, me, segment int) {
	home := slices.IndexFunc(nodes, func(members []int) bool { return slices.Contains(members, me) })
	seat := slices.Index(nodes[home], me)
	cellsOf := func(node, seat int) []int {
		if s.Kind == collective.AllReduce { // its blocks are anybody's, so a seat's can be adjacent
			return s.cellsOf(seat*len(nodes)+node, segment)
		}
		return s.cellsOf(nodes[node][seat], segment)
	}
	shares := make([][]int, len(nodes[home]))
	for seat := range shares {
		for node := range nodes {
			shares[seat] = append(shares[seat], cellsOf(node, seat)...)
		}
	}

	if s.Kind != collective.AllGather {
		call.Kind = collective.ReduceScatter
		s.call(call, shares, seat)
	}
	between := collective.Problem{Kind: s.Kind, Bytes: s.Bytes / len(shares)}
	for node := range nodes {
		between.Nodes = append(between.Nodes, node)
	}
	for _, step := range collective.Steps(between, s.formula(between).Algorithm, home) {
		var cells []int
		for _, node := range step.Blocks {
			cells = append(cells, cellsOf(node, seat)...)
		}
		s.transfer(Transfer{Op: step.Op, Peer: s.members[nodes[step.Peer][seat]], TheirsFirst: step.TheirsFirst}, cells)
	}
	if s.Kind != collective.ReduceScatter {
		call.Kind = collective.AllGather
		s.call(call, shares, seat)
	}
}

// call appends a vendor's collective on the cells of each share, unless there are none.
func (s *builder) call(call offload.Call, shares [][]int, mine int) {
	call.Number = s.number
	if call.Kind == collective.AllGather {
		call.Number = reduce.Int8
	}
	for _, cells := range shares {
		count := 0
		for _, cell := range cells {
			count += s.Cells[cell].Box.Count()
		}
		call.Counts = append(call.Counts, count*s.elemSize/call.Number.Size())
	}
	v := &VendorCall{Call: call, All: s.runs(slices.Concat(shares...)), Mine: s.runs(shares[mine])}
	t := Transfer{Op: collective.Receive, Parts: v.Mine, Vendor: v}
	if call.Kind == collective.AllGather {
		t.Parts = s.runs(slices.Concat(slices.Concat(shares[:mine]...), slices.Concat(shares[mine+1:]...)))
	}
	if len(v.All) > 0 {
		s.Transfers = append(s.Transfers, t)
	}
}

// runs joins neighbouring cells wherever that keeps the order of their elements.
func (s *builder) runs(cells []int) (parts []Part) {
	for i, cell := range cells {
		box := s.Cells[cell].Box
		if n := len(parts); n > 0 {
			if joined, ok := follows(parts[n-1].Box, box); ok {
				parts[n-1] = Part{joined, cells[i-len(parts[n-1].Cells) : i+1]}
				continue
			}
		}
		parts = append(parts, Part{box, cells[i : i+1]})
	}
	return parts
}

// follows returns the union of two boxes, if that has a's elements first and then b's.
func follows(a, b grid.Box) (grid.Box, bool) {
	joined, ok := Join(a, b)
	return joined, ok && region.Layout{Box: joined}.Offset(b) == a.Count()
}
