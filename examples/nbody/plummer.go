package main

import (
	"math"
	"math/rand/v2"
)

// A body is a row of a file of bodies.
type body struct {
	mass     float64
	pos, vel vector[float64]
}

// plummer draws a star cluster in equilibrium, of mass 1 and energy near −1/4,
// at rest at the origin. It uses no function that rounds differently on
// different processors, since every rank must arrive at the same bodies.
func plummer(n int) []body {
	const (
		scale  = 3 * math.Pi / 16
		cutoff = 0.995 // leaves out the 1.5% of the mass beyond 10 scale radii
	)
	random := rand.New(rand.NewPCG(1911, 1974))
	bodies := make([]body, n)
	for i := range bodies {
		// The mass within r is u³, with u = r/√(r²+scale²). So is the chance that three uniform draws all lie below u.
		u := cutoff * max(random.Float64(), random.Float64(), random.Float64())
		depth := math.Sqrt(1-u*u) / scale // of the potential well, at r = u/depth
		speed := escapeFraction(random) * math.Sqrt(2*depth)
		bodies[i] = body{1 / float64(n), direction(random, u/depth), direction(random, speed)}
	}
	pos, vel := centreOfMass(bodies)
	for i, b := range bodies {
		bodies[i].pos, bodies[i].vel = addScaled(b.pos, -1, pos), addScaled(b.vel, -1, vel)
	}
	return bodies
}

// escapeFraction draws q from the density q²(1−q²)^3.5, which stays below 0.1.
func escapeFraction(random *rand.Rand) float64 {
	for {
		q := random.Float64()
		if rest := 1 - q*q; 0.1*random.Float64() < q*q*rest*rest*rest*math.Sqrt(rest) {
			return q
		}
	}
}

func direction(random *rand.Rand, length float64) vector[float64] {
	for {
		v := vector[float64]{2*random.Float64() - 1, 2*random.Float64() - 1, 2*random.Float64() - 1}
		if r2 := square(v.X, v.Y, v.Z); r2 > 0 && r2 <= 1 {
			return addScaled(vector[float64]{}, length/math.Sqrt(r2), v)
		}
	}
}

func centreOfMass(bodies []body) (pos, vel vector[float64]) {
	total := 0.0
	for _, b := range bodies {
		total += b.mass
	}
	if total == 0 {
		return pos, vel
	}
	for _, b := range bodies {
		pos, vel = addScaled(pos, b.mass/total, b.pos), addScaled(vel, b.mass/total, b.vel)
	}
	return pos, vel
}

func addScaled(a vector[float64], s float64, b vector[float64]) vector[float64] {
	return vector[float64]{a.X + s*b.X, a.Y + s*b.Y, a.Z + s*b.Z}
}
