package fft

import (
	"math"

	"github.com/celerity-go/celerity/kernel"
)

// The tables are worked out in double precision, with the functions of package kernel and with
// products that are never fused, so they have the same bits on every machine.

// root returns exp(−2πi·k/n), for k ≥ 0. The angle is brought into the first eighth of the
// circle in integers, where its rounding costs least.
func root(k, n int) point[float64] {
	eighth, rest := 8*int64(k%n)/int64(n), 8*int64(k%n)%int64(n)
	if eighth%2 == 1 {
		rest = int64(n) - rest
	}
	angle := float64(float64(rest) / float64(n) * (math.Pi / 4))
	cos, sin := kernel.Cos(angle), kernel.Sin(angle)
	if (eighth+1)/2%2 == 1 {
		cos, sin = sin, cos
	}
	if 2 <= eighth && eighth < 6 {
		cos = 0 - cos // this gives no negative zero
	}
	if eighth < 4 {
		sin = 0 - sin
	}
	return point[float64]{cos, sin}
}

// chirp returns exp(−πi·j²/n).
func chirp(j, n int) point[float64] { return root(int(int64(j)*int64(j)%int64(2*n)), 2*n) }

// chirpSpectrum returns the transform of the conjugate chirp of the length n, for the j from
// 1−n to n−1 in a cycle of a greater length, divided by that length.
func chirpSpectrum(n, length int) []point[float64] {
	cycle, unity, spectrum := make([]point[float64], length), make([]point[float64], length), make([]point[float64], length)
	for j := range n {
		cycle[j] = chirp(j, n).conjugate()
		cycle[(length-j)%length] = cycle[j]
	}
	for k := range unity {
		unity[k] = root(k, length)
	}
	transformOnHost(spectrum, cycle, 1, unity)
	for k, p := range spectrum {
		spectrum[k] = point[float64]{p.re / float64(length), p.im / float64(length)}
	}
	return spectrum
}

// transformOnHost sets to to the transform of every stride-th element of from, by decimation
// in time. Unity has the roots for the length len(to)·stride, which has no prime factor above 5.
func transformOnHost(to, from []point[float64], stride int, unity []point[float64]) {
	if len(to) == 1 {
		to[0] = from[0]
		return
	}
	radix := 2
	for len(to)%radix != 0 {
		radix++
	}
	span := len(to) / radix
	for q := range radix {
		transformOnHost(to[q*span:][:span], from[q*stride:], stride*radix, unity)
	}
	var points [5]point[float64]
	for k := range span {
		for q := range radix {
			points[q] = to[q*span+k].times(unity[q*k*stride])
		}
		for r := range radix {
			sum := points[0]
			for q := 1; q < radix; q++ {
				sum = sum.plus(points[q].times(unity[q*r%radix*span*stride]))
			}
			to[r*span+k] = sum
		}
	}
}
