package geom

import (
	"math"

	"github.com/celerity-go/celerity/kernel"
)

// Strides for Spread. Golden is the best one alone; the other two go together.
const (
	Golden   = 0x9E3779B9
	PlasticA = 0xC13FA9A9
	PlasticB = 0x91E10DA5
)

// Spread returns term k of a sequence that fills [0, 1) far more evenly than
// random numbers do.
func Spread(k int, stride uint32) float64 { return float64(uint32(k)*stride) / (1 << 32) }

// OnSphere returns direction k of n that cover the sphere evenly.
func OnSphere(k, n int) Vec {
	z := 1 - float64(2*k+1)/float64(n)
	radius, angle := kernel.Sqrt(1-z*z), 2*math.Pi*Spread(k+1, Golden)
	return Vec{radius * kernel.Cos(angle), radius * kernel.Sin(angle), z}
}

// A Site is a point just off a wall, with the unit normal that points into the air.
type Site struct{ At, Normal Vec }

// Diffuse maps u and v, uniform in [0, 1), to the rays that a diffuse wall
// sends out: their density is the cosine of the angle to the normal.
func (s Site) Diffuse(u, v float64) Ray {
	across := Vec{1, 0, 0}
	if s.Normal.MainAxis() == 0 {
		across = Vec{0, 1, 0}
	}
	a := s.Normal.Cross(across).Unit()
	b := s.Normal.Cross(a)
	radius, angle := kernel.Sqrt(u), 2*math.Pi*v
	sideways := a.Scale(radius * kernel.Cos(angle)).Add(b.Scale(radius * kernel.Sin(angle)))
	return NewRay(s.At, sideways.Add(s.Normal.Scale(kernel.Sqrt(1-u))))
}
