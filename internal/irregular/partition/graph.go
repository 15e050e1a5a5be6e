package partition

import (
	"cmp"
	"slices"

	"github.com/celerity-go/celerity/internal/base/scratch"
	"github.com/celerity-go/celerity/internal/irregular/team"
)

// A graph is a member's vertices of an undirected graph, with their edges.
type graph struct {
	m       *team.Member
	cuts    team.Cuts
	weights []int
	// An edge leads to one of the member's vertices, counted from 0, or else to a number of its
	// own beyond those: see across.
	edges team.Rows[edge]
	far   []int32 // the vertex that each of those numbers stands for
	// post has asked the owners of the far vertices about them. Asked is the vertices that others have asked this member about.
	post  *team.Post
	asked []int32
}

type edge struct{ To, Weight int32 }

// arcs gives add the edges of a graph, each with the vertex that it leads from.
type arcs = func(add func(from int32, e edge))

// ByGraph cuts all sets at once, as METIS does: it merges neighbours until the graph is small,
// cuts that, and improves the cut on the way back. If the user's own order gives a cut that is
// as good, it keeps that. The sets together must have fewer than 2³¹ elements.
func ByGraph(m *team.Member, mesh Mesh) [][]int32 {
	g := graphOf(m, mesh)
	parts, natural := g.cut(), slices.Repeat([]int32{int32(m.Number)}, len(g.weights))
	if loads := team.All(m, sum(g.weights)); slices.Max(loads) <= mostLoad(loads) && g.crossing(natural) <= g.crossing(parts) {
		parts = natural
	}
	g.drop()
	return bySet(m, mesh, parts)
}

// bySet cuts a list for the vertices of a mesh's graph into one for each set.
func bySet(m *team.Member, mesh Mesh, parts []int32) [][]int32 {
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

// Load returns the weight of so many elements with so many entries in their rows, which is about
// what a kernel reads for them.
func Load(elements, entries int) int { return 2*elements + entries }

// graphOf has a vertex for each element. A member's vertices are its parts of the sets, one after
// another.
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
	weights := slices.Repeat([]int{Load(1, 0)}, hi-lo)
	for _, l := range mesh.Links {
		first := mesh.Sets[l.From][m.Number] + shifts[l.From][m.Number]
		for i := range l.Rows.Len() {
			weights[first+i-lo] += Load(0, len(l.Rows.Row(i)))
		}
	}
	return newGraph(m, cuts, weights, func(add func(int32, edge)) {
		for _, l := range mesh.Links {
			first, targets := mesh.Sets[l.From][m.Number]+shifts[l.From][m.Number], mesh.Sets[l.To]
			for i := range l.Rows.Len() {
				for _, target := range l.Rows.Row(i) {
					owner := m.Number
					if int(target) < targets[owner] || int(target) >= targets[owner+1] {
						owner = int(targets.Owner(int(target)))
					}
					if from, to := int32(first+i), target+int32(shifts[l.To][owner]); from != to {
						add(from, edge{to, 1})
						add(to, edge{from, 1})
					}
				}
			}
		}
	})
}

func newGraph(m *team.Member, cuts team.Cuts, weights []int, each arcs) *graph {
	g := &graph{m: m, cuts: cuts, weights: weights, edges: joined(team.Deal(m, cuts, each))}
	for i, e := range g.edges.Items {
		if e.To -= g.first(); uint(e.To) >= uint(len(weights)) {
			e.To, g.far = int32(len(weights)+len(g.far)), scratch.Append(g.far, e.To+g.first())
		}
		g.edges.Items[i] = e
	}
	g.post = team.PostTo(m, cuts, g.far)
	g.asked = team.Send(g.post, slices.Clone(g.far))
	return g
}

// joined joins the edges with the same ends.
func joined(edges team.Rows[edge]) team.Rows[edge] {
	const heaviest = 1<<30 - 1 // so that a sum of two does not overflow
	edges.Join(func(e edge) int32 { return e.To }, func(a, b edge) edge { return edge{a.To, min(a.Weight+b.Weight, heaviest)} })
	return edges
}

func (g *graph) drop() {
	scratch.Drop(g.weights)
	scratch.Drop(g.far, g.asked)
	g.edges.Drop()
	g.post.Drop()
}

func (g *graph) first() int32 { return int32(g.cuts[g.m.Number]) }

// end returns the vertex that an edge leads to, among those of all members.
func (g *graph) end(e edge) int32 {
	if beyond := int(e.To) - len(g.weights); beyond >= 0 {
		return g.far[beyond]
	}
	return g.first() + e.To
}

// across is given a value for each of the member's vertices. It returns a list in which To finds
// the value at the end of any edge, and reuses the memory of an earlier one, which may be nil.
func across[T any](g *graph, values, earlier []T) []T {
	first := g.first()
	far := team.Reply(g.post, team.Map(g.asked, func(v int32) T { return values[v-first] }))
	ends := slices.Grow(earlier[:0], len(values)+len(far))[:len(values)+len(far)]
	scratch.Move(ends[copy(ends, values):], far)
	return ends
}

// crossing returns the weight of the edges between parts, each counted twice.
func (g *graph) crossing(parts []int32) int {
	weight, ends := 0, across(g, parts, nil)
	for v, part := range parts {
		for _, e := range g.edges.Row(v) {
			if ends[e.To] != part {
				weight += int(e.Weight)
			}
		}
	}
	scratch.Drop(ends)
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
	coarse.drop()
	own := team.Lookup(g.m, coarse.cuts, parts, merged)
	scratch.Drop(parts, merged)
	g.refine(own)
	return own
}

// cutOnOneMember sends the graph to member 0. A graph without any geometry becomes dense as it
// shrinks, so only the heaviest edges of each vertex go.
func (g *graph) cutOnOneMember() []int32 {
	const mostEdges = 32
	var row []edge
	p := team.NewPost(g.m, make([]int32, len(g.weights)))
	weights := team.Send(p, slices.Clone(g.weights))
	cuts := team.CutsOf(g.m, len(weights))
	edges := team.Deal(g.m, cuts, func(add func(int32, edge)) {
		for v := range g.weights {
			row = append(row[:0], g.edges.Row(v)...)
			slices.SortStableFunc(row, func(a, b edge) int { return cmp.Compare(b.Weight, a.Weight) })
			for _, e := range row[:min(len(row), mostEdges)] {
				add(g.first()+int32(v), edge{g.end(e), e.Weight})
				add(g.end(e), edge{g.first() + int32(v), e.Weight})
			}
		}
	})
	return team.Reply(p, bisectRecursively(joined(edges), weights, g.m.Count))
}
