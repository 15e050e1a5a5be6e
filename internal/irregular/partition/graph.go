package partition

import (
	"cmp"
	"slices"

	"github.com/celerity-go/celerity/internal/irregular/team"
)

// A graph is a member's vertices of an undirected graph, with their edges.
type graph struct {
	m       *team.Member
	cuts    team.Cuts
	weights []int
	edges   team.Rows[edge]
	// post has asked the owners of other members' vertices about the far end of each edge that
	// leads there. Asked is the vertices that others have asked this member about.
	post  *team.Post
	asked []int32
}

type edge struct{ To, Weight int32 }

// An arc is an edge that is on its way to the owner of From.
type arc struct {
	From int32
	edge
}

// ByGraph cuts all sets at once, as METIS does: it merges neighbours until the graph is small,
// cuts that, and improves the cut on the way back. If the user's own order gives a cut that is
// as good, it keeps that. The sets together must have fewer than 2³¹ elements.
func ByGraph(m *team.Member, mesh Mesh) [][]int32 {
	g := graphOf(m, mesh)
	parts, natural := g.cut(), slices.Repeat([]int32{int32(m.Number)}, len(g.weights))
	if loads := team.All(m, sum(g.weights)); slices.Max(loads) <= mostLoad(loads) && g.crossing(natural) <= g.crossing(parts) {
		parts = natural
	}
	return team.Map(mesh.Sets, func(set team.Cuts) (own []int32) {
		lo, hi := set.Of(m)
		own, parts = parts[:hi-lo], parts[hi-lo:]
		return own
	})
}

func sum(numbers []int) (total int) {
	for _, n := range numbers {
		total += n
	}
	return total
}

// graphOf has a vertex for each element. A member's vertices are its parts of the sets, one after
// another. An element weighs as much as a kernel reads for it.
func graphOf(m *team.Member, mesh Mesh) *graph {
	cuts := make(team.Cuts, m.Count+1)
	shifts := make([][]int, len(mesh.Sets)) // from an element's number to its vertex, by member
	for d := range m.Count {
		cuts[d+1] = cuts[d]
		for s, set := range mesh.Sets {
			shifts[s] = append(shifts[s], cuts[d+1]-set[d])
			cuts[d+1] += set[d+1] - set[d]
		}
	}
	lo, hi := cuts.Of(m)
	weights, entries := slices.Repeat([]int{2}, hi-lo), 0
	for _, l := range mesh.Links {
		entries += len(l.Rows.Items)
	}
	arcs := make([]arc, 0, 2*entries)
	for _, l := range mesh.Links {
		first := mesh.Sets[l.From][m.Number] + shifts[l.From][m.Number]
		for i := range l.Rows.Len() {
			weights[first+i-lo] += len(l.Rows.Row(i))
			for _, target := range l.Rows.Row(i) {
				from, to := int32(first+i), target+int32(shifts[l.To][mesh.Sets[l.To].Owner(int(target))])
				if from != to {
					arcs = append(arcs, arc{from, edge{to, 1}}, arc{to, edge{from, 1}})
				}
			}
		}
	}
	return newGraph(m, cuts, weights, arcs)
}

func newGraph(m *team.Member, cuts team.Cuts, weights []int, arcs []arc) *graph {
	arcs = team.Send(team.NewPost(m, team.Map(arcs, func(a arc) int32 { return cuts.Owner(int(a.From)) })), arcs)
	g := &graph{m: m, cuts: cuts, weights: weights, edges: edgesOf(arcs, cuts[m.Number], len(weights))}
	var far []int32
	for _, e := range g.edges.Items {
		if !g.owns(e.To) {
			far = append(far, e.To)
		}
	}
	g.post = team.PostTo(m, cuts, far)
	g.asked = team.Send(g.post, far)
	return g
}

// edgesOf sorts arcs by their vertices, which count from first, and joins those with the same ends.
func edgesOf(arcs []arc, first, vertices int) team.Rows[edge] {
	all := team.Group(vertices, func(add func(int32, edge)) {
		for _, a := range arcs {
			add(a.From-int32(first), a.edge)
		}
	})
	const heaviest = 1<<30 - 1 // so that a sum of two does not overflow
	joined := all.Join(func(e edge) int32 { return e.To }, func(a, b edge) edge { return edge{a.To, min(a.Weight+b.Weight, heaviest)} })
	joined.Items = slices.Clone(joined.Items)
	return joined
}

func (g *graph) first() int32 { return int32(g.cuts[g.m.Number]) }

func (g *graph) owns(v int32) bool { return uint32(v-g.first()) < uint32(len(g.weights)) }

// across takes a value for each of the member's vertices, and returns that at the far end of each edge.
func across[T any](g *graph, values []T) team.Rows[T] {
	first := g.first()
	far := team.Reply(g.post, team.Map(g.asked, func(v int32) T { return values[v-first] }))
	ends := team.Rows[T]{Starts: g.edges.Starts, Items: make([]T, len(g.edges.Items))}
	for i, e := range g.edges.Items {
		if v := uint32(e.To - first); v < uint32(len(values)) {
			ends.Items[i] = values[v]
		} else {
			ends.Items[i], far = far[0], far[1:]
		}
	}
	return ends
}

// crossing returns the weight of the edges between parts, each counted twice.
func (g *graph) crossing(parts []int32) int {
	weight, ends := 0, across(g, parts)
	for v, part := range parts {
		for i, e := range g.edges.Row(v) {
			if ends.Row(v)[i] != part {
				weight += int(e.Weight)
			}
		}
	}
	return team.Sum(g.m, weight)
}

// A graph with no more than so many vertices for each device is cut by one member.
const (
	smallPerDevice = 128
	smallAtLeast   = 2048
)

// cut returns the part of each vertex.
func (g *graph) cut() []int32 {
	if g.cuts.Len() <= max(smallPerDevice*g.m.Count, smallAtLeast) {
		return g.cutOnOneMember()
	}
	coarse, merged := g.coarsen()
	var parts []int32
	if shrinks := coarse.cuts.Len() < g.cuts.Len()-g.cuts.Len()/10; shrinks {
		parts = coarse.cut()
	} else {
		parts = coarse.cutOnOneMember()
	}
	parts = team.Lookup(g.m, coarse.cuts, parts, merged)
	g.refine(parts)
	return parts
}

// cutOnOneMember sends the graph to member 0. A graph without any geometry becomes dense as it
// shrinks, so only the heaviest edges of each vertex go.
func (g *graph) cutOnOneMember() []int32 {
	const mostEdges = 32
	var arcs []arc
	for v := range g.weights {
		row := slices.Clone(g.edges.Row(v))
		slices.SortStableFunc(row, func(a, b edge) int { return cmp.Compare(b.Weight, a.Weight) })
		for _, e := range row[:min(len(row), mostEdges)] {
			arcs = append(arcs, arc{g.first() + int32(v), e})
		}
	}
	p := team.NewPost(g.m, make([]int32, len(g.weights)))
	weights, arcs := team.Send(p, g.weights), team.Send(team.NewPost(g.m, make([]int32, len(arcs))), arcs)
	for _, a := range arcs {
		arcs = append(arcs, arc{a.To, edge{a.From, a.Weight}})
	}
	return team.Reply(p, bisectRecursively(edgesOf(arcs, 0, len(weights)), weights, g.m.Count))
}
