package partition

import (
	"cmp"
	"slices"

	"github.com/celerity-go/celerity/internal/base/digest"
	"github.com/celerity-go/celerity/internal/base/scratch"
	"github.com/celerity-go/celerity/internal/irregular/team"
)

// coarsen merges each vertex with a neighbour. It returns the graph of the merged vertices, and the
// one that each vertex has become a part of.
func (g *graph) coarsen() (coarse *graph, merged []int32) {
	m, first := g.m, g.first()
	// The choices form trees, each of which ends in two vertices that have chosen each other.
	labels := g.choosePartners()
	backs := team.Lookup(m, g.cuts, labels, labels)
	for v, back := range backs {
		if self := first + int32(v); back == self {
			labels[v] = min(labels[v], self)
		}
	}
	scratch.Drop(backs)
	for range 2 { // a deeper tree falls into several parts
		scratch.Move(labels, team.Lookup(m, g.cuts, labels, labels))
	}

	byLabel := make([]int, len(g.weights))
	team.Scatter(m, g.cuts, func(add func(int32, int)) {
		for v, label := range labels {
			add(label, g.weights[v])
		}
	}, func(label int32, weight int) { byLabel[label] += weight })
	numbers, weights := make([]int32, len(byLabel)), byLabel[:0]
	for label, weight := range byLabel {
		if numbers[label] = int32(len(weights)); weight > 0 {
			weights = append(weights, weight)
		}
	}
	scratch.Drop(byLabel[len(weights):])
	cuts := team.CutsOf(m, len(weights))
	for label := range numbers {
		numbers[label] += int32(cuts[m.Number])
	}
	merged = team.Lookup(m, g.cuts, numbers, labels)
	scratch.Drop(numbers, labels)

	ends := across(g, merged, nil)
	defer scratch.Drop(ends)
	return newGraph(m, cuts, weights, func(add func(int32, edge)) {
		for v, from := range merged {
			for _, e := range g.edges.Row(v) {
				if to := ends[e.To]; to != from {
					add(from, edge{to, e.Weight})
				}
			}
		}
	}), merged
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
	ends, partners, single := across(g, own, nil), make([]int32, len(own)), int32(-1)
	for v := range partners {
		self, best := g.first()+int32(v), float32(0)
		partners[v] = self
		for _, e := range g.edges.Row(v) {
			other, to := ends[e.To], g.end(e)
			luck := 1 + float32(digest.Mix(uint64(min(self, to)), uint64(max(self, to)))>>40)/(1<<26)
			rating := luck * float32(e.Weight) / (own[v].Weight * other.Weight)
			if rating > best && other.Weight+other.Edges*own[v].Weight <= heaviest {
				partners[v], best = to, rating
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
	scratch.Drop(own, ends)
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
	var ends []int32
	for round := range rounds {
		ends = across(g, parts, ends)
		loads := g.loads(parts)
		most := mostLoad(loads)
		var moves []move
		for v, part := range parts {
			row := g.edges.Row(v)
			if !slices.ContainsFunc(row, func(e edge) bool { return ends[e.To] != part }) {
				continue
			}
			for _, e := range row {
				ties[ends[e.To]] += int(e.Weight)
			}
			best := move{Vertex: int32(v), Gain: -1, Weight: g.weights[v]}
			for _, e := range row {
				to := ends[e.To]
				if gain := ties[to] - ties[part]; to != part && to > part == (round%2 == 0) && gain > best.Gain {
					best.To, best.Gain = to, gain
				}
			}
			for _, e := range row {
				ties[ends[e.To]] = 0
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
	scratch.Drop(ends)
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
	moves = team.Send(p, slices.Clone(moves))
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
