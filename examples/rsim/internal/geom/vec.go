// Package geom is the geometry that rsim's host code and kernels share. All of
// it is in the kernel subset.
package geom

import "github.com/celerity-go/celerity/kernel"

// A Vec is a point or a direction.
type Vec struct{ X, Y, Z float64 }

// Add returns a + b.
func (a Vec) Add(b Vec) Vec { return Vec{a.X + b.X, a.Y + b.Y, a.Z + b.Z} }

// Sub returns a − b.
func (a Vec) Sub(b Vec) Vec { return Vec{a.X - b.X, a.Y - b.Y, a.Z - b.Z} }

// Scale returns s·a.
func (a Vec) Scale(s float64) Vec { return Vec{s * a.X, s * a.Y, s * a.Z} }

// Dot returns a · b.
func (a Vec) Dot(b Vec) float64 { return a.X*b.X + a.Y*b.Y + a.Z*b.Z }

// Cross returns a × b.
func (a Vec) Cross(b Vec) Vec {
	return Vec{a.Y*b.Z - a.Z*b.Y, a.Z*b.X - a.X*b.Z, a.X*b.Y - a.Y*b.X}
}

// Len returns the length of a.
func (a Vec) Len() float64 { return kernel.Sqrt(a.Dot(a)) }

// Unit returns a scaled to length 1.
func (a Vec) Unit() Vec { return a.Scale(1 / a.Len()) }

// On returns the component on axis 0, 1 or 2.
func (a Vec) On(axis int) float64 {
	if axis == 0 {
		return a.X
	}
	if axis == 1 {
		return a.Y
	}
	return a.Z
}

// MainAxis returns the axis of the component with the greatest magnitude.
func (a Vec) MainAxis() int {
	x, y, z := a.X*a.X, a.Y*a.Y, a.Z*a.Z
	if x >= y && x >= z {
		return 0
	}
	if y >= z {
		return 1
	}
	return 2
}

// Facing sorts directions into six classes, 0 to 5: +x, −x, +y, −y, +z and −z.
func (a Vec) Facing() int {
	axis := a.MainAxis()
	if a.On(axis) < 0 {
		return 2*axis + 1
	}
	return 2 * axis
}
