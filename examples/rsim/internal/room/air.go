package room

import (
	"slices"

	"github.com/celerity-go/celerity/examples/rsim/internal/geom"
)

// Air is the space that sound can reach from a source. It is not safe for concurrent use.
type Air struct {
	*Walls
	// MeanFreePath is the mean distance between two reflections: in a closed
	// room, four times the volume over the surface.
	MeanFreePath float64
	// lookouts are points of the air, the source first, which between them see all of it.
	lookouts []geom.Vec
	survey   survey
}

const (
	walkReflections = 40_000
	firstLookouts   = 32 // taken whether they are needed or not
	witnesses       = 2  // how many lookouts should see each point of the walk
)

// Explore finds the air by following one ray from a source indoors through many
// reflections. Where too few lookouts see the ray, it leaves a new one.
func (w *Walls) Explore(source geom.Vec) *Air {
	a := &Air{Walls: w, lookouts: []geom.Vec{source}, survey: survey{order: []geom.Vec{source}}}
	travelled, flights := 0.0, 0
	for r, distance := range w.walk(source, walkReflections) {
		if distance == geom.Far {
			continue
		}
		travelled, flights = travelled+distance, flights+1
		w.report(exploring, float64(flights)/walkReflections)
		p := r.At(distance * (0.05 + 0.9*geom.Spread(flights, geom.Golden)))
		if (len(a.lookouts) < firstLookouts || !a.seenBy(witnesses, geom.Site{At: p})) && w.Encloses(p) {
			a.lookouts = append(a.lookouts, p)
			a.survey.order = slices.Insert(a.survey.order, 0, p)
		}
	}
	a.MeanFreePath = travelled / float64(max(flights, 1))
	return a
}

// Reaches reports whether sound from the source gets to a point.
func (a *Air) Reaches(p geom.Vec) bool { return a.seenBy(1, geom.Site{At: p}) }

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
