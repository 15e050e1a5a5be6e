package fft

import (
	"math/bits"

	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
)

// widest is the most lines that cuts keep together. A work group gains little from more.
const widest = 32 * lanes

// A layout says how the lines along one axis are dealt out to the devices.
type layout struct {
	parts [3]int // 1 on the lines' own axis
	// Cuts fall after multiples of these, so that a tile's lines are all on one device.
	units [3]int
}

// layoutsOf returns the layout for each axis of a shape.
//
// Two axes lie in rows and then in columns. Three lie in slabs, of which there is one
// transposition too. If the devices outnumber those, they lie in pencils, with two.
func layoutsOf(s shape, devices int) (all [3]layout) {
	for a := range all {
		all[a] = layout{parts: [3]int{1, 1, 1}, units: [3]int{1, 1, 1}}
	}
	switch s.first {
	case 0:
		across, down := pencils(s, devices)
		all[2].parts[0], all[1].parts[0], all[0].parts[1] = across, across, across
		all[2].cut(1, s.field[1], down, 1)
		all[1].cut(2, s.spectrum[2], down, lanes)
		all[0].cut(2, s.spectrum[2], down, lanes)
	case 1:
		all[2].cut(1, s.field[1], devices, 1)
		all[1].cut(2, s.spectrum[2], devices, lanes)
	}
	return all
}

// cut divides the axis that the lanes lie along. Its unit is as wide as leaves the cuts near the
// even ones that other kernels have, but no less than some width.
func (l *layout) cut(axis, length, devices, least int) {
	suits := func(unit int) bool {
		units := length / (devices * unit)
		return units >= 16 || length%(devices*unit) == 0 && (units >= 4 || unit <= lanes)
	}
	unit := widest
	for unit > least && !suits(unit) {
		unit /= 2
	}
	if parts := min(devices, ceilDiv(length, unit)); parts > 1 {
		l.parts[axis], l.units[axis] = parts, unit
	}
}

// pencils returns the grid of devices on which the busiest has the least to do. Slabs have down = 1.
func pencils(s shape, devices int) (across, down int) {
	least := 0.0
	for q := 1; q <= min(devices, s.field[1]); q++ {
		p := min(devices/q, s.field[0], s.field[1])
		planes, columns := ceilDiv(s.field[0], p), ceilDiv(s.spectrum[2], lanes*q)*lanes
		cost := float64(planes*ceilDiv(s.field[1], q)*s.field[2] + planes*s.field[1]*columns + s.field[0]*ceilDiv(s.field[1], p)*columns)
		if q > 1 {
			cost *= 1.5 // for the second transposition
		}
		if q == 1 || cost < least {
			across, down, least = p, q, cost
		}
	}
	return across, down
}

// options returns those that put a range into the layout. The range has the axes from first
// on, and its items lie some steps apart.
func (l *layout) options(first int, steps [3]int) []celerity.TaskOption {
	var axes, multiples []int
	for a := first; a < len(l.parts); a++ {
		axis := a
		if l.parts[a] == 1 {
			axis = celerity.Uncut
		}
		axes, multiples = append(axes, axis), append(multiples, ceilDiv(l.units[a], steps[a]))
	}
	return []celerity.TaskOption{celerity.Place(celerity.NewMesh(l.parts[:]...), axes...), celerity.Stride(steps[first:]...), celerity.Multiple(multiples...)}
}

// deal says in a geometry how the transforms of a pass, on a box of lines, are dealt out to
// lanes and work groups. It returns the range and the options of the submit.
func deal[C Complex](g *geometry, l leg[C], lines grid.Box, cuts *layout, onGPUs bool) (grid.Box, []celerity.TaskOption) {
	// together returns the most indices of an axis that one group may have.
	together := func(axis int) int {
		if cuts.parts[axis] > 1 {
			return cuts.units[axis]
		}
		return lines.Len(axis)
	}
	beside := lastAxis // the axis with the nearest lines
	if l.axis == lastAxis {
		beside--
	}
	steps := [3]int{1, 1, 1}
	g.Width = lanes << (bits.Len(uint(slots/l.points)) - 1)
	if l.axis == lastAxis && l.runs*l.places > 1 {
		g.Width = min(g.Width, l.places)
		g.End, g.TileStep = l.places, g.Width
	} else {
		g.Width = min(g.Width, together(beside))
		g.Across[beside], g.End, g.TileStep, steps[beside] = 1, lines.Hi(beside), 1, g.Width
	}
	g.Shift, g.TilesPerRun = bits.Len(uint(ceilDiv(g.Width, lanes)-1)), ceilDiv(l.places, g.TileStep)
	lines = lines.With(l.axis, 0, l.runs*g.TilesPerRun)
	g.Last, g.Refills = [3]int{lines.Hi(0), lines.Hi(1), lines.Hi(2)}, 1

	if onGPUs {
		g.Crew = rowsShift
		return lines, cuts.options(0, steps)
	}
	// A group on a CPU takes several tiles, as long as that leaves enough groups for the threads.
	const fewGroups, mostRefills = 64, 32
	if lines.Len(beside) == 1 {
		beside = l.axis
	}
	tiles := lines.Count() / count(steps) / count(cuts.parts)
	most := min(mostRefills, tiles/fewGroups, together(beside)/steps[beside])
	for 2*g.Refills <= most { // a power of two divides the unit of a cut
		g.Refills *= 2
	}
	g.Next[beside] = steps[beside]
	steps[beside] *= g.Refills
	return lines, cuts.options(0, steps)
}
