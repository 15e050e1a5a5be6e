// Package partition gives each element of a mesh to a device, so that the devices have equal
// work and few elements need one another's.
//
// All of it runs on the members of a team. Each starts with an even part of each set, in the
// user's numbering, and gets back the devices of that part. None holds much more than its part.
package partition

import (
	"math"
	"slices"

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
	Weights  []float64        // nil, or one for each of Rows.Items
	Fixed    bool             // all its rows have one length
	Weighted bool             // it has weights on any member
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
	most := mostLinks(m, l, targets)
	p, first, sources := team.PostTo(m, targets, l.Rows.Items), int32(targets[m.Number]), make([]int, len(ofTargets))
	asked := team.Send(p, l.Rows.Items)
	for _, target := range asked {
		sources[target-first]++
	}
	linked := team.Rows[int32]{Starts: l.Rows.Starts, Items: team.Reply(p, team.Map(asked, func(target int32) int32 {
		if sources[target-first] > most {
			return math.MaxInt32
		}
		return ofTargets[target-first]
	}))}
	for i := range lowest {
		for _, d := range linked.Row(i) {
			lowest[i] = min(lowest[i], d)
		}
	}
}

func followSources(m *team.Member, mesh Mesh, l *Link, ofSources, lowest []int32) {
	linked, most := make([]int32, 0, len(l.Rows.Items)), mostLinks(m, l, mesh.Sets[l.From])
	for i, d := range ofSources {
		if len(l.Rows.Row(i)) > most {
			d = math.MaxInt32
		}
		for range l.Rows.Row(i) {
			linked = append(linked, d)
		}
	}
	p, first := team.PostTo(m, mesh.Sets[l.To], l.Rows.Items), mesh.Sets[l.To][m.Number]
	linked = team.Send(p, linked)
	for i, target := range team.Send(p, l.Rows.Items) {
		lowest[int(target)-first] = min(lowest[int(target)-first], linked[i])
	}
}
