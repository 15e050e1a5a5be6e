// Package shapes writes the rooms of rsim's tests as OBJ text. All indices are
// relative, so shapes can be joined with +.
package shapes

import (
	"fmt"
	"math"
	"strings"
)

// Face returns one polygon.
func Face(corners ...[3]float64) string {
	vertices, indices := "", "f"
	for i, c := range corners {
		vertices += fmt.Sprintf("v %v %v %v\n", c[0], c[1], c[2])
		indices += fmt.Sprint(" ", i-len(corners))
	}
	return vertices + indices + "\n"
}

// Sides returns the faces of the box between two corners, in the order low x,
// high x, low y and so on. Half of them are wound inwards.
func Sides(x0, y0, z0, x1, y1, z1 float64) (sides []string) {
	ends := [2][3]float64{{x0, y0, z0}, {x1, y1, z1}}
	for side := range 6 {
		var corners [4][3]float64
		a, b, c := side/2, (side/2+1)%3, (side/2+2)%3
		for i := range corners {
			corners[i][a], corners[i][b], corners[i][c] = ends[side%2][a], ends[i/2][b], ends[(i+1)/2%2][c]
		}
		sides = append(sides, Face(corners[:]...))
	}
	return sides
}

// Box returns all of [Sides].
func Box(x0, y0, z0, x1, y1, z1 float64) string {
	return strings.Join(Sides(x0, y0, z0, x1, y1, z1), "")
}

// Sphere returns a globe around the origin, with 2·rings² faces.
func Sphere(radius float64, rings int) string {
	at := func(ring, meridian int) [3]float64 {
		up, around := math.Pi*float64(ring)/float64(rings), math.Pi*float64(meridian)/float64(rings)
		return [3]float64{radius * math.Sin(up) * math.Cos(around), radius * math.Sin(up) * math.Sin(around), radius * math.Cos(up)}
	}
	var text strings.Builder
	for i := range rings {
		for j := range 2 * rings {
			text.WriteString(Face(at(i, j), at(i, j+1), at(i+1, j+1), at(i+1, j)))
		}
	}
	return text.String()
}
