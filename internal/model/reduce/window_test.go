package reduce

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

// A repeated term is added 2^doublings times.
type repeated struct {
	x         float64
	doublings int
}

func (r repeated) window() (w Window) {
	w.Add(r.x)
	for range r.doublings {
		twin := w
		w.Merge(&twin)
	}
	return w
}

// byDefinition rounds each term to the unit that the largest chooses, and adds them exactly.
func byDefinition(terms []repeated) *big.Float {
	largest := 0x1p-1022
	for _, term := range terms {
		largest = max(largest, math.Abs(term.x))
	}
	unit := -21 - 76 // of terms from 2⁻²² up to 2¹⁶
	for largest >= math.Ldexp(1, unit+113) {
		unit += 38
	}
	for largest < math.Ldexp(1, unit+75) {
		unit -= 38
	}
	const bits = 3000
	// Adding this with a precision of 300 bits rounds to a multiple of the unit.
	rounder := new(big.Float).SetMantExp(big.NewFloat(1.5), unit+299)
	sum := new(big.Float).SetPrec(bits)
	for _, term := range terms {
		rounded := new(big.Float).SetPrec(300).Add(big.NewFloat(term.x), rounder)
		sum.Add(sum, rounded.SetMantExp(rounded.Sub(rounded, rounder), term.doublings))
	}
	return sum
}

func TestAWindowGivesTheSumOfItsDefinitionHoweverItIsMerged(t *testing.T) {
	t.Run("float32", func(t *testing.T) {
		checkDefinition(t, -160, 128, func(x *big.Float) float32 { f, _ := x.Float32(); return f })
	})
	t.Run("float64", func(t *testing.T) {
		checkDefinition(t, -1090, 1024, func(x *big.Float) float64 { f, _ := x.Float64(); return f })
	})
}

func checkDefinition[T float32 | float64](t *testing.T, least, greatest int, nearest func(*big.Float) T) {
	r := rand.New(rand.NewPCG(5, 6))
	for trial := range 10_000 {
		centre, spread := least+r.IntN(greatest-least), 1+r.IntN(150)
		var terms []repeated
		for range 1 + r.IntN(12) {
			// Short mantissas make ties, and terms at the very edge of a place.
			mantissa := []float64{r.Float64() - 0.5, float64(r.IntN(7)-3) / 8}[trial%2]
			term := repeated{float64(T(math.Ldexp(mantissa, min(centre+r.IntN(spread), greatest)))), r.IntN(36) * r.IntN(2)}
			terms = append(terms, term)
			if r.IntN(3) == 0 {
				terms = append(terms, repeated{-term.x, term.doublings})
			}
		}
		r.Shuffle(len(terms), func(i, j int) { terms[i], terms[j] = terms[j], terms[i] })
		var parts [3]Window
		for _, term := range terms {
			if part, many := &parts[r.IntN(3)], term.window(); term.doublings == 0 {
				part.Add(term.x)
			} else {
				part.Merge(&many)
			}
		}
		parts[1].Merge(&parts[2])
		parts[0].Merge(&parts[1])
		if got, want := RoundWindow[T](&parts[0]), nearest(byDefinition(terms)); got != want {
			t.Fatalf("the sum of %v is %g, not %g", terms, got, want)
		}
	}
}

func TestAWindowFollowsIEEEForSpecialValues(t *testing.T) {
	inf, huge, minusZero := math.Inf(1), math.MaxFloat64, math.Copysign(0, -1)
	for _, c := range []struct {
		terms []float64
		want  float64
	}{
		{nil, 0},
		{[]float64{minusZero, minusZero}, 0},
		{[]float64{-1, 1}, 0},
		{[]float64{1, inf, 1}, inf},
		{[]float64{-inf, huge, huge}, -inf},
		{[]float64{inf, -inf}, math.NaN()},
		{[]float64{-math.NaN(), inf}, math.NaN()},
		{[]float64{-huge, -huge}, -inf},
		{[]float64{huge, huge, -huge}, huge},
		{[]float64{5e-324, 1e-323}, 1.5e-323},
		{[]float64{1e22, 1, -1e22}, 1},
		{[]float64{1, 0x1p-53}, 1},
		{[]float64{1, 0x1p-53, 0x1p-76}, 1 + 0x1p-52},
	} {
		var w Window
		for _, x := range c.terms {
			w.Add(x)
		}
		if got := RoundWindow[float64](&w); math.Float64bits(got) != math.Float64bits(c.want) {
			t.Errorf("the sum of %v is %g, not %g", c.terms, got, c.want)
		}
	}
}

func TestAWindowHoldsAMillionMillionTermsAndThenIsNaNRatherThanWrong(t *testing.T) {
	for _, x := range []float64{0x1.fffffffffffffp15, -0x1.fffffffffffffp15} { // which have the largest digits
		const terms = 1_000_000_000_000
		var w Window
		for bit := range 40 {
			if many := (repeated{x, bit}).window(); terms>>bit&1 != 0 {
				w.Merge(&many)
			}
		}
		if got := RoundWindow[float64](&w); got != terms*x {
			t.Errorf("got %g, want %g", got, terms*x)
		}
		tooMany := repeated{x, 41}.window()
		if got := RoundWindow[float64](&tooMany); !math.IsNaN(got) {
			t.Errorf("2⁴¹ times %g is %g", x, got)
		}
	}
}
