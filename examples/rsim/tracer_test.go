package main

import (
	"math"
	"math/rand/v2"
)

// This file is a second simulation, for rsim to be tested against. It follows
// single particles of sound in continuous time, and shares no code with rsim.

// A block is a box of air. A room is a union of blocks that overlap.
type block struct{ lo, hi [3]float64 }

// exit returns where a particle leaves the room: the distance, and the axis of the wall.
func exit(room []block, p, dir [3]float64) (distance float64, axis int) {
	for moved := true; moved; {
		moved = false
		for _, b := range room {
			enter, leave, wall := math.Inf(-1), math.Inf(1), 0
			for a := range 3 {
				t0, t1 := (b.lo[a]-p[a])/dir[a], (b.hi[a]-p[a])/dir[a]
				enter = max(enter, min(t0, t1))
				if max(t0, t1) < leave {
					leave, wall = max(t0, t1), a
				}
			}
			if enter <= distance+1e-9 && leave > distance {
				distance, axis, moved = leave, wall, true
			}
		}
	}
	return distance, axis
}

func unit(v [3]float64) [3]float64 {
	n := math.Sqrt(v[0]*v[0] + v[1]*v[1] + v[2]*v[2])
	return [3]float64{v[0] / n, v[1] / n, v[2] / n}
}

// traceParticles returns the energy density in a ball around the receiver, for
// each millisecond after an impulse of unit energy.
func traceParticles(room []block, source, receiver [3]float64, absorption float64, particles, milliseconds int) []float64 {
	const radius, metresPerMs = 0.7, 0.343
	random := rand.New(rand.NewPCG(5, 6))
	anywhere := func() [3]float64 {
		return unit([3]float64{random.NormFloat64(), random.NormFloat64(), random.NormFloat64()})
	}
	density := make([]float64, milliseconds)
	for range particles {
		p, dir, energy := source, anywhere(), 1/float64(particles)
		for path := 0.0; path < float64(milliseconds)*metresPerMs; energy *= 1 - absorption {
			distance, wall := exit(room, p, dir)
			along, squared := 0.0, 0.0
			for a := range 3 {
				along += (receiver[a] - p[a]) * dir[a]
				squared += (receiver[a] - p[a]) * (receiver[a] - p[a])
				p[a] += (distance - 1e-10) * dir[a]
			}
			half2, t := radius*radius-squared+along*along, int((path+along)/metresPerMs+0.5)
			if half2 > 0 && along > 0 && along < distance && t < milliseconds {
				density[t] += energy * 2 * math.Sqrt(half2) / metresPerMs / (4 * math.Pi / 3 * radius * radius * radius)
			}
			// A point on the unit sphere that touches the wall gives Lambert's law.
			next := anywhere()
			next[wall] -= math.Copysign(1, dir[wall])
			dir, path = unit(next), path+distance
		}
	}
	return density
}
