// Package layout puts the elements that each device has been given into an order, and works out
// what the device needs from others. It runs on the members of a team.
//
// A device's elements of a set lie in blocks. A block is a compact piece of the mesh that fits a
// cache. If a map with rows of one length leads from the set, the elements of a block are in the
// user's order, so that they can add directly: see Sums. The blocks that need nothing from other
// devices, the interior, come before those of the border.
package layout

import (
	"slices"

	"github.com/celerity-go/celerity/internal/irregular/partition"
	"github.com/celerity-go/celerity/internal/irregular/team"
)

// A Place is where an element lies: at a position among the elements of a device.
type Place struct{ Device, At int32 }

// A Set is a device's elements of a set.
type Set struct {
	Numbers  []int32 // the user's, by position
	Blocks   []int32 // the position where each block starts, and where the last ends
	Interior int     // how many of the blocks are
}

// A Map is the rows of a device's elements, by position.
type Map struct {
	Targets team.Rows[Place]
	Weights []float64
}

// Arrange brings each element to its device, with its rows, and gives it a position there.
// A device runs on so many threads, each of which should get several blocks.
func Arrange(m *team.Member, mesh partition.Mesh, devices [][]int32, threads int) ([]Set, []Map) {
	// Until the order is found, the position of an element is that of its arrival.
	sets, posts, places := make([]Set, len(mesh.Sets)), make([]*team.Post, len(mesh.Sets)), make([][]Place, len(mesh.Sets))
	for s, cuts := range mesh.Sets {
		posts[s] = team.NewPost(m, devices[s])
		sets[s].Numbers = team.Send(posts[s], team.Count(cuts.Of(m)))
		places[s] = team.Reply(posts[s], team.Map(team.Count(0, len(sets[s].Numbers)), func(at int32) Place { return Place{int32(m.Number), at} }))
	}
	maps := make([]Map, len(mesh.Links))
	for i, l := range mesh.Links {
		targets := team.Lookup(m, mesh.Sets[l.To], places[l.To], l.Rows.Items)
		maps[i].Targets = team.SendRows(posts[l.From], team.Rows[Place]{Starts: l.Rows.Starts, Items: targets})
		if l.Weighted {
			maps[i].Weights = team.SendRows(posts[l.From], team.Rows[float64]{Starts: l.Rows.Starts, Items: l.Weights}).Items
		}
		mesh.Links[i].Rows, mesh.Links[i].Weights = team.Rows[int32]{}, nil
	}

	orders, positions := order(int32(m.Number), sets, mesh.Links, maps, threads), make([][]int32, len(sets))
	for s, arrivals := range orders {
		sets[s].Numbers = team.Map(arrivals, func(i int32) int32 { return sets[s].Numbers[i] })
		positions[s] = make([]int32, len(arrivals))
		for at, i := range arrivals {
			positions[s][i] = int32(at)
		}
	}
	for i, l := range mesh.Links {
		if l.Weighted {
			maps[i].Weights = team.Rows[float64]{Starts: maps[i].Targets.Starts, Items: maps[i].Weights}.Pick(orders[l.From]).Items
		}
		maps[i].Targets = maps[i].Targets.Pick(orders[l.From])
		reposition(m, maps[i].Targets.Items, positions[l.To])
	}
	return sets, maps
}

// reposition moves places to the new positions, of which each member has its own.
func reposition(m *team.Member, places []Place, positions []int32) {
	var devices, far []int32
	for _, p := range places {
		if int(p.Device) != m.Number {
			devices, far = append(devices, p.Device), append(far, p.At)
		}
	}
	post := team.NewPost(m, devices)
	far = team.Reply(post, team.Map(team.Send(post, far), func(at int32) int32 { return positions[at] }))
	for i, p := range places {
		if int(p.Device) == m.Number {
			places[i].At = positions[p.At]
		} else {
			places[i].At, far = far[0], far[1:]
		}
	}
}

// A block has about so many elements, of all sets together.
const (
	leastBlock = 256
	mostBlock  = 8192
)

// order finds the blocks of the sets, and returns the elements of each set in their new order.
func order(device int32, sets []Set, links []partition.Link, maps []Map, threads int) [][]int32 {
	firsts := make([]int32, len(sets)+1) // the elements of all sets are numbered in a row
	for s := range sets {
		firsts[s+1] = firsts[s] + int32(len(sets[s].Numbers))
	}
	count := int(firsts[len(sets)])
	onBorder := make([]bool, count)
	neighbours := team.Group(count, func(add func(int32, int32)) {
		for i, l := range links {
			for row := range maps[i].Targets.Len() {
				source := firsts[l.From] + int32(row)
				for _, target := range maps[i].Targets.Row(row) {
					if target.Device != device {
						onBorder[source] = true
						continue
					}
					add(source, firsts[l.To]+target.At)
					add(firsts[l.To]+target.At, source)
				}
			}
		}
	})
	size := min(max(count/(4*threads), leastBlock), mostBlock)
	clusters, blocks := cluster(neighbours, size), count/size+1

	orders := make([][]int32, len(sets))
	for s := range sets {
		vertices := team.Count(int(firsts[s]), int(firsts[s+1])) // they have arrived in the user's order
		if !slices.ContainsFunc(links, func(l partition.Link) bool { return l.From == s && l.Fixed }) {
			vertices = bySide(vertices, neighbours, clusters, blocks)
		}
		sorted := team.Group(2*blocks, func(add func(int32, int32)) {
			for _, v := range vertices {
				if onBorder[v] {
					add(int32(blocks)+clusters[v], v-firsts[s])
				} else {
					add(clusters[v], v-firsts[s])
				}
			}
		})
		orders[s], sets[s].Blocks = sorted.Items, []int32{0}
		for b := range sorted.Len() {
			if len(sorted.Row(b)) > 0 {
				sets[s].Blocks = append(sets[s].Blocks, int32(sorted.Starts[b+1]))
			}
			if b < blocks {
				sets[s].Interior = len(sets[s].Blocks) - 1
			}
		}
	}
	return orders
}

// bySide sorts vertices by the other cluster that they touch, if any. What one cluster reads
// of another then fills whole cache lines.
func bySide(vertices []int32, neighbours team.Rows[int32], clusters []int32, count int) []int32 {
	sides := team.Map(vertices, func(v int32) (side int32) {
		for _, other := range neighbours.Row(int(v)) {
			if clusters[other] != clusters[v] {
				side = max(side, clusters[other]+1)
			}
		}
		return side
	})
	return team.Group(count+1, func(add func(int32, int32)) {
		for i, v := range vertices {
			add(sides[i], v)
		}
	}).Items
}

// cluster divides a graph into clusters of one size, and returns that of each vertex. It grows
// each one breadth first, from the oldest vertex that an earlier one has left at its rim.
func cluster(neighbours team.Rows[int32], size int) []int32 {
	const unseen, onRim = -1, -2
	count := neighbours.Len()
	// A hub, such as the one material of all cells, would make everything a neighbour.
	hub := 32 + 8*len(neighbours.Items)/max(count, 1)
	clusters := make([]int32, count)
	for v := range clusters {
		clusters[v] = unseen
	}
	var rim, queue []int32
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
		for i := 0; i < len(queue); i++ {
			row := neighbours.Row(int(queue[i]))
			if len(row) > hub {
				continue
			}
			for _, v := range row {
				switch full := taken%size == 0; {
				case !full && clusters[v] < 0:
					take(v)
				case clusters[v] == unseen:
					clusters[v], rim = onRim, append(rim, v)
				}
			}
		}
	}
	return clusters
}
