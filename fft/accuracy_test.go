package fft_test

import (
	"math"
	"math/cmplx"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/fft"
	"github.com/celerity-go/celerity/internal/test/testenv"
)

func agreeWithGonum(t *testing.T, trials []trial) {
	worst := 0.0
	for i, got := range alone(t, runAll(trials)) {
		worst = max(worst, trials[i].check(t, got))
	}
	t.Logf("the worst error is %.2f roundings times log₂ n", worst)
}

func TestEveryShortLengthAgreesWithGonum(t *testing.T) {
	last := testenv.Size(100, 150, 300)
	var trials []trial
	for n := 1; n <= last; n++ {
		// A short test takes the kinds in turn, so that each meets lengths of every remainder.
		if kinds := inEachKind(n); testenv.Long && !onGPUs() {
			trials = append(trials, kinds...)
		} else {
			trials = append(trials, kinds[(n+n/4)%len(kinds)])
		}
	}
	agreeWithGonum(t, trials)
}

func TestPrimesAndLongAxesAgreeWithGonum(t *testing.T) {
	shapes := [][]int{{127}, {131}, {243}, {256}, {257}, {961}, {1000}, {1009}, {2048}, {300, 9}, {9, 300}, {37, 41}, {3, 263, 2}, {2, 3, 512}}
	if !onGPUs() {
		shapes = append(shapes, []int{30030}, []int{1 << 16}, []int{1 << 17}, []int{177147}, []int{384, 270}, []int{20, 37, 64}, []int{1024, 1024}, []int{1100, 270}, []int{130, 9, 250})
	}
	if testenv.Long && !onGPUs() {
		shapes = append(shapes, []int{1 << 22}, []int{1_000_000}, []int{2048, 2048}, []int{128, 128, 128})
	}
	var trials []trial
	for i, lengths := range shapes {
		if kinds := inEachKind(lengths...); testenv.Full {
			trials = append(trials, kinds...)
		} else {
			trials = append(trials, kinds[i%len(kinds)])
		}
	}
	agreeWithGonum(t, trials)
}

// Gonum takes n² operations for a prime, and loses digits. So some modes are summed directly.
func TestALargePrimeAgreesWithTheDefinition(t *testing.T) {
	n := 65537
	if onGPUs() {
		n = 4099
	}
	for _, c := range inEachKind(n) {
		got, field := alone(t, c.run), c.field()
		var modes, sums []complex128
		for k := 0; k < len(got.Spectrum); k += n / 12 {
			modes, sums = append(modes, got.Spectrum[k]), append(sums, sumInPairs(0, n, func(j int) complex128 {
				return field[j] * cmplx.Rect(1, -2*math.Pi*float64(fft.Mode(j*k%n, n))/float64(n))
			}))
		}
		if there, back := c.roundings(modes, sums), c.roundings(got.Back, field); !(there <= 1 && back <= 1) {
			t.Errorf("%v: the spectrum is off by %.3g roundings times log n, and its inverse by %.3g", c, there, back)
		}
	}
}

func sumInPairs(from, to int, term func(int) complex128) complex128 {
	if to-from == 1 {
		return term(from)
	}
	return sumInPairs(from, (from+to)/2, term) + sumInPairs((from+to)/2, to, term)
}

// A spectral derivative leaves such parts in the mode n/2. NumPy's irfft drops them too.
func TestARealInverseIgnoresTheImaginaryPartsOfTheFirstAndTheLastMode(t *testing.T) {
	got := alone(t, func(q *celerity.Queue) ([]float64, error) {
		field := buffer.New1[float64](q, 4)
		fft.NewReal1[float64, complex128](q, 4).Inverse(field, buffer.From1(q, []complex128{10 + 7i, -2 + 2i, -2 - 5i}))
		return celerity.Fence(q, field).Wait()
	})
	if diff := cmp.Diff([]float64{1, 2, 3, 4}, got); diff != "" {
		t.Error(diff)
	}
}

func TestFrequenciesAreInTheOrderOfTheModes(t *testing.T) {
	for _, c := range [][2][]float64{
		{fft.Frequencies(4, 0.5), {0, 0.5, -1, -0.5}},
		{fft.Frequencies(5, 0.2), {0, 1, 2, -2, -1}},
		{fft.Frequencies(1, 1), {0}},
		{fft.RealFrequencies(4, 0.5), {0, 0.5, 1}},
		{fft.RealFrequencies(5, 0.2), {0, 1, 2}},
		{fft.RealFrequencies(0, 1), {}},
	} {
		if !slices.Equal(c[0], c[1]) {
			t.Errorf("got %v, want %v", c[0], c[1])
		}
	}
}

func TestMistakesAreNamedWithTheCallersLine(t *testing.T) {
	for want, mistake := range map[string]func(*celerity.Queue){
		"lengths [4 0]; each must lie between 1 and": func(q *celerity.Queue) {
			plan := fft.New2[complex64](q, 4, 0)
			plan.Forward(plan.NewSpectrum(), buffer.Zeros2[complex64](q, 4, 0))
		},
		"lengths [-1]":            func(q *celerity.Queue) { fft.New1[complex128](q, -1) },
		"which make more than":    func(q *celerity.Queue) { fft.New3[complex128](q, 1<<30, 1<<30, 1<<30) },
		"float32 goes with compl": func(q *celerity.Queue) { fft.NewReal1[float32, complex128](q, 4) },
		"the field has the bounds": func(q *celerity.Queue) {
			plan := fft.New2[complex64](q, 4, 6)
			plan.Forward(plan.NewSpectrum(), buffer.Zeros2[complex64](q, 6, 4))
		},
		"the spectrum has the bounds": func(q *celerity.Queue) {
			fft.NewReal1[float32, complex64](q, 8).Inverse(buffer.New1[float32](q, 8), buffer.Zeros1[complex64](q, 8))
		},
		"cannot be its own spectrum": func(q *celerity.Queue) {
			field := buffer.Zeros1[complex64](q, 8)
			fft.New1[complex64](q, 8).Forward(field, field)
		},
		"has been freed": func(q *celerity.Queue) {
			plan := fft.New1[complex64](q, 8)
			plan.Free()
			plan.NewSpectrum()
		},
		"written": func(q *celerity.Queue) {
			plan := fft.New1[complex64](q, 8)
			plan.Forward(plan.NewSpectrum(), buffer.New1[complex64](q, 8))
		},
	} {
		err := celerity.Run(t.Context(), func(q *celerity.Queue) error {
			mistake(q)
			return nil
		})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "accuracy_test.go:") {
			t.Errorf("got %v, want an error with %q and a line of this file", err, want)
		}
	}
}
