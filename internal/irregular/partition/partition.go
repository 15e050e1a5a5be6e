// Package partition gives each element of a mesh to a device, so that the devices have equal
// work and few elements need one another's.
//
// All of it runs on the members of a team. Each starts with an even part of each set, in the
// user's numbering, and gets back the devices of that part. None holds much more than its part.
package partition

import (
	"math"
	"slices"

	"github.com/celerity-go/celerity/internal/base/scratch"
	"github.com/celerity-go/celerity/internal/irregular/team"
)

// A Mesh is a member's part of some sets and of the links between them.
type Mesh struct {
	Sets  []team.Cuts
	Links []Link
}

// A Link is a map from one set to another.
type Link struct {
	From, To int
	Rows     team.Rows[int32] // the targets of the member's part of From
	Weights  team.Cargo       // nil on all members, or one for each of Rows.Items
	Fixed    bool             // all its rows have one length
}

// Follow completes the devices of the sets, of which some are known. An element goes to the
// lowest device among those that it is linked with, so all that cross a cut lie on one side of it.
// One without links stays with its member.
func Follow(m *team.Member, mesh Mesh, devices [][]int32, known []bool) {
	for slices.Contains(known, false) {
		// A set with few elements, such as the materials of cells, would be a bad one to follow.
		var best *Link
		leader := -1
		for i, l := range mesh.Links {
			set := l.To
			if known[l.From] {
				set = l.From
			}
			if known[l.From] != known[l.To] && (best == nil || mesh.Sets[set].Len() > mesh.Sets[leader].Len()) {
				best, leader = &mesh.Links[i], set
			}
		}
		set := slices.Index(known, false)
		if best != nil {
			set = best.From + best.To - leader
		}
		lo, hi := mesh.Sets[set].Of(m)
		lowest := slices.Repeat([]int32{math.MaxInt32}, hi-lo)
		switch {
		case best == nil:
		case leader == best.To:
			followTargets(m, mesh, best, devices[leader], lowest)
		default:
			followSources(m, mesh, best, devices[leader], lowest)
		}
		for i, d := range lowest {
			if d == math.MaxInt32 {
				lowest[i] = int32(m.Number)
			}
		}
		devices[set], known[set] = lowest, true
	}
}

// mostLinks returns how many links an element of a set may have and still be followed. One with more is
// a hub, such as an unknown that every row has, and its device would get all that is linked to it.
func mostLinks(m *team.Member, l *Link, set team.Cuts) int {
	return 32 + 8*team.Sum(m, len(l.Rows.Items))/max(set.Len(), 1)
}

func followTargets(m *team.Member, mesh Mesh, l *Link, ofTargets, lowest []int32) {
	targets := mesh.Sets[l.To]
	most, leading := mostLinks(m, l, targets), make([]int32, len(ofTargets))
	team.Scatter(m, targets, func(add func(int32, struct{})) {
		for _, target := range l.Rows.Items {
			add(target, struct{}{})
		}
	}, func(target int32, _ struct{}) { leading[target] = min(leading[target], math.MaxInt32-1) + 1 })
	for target, sources := range leading {
		if leading[target] = ofTargets[target]; int(sources) > most {
			leading[target] = math.MaxInt32
		}
	}
	linked := team.Rows[int32]{Shape: l.Rows.Shape, Items: team.Lookup(m, targets, leading, l.Rows.Items)}
	for i := range lowest {
		for _, d := range linked.Row(i) {
			lowest[i] = min(lowest[i], d)
		}
	}
	scratch.Drop(leading, linked.Items)
}

func followSources(m *team.Member, mesh Mesh, l *Link, ofSources, lowest []int32) {
	most := mostLinks(m, l, mesh.Sets[l.From])
	team.Scatter(m, mesh.Sets[l.To], func(add func(target, device int32)) {
		for i, d := range ofSources {
			if row := l.Rows.Row(i); len(row) <= most {
				for _, target := range row {
					add(target, d)
				}
			}
		}
	}, func(target, d int32) { lowest[target] = min(lowest[target], d) })
}
