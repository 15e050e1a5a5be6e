package main

import (
	"errors"
	"math"
	"slices"

	"github.com/celerity-go/celerity/kernel"
)

// The levels between which the line is fitted, in dB.
const fitFrom, fitTo = -5, -35

var (
	errTooShort = errors.New("the sound has not died away by the last step; raise -steps")
	errTooSteep = errors.New("too few steps lie between -5 and -35 dB; lower -dt or -absorption, or move the receiver away from the source")
)

// sabine estimates the reverberation time: each reflection takes the share α.
func sabine(meanFreePath, absorption float64) float64 {
	return 6 * math.Ln10 * meanFreePath / (speedOfSound * absorption)
}

// schroeder returns, for each step, the energy still to come, in dB of the whole.
func schroeder(response []float64) []float64 {
	levels, rest := make([]float64, len(response)), 0.0
	for t, e := range slices.Backward(response) {
		rest += e
		levels[t] = rest
	}
	for t, left := range levels {
		levels[t] = math.Inf(-1)
		if left > 0 {
			levels[t] = 10 / math.Ln10 * kernel.Log(left/rest) // math.Log differs between CPUs
		}
	}
	return levels
}

// A line is a level in dB against time in seconds.
type line struct{ start, slope float64 }

func (l line) at(seconds float64) float64 { return l.start + l.slope*seconds }

// rt60 returns the time that the line takes to fall by 60 dB.
func (l line) rt60() float64 { return -60 / l.slope }

// fitDecay fits a line to the Schroeder curve of a response, by least squares.
func fitDecay(response []float64, dt float64) (line, error) {
	levels := schroeder(response)
	first := slices.IndexFunc(levels, func(l float64) bool { return l <= fitFrom })
	end := slices.IndexFunc(levels, func(l float64) bool { return l < fitTo })
	if end <= 0 || cutShort(response) {
		return line{}, errTooShort
	}
	if end-first < 3 || levels[first]-levels[end-1] < 5 {
		return line{}, errTooSteep
	}
	middle, mean, moment, spread := float64(first+end-1)/2*dt, 0.0, 0.0, 0.0
	for t := first; t < end; t++ {
		x := float64(t)*dt - middle
		mean += levels[t] / float64(end-first)
		moment += x * levels[t]
		spread += x * x
	}
	return line{mean - moment/spread*middle, moment / spread}, nil
}

// cutShort reports whether the energy after the last step, judged by how the
// last two tenths decay, is above −45 dB. Without it the Schroeder curve bends
// down within the range of the fit.
func cutShort(response []float64) bool {
	n, tenth := len(response), len(response)/10
	before, last := sum(response[n-2*tenth:n-tenth]), sum(response[n-tenth:])
	return tenth == 0 || last*last > 3e-5*sum(response)*(before-last)
}

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}
