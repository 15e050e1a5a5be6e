package partition

import (
	"slices"

	"github.com/celerity-go/celerity/internal/base/scratch"
	"github.com/celerity-go/celerity/internal/irregular/team"
)

// Diffuse shifts the cuts of a mesh in which each member has the elements of its own device, until
// the devices have about the loads between some cuts. It returns the new device of each element.
//
// A device hands elements to its neighbours, layer by layer from their common border. A new
// partition could give a device quite another region, and the times that were measured would say
// nothing about that. No device passes on more than it has, so a great change takes several calls.
func Diffuse(m *team.Member, mesh Mesh, wanted team.Cuts) [][]int32 {
	g := graphOf(m, mesh)
	defer g.drop()
	borders := g.borders()
	var own []contact
	for d, vertices := range borders {
		if len(vertices) > 0 && d > m.Number {
			own = append(own, contact{m.Number, d, float64(len(vertices))})
		}
	}
	load := sum(g.weights)
	contacts, loads := team.AllLists(m, own), team.All(m, load)
	all := team.Once(m, func() network {
		excess := make([]float64, m.Count)
		for d := range excess {
			excess[d] = float64(loads[d] - (wanted[d+1] - wanted[d]))
		}
		return newNetwork(slices.Concat(contacts...), excess)
	})

	var fronts []front
	total := 0.0
	for _, c := range all.contacts {
		if c.B == m.Number {
			c.A, c.B = c.B, c.A
		}
		if flow := all.flow(c); c.A == m.Number && flow > 0 {
			fronts, total = append(fronts, front{to: int32(c.B), flow: flow, queue: borders[c.B]}), total+flow
		}
	}
	// A device keeps a core, even if it gets as much back, so that it stays among its neighbours.
	const mostPassedOn = 0.9
	parts := g.handOver(fronts, min(1, max(mostPassedOn*float64(load), float64(load-(wanted[m.Number+1]-wanted[m.Number])))/total))
	return bySet(m, mesh, parts)
}

// borders returns, for each other member, the vertices that have an edge to it.
func (g *graph) borders() [][]int32 {
	borders := make([][]int32, g.m.Count)
	for v := range int32(len(g.weights)) {
		for _, e := range g.edges.Row(int(v)) {
			if int(e.To) < len(g.weights) {
				continue
			}
			if d := g.cuts.Owner(int(g.end(e))); len(borders[d]) == 0 || borders[d][len(borders[d])-1] != v {
				borders[d] = append(borders[d], v)
			}
		}
	}
	return borders
}

// A contact is a border between two devices, with its number of vertices on one side.
type contact struct {
	A, B   int
	Length float64
}

// A network has a height for each device. Load flows downhill through each contact, in proportion
// to its length, so that all of a device's borders move about equally far.
type network struct {
	contacts []contact
	heights  []float64
}

func (n network) flow(c contact) float64 { return c.Length * (n.heights[c.A] - n.heights[c.B]) }

// newNetwork finds the heights at which each device loses its excess, by conjugate gradients.
func newNetwork(contacts []contact, excess []float64) network {
	n := network{connect(contacts, len(excess)), make([]float64, len(excess))}
	dot := func(a, b []float64) (sum float64) {
		for i := range a {
			sum += a[i] * b[i]
		}
		return sum
	}
	direction, lost := network{heights: slices.Clone(excess)}, make([]float64, len(excess))
	for left, step := dot(excess, excess), 0; left > 0.25 && step < 10*len(excess); step++ {
		clear(lost)
		for _, c := range n.contacts {
			lost[c.A] += direction.flow(c)
			lost[c.B] -= direction.flow(c)
		}
		curvature := dot(direction.heights, lost)
		if !(curvature > 0) {
			break
		}
		for d := range excess {
			n.heights[d] += left / curvature * direction.heights[d]
			excess[d] -= left / curvature * lost[d]
		}
		before := left
		left = dot(excess, excess)
		for d := range excess {
			direction.heights[d] = excess[d] + left/before*direction.heights[d]
		}
	}
	return n
}

// connect adds contacts until there is a way between any two of so many devices. A mesh may be in
// several pieces, or have no maps at all.
func connect(contacts []contact, devices int) []contact {
	leaders := team.Count(0, devices)
	leader := func(d int) int32 {
		for int(leaders[d]) != d {
			leaders[d] = leaders[leaders[d]]
			d = int(leaders[d])
		}
		return int32(d)
	}
	for _, c := range contacts {
		leaders[leader(c.A)] = leader(c.B)
	}
	for d := 1; d < devices; d++ {
		if a, b := leader(d-1), leader(d); a != b {
			leaders[a], contacts = b, append(contacts, contact{d - 1, d, 1})
		}
	}
	return contacts
}

// A front takes vertices for another device, breadth first.
type front struct {
	to    int32
	flow  float64 // the weight that it is to take
	taken int
	queue []int32 // its vertices may have been taken since
}

// handOver returns the device of each vertex, after the fronts have taken a part of their flows. They
// advance in turns, so that none cuts another off from its border.
func (g *graph) handOver(fronts []front, part float64) []int32 {
	const turns = 32
	self, count := int32(g.m.Number), int32(len(g.weights))
	parts, hub := slices.Repeat([]int32{self}, len(g.weights)), 32+8*len(g.edges.Items)/max(len(g.weights), 1)
	queuedFor := make([]int32, len(g.weights)) // the last front, counted from 1
	defer scratch.Drop(queuedFor)
	next := int32(0) // where a front goes on that has nothing left before it
	for turn := range turns * len(fronts) {
		number := turn % len(fronts)
		f := &fronts[number]
		for goal := part * f.flow * float64(turn/len(fronts)+1) / turns; float64(f.taken) < goal && next < count; {
			v := next
			if len(f.queue) > 0 {
				v, f.queue = f.queue[0], f.queue[1:]
			} else {
				next++
			}
			// A hub stays. It may weigh as much as the whole flow, and would make everything a neighbour.
			row := g.edges.Row(int(v))
			if parts[v] != self || len(row) > hub {
				continue
			}
			parts[v], f.taken = f.to, f.taken+g.weights[v]
			for _, e := range row {
				if e.To < count && parts[e.To] == self && int(queuedFor[e.To]) != number+1 {
					queuedFor[e.To], f.queue = int32(number+1), append(f.queue, e.To)
				}
			}
		}
	}
	return parts
}
