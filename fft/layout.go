package fft

import (
	"github.com/celerity-go/celerity/celerity"
)

// widest is the most lines that cuts keep together. Longer rows of a tile gain little.
const widest = 8 * lanes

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
	const fewUnits = 16
	unit := widest
	for unit > least && length%(devices*unit) != 0 && length < fewUnits*devices*unit {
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
