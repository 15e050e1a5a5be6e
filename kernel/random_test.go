package kernel

import (
	"math"
	"slices"
	"testing"
)

// The answers are those published with Random123, two words to a number.
func TestPhiloxGivesItsPublishedAnswers(t *testing.T) {
	for _, c := range []struct{ key, counterLo, counterHi, lo, hi uint64 }{
		{0, 0, 0, 0xe169c58d_6627e8d5, 0x9b00dbd8_bc57ac4c},
		{math.MaxUint64, math.MaxUint64, math.MaxUint64, 0x41c83b0e_408f276d, 0x6d5451fd_a20bc7c6},
		{0x299f31d0_a4093822, 0x85a308d3_243f6a88, 0x03707344_13198a2e, 0x94fdcceb_d16cfe09, 0x24126ea1_5001e420},
	} {
		if lo, hi := philox(c.key, c.counterLo, c.counterHi); lo != c.lo || hi != c.hi {
			t.Errorf("philox(%x, %x, %x) = %x, %x, want %x, %x", c.key, c.counterLo, c.counterHi, lo, hi, c.lo, c.hi)
		}
		if got := RandomBits(c.key, int(c.counterLo), int(c.counterHi)); got != c.lo {
			t.Errorf("RandomBits = %x, want %x", got, c.lo)
		}
	}
}

func TestRandomNumbersFollowTheirDistributions(t *testing.T) {
	bothTypes(t, testDistributions[float32], testDistributions[float64])
}

func testDistributions[T Float](t *testing.T) {
	kolmogorovSmirnov(t, Uniform[T], func(x float64) float64 { return x })
	kolmogorovSmirnov(t, Normal[T], func(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 })
}

func kolmogorovSmirnov[T Float](t *testing.T, draw func(uint64, int, int) T, cumulative func(float64) float64) {
	t.Helper()
	const n = 100_000
	sample := make([]T, n)
	for i := range sample {
		sample[i] = draw(7, i/100, i%100)
	}
	slices.Sort(sample)
	for i, x := range sample {
		if gap := math.Abs(cumulative(float64(x)) - float64(i)/n); !(gap < 1.95/math.Sqrt(n)) {
			t.Fatalf("the distribution is off by %g at %g", gap, x)
		}
	}
}

func TestAUniformNumberNeverReachesOne(t *testing.T) {
	if fraction[float32](math.MaxUint64) != 1-0x1p-24 || fraction[float64](math.MaxUint64) != 1-0x1p-53 {
		t.Error("the largest bits do not give the float just below 1")
	}
}
