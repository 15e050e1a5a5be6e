// Package layout puts the elements that each device has been given into an order, and works out
// what the device needs from others. It runs on the members of a team.
//
// A device's elements of a set lie in blocks. A block is a compact piece of the mesh that fits a
// cache. If a map with rows of one length leads from the set, the elements of a block are in the
// user's order, so that they can add directly: see Sums. The blocks that need nothing from other
// devices, the interior, come before those of the border.
package layout

import (
	"math/bits"
	"slices"

	"github.com/celerity-go/celerity/internal/base/scratch"
	"github.com/celerity-go/celerity/internal/irregular/partition"
	"github.com/celerity-go/celerity/internal/irregular/team"
)

// A Place is where an element lies: at a position among the elements of a device.
type Place struct{ Device, At int32 }

// A Set is a device's elements of a set.
type Set struct {
	Numbers  []int32 // the user's, by position
	Origins  []int32 // the numbers that they had in the mesh, if those were others
	Blocks   []int32 // the position where each block starts, and where the last ends
	Interior int     // how many of the blocks are
}

// A Map is the rows of a device's elements, by position.
type Map struct {
	// Targets has positions too. Those beyond the device's own elements count through the Ghosts.
	Targets team.Rows[int32]
	Ghosts  Ghosts
	Weights team.Cargo
}

// Arrange brings each element to its device, with its rows, and gives it a position there. It takes
// all the lists. If the mesh is not in the user's numbering, numbers has that for each set.
func Arrange(m *team.Member, mesh partition.Mesh, devices, numbers [][]int32, ordering Ordering) ([]Set, []Map) {
	// Until the order is found, the position of an element is that of its arrival.
	sets, posts, arrived := make([]Set, len(mesh.Sets)), make([]*team.Post, len(mesh.Sets)), make([][]int32, len(mesh.Sets))
	for s, cuts := range mesh.Sets {
		posts[s] = team.NewPost(m, devices[s])
		arrived[s] = team.Send(posts[s], team.Count(cuts.Of(m)))
		if sets[s].Numbers = arrived[s]; numbers != nil {
			sets[s].Numbers, sets[s].Origins = team.Send(posts[s], numbers[s]), arrived[s]
		}
	}
	maps, far := make([]Map, len(mesh.Links)), make([][]int32, len(mesh.Links))
	for i, l := range mesh.Links {
		if l.Weights != nil {
			l.Weights.Send(posts[l.From], l.Rows.Shape)
		}
		maps[i] = Map{Targets: team.SendRows(posts[l.From], l.Rows), Weights: l.Weights}
		if len(arrived[l.To]) < mesh.Sets[l.To].Len() {
			far[i] = localise(maps[i].Targets.Items, arrived[l.To])
		}
	}

	orders := ordering(sets, mesh.Links, maps)
	for s, order := range orders {
		positions := make([]int32, len(order))
		for at, i := range order {
			positions[i] = int32(at)
		}
		places := team.Reply(posts[s], team.Map(positions, func(at int32) Place { return Place{int32(m.Number), at} }))
		for i, l := range mesh.Links {
			if l.To == s {
				maps[i].reposition(m, positions, team.Lookup(m, mesh.Sets[s], places, far[i]))
			}
		}
		posts[s].Drop()
		scratch.Drop(places)
		scratch.Drop(positions)
		for _, list := range [][]int32{sets[s].Numbers, sets[s].Origins} {
			if list != nil {
				scratch.Move(list, team.Map(order, func(i int32) int32 { return list[i] }))
			}
		}
	}
	for i, l := range mesh.Links {
		old := maps[i].Targets
		maps[i].Targets = old.Pick(orders[l.From])
		if scratch.Drop(old.Items); l.Weights != nil {
			l.Weights.Reorder(old.Shape, orders[l.From])
		}
		scratch.Drop(old.Starts)
	}
	scratch.Drop(far...)
	scratch.Drop(orders...)
	return sets, maps
}

// localise replaces each of some targets by its index in a sorted list of own elements. It returns the
// targets that the list lacks, whose indices count on from its end.
func localise(targets, own []int32) (far []int32) {
	// A bucket has the own elements that differ only in their last bits, which are mostly few.
	var lowest, span int32
	if len(own) > 0 {
		lowest, span = own[0], own[len(own)-1]-own[0]+1
	}
	shift := bits.Len(uint(int(span) / max(len(own), 1)))
	buckets := make([]int32, int(span)>>shift+2)
	defer scratch.Drop(buckets)
	for _, n := range own {
		buckets[(n-lowest)>>shift+1]++
	}
	for b := 1; b < len(buckets); b++ {
		buckets[b] += buckets[b-1]
	}
	for i, n := range targets {
		if uint32(n-lowest) < uint32(span) {
			b := (n - lowest) >> shift
			if at, found := slices.BinarySearch(own[buckets[b]:buckets[b+1]], n); found {
				targets[i] = buckets[b] + int32(at)
				continue
			}
		}
		targets[i], far = ^n, scratch.Append(far, n)
	}
	slices.Sort(far)
	far = slices.Compact(far)
	for i, n := range targets {
		if n < 0 {
			at, _ := slices.BinarySearch(far, ^n)
			targets[i] = int32(len(own) + at)
		}
	}
	return far
}

// reposition moves the targets to their new positions, and takes the places of those that are far.
func (x *Map) reposition(m *team.Member, positions []int32, far []Place) {
	x.Ghosts = GhostsOf(m, far)
	ofFar := x.Ghosts.Positions(m, len(positions), far)
	for i, at := range x.Targets.Items {
		if int(at) < len(positions) {
			x.Targets.Items[i] = positions[at]
		} else {
			x.Targets.Items[i] = ofFar[int(at)-len(positions)]
		}
	}
	scratch.Drop(ofFar)
}
