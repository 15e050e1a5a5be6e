package layout

import (
	"cmp"
	"slices"

	"github.com/celerity-go/celerity/internal/base/scratch"
	"github.com/celerity-go/celerity/internal/irregular/team"
)

// Sums says where the entries of a map put their terms, so that each target adds them up in the
// order of the user's numbering, however the mesh is cut.
//
// The elements of a block run one after another. So a target whose terms all come from one block,
// and in that order, takes them directly, as in a plain loop. Any other is shared: each of its
// terms has a slot of its own, and the slots are added up afterwards.
type Sums struct {
	// Shared target i has the position Targets[i], and the slots from Starts[i] up to Starts[i+1].
	Targets, Starts []int32
	// Of has the target of each slot. Last come the slots of terms for other devices' targets,
	// which are never added up.
	Of []Place
}

// Sources are some elements that a device runs, with their rows.
type Sources struct {
	Numbers []int32
	Targets team.Rows[int32] // positions
	// Blocks has the element where each block starts, and where the last ends. If it is
	// nil, no term is added directly.
	Blocks []int32
}

// PlanSums plans for a device that has so many targets, then some ghosts, and slots from the position
// first on. Among the sources' Targets it replaces each that takes no term directly by the term's slot.
func PlanSums(m *team.Member, targets int, ghosts Ghosts, first int, all []Sources) (s Sums) {
	rows := findShared(targets, all)
	for at, row := range rows {
		if row != direct {
			rows[at], s.Targets = int32(len(s.Targets)), scratch.Append(s.Targets, int32(at))
		}
	}
	type term struct{ number, sources, entry int32 }
	terms := team.Group(len(s.Targets), func(add func(int32, term)) {
		for i, sources := range all {
			for e, number := range sources.Numbers {
				for j, at := range sources.Targets.Row(e) {
					if int(at) < targets && rows[at] != direct {
						add(rows[at], term{number, int32(i), int32(sources.Targets.Start(e) + j)})
					}
				}
			}
		}
	})
	scratch.Drop(rows)
	defer terms.Drop()
	for row, at := range s.Targets {
		slices.SortFunc(terms.Row(row), func(a, b term) int { return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.entry, b.entry)) })
		for range terms.Row(row) {
			s.Of = scratch.Append(s.Of, Place{int32(m.Number), at})
		}
	}
	for _, sources := range all {
		for i, at := range sources.Targets.Items {
			if int(at) >= targets {
				sources.Targets.Items[i], s.Of = int32(first+len(s.Of)), scratch.Append(s.Of, ghosts[int(at)-targets])
			}
		}
	}
	for slot, t := range terms.Items {
		all[t.sources].Targets.Items[t.entry] = int32(first + slot)
	}
	s.Starts = team.Map(terms.Starts, func(slot int) int32 { return int32(first + slot) })
	return s
}

// These are the two kinds of target.
const direct, shared = -1, 0

// findShared returns the kind of each target. It also counts one as shared if an element names it
// twice, since a kernel may add those terms in either order.
func findShared(targets int, all []Sources) []int32 {
	type source struct{ block, number int32 } // the blocks count from 1
	kinds, latest := slices.Repeat([]int32{direct}, targets), make([]source, targets)
	defer scratch.Drop(latest)
	block := int32(0)
	for _, sources := range all {
		blocks := sources.Blocks
		for e, number := range sources.Numbers {
			if len(blocks) > 0 && int(blocks[0]) == e {
				blocks, block = blocks[1:], block+1
			}
			for _, at := range sources.Targets.Row(e) {
				if int(at) >= targets {
					continue
				}
				if before := latest[at]; sources.Blocks == nil || before.block != 0 && (before.block != block || before.number >= number) {
					kinds[at] = shared
				}
				latest[at] = source{block, number}
			}
		}
	}
	return kinds
}
