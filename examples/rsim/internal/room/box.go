package room

import "github.com/celerity-go/celerity/examples/rsim/internal/geom"

// noBox holds no point.
var noBox = geom.Box{
	Lo: geom.Vec{X: geom.Far, Y: geom.Far, Z: geom.Far},
	Hi: geom.Vec{X: -geom.Far, Y: -geom.Far, Z: -geom.Far},
}

func include(b geom.Box, p geom.Vec) geom.Box {
	return geom.Box{
		Lo: geom.Vec{X: min(b.Lo.X, p.X), Y: min(b.Lo.Y, p.Y), Z: min(b.Lo.Z, p.Z)},
		Hi: geom.Vec{X: max(b.Hi.X, p.X), Y: max(b.Hi.Y, p.Y), Z: max(b.Hi.Z, p.Z)},
	}
}

func cover(b geom.Box, t geom.Triangle) geom.Box {
	return include(include(include(b, t.A), t.A.Add(t.U)), t.A.Add(t.V))
}

func boxAround(triangles []geom.Triangle) geom.Box {
	b := noBox
	for _, t := range triangles {
		b = cover(b, t)
	}
	return b
}

// centre returns the centre of the box around a triangle, which the two halves
// of an upright rectangle share.
func centre(t geom.Triangle) geom.Vec {
	b := cover(noBox, t)
	return b.Lo.Add(b.Hi).Scale(0.5)
}

func diagonal(b geom.Box) geom.Vec { return b.Hi.Sub(b.Lo) }

func surface(b geom.Box) float64 {
	d := diagonal(b)
	return 2 * (d.X*d.Y + d.Y*d.Z + d.Z*d.X)
}
