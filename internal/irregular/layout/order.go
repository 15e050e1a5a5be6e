package layout

import (
	"cmp"
	"slices"

	"github.com/celerity-go/celerity/internal/base/scratch"
	"github.com/celerity-go/celerity/internal/irregular/partition"
	"github.com/celerity-go/celerity/internal/irregular/team"
)

// An Ordering gives each of a device's sets its blocks, and returns its elements in their new order.
type Ordering func([]Set, []partition.Link, []Map) [][]int32

// ForCaches returns the ordering for a device with so many threads, each of which should get
// several blocks.
func ForCaches(threads int) Ordering {
	return func(sets []Set, links []partition.Link, maps []Map) [][]int32 {
		return newPiece(sets, links, maps).order(threads)
	}
}

// A piece is one device's part of a mesh, as a graph. Its vertices are the elements of all sets in a row.
type piece struct {
	sets  []Set
	links []partition.Link
	maps  []Map

	firsts   []int32          // the first vertex of each set, and the end of the last
	sources  team.Rows[int32] // the vertices whose rows name each vertex
	onBorder []bool           // the vertex has a target on another device
	// A vertex with more neighbours than hub, such as the one material of all cells, would tie
	// everything together.
	hub int
}

func newPiece(sets []Set, links []partition.Link, maps []Map) *piece {
	p := &piece{sets: sets, links: links, maps: maps, firsts: make([]int32, len(sets)+1)}
	for s := range sets {
		p.firsts[s+1] = p.firsts[s] + int32(len(sets[s].Numbers))
	}
	count := int(p.firsts[len(sets)])
	p.onBorder = make([]bool, count)
	p.sources = team.Group(count, func(add func(int32, int32)) {
		for i, l := range links {
			first, end := p.firsts[l.To], p.firsts[l.To+1]
			for row := range maps[i].Targets.Len() {
				source := p.firsts[l.From] + int32(row)
				for _, at := range maps[i].Targets.Row(row) {
					if at < end-first {
						add(first+at, source)
					} else {
						p.onBorder[source] = true
					}
				}
			}
		}
	})
	p.hub = 32 + 16*len(p.sources.Items)/max(count, 1)
	return p
}

// neighbours returns the sources and the targets of a vertex, in the memory of an earlier result.
func (p *piece) neighbours(list []int32, v int32) []int32 {
	list = append(list[:0], p.sources.Row(int(v))...)
	for i := range p.links {
		l := &p.links[i]
		if v < p.firsts[l.From] || v >= p.firsts[l.From+1] {
			continue
		}
		first, end := p.firsts[l.To], p.firsts[l.To+1]
		for _, at := range p.maps[i].Targets.Row(int(v - p.firsts[l.From])) {
			if at < end-first {
				list = append(list, first+at)
			}
		}
	}
	return list
}

// A block has about so many elements, of all sets together.
const (
	leastBlock = 256
	mostBlock  = 16384
)

// order finds the blocks of the sets, and returns the elements of each set in their new order.
func (p *piece) order(threads int) [][]int32 {
	count := p.sources.Len()
	size := min(max(count/(4*threads), leastBlock), mostBlock)
	clusters, blocks := p.cluster(size), count/size+1
	orders := make([][]int32, len(p.sets))
	for s := range p.sets {
		vertices := p.inUsersOrder(s)
		if !slices.ContainsFunc(p.links, func(l partition.Link) bool { return l.From == s && l.Fixed }) {
			vertices = p.bySide(vertices, clusters, blocks)
		}
		sorted := team.Group(2*blocks, func(add func(int32, int32)) {
			for _, v := range vertices {
				if p.onBorder[v] {
					add(int32(blocks)+clusters[v], v-p.firsts[s])
				} else {
					add(clusters[v], v-p.firsts[s])
				}
			}
		})
		scratch.Drop(vertices)
		set := &p.sets[s]
		orders[s], set.Blocks = sorted.Items, []int32{0}
		for b := range sorted.Len() {
			if len(sorted.Row(b)) > 0 {
				set.Blocks = append(set.Blocks, int32(sorted.Starts[b+1]))
			}
			if b < blocks {
				set.Interior = len(set.Blocks) - 1
			}
		}
	}
	p.sources.Drop()
	scratch.Drop(p.onBorder)
	scratch.Drop(clusters)
	return orders
}

func (p *piece) inUsersOrder(s int) []int32 {
	first, numbers := p.firsts[s], p.sets[s].Numbers
	vertices := team.Count(int(first), int(p.firsts[s+1]))
	if !slices.IsSorted(numbers) {
		slices.SortFunc(vertices, func(a, b int32) int { return cmp.Compare(numbers[a-first], numbers[b-first]) })
	}
	return vertices
}

// bySide takes some vertices, and sorts them by the other cluster that they touch, if any. What one
// cluster reads of another then fills whole cache lines.
func (p *piece) bySide(vertices, clusters []int32, count int) []int32 {
	var others []int32
	sides := team.Map(vertices, func(v int32) (side int32) {
		others = p.neighbours(others, v)
		for _, other := range others {
			if clusters[other] != clusters[v] {
				side = max(side, clusters[other]+1)
			}
		}
		return side
	})
	defer scratch.Drop(vertices, sides)
	return team.Group(count+1, func(add func(int32, int32)) {
		for i, v := range vertices {
			add(sides[i], v)
		}
	}).Items
}

// cluster divides the graph into clusters of one size, and returns that of each vertex. It grows
// each one breadth first, from the oldest vertex that an earlier one has left at its rim.
func (p *piece) cluster(size int) []int32 {
	const unseen, onRim = -1, -2
	count := p.sources.Len()
	clusters := slices.Repeat([]int32{unseen}, count)
	var rim, queue, row []int32
	taken, next := 0, int32(0)
	take := func(v int32) {
		clusters[v], queue = int32(taken/size), append(queue, v)
		taken++
	}
	for taken < count {
		for len(rim) > 0 && clusters[rim[0]] >= 0 {
			rim = rim[1:]
		}
		for clusters[next] >= 0 {
			next++
		}
		queue = queue[:0]
		if len(rim) > 0 {
			take(rim[0])
		} else {
			take(next)
		}
		end := taken - 1 - (taken-1)%size + size // of the current cluster
		for i := 0; i < len(queue); i++ {
			if row = p.neighbours(row, queue[i]); len(row) > p.hub {
				continue
			}
			for _, v := range row {
				switch {
				case taken < end && clusters[v] < 0:
					take(v)
				case clusters[v] == unseen:
					clusters[v], rim = onRim, append(rim, v)
				}
			}
		}
	}
	return clusters
}
