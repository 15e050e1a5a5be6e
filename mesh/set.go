package mesh

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/internal/irregular/layout"
	"github.com/celerity-go/celerity/internal/irregular/team"
	"github.com/celerity-go/celerity/internal/run/submit"
)

// A Set is some elements, such as the cells of a mesh, which are numbered from 0.
type Set struct {
	q      *celerity.Queue
	name   string
	length int
	freed  bool

	// The rest is set by Partition. Lists with an entry for each device have those that this rank plays.
	group   *group
	fields  []*field // that have not been freed
	homes   []home   // nil until the group has moved
	whole   *stage   // all of a device's own elements
	stages  [haloStage]*stage
	numbers buffer.Buffer1[int32] // the user's, of the own elements and of those in halos
	used    []int                 // how many positions of each slab are given away
	halos   []*halo
	buffers []interface{ Free() } // all that the set and the maps from it have made

	importing, exporting *shuffle // nil until they are needed
	call                 call
}

// NewSet declares a set of n elements, up to 2³¹ − 1. Errors call it by the name.
func NewSet(q *celerity.Queue, name string, n int) *Set {
	q.Helper()
	if n < 0 || n > math.MaxInt32 {
		q.Fail(fmt.Errorf("the set %q cannot have %d elements: it may have from 0 to %d", name, n, math.MaxInt32))
		n = 0
	}
	return &Set{q: q, name: name, length: n}
}

// Len returns the number of elements.
func (s *Set) Len() int { return s.length }

// String names the set in messages.
func (s *Set) String() string { return fmt.Sprintf("the set %q", s.name) }

// Free releases the tables of the set and of the maps that lead from it. Its fields are freed
// one by one. The end of the run frees all that is left.
func (s *Set) Free() {
	s.q.Helper()
	if s.freed {
		s.q.Fail(fmt.Errorf("%s has been freed already", s))
	}
	s.freeBuffers(0)
	if s.freed, s.homes = true, nil; s.group != nil {
		s.group.leave(s)
	}
}

// freeBuffers frees all but the first so many of those that the set has made.
func (s *Set) freeBuffers(kept int) {
	s.q.Helper()
	for _, b := range s.buffers[kept:] {
		b.Free()
	}
	s.buffers = s.buffers[:kept]
}

// forgetLayout frees all that follows from where the elements lie.
func (s *Set) forgetLayout() {
	s.q.Helper()
	s.freeBuffers(0)
	s.halos, s.importing, s.exporting, s.call.discards = nil, nil, nil, nil
}

// checkDeclared says why a queue cannot use the set at all.
func (s *Set) checkDeclared(q *celerity.Queue) error {
	switch {
	case s == nil || s.q == nil:
		return errors.New("the set has not been made by NewSet")
	case s.q != q:
		return fmt.Errorf("%s belongs to another rank or another Run", s)
	case s.freed:
		return fmt.Errorf("%s is used after Free", s)
	}
	return nil
}

// checkPlaced says why a queue cannot use the elements of the set.
func (s *Set) checkPlaced(q *celerity.Queue) error {
	err := s.checkDeclared(q)
	if err == nil && s.group == nil {
		err = fmt.Errorf("%s has no devices yet: call Partition first", s)
	}
	return err
}

// place gives the set its elements.
func (s *Set) place(m *team.Member, own layout.Set) {
	team.Do(m, func() { s.used = make([]int, m.Count) })
	s.used[m.Number] = len(own.Numbers)
	whole := newStage(m, s, own.Blocks)
	stages := [...]*stage{newStage(m, s, own.Blocks[:own.Interior+1]), newStage(m, s, own.Blocks[own.Interior:])}
	numbers := keep(m, s, "numbers of "+s.name, whole.elements, own.Numbers)
	team.Do(m, func() { s.whole, s.stages, s.numbers = whole, stages, numbers })
}

// reserve gives away so many more positions in the member's slab, and returns the first.
func (s *Set) reserve(m *team.Member, count int) (first int) {
	s.used[m.Number] += count
	return s.used[m.Number] - count
}

// A kernel that uses maps runs in these stages. The last is only for one that adds through them.
const (
	interiorStage = iota
	borderStage
	haloStage
)

// A stage is the elements that one task of a kernel runs.
type stage struct {
	elements *extent
	rowEnds  *extent // the elements, and one more
	oneByOne *work
	// inBlocks has an item for each block, and blocks has the positions where those start. On a
	// GPU it is oneByOne, and blockEnds is empty.
	inBlocks  *work
	blocks    buffer.Buffer1[int32]
	blockEnds *extent
	starts    [][]int32 // the contents of blocks, for each device
}

// newStage makes the stage of some blocks, given by where each starts and where the last ends.
func newStage(m *team.Member, s *Set, blocks []int32) *stage {
	lo, hi := int(blocks[0]), int(blocks[len(blocks)-1])
	st := stage{elements: inSlabs(m, lo, hi)}
	st.rowEnds, st.oneByOne = st.elements.changed(m, andOneMore), newWork(m, st.elements)
	if onGPUs(s.q) {
		st.inBlocks, st.blockEnds = st.oneByOne, st.elements.changed(m, nothing)
	} else {
		st.inBlocks = newWork(m, inSlabs(m, 0, len(blocks)-1))
		st.blockEnds = st.inBlocks.items.changed(m, andOneMore)
	}
	st.blocks = keep(m, s, "blocks of "+s.name, st.blockEnds, slices.Clone(blocks))
	shared := team.Once(m, func() *stage {
		st.starts = make([][]int32, m.Count)
		return &st
	})
	shared.starts[m.Number] = blocks
	return shared
}

func onGPUs(q *celerity.Queue) bool { return submit.Of(q).OnGPUs() }
