package cpucode

import (
	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// A way is how the items of a kernel run.
type way uint8

const (
	inVectors way = iota // as the lanes of one vector after another
	inBlocks             // as many vectors, which go through the kernel's loops together
	oneByOne
)

// A plan is a way, with what goes with it.
type plan struct {
	way way

	sharings []sharing // of inVectors

	blockItems int              // of inBlocks
	perVector  map[*ir.Var]bool // see planBlocks

	colour     *colour     // of oneByOne, or nil
	tiny       bool        // an item does so little that it has the copy PROVED
	byCompiler bool        // the C compiler is to vectorise the loop over single items
	early      []*ir.Value // see straighten
}

// choose plans a kernel without work groups, and returns the body to write.
func (e *emitter) choose() ir.Block {
	// Looking at a body leaves notes of its streams, so each candidate has its own emitter.
	candidate := func(body ir.Block, a *analysis) *emitter {
		c := newEmitter(e.kernel, e.library)
		c.analysis, c.rowAxis, c.params = a, e.kernel.Dims-1, e.params
		c.findNeeded(body)
		return c
	}
	last := e.kernel.Dims - 1
	withLanes, without := prepareLanes(e.kernel), prepare(e.kernel)
	withLanes = joinNeighbours(withLanes, analyse(withLanes, last))
	vectors, singles := candidate(withLanes, analyse(withLanes, last)), candidate(without, withoutLanes())
	early, byCompiler := candidate(without, analyse(without, last)).suitsCompiler(without)
	colour, scalar := singles.findColour(without), singles.cost(without)
	if colour != nil {
		working := assuming(without, colour.test, colour.passes == 1)
		scalar = candidate(working, withoutLanes()).cost(working) / float64(colour.period)
	}
	body := withLanes
	e.analysis = vectors.analysis
	switch {
	case byCompiler:
		e.plan, body, e.analysis = plan{way: oneByOne, byCompiler: true, early: early}, without, withoutLanes()
	case scalar*usualLanes < leastGain*vectors.cost(withLanes):
		e.plan, body, e.analysis = plan{way: oneByOne, colour: colour, tiny: scalar <= tinyCost}, without, withoutLanes()
	case vectors.exchangePays(withLanes):
		jammed := vectors.jam(withLanes)
		if exchanged := exchange(jammed, analyse(jammed, last)); !splitsReduction(exchanged) {
			e.way, body, e.analysis = inBlocks, exchanged, analyse(exchanged, last)
			e.planBlocks(body)
		}
	}
	e.rowAxis = last
	e.findNeeded(body)
	return body
}
