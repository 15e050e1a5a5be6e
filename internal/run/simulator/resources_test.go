package simulator

import (
	"math"
	"math/rand/v2"
	"testing"
)

// The reference moves every transfer on by a small step of time, again and again.
func TestAPortSharesItsBandwidthAsAFluidWould(t *testing.T) {
	const bandwidth, step, transfers = 10.0, 1e-4, 12
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		var starts, left, want, got [transfers]float64
		s := new(Simulator)
		p := s.newPort(bandwidth, 0, func(i int32) { got[i] = s.now })
		for i := range transfers {
			starts[i], left[i] = 2*random.Float64(), 3*random.Float64()
			bytes := left[i]
			s.set(&timer{fire: func() { p.add(int32(i), bytes) }}, starts[i])
		}
		for s.tick() {
		}
		for now := 0.0; now < 6; now += step {
			var passing []int
			for i := range transfers {
				if starts[i] <= now && left[i] > 0 {
					passing = append(passing, i)
				}
			}
			for _, i := range passing {
				left[i], want[i] = left[i]-step*bandwidth/float64(len(passing)), now+step
			}
		}
		for i := range transfers {
			if math.Abs(got[i]-want[i]) > 30*step {
				t.Errorf("seed %d: transfer %d ends at %g, not %g", seed, i, got[i], want[i])
			}
		}
	}
}
