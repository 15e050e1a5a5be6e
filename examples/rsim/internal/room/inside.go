package room

import (
	"iter"
	"math/rand/v2"

	"github.com/celerity-go/celerity/examples/rsim/internal/geom"
)

// votes is the number of rays by which a point is judged.
const votes = 128

// Encloses reports whether a point is indoors, and not on a wall or within a solid.
func (w *Walls) Encloses(p geom.Vec) bool {
	escaped := 0
	for k := range votes {
		// Starting just behind p finds a face that p lies on.
		dir := geom.OnSphere(k, votes)
		hit, distance := w.trace(geom.NewRay(p.Sub(dir.Scale(w.gap)), dir), geom.Far)
		if hit < 0 {
			escaped++
		} else if distance < 2*w.gap {
			return false
		}
	}
	return escaped < votes/2 && w.isRoom(p)
}

// isRoom judges the space around p by the rays that bounce about in it.
//
// From a room a ray crosses an odd number of faces. Holes and panels upset that
// for some rays, so the majority decides. Walls modelled with a thickness upset
// it for all. Such a room differs from the inside of a pillar in that the space
// behind the first face is the narrower one.
func (w *Walls) isRoom(p geom.Vec) bool {
	odd, escaped, wider := 0, 0, 0.0
	for r := range w.walk(p, votes) {
		switch stretches := w.stretches(r); {
		case len(stretches) == 0:
			escaped++
		case len(stretches)%2 == 1:
			odd++
		default:
			wider += stretches[0] - stretches[1]
		}
	}
	return odd > votes/2 || escaped < votes/10 && wider > 0
}

// walk yields n flights of a ray that leaves a point, reflects diffusely, and
// starts again whenever it escapes. Each comes with its length, or geom.Far.
func (w *Walls) walk(from geom.Vec, n int) iter.Seq2[geom.Ray, float64] {
	return func(yield func(geom.Ray, float64) bool) {
		random := rand.New(rand.NewPCG(2, 2))
		leave := func() geom.Ray { return geom.NewRay(from, geom.OnSphere(random.IntN(1<<20), 1<<20)) }
		r := leave()
		for range n {
			hit, distance := w.trace(r, geom.Far)
			if !yield(r, distance) {
				return
			}
			if hit < 0 {
				r = leave()
				continue
			}
			// Stopping short along the ray, unlike stepping off along the normal, cannot cross another wall.
			site := geom.Site{At: r.At(distance - min(w.gap, distance/2)), Normal: w.Triangles[hit].NormalAgainst(r.Dir)}
			r = site.Diffuse(random.Float64(), random.Float64())
		}
	}
}

// stretches returns the lengths into which the faces cut a ray, up to the last face.
func (w *Walls) stretches(r geom.Ray) []float64 {
	var lengths []float64
	for range w.Triangles {
		hit, distance := w.trace(r, geom.Far)
		if hit < 0 {
			break
		}
		lengths = append(lengths, distance)
		r.From = r.At(distance + w.gap)
	}
	return lengths
}

// clearance returns about how far the nearest wall, or open side, is.
func (w *Walls) clearance(p geom.Vec) float64 {
	below, above := p.Sub(w.Nodes[0].Box.Lo), w.Nodes[0].Box.Hi.Sub(p)
	nearest := min(below.X, below.Y, below.Z, above.X, above.Y, above.Z)
	for k := range votes {
		_, nearest = w.trace(geom.NewRay(p, geom.OnSphere(k, votes)), nearest)
	}
	return nearest
}

// Middle returns a point indoors that is well clear of the walls, if it finds one.
func (w *Walls) Middle() (best geom.Vec, found bool) {
	box, random := w.Bounds(), rand.New(rand.NewPCG(1, 1))
	size, most := diagonal(box), 0.0
	for try := 0; try < 200 || !found && try < 5000; try++ {
		p := box.Lo.Add(geom.Vec{X: size.X * random.Float64(), Y: size.Y * random.Float64(), Z: size.Z * random.Float64()})
		if c := w.clearance(p); c > most && w.Encloses(p) {
			best, most, found = p, c, true
		}
	}
	return best, found
}
