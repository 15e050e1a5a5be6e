// Package room turns a mesh into what the simulation needs: which points are
// indoors, which sides of the faces touch the air, and the patches.
//
// It trusts neither the winding of the faces nor that they join up. Everything
// is decided by casting rays, so furniture may stand on or cut through the
// floor, a single face may hang in the room as a panel with two sides, and
// walls may have holes.
package room

import (
	"cmp"
	"slices"

	"github.com/celerity-go/celerity/examples/rsim/internal/geom"
)

// Walls are triangles with a tree for finding what a ray hits.
type Walls struct {
	Triangles []geom.Triangle
	Nodes     []geom.Node
	gap       float64 // surfaces closer than this count as one
	progress  func(share float64)
}

// The stages of the work on a room, which count alike in its progress.
const (
	building = iota
	exploring
	cutting
	stages
)

func (w *Walls) report(stage int, share float64) { w.progress((float64(stage) + share) / stages) }

const leafTriangles = 2

// NewWalls builds the tree. There must be at least one triangle. Progress is told
// the share that is done of all the work, up to the end of [Air.Cut].
func NewWalls(triangles []geom.Triangle, progress func(share float64)) *Walls {
	w := &Walls{Triangles: slices.Clone(triangles), progress: progress}
	w.gap = 1e-6 * diagonal(boxAround(triangles)).Len()
	w.addNode(0, len(triangles))
	return w
}

// Bounds returns the box around the walls.
func (w *Walls) Bounds() geom.Box { return boxAround(w.Triangles) }

// Diameter returns a length that no path between two walls exceeds.
func (w *Walls) Diameter() float64 { return diagonal(w.Nodes[0].Box).Len() }

func (w *Walls) addNode(first, end int) {
	at, triangles := len(w.Nodes), w.Triangles[first:end]
	box, margin := boxAround(triangles), geom.Vec{X: w.gap, Y: w.gap, Z: w.gap}
	w.Nodes = append(w.Nodes, geom.Node{Box: geom.Box{Lo: box.Lo.Sub(margin), Hi: box.Hi.Add(margin)}})
	if len(triangles) <= leafTriangles {
		w.Nodes[at].First, w.Nodes[at].End = int32(first), int32(end)
		w.report(building, float64(end)/float64(len(w.Triangles)))
	} else {
		middle := first + divide(triangles)
		w.addNode(first, middle)
		w.addNode(middle, end)
	}
	w.Nodes[at].Skip = int32(len(w.Nodes))
}

// divide orders triangles so that those before the returned index, and the
// rest, make two boxes that few rays meet: the surface area heuristic.
func divide(triangles []geom.Triangle) int {
	centres := noBox
	for _, t := range triangles {
		centres = include(centres, centre(t))
	}
	axis := diagonal(centres).MainAxis()
	slices.SortFunc(triangles, func(a, b geom.Triangle) int { return cmp.Compare(centre(a).On(axis), centre(b).On(axis)) })
	n := len(triangles)
	cost, before, after := make([]float64, n), noBox, noBox
	for i := 1; i < n; i++ {
		before, after = cover(before, triangles[i-1]), cover(after, triangles[n-i])
		cost[i] += float64(i) * surface(before)
		cost[n-i] += float64(i) * surface(after)
	}
	edge := max(1, n/8) // keeps the tree shallow
	allowed := cost[edge : n-edge+1]
	return edge + slices.Index(allowed, slices.Min(allowed))
}

// trace returns the first triangle that a ray hits within a distance, or −1.
func (w *Walls) trace(r geom.Ray, within float64) (triangle int, distance float64) {
	triangle, distance = -1, within
	for at := 0; at < len(w.Nodes); at++ {
		node := &w.Nodes[at]
		if !node.Box.Meets(r, distance) {
			at = int(node.Skip) - 1
			continue
		}
		for i := int(node.First); i < int(node.End); i++ {
			if d := w.Triangles[i].Distance(r); d < distance {
				triangle, distance = i, d
			}
		}
	}
	return triangle, distance
}

// Sees reports whether no wall lies between two points.
func (w *Walls) Sees(a, b geom.Vec) bool {
	if a == b {
		return true
	}
	line := b.Sub(a)
	hit, _ := w.trace(geom.NewRay(a, line.Unit()), line.Len())
	return hit < 0
}
