package partition

import (
	"cmp"
	"slices"

	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/irregular/team"
)

// coarsen merges each vertex with a neighbour. It returns the graph of the merged vertices, and the
// one that each vertex has become a part of.
func (g *graph) coarsen() (coarse *graph, merged []int32) {
	m, first := g.m, g.first()
	// The choices form trees, each of which ends in two vertices that have chosen each other.
	labels := g.choosePartners()
	for v, back := range team.Lookup(m, g.cuts, labels, labels) {
		if self := first + int32(v); back == self {
			labels[v] = min(labels[v], self)
		}
	}
	for range 2 { // a deeper tree falls into several parts
		labels = team.Lookup(m, g.cuts, labels, labels)
	}

	p := team.PostTo(m, g.cuts, labels)
	arrived, arrivedWeights := team.Send(p, labels), team.Send(p, g.weights)
	byLabel := make([]int, len(g.weights))
	for i, label := range arrived {
		byLabel[label-first] += arrivedWeights[i]
	}
	numbers, weights := make([]int32, len(byLabel)), []int{}
	for label, weight := range byLabel {
		if numbers[label] = int32(len(weights)); weight > 0 {
			weights = append(weights, weight)
		}
	}
	cuts := team.CutsOf(m, len(weights))
	merged = team.Reply(p, team.Map(arrived, func(label int32) int32 { return int32(cuts[m.Number]) + numbers[label-first] }))

	var arcs []arc
	ends := across(g, merged)
	for v, from := range merged {
		for i, to := range ends.Row(v) {
			if to != from {
				arcs = append(arcs, arc{from, edge{to, g.edges.Row(v)[i].Weight}})
			}
		}
	}
	return newGraph(m, cuts, weights, arcs), merged
}

// choosePartners returns the neighbour that each vertex is tied to most closely for their weights.
// None is chosen that would be too heavy if all its neighbours did so. Vertices that are left
// without a choice pair off as they come.
func (g *graph) choosePartners() []int32 {
	type vertex struct{ Weight, Edges float32 }
	own := make([]vertex, len(g.weights))
	for v, weight := range g.weights {
		own[v] = vertex{float32(weight), float32(len(g.edges.Row(v)))}
	}
	heaviest := float32(team.Sum(g.m, sum(g.weights))) / float32(8*g.m.Count)
	ends, partners, single := across(g, own), make([]int32, len(own)), int32(-1)
	for v := range partners {
		self, best := g.first()+int32(v), float32(0)
		partners[v] = self
		for i, e := range g.edges.Row(v) {
			other := ends.Row(v)[i]
			luck := 1 + float32(digest.Mix(uint64(min(self, e.To)), uint64(max(self, e.To)))>>40)/(1<<26)
			rating := luck * float32(e.Weight) / (own[v].Weight * other.Weight)
			if rating > best && other.Weight+other.Edges*own[v].Weight <= heaviest {
				partners[v], best = e.To, rating
			}
		}
		switch {
		case best > 0 || 2*own[v].Weight > heaviest:
		case single < 0:
			single = self
		default:
			partners[v], single = single, -1
		}
	}
	return partners
}

// mostLoad returns the weight up to which a part counts as balanced.
func mostLoad(loads []int) int { return sum(loads) / len(loads) * 103 / 100 }

// A move is the wish of a vertex to go to another part.
type move struct {
	Vertex, To   int32
	Gain, Weight int
}

// refine moves vertices to the parts that they have the most edges to. Two neighbours must not
// change places, so the moves of a round all go to higher parts, or all to lower ones. Moves that
// gain nothing are made by chance, since they lead to others that do.
func (g *graph) refine(parts []int32) {
	const rounds = 10
	m := g.m
	ties := make([]int, m.Count)
	for round := range rounds {
		loads, ends := g.loads(parts), across(g, parts)
		most := mostLoad(loads)
		var moves []move
		for v, part := range parts {
			row := ends.Row(v)
			if !slices.ContainsFunc(row, func(other int32) bool { return other != part }) {
				continue
			}
			for i, other := range row {
				ties[other] += int(g.edges.Row(v)[i].Weight)
			}
			best := move{Vertex: int32(v), Gain: -1, Weight: g.weights[v]}
			for _, to := range row {
				if gain := ties[to] - ties[part]; to != part && to > part == (round%2 == 0) && gain > best.Gain {
					best.To, best.Gain = to, gain
				}
			}
			for _, other := range row {
				ties[other] = 0
			}
			lucky := digest.Mix(uint64(round), uint64(g.first())+uint64(v))>>63 == 0
			if best.Gain > 0 || best.Gain == 0 && (lucky || loads[part] > most) {
				moves = append(moves, best)
			}
		}
		for i, granted := range grant(m, moves, most-loads[m.Number]) {
			if granted {
				parts[moves[i].Vertex] = moves[i].To
			}
		}
	}
}

// loads returns the weight of each part.
func (g *graph) loads(parts []int32) []int {
	own := make([][]int, g.m.Count)
	for v, part := range parts {
		if own[part] == nil {
			own[part] = []int{0}
		}
		own[part][0] += g.weights[v]
	}
	return team.All(g.m, sum(slices.Concat(team.Swap(g.m, own)...)))
}

// grant has the member with the number of each part admit the best moves that it has room for.
func grant(m *team.Member, moves []move, room int) []bool {
	p := team.NewPost(m, team.Map(moves, func(wish move) int32 { return wish.To }))
	moves = team.Send(p, moves)
	order, granted := make([]int, len(moves)), make([]bool, len(moves))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(moves[b].Gain, moves[a].Gain) })
	for _, i := range order {
		if granted[i] = moves[i].Weight <= room; granted[i] {
			room -= moves[i].Weight
		}
	}
	return team.Reply(p, granted)
}
