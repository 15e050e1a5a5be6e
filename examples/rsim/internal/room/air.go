package room

import (
	"slices"

	"github.com/celerity-go/celerity/examples/rsim/internal/geom"
)

// Air is the space that sound can reach from a source.
type Air struct {
	*Walls
	// MeanFreePath is the mean distance between two reflections: in a closed
	// room, four times the volume over the surface.
	MeanFreePath float64
	// lookouts are points of the air, the source first, which between them see all of it.
	lookouts []geom.Vec
}

const (
	walkReflections = 40_000
	firstLookouts   = 32 // taken whether they are needed or not
	witnesses       = 2  // how many lookouts should see each point of the walk
)

// Explore finds the air by following one ray from a source indoors through many
// reflections. Where too few lookouts see the ray, it leaves a new one.
func (w *Walls) Explore(source geom.Vec) *Air {
	a := &Air{Walls: w, lookouts: []geom.Vec{source}}
	travelled, flights := 0.0, 0
	for r, distance := range w.walk(source, walkReflections) {
		if distance == geom.Far {
			continue
		}
		travelled, flights = travelled+distance, flights+1
		p := r.At(distance * (0.05 + 0.9*geom.Spread(flights, geom.Golden)))
		if (len(a.lookouts) < firstLookouts || !a.seenBy(witnesses, p)) && w.Encloses(p) {
			a.lookouts = append(a.lookouts, p)
		}
	}
	a.MeanFreePath = travelled / float64(max(flights, 1))
	return a
}

func (a *Air) seenBy(count int, p geom.Vec) bool {
	for _, l := range a.lookouts {
		if a.Sees(p, l) {
			if count--; count == 0 {
				return true
			}
		}
	}
	return false
}

// Reaches reports whether sound from the source gets to a point.
func (a *Air) Reaches(p geom.Vec) bool { return a.seenBy(1, p) }

// touches is Reaches for a site, which need not look behind its wall.
func (a *Air) touches(s geom.Site) bool {
	return slices.ContainsFunc(a.lookouts, func(l geom.Vec) bool {
		return l.Sub(s.At).Dot(s.Normal) > 0 && a.Sees(s.At, l)
	})
}

// Seat returns a point of the air that is well clear of the source and the walls.
func (a *Air) Seat() geom.Vec {
	best, most := a.lookouts[0], 0.0
	for _, l := range a.lookouts {
		if c := min(a.clearance(l), l.Sub(a.lookouts[0]).Len()/2); c > most {
			best, most = l, c
		}
	}
	return best
}
