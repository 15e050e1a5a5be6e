package main

import (
	"fmt"
	"math"
)

// checkRange refuses bodies whose pulls would overflow or underflow at the chosen
// precision, which would make gravity vanish without a trace. It works with
// base-2 logarithms, which do neither.
//
// Pulls are m/r³. The weakest that matters is the heaviest body's across the whole
// system: if that is a normal number, what underflows beside it is below its rounding.
func (o *options) checkRange(bodies []body) error {
	const margin = 20 // lets the system grow a hundredfold between two checks
	exponents, digits, advice := 126.0, 24.0, "use -precision 64, or units in which masses and distances are nearer to 1"
	if o.precision == 64 {
		exponents, digits, advice = 1022, 53, "use units in which masses and distances are nearer to 1"
	}
	lo, hi, heaviest := bodies[0].pos, bodies[0].pos, 0.0
	for _, b := range bodies {
		lo = vector[float64]{min(lo.X, b.pos.X), min(lo.Y, b.pos.Y), min(lo.Z, b.pos.Z)}
		hi = vector[float64]{max(hi.X, b.pos.X), max(hi.Y, b.pos.Y), max(hi.Z, b.pos.Z)}
		heaviest = max(heaviest, b.mass)
	}
	across := math.Hypot(math.Hypot(hi.X-lo.X, hi.Y-lo.Y), math.Hypot(hi.Z-lo.Z, o.softening))
	if len(bodies) == 1 || heaviest == 0 || across == 0 {
		return nil
	}
	m, r := math.Log2(heaviest), math.Log2(across)
	nearest := r - digits // that positions can tell apart
	needed := []float64{m, 2 * r, m - 3*r, min(2*nearest+margin, 0)}
	if o.fastmath { // which may find 1/r³ first
		needed = append(needed, 3*r)
	}
	for _, exponent := range needed {
		if !(math.Abs(exponent) <= exponents-margin) {
			return fmt.Errorf("gravity between masses of up to %.3g, at distances of up to %.3g, is beyond the range of %d-bit floats: %s", heaviest, across, o.precision, advice)
		}
	}
	return nil
}

// inRange reports whether floats of the given bits hold a number with all their digits.
func inRange(v float64, bits int) bool {
	return bits == 64 || math.Abs(v) >= 0x1p-125 && math.Abs(v) <= math.MaxFloat32
}
