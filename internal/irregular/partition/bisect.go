package partition

import (
	"container/heap"
	"slices"

	"github.com/celerity-go/celerity/internal/irregular/team"
)

// A bisector cuts a small graph, which one member has all of.
type bisector struct {
	edges   team.Rows[edge]
	weights []int
	parts   []int32

	// These describe the current cut of the vertices of one part.
	vertices []int32
	sides    []uint8
	gains    []int // by how much the cut would shrink if the vertex changed sides
	locked   []bool
	excess   int // the weight that side 0 has too much
	cut      int
}

// bisectRecursively returns the part of each vertex, from 0 up to count.
func bisectRecursively(edges team.Rows[edge], weights []int, count int) []int32 {
	n := len(weights)
	b := bisector{edges: edges, weights: weights, parts: make([]int32, n), sides: make([]uint8, n), gains: make([]int, n), locked: make([]bool, n)}
	b.divide(team.Count(0, n), group{0, count})
	return b.parts
}

// divide shares some vertices, which are in the first part of a group, among all its parts.
func (b *bisector) divide(vertices []int32, g group) {
	if g.hi-g.lo == 1 || len(vertices) == 0 {
		return
	}
	const tries = 12
	total := 0
	for _, v := range vertices {
		total += b.weights[v]
	}
	var best score
	var halves [2][]int32
	for try := range min(tries, len(vertices)) {
		b.vertices = vertices
		b.excess, b.cut = -int(int64(total)*int64(g.middle()-g.lo)/int64(g.hi-g.lo)), 0
		found := b.growFrom(vertices[try*len(vertices)/min(tries, len(vertices))], total/400)
		if try == 0 || found.beats(best) {
			best, halves = found, [2][]int32{}
			for _, v := range vertices {
				halves[b.sides[v]] = append(halves[b.sides[v]], v)
			}
		}
	}
	for _, v := range halves[1] {
		b.parts[v] = int32(g.middle())
	}
	b.divide(halves[0], group{g.lo, g.middle()})
	b.divide(halves[1], group{g.middle(), g.hi})
}

// A score judges a cut: first by how far its imbalance is beyond what is tolerated.
type score struct{ imbalance, cut int }

func (s score) beats(o score) bool {
	return s.imbalance < o.imbalance || s.imbalance == o.imbalance && s.cut < o.cut
}

func (b *bisector) score(tolerance int) score {
	return score{max(b.excess-tolerance, -b.excess-tolerance, 0), b.cut}
}

// growFrom starts side 0 with one vertex, and improves the cut until a pass finds no better one.
func (b *bisector) growFrom(seed int32, tolerance int) score {
	for _, v := range b.vertices {
		b.sides[v], b.gains[v] = 1, 0
		b.eachEdge(v, func(e edge) { b.gains[v] -= int(e.Weight) })
	}
	b.flip(seed)
	for {
		before := b.score(tolerance)
		if b.pass(tolerance); !b.score(tolerance).beats(before) {
			return before
		}
	}
}

// eachEdge visits the edges of a vertex that stay within its part.
func (b *bisector) eachEdge(v int32, visit func(edge)) {
	for _, e := range b.edges.Row(int(v)) {
		if b.parts[e.To] == b.parts[v] {
			visit(e)
		}
	}
}

func (b *bisector) flip(v int32) {
	b.sides[v] ^= 1
	b.excess += b.weights[v] * (1 - 2*int(b.sides[v]))
	b.cut, b.gains[v] = b.cut-b.gains[v], -b.gains[v]
	b.eachEdge(v, func(e edge) {
		if b.sides[e.To] == b.sides[v] {
			b.gains[e.To] -= 2 * int(e.Weight)
		} else {
			b.gains[e.To] += 2 * int(e.Weight)
		}
	})
}

// pass is one of Fiduccia and Mattheyses: it moves the best vertex of the heavier side, even at a
// loss and each at most once, and then goes back to the best cut that it has seen.
func (b *bisector) pass(tolerance int) {
	const patience = 100
	var queues [2]queue
	offer := func(v int32) { heap.Push(&queues[b.sides[v]], candidate{v, b.gains[v]}) }
	for _, v := range b.vertices {
		b.locked[v] = false
		onBorder := false
		b.eachEdge(v, func(e edge) { onBorder = onBorder || b.sides[e.To] != b.sides[v] })
		if onBorder {
			offer(v)
		}
	}
	var since []int32 // the moves after the best cut
	for best, rest := b.score(tolerance), [2][]int32{b.vertices, b.vertices}; len(since) < patience; {
		side := uint8(1)
		if b.excess > 0 {
			side = 0
		}
		if len(queues[side]) == 0 { // the graph is in pieces
			i := slices.IndexFunc(rest[side], func(v int32) bool { return b.sides[v] == side && !b.locked[v] })
			if i < 0 {
				break
			}
			offer(rest[side][i])
			rest[side] = rest[side][i+1:]
		}
		c := heap.Pop(&queues[side]).(candidate)
		if b.locked[c.vertex] || c.gain != b.gains[c.vertex] {
			continue
		}
		b.flip(c.vertex)
		b.locked[c.vertex], since = true, append(since, c.vertex)
		b.eachEdge(c.vertex, func(e edge) {
			if !b.locked[e.To] {
				offer(e.To)
			}
		})
		if now := b.score(tolerance); now.beats(best) {
			best, since = now, since[:0]
		}
	}
	for _, v := range since {
		b.flip(v)
	}
}

// A candidate is a vertex with the gain that it had when it joined a queue.
type candidate struct {
	vertex int32
	gain   int
}

// A queue is a heap with the greatest gain on top.
type queue []candidate

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return q[i].gain > q[j].gain }
func (q queue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(c any)        { *q = append(*q, c.(candidate)) }

func (q *queue) Pop() (c any) {
	c, *q = (*q)[len(*q)-1], (*q)[:len(*q)-1]
	return c
}
