package route

import (
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/reduce"
	"github.com/celerity-go/celerity/internal/plan/partition"
	"github.com/celerity-go/celerity/internal/transport/collective"
	"github.com/celerity-go/celerity/internal/transport/offload"
)

// A Schedule is one rank's messages in a collective, in terms of its buffer.
type Schedule struct {
	Region grid.Region // all that the collective deals with, on any rank
	// Holds is what the rank starts with: finished values, or else partial results.
	Holds grid.Region
	// Cells are the disjoint boxes that the rank deals with. Each travels whole.
	Cells     []Cell
	Transfers []Transfer
}

// A Cell is a box of one block in one segment.
type Cell struct {
	Box     grid.Box
	Segment int
}

// A Transfer is one message: the boxes of its parts, one after another.
type Transfer struct {
	Op          collective.Op
	Peer        int
	TheirsFirst bool
	Parts       []Part
	// Vendor, unless nil, stands in for the message. Parts are then what it brings.
	Vendor *VendorCall
}

// A Part is some cells that make up a box.
type Part struct {
	Box   grid.Box
	Cells []int
}

// A builder turns the steps of a collective into a Schedule. Everything that
// shapes a message here is known to both of its ends.
type builder struct {
	*Schedule
	*group
	collective.Problem
	partition.Plan
	rank     int
	members  []int
	elemSize int
	number   reduce.Number // the type of number that the partial results are, if any
	costs    *partition.Costs
	formula  func(collective.Problem) collective.Choice
	// manyMemories is set if a large box must not span two cells, since they may
	// lie on different devices.
	manyMemories bool
	produced     func(rank int) []grid.Region // an owner's chunks, unless it has partial results

	guests [][]int       // for each member of an all-gather, the owners that are no members and send through it
	cells  map[int][]int // the cells of each block in the current segment
}

func (rt *Router) newBuilder(found *group, members []int, p collective.Problem, plan partition.Plan, elemSize int) *builder {
	return &builder{
		Schedule: &Schedule{Region: found.region, Holds: shareOf(found.owners, rt.rank)}, group: found, Problem: p, Plan: plan,
		rank: rt.rank, members: members, elemSize: elemSize, manyMemories: rt.topology.Devices() > rt.topology.Ranks(), cells: map[int][]int{},
		formula: rt.dispatcher.Formula, costs: rt.costs(),
	}
}

func (s *builder) build() *Schedule {
	if v, ok := offload.Named(s.Algorithm); ok {
		return s.delegate(v)
	}
	me, member := slices.BinarySearch(s.members, s.rank)
	host := s.seatGuests()
	var steps []collective.Step
	if member && len(s.members) > 1 {
		steps = collective.Steps(s.Problem, s.Algorithm, me)
	}
	for segment := range s.Pieces * s.Segments {
		clear(s.cells)
		if !member {
			s.transfer(Transfer{Op: collective.Send, Peer: host}, s.addCells(s.slice(s.rank, segment), segment))
			continue
		}
		if s.guests != nil {
			own := s.addCells(s.slice(s.rank, segment), segment)
			for _, guest := range s.guests[me] {
				theirs := s.addCells(s.slice(guest, segment), segment)
				s.transfer(Transfer{Op: collective.Receive, Peer: guest}, theirs)
				own = append(own, theirs...)
			}
			s.cells[me] = own
		}
		if len(s.members) == 1 {
			s.cellsOf(0, segment)
		}
		for _, step := range steps {
			var cells []int
			for _, block := range step.Blocks {
				cells = append(cells, s.cellsOf(block, segment)...)
			}
			s.transfer(Transfer{Op: step.Op, Peer: s.members[step.Peer], TheirsFirst: step.TheirsFirst}, cells)
		}
	}
	return s.Schedule
}

// seatGuests shares the owners that read nothing among the members of an
// all-gather. If this rank is one of them, it returns the rank to send to.
func (s *builder) seatGuests() (host int) {
	seated := 0
	for _, owner := range s.owners {
		if _, member := slices.BinarySearch(s.members, owner.rank); member {
			continue
		}
		if s.guests == nil {
			s.guests = make([][]int, len(s.members))
		}
		seat := seated % len(s.members)
		s.guests[seat] = append(s.guests[seat], owner.rank)
		if owner.rank == s.rank {
			host = s.members[seat]
		}
		seated++
	}
	return host
}

func (s *builder) cellsOf(block, segment int) []int {
	cells, known := s.cells[block]
	if !known {
		cells = s.addCells(s.boxesOf(block, segment), segment)
		s.cells[block] = cells
	}
	return cells
}

func (s *builder) addCells(boxes []grid.Box, segment int) []int {
	cells := make([]int, len(boxes))
	for i, box := range boxes {
		cells[i], s.Cells = len(s.Cells), append(s.Cells, Cell{box, segment})
	}
	return cells
}

// boxesOf returns the elements of one block in one segment.
func (s *builder) boxesOf(block, segment int) (boxes []grid.Box) {
	n := len(s.members)
	switch s.Kind {
	case collective.AllGather, collective.Gather:
		boxes = s.slice(s.members[block], segment)
		if s.guests != nil {
			for _, guest := range s.guests[block] {
				boxes = append(boxes, s.slice(guest, segment)...)
			}
		}
	case collective.ReduceScatter, collective.Scatter:
		boxes = s.appendSegment(nil, shareOf(s.readers, s.members[block]), segment)
	case collective.AllToAll:
		both := shareOf(s.owners, s.members[block/n]).Intersect(shareOf(s.readers, s.members[block%n]))
		boxes = s.appendSegment(nil, both, segment)
	default:
		// A segment is cut into blocks, not the other way round, so that it is in one piece.
		for _, box := range s.appendSegment(nil, s.region, segment) {
			boxes = appendSlice(boxes, box, block, n)
		}
	}
	return boxes
}

// slice returns one segment of what a rank has produced.
func (s *builder) slice(rank, segment int) (boxes []grid.Box) {
	mine := shareOf(s.owners, rank)
	if !s.manyMemories || mine.Empty() {
		return s.appendSegment(nil, mine, segment)
	}
	for _, chunk := range s.produced(rank) {
		boxes = s.appendSegment(boxes, chunk, segment)
	}
	return boxes
}

// appendSegment appends one segment of each box of a region, unless it is empty.
// The plan's pieces are cut first, and each of them into the algorithm's segments.
func (s *builder) appendSegment(boxes []grid.Box, r grid.Region, segment int) []grid.Box {
	for box := range r.Boxes() {
		boxes = appendSlice(boxes, sliceAlong(box, s.Axis, segment/s.Segments, s.Pieces), segment%s.Segments, s.Segments)
	}
	return boxes
}

// appendSlice appends part i of n of a box, unless it is empty. It cuts the first
// axis that has n indices, or else the longest.
func appendSlice(boxes []grid.Box, box grid.Box, i, n int) []grid.Box {
	axis := 0
	for a := 1; a < box.Dims() && box.Len(axis) < n; a++ {
		if box.Len(a) > box.Len(axis) {
			axis = a
		}
	}
	if slice := sliceAlong(box, axis, i, n); !slice.Empty() {
		boxes = append(boxes, slice)
	}
	return boxes
}

func sliceAlong(box grid.Box, axis, i, n int) grid.Box {
	at := func(i int) int { return box.Lo(axis) + box.Len(axis)/n*i + box.Len(axis)%n*i/n }
	return box.With(axis, at(i), at(i+1))
}

// transfer appends the messages that carry some cells: one for each large box
// that they make up, and one for all the small ones if they are many.
func (s *builder) transfer(t Transfer, cells []int) {
	var parts []Part
	for i, cell := range cells {
		next := Part{s.Cells[cell].Box, cells[i : i+1 : i+1]}
		for len(parts) > 0 {
			last := parts[len(parts)-1]
			joined, ok := Join(last.Box, next.Box)
			if !ok || s.manyMemories && s.large(next.Box) && s.large(last.Box) {
				break
			}
			parts, next = parts[:len(parts)-1], Part{joined, cells[i+1-len(last.Cells)-len(next.Cells) : i+1 : i+1]}
		}
		parts = append(parts, next)
	}
	small := slices.DeleteFunc(slices.Clone(parts), func(p Part) bool { return s.large(p.Box) })
	// Packing and unpacking are a launch each.
	packs := float64(len(small)-1) >= 2*s.costs.Launch/s.perMessage()
	for _, part := range parts {
		if !packs || s.large(part.Box) {
			t.Parts = []Part{part}
			s.Transfers = append(s.Transfers, t)
		}
	}
	if packs && len(small) > 0 {
		t.Parts = small
		s.Transfers = append(s.Transfers, t)
	}
}

// large reports whether copying a box costs more than a message of its own does.
func (s *builder) large(box grid.Box) bool {
	return float64(box.Count()*s.elemSize)*s.costs.Links.PackByte >= s.perMessage()
}

// perMessage is the time of one more message, with the sum that follows it.
func (s *builder) perMessage() float64 {
	if s.Kind.Combines() {
		return s.costs.Links.PerMessage + s.costs.Launch
	}
	return s.costs.Links.PerMessage
}

func (rt *Router) costs() *partition.Costs {
	if rt.planner == nil {
		return partition.Guess(true)
	}
	return rt.planner.Costs
}

// Join returns the union of two disjoint boxes, if that is a box.
func Join(a, b grid.Box) (grid.Box, bool) {
	hull := a
	for axis := range a.Dims() {
		hull = hull.With(axis, min(a.Lo(axis), b.Lo(axis)), max(a.Hi(axis), b.Hi(axis)))
	}
	return hull, hull.Count() == a.Count()+b.Count()
}
