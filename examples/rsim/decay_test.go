package main

import (
	"errors"
	"math"
	"testing"
)

// exponential returns steps of 1 ms that fall by 60 dB in 0.5 s, after 20 of silence.
func exponential(n int) []float64 {
	response := make([]float64, n)
	for t := 20; t < n; t++ {
		response[t] = math.Pow(10, -6*float64(t-20)/500)
	}
	return response
}

func TestTheFitRecoversAnExponentialWhateverTheDirectSound(t *testing.T) {
	for _, direct := range []float64{0, 10, 1000} {
		response := exponential(1000)
		response[10] = direct
		response[11] = direct / 1e6
		if fit, err := fitDecay(response, 0.001); err != nil || math.Abs(fit.rt60()/0.5-1) > 0.01 {
			t.Errorf("direct sound %v: got %v s, %v", direct, fit.rt60(), err)
		}
	}
}

func TestAResponseThatIsCutShortNeverGivesAWrongTime(t *testing.T) {
	for n := range 600 {
		fit, err := fitDecay(exponential(n), 0.001)
		if err == nil && math.Abs(fit.rt60()/0.5-1) > 0.01 || err != nil && n > 420 {
			t.Errorf("%d steps: got %v s, %v", n, fit.rt60(), err)
		}
	}
}

func TestASlowTailThatIsCutShortIsNoticed(t *testing.T) {
	response := exponential(600)
	for i := range response {
		response[i] += 2e-5 * math.Pow(10, -6*float64(i)/20_000) // a ringing room next door
	}
	if fit, err := fitDecay(response, 0.001); !errors.Is(err, errTooShort) {
		t.Errorf("got %v s, %v", fit.rt60(), err)
	}
}

func TestTheDirectSoundAloneHasNoReverberationTime(t *testing.T) {
	if _, err := fitDecay([]float64{2: 1, 99: 0}, 0.001); !errors.Is(err, errTooSteep) {
		t.Errorf("got %v", err)
	}
}
