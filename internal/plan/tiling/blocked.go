package tiling

import (
	"slices"

	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/access"
	"github.com/celerity-go/celerity/internal/model/mapping"
	"github.com/celerity-go/celerity/internal/plan/instr"
)

// An array is what the steps so far do with an allocation.
type array struct {
	blocks []touch // what is done outside the chain, and so at any time
	uses   []use   // what the links do
	swept  grid.Box
	bytes  int    // of swept, which is around all that links pass over
	axes   [2]int // for each axis of the plane, 1 + the buffer's axis that runs along it, or 0
}

// A touch is a box of an allocation. One that is not a buffer's own array may hold one
// thing after another, so any two touches of it count as overlapping.
type touch struct {
	box    grid.Box
	writes bool
}

func (p *Planner) array(a *instr.Allocation) *array {
	p.effort += accessEffort
	if p.arrays[a] == nil {
		p.arrays[a] = new(array)
	}
	return p.arrays[a]
}

// regionOf returns what a box of a step's items touches through an access.
func (s *Step) regionOf(i int, box grid.Box) grid.Region {
	a := &s.Task.Accesses[i]
	if m, builtIn := a.Mapper.(mapping.Affine); builtIn && box != s.Chunk {
		return m.Map(box, a.Buffer.Bounds)
	}
	return s.Regions[i]
}

// block keeps later links away from all that a step has yet to touch.
func (p *Planner) block(s *Step) {
	note := func(a *instr.Allocation, r grid.Region, writes bool) {
		of := p.array(a)
		if !a.Own {
			of.blocks = append(of.blocks, touch{writes: writes})
			return
		}
		for box := range r.Boxes() {
			of.blocks = append(of.blocks, touch{box, writes})
		}
	}
	for _, t := range s.Touches {
		note(t.Allocation, t.Region, t.Writes)
	}
	if s.Run == nil {
		return
	}
	for i, a := range s.Allocations {
		switch mode := s.Task.Accesses[i].Mode; {
		case a == nil:
		case !s.Begun || mode.Reduces(): // what a link has added up joins the launch's states in its turn
			note(a, s.Regions[i], mode != access.Read)
		default:
			for _, box := range s.Left {
				note(a, s.regionOf(i, box), mode != access.Read)
			}
		}
	}
}

// unblocked returns a large box of a launch's items that no earlier step keeps from running,
// and that wraps round no axis which tiles cut.
func (p *Planner) unblocked(s *Step, skews [2]device.Skew) grid.Box {
	box := s.Chunk
	for i, a := range s.Allocations {
		accessed := &s.Task.Accesses[i]
		if a == nil || accessed.Mode.Reduces() {
			continue
		}
		m, builtIn := accessed.Mapper.(mapping.Affine)
		if builtIn {
			box = s.unwrapped(box, m, accessed.Buffer.Bounds, skews)
		}
		r := s.regionOf(i, box)
		around := r.Bounds()
		// The latest blocks reach furthest, and so mostly settle the matter.
		for _, b := range slices.Backward(p.array(a).blocks) {
			p.effort++
			switch {
			case box.Empty():
				return box
			case !b.writes && accessed.Mode == access.Read:
			case a.Own && (r.Empty() || !around.Overlaps(b.box) || r.Intersect(b.box.Region()).Empty()):
			case !a.Own || !builtIn:
				return grid.Box{}
			default:
				p.effort += accessEffort
				for items := range m.Preimage(b.box, accessed.Buffer.Bounds, box).Boxes() {
					box = s.avoiding(box, items)
				}
				r = s.regionOf(i, box)
				around = r.Bounds()
			}
		}
	}
	return box
}

// unwrapped leaves out the items that reach round a periodic axis which tiles cut.
func (s *Step) unwrapped(box grid.Box, m mapping.Affine, bounds grid.Box, skews [2]device.Skew) grid.Box {
	spec := m.Spec()
	for d, a := range spec.Axes[:bounds.Dims()] {
		if a.Periodic && shifts(a) && (a.From == skews[0].From || a.From == skews[1].From) && !box.Empty() {
			box = s.avoiding(box, box.With(a.From, box.Lo(a.From), max(box.Lo(a.From), a.Lo)))
			if !box.Empty() {
				box = s.avoiding(box, box.With(a.From, min(box.Hi(a.From), bounds.Len(d)-a.Hi), box.Hi(a.From)))
			}
		}
	}
	return box
}

// shifts reports whether an axis of a buffer follows one of the range without any scaling.
func shifts(a mapping.Axis) bool { return a.Source == mapping.Follows && a.Mul == a.Div }

// avoiding returns the largest box within one that leaves out some items. It cuts only
// where a chunk could end, since a mapper says no more of an item than of the chunk around it.
func (s *Step) avoiding(box, items grid.Box) (largest grid.Box) {
	if box.Empty() || !items.Overlaps(box) {
		return box
	}
	items = s.Task.Split.Snap(items.Intersect(box), s.Task.Grain()).Intersect(box)
	largest = box.With(0, box.Lo(0), box.Lo(0))
	for a := range box.Dims() {
		for _, side := range [...]grid.Box{box.With(a, box.Lo(a), items.Lo(a)), box.With(a, items.Hi(a), box.Hi(a))} {
			if side.Count() > largest.Count() {
				largest = side
			}
		}
	}
	return largest
}
