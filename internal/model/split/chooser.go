package split

import (
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/model/machine"
	"github.com/celerity-go/celerity/internal/model/mapping"
)

// maxShapes bounds the shapes that are remembered. Further ones are cut on one axis.
const maxShapes = 1 << 12

// A Chooser decides between cutting one axis and two. It is a pure function of its calls.
//
// Deciding task by task was rejected: a stencil would get tiles and the sum
// after it rows, and whole buffers would move in each step. So the choice is
// made for all buffers of a shape, once, and their tasks follow it. The kernel
// that fills a buffer comes before the stencil that matters, so the choice stays
// open for some kernels, until the caller settles it.
type Chooser struct {
	eager   bool
	packing float64
	grids   []Grid
	uniform bool // the ranks have equally many devices
	chosen  map[grid.Box]Grid
	waiting [][]stencil // of each kernel whose grid is not decided
}

// NewChooser returns the chooser for a job, or nil if its devices make no grid. An
// eager one, for tests, takes any grid that fits a shape, whatever it costs.
func NewChooser(t *machine.Topology, onGPUs, eager bool) *Chooser {
	c := &Chooser{eager: eager, packing: packingOnCPU, uniform: true, chosen: map[grid.Box]Grid{}}
	if onGPUs {
		c.packing = packingOnGPU
	}
	perRank := t.Devices() / t.Ranks()
	for rank := range t.Ranks() {
		if lo, hi := t.DevicesOf(rank); hi-lo != perRank {
			c.uniform, perRank = false, 1
			break
		}
	}
	c.grids = gridsOf(t.Devices(), perRank)
	if len(c.grids) == 0 {
		return nil
	}
	return c
}

// Choose returns the grid for a task over a range. If that is not decided yet, it notes
// what the task uses, and is to be asked again after Settle.
func (c *Chooser) Choose(rng grid.Box, r Request, uses []Use) (g Grid, decided bool) {
	var stack [8]stencil
	stencils, free := appendStencils(stack[:0], rng, uses)
	if !free || r.Axes != 0 || r.Mesh != (Mesh{}) {
		c.keepWhole(rng, uses)
		return Grid{}, true
	}
	if r.OnHost { // it cannot wait
		c.Settle()
	}
	g, known := c.follow(stencils)
	switch {
	case r.OnHost && !c.uniform:
		return Grid{}, true
	case known || len(stencils) == 0:
		return g, true
	case r.OnHost || len(c.waiting) == 0 && !c.mayPay(stencils):
		c.decide(stencils, Grid{})
		return Grid{}, true
	}
	c.waiting = append(c.waiting, slices.Clone(stencils))
	return Grid{}, false
}

// appendStencils appends the uses that lie as the range does, and reports
// whether the others are as valid and about as cheap on any grid.
func appendStencils(stencils []stencil, rng grid.Box, uses []Use) (_ []stencil, free bool) {
	if rng.Dims() < 2 {
		return nil, false
	}
	for i := range uses {
		u := &uses[i]
		m, builtIn := u.Mapper.(mapping.Affine)
		if !builtIn {
			return nil, false
		}
		spec, dims := m.Spec(), u.Bounds.Dims()
		rows, columns := &spec.Axes[0], &spec.Axes[1]
		aligned := dims >= 2 && rows.Source == mapping.Follows && rows.From == 0 && columns.Source == mapping.Follows && columns.From == 1
		switch {
		case aligned && (!u.Writes || columns.Div == 1 && columns.Lo <= 0 && columns.Hi <= 0 && !columns.Periodic):
			if touched := m.Map(rng, u.Bounds).Bounds(); !touched.Empty() {
				stencils = append(stencils, stencil{u.Bounds, touched, u.ElemSize, [2]mapping.Axis{*rows, *columns}, !spec.Star})
			}
		case u.Writes || dims >= rng.Dims() && !m.Uniform(dims):
			return nil, false
		}
	}
	return stencils, true
}

// keepWhole rules tiles out for the buffers of which a task that cannot follow
// them shares out more than an edge.
func (c *Chooser) keepWhole(rng grid.Box, uses []Use) {
	for i := range uses {
		u := &uses[i]
		if _, known := c.chosen[u.Bounds]; known || u.Bounds.Dims() < 2 {
			continue
		}
		if m, builtIn := u.Mapper.(mapping.Affine); !builtIn || !m.Uniform(u.Bounds.Dims()) && m.Map(rng, u.Bounds).Count() >= u.Bounds.Count()/8 {
			c.record(u.Bounds, Grid{})
		}
	}
}

// follow returns the choice for the largest buffer that has one, and makes it for those without.
func (c *Chooser) follow(stencils []stencil) (g Grid, known bool) {
	largest := 0
	for i := range stencils {
		if chosen, ok := c.chosen[stencils[i].bounds]; ok && stencils[i].bounds.Count() > largest {
			g, known, largest = chosen, true, stencils[i].bounds.Count()
		}
	}
	if known {
		c.decide(stencils, g)
	}
	return g, known
}

func (c *Chooser) decide(stencils []stencil, g Grid) {
	for i := range stencils {
		c.record(stencils[i].bounds, g)
	}
}

func (c *Chooser) record(shape grid.Box, g Grid) {
	if _, known := c.chosen[shape]; !known && len(c.chosen) < maxShapes {
		c.chosen[shape] = g
	}
}

// mayPay reports whether tiles would pay for a task, or for a wide stencil on its buffers.
func (c *Chooser) mayPay(stencils []stencil) bool {
	wide := mapping.Axis{Lo: 4, Hi: 4}
	return len(c.chosen) < maxShapes && slices.ContainsFunc(stencils, func(s stencil) bool {
		probe := stencil{s.bounds, s.bounds, s.elemSize, [2]mapping.Axis{wide, wide}, false}
		return c.eager || c.cheapest(s.bounds, []stencil{probe}) != Grid{} || c.cheapest(s.bounds, []stencil{s}) != Grid{}
	})
}

// Settle makes the choices that are open.
func (c *Chooser) Settle() {
	for len(c.waiting) > 0 {
		before := len(c.waiting)
		c.waiting = slices.DeleteFunc(c.waiting, func(stencils []stencil) bool {
			_, known := c.follow(stencils)
			return known
		})
		if len(c.waiting) < before {
			continue
		}
		if len(c.chosen) == maxShapes {
			c.waiting = nil
			return
		}
		shape := c.largestOpen()
		c.record(shape, c.best(shape))
	}
}

func (c *Chooser) largestOpen() grid.Box {
	shape := c.waiting[0][0].bounds
	for _, stencils := range c.waiting {
		for _, s := range stencils {
			if s.bounds.Count() > shape.Count() {
				shape = s.bounds
			}
		}
	}
	return shape
}

// best returns the grid for a shape, from the waiting tasks that use it.
func (c *Chooser) best(shape grid.Box) Grid {
	for _, g := range slices.Backward(c.grids) {
		if c.eager && g.fits(shape) {
			return g
		}
	}
	var uses []stencil
	for _, stencils := range c.waiting {
		if slices.ContainsFunc(stencils, func(s stencil) bool { return s.bounds == shape }) {
			uses = append(uses, stencils...)
		}
	}
	if !slices.ContainsFunc(uses, func(s stencil) bool { return s.hasHalo() }) {
		return Grid{}
	}
	return c.cheapest(shape, uses)
}
