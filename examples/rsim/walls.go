package main

import (
	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/examples/rsim/internal/geom"
)

// walls is a room.Room as a kernel sees it.
type walls struct {
	Triangles buffer.Read1[geom.Triangle]
	Nodes     buffer.Read1[geom.Node]
	Cuts      buffer.Read1[geom.Cut]
	Roots     buffer.Read1[int32]
}

// hit returns the first patch that a ray meets, or −1, and how far away it is.
func (w *walls) hit(r geom.Ray) (int, float64) {
	triangle, distance := w.nearest(r)
	if triangle < 0 {
		return -1, distance
	}
	p := r.At(distance)
	at := int(w.Roots.At(w.Triangles.At(triangle).NormalAgainst(r.Dir).Facing()))
	for w.Cuts.At(at).Patch < 0 {
		at = w.Cuts.At(at).Next(at, p)
	}
	return int(w.Cuts.At(at).Patch), distance
}

func (w *walls) nearest(r geom.Ray) (int, float64) {
	best, distance := -1, geom.Far
	for at := 0; at < w.Nodes.Len(0); {
		if node := w.Nodes.At(at); node.Box.Meets(r, distance) {
			for i := int(node.First); i < int(node.End); i++ {
				if d := w.Triangles.At(i).Distance(r); d < distance {
					best, distance = i, d
				}
			}
			at++
		} else {
			at = int(node.Skip)
		}
	}
	return best, distance
}
