package layout

import (
	"cmp"
	"slices"

	"github.com/celerity-go/celerity/internal/irregular/team"
)

// Sums says where the entries of a map put their terms, so that each target adds them up in the
// order of the user's numbering, however the mesh is cut.
//
// The elements of a block run one after another, in that order. So a target whose terms all come
// from one block takes them directly, as in a plain loop. Any other is shared: each of its terms
// has a slot of its own, and the slots are added up afterwards.
type Sums struct {
	// Slots has, for each of the Sources and each entry, the position of its target or of its slot.
	Slots [][]int32
	// Shared target i has the position Targets[i], and the slots from Starts[i] up to Starts[i+1].
	Targets, Starts []int32
	// Of has the target of each slot. Last come the slots of terms for other devices' targets,
	// which are never added up.
	Of []Place
}

// Sources are some elements that a device runs, with their rows.
type Sources struct {
	Numbers []int32
	Targets team.Rows[Place]
	// Blocks has the element where each block starts, and where the last ends. If it is
	// nil, no term is added directly.
	Blocks []int32
}

// PlanSums plans for a device that has so many targets, and slots from the position first on.
func PlanSums(m *team.Member, targets, first int, all []Sources) Sums {
	device, shared := int32(m.Number), findShared(int32(m.Number), targets, all)
	s := Sums{Slots: make([][]int32, len(all))}
	rows := make([]int32, targets) // of the shared targets, in Targets
	for at, isShared := range shared {
		if isShared {
			rows[at], s.Targets = int32(len(s.Targets)), append(s.Targets, int32(at))
		}
	}
	type term struct{ number, sources, entry int32 }
	terms := team.Group(len(s.Targets), func(add func(int32, term)) {
		for i, sources := range all {
			for e, number := range sources.Numbers {
				for j, p := range sources.Targets.Row(e) {
					if p.Device == device && shared[p.At] {
						add(rows[p.At], term{number, int32(i), int32(sources.Targets.Starts[e] + j)})
					}
				}
			}
		}
	})
	for row, at := range s.Targets {
		for range terms.Row(row) {
			s.Of = append(s.Of, Place{device, at})
		}
	}
	for i, sources := range all {
		s.Slots[i] = team.Map(sources.Targets.Items, func(p Place) int32 {
			if p.Device == device {
				return p.At
			}
			s.Of = append(s.Of, p)
			return int32(first + len(s.Of) - 1)
		})
	}
	for row := range s.Targets {
		slices.SortFunc(terms.Row(row), func(a, b term) int { return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.entry, b.entry)) })
	}
	for slot, t := range terms.Items {
		s.Slots[t.sources][t.entry] = int32(first + slot)
	}
	s.Starts = team.Map(terms.Starts, func(slot int) int32 { return int32(first + slot) })
	return s
}

// findShared also counts a target as shared if one element names it twice, since a kernel may add
// those terms in either order.
func findShared(device int32, targets int, all []Sources) []bool {
	shared := make([]bool, targets)
	latest := make([]int32, targets) // the last element with a term for each, counted from 1
	element := int32(0)
	for _, sources := range all {
		blocks, startOfBlock := sources.Blocks, element+1
		for e := range sources.Numbers {
			element++
			if len(blocks) > 0 && int(blocks[0]) == e {
				blocks, startOfBlock = blocks[1:], element
			}
			for _, p := range sources.Targets.Row(e) {
				if p.Device != device {
					continue
				}
				before := latest[p.At]
				if sources.Blocks == nil || before == element || before != 0 && before < startOfBlock {
					shared[p.At] = true
				}
				latest[p.At] = element
			}
		}
	}
	return shared
}
