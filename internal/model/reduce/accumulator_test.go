package reduce

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestAnAccumulatorRoundsTheExactSumOnceHoweverItIsMerged(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		exact, centre, spread := new(big.Rat), r.IntN(2100)-1080, 1+r.IntN(200)
		var parts [3]Accumulator
		for range 1 + r.IntN(30) {
			x := math.Ldexp(r.Float64()-0.5, min(centre+r.IntN(spread), 1024))
			exact.Add(exact, new(big.Rat).SetFloat64(x))
			parts[r.IntN(3)].Add(x)
		}
		parts[0].Merge(&parts[1])
		parts[0].Merge(&parts[2])
		want64, _ := exact.Float64()
		want32, _ := exact.Float32()
		if got64, got32 := Round[float64](&parts[0]), Round[float32](&parts[0]); got64 != want64 || got32 != want32 {
			t.Fatalf("got %g and %g, want %g and %g", got64, got32, want64, want32)
		}
	}
}

func TestAnAccumulatorFollowsIEEEForSpecialValues(t *testing.T) {
	inf, huge := math.Inf(1), math.MaxFloat64
	for _, c := range []struct {
		terms []float64
		want  float64
	}{
		{nil, 0},
		{[]float64{1, inf}, inf},
		{[]float64{-inf, 1}, -inf},
		{[]float64{inf, -inf}, math.NaN()},
		{[]float64{math.NaN(), inf}, math.NaN()},
		{[]float64{huge, huge}, inf},
		{[]float64{huge, huge, -huge}, huge},
		{[]float64{1e300, 5e-324, -1e300}, 5e-324},
	} {
		var a Accumulator
		for _, x := range c.terms {
			a.Add(x)
		}
		if got := Round[float64](&a); math.Float64bits(got) != math.Float64bits(c.want) {
			t.Errorf("the sum of %v is %g, not %g", c.terms, got, c.want)
		}
	}
}
