package fft_test

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/fft"
)

// A trial is a plan, with random numbers for it to transform.
type trial struct {
	lengths      []int
	real, single bool
}

func (c trial) String() string {
	return fmt.Sprintf("%v, real %t, single %t", c.lengths, c.real, c.single)
}

// inEachKind returns the four trials of some lengths.
func inEachKind(lengths ...int) []trial {
	return []trial{{lengths, false, false}, {lengths, true, false}, {lengths, false, true}, {lengths, true, true}}
}

// onGPUs reports whether the tests run on a GPU, or on its stand-in, which is too slow for large cases.
func onGPUs() bool { return slices.Contains([]string{"cuda", "hip"}, os.Getenv("CELERITY_BACKEND")) }

func product(lengths []int) int {
	count := 1
	for _, n := range lengths {
		count *= n
	}
	return count
}

// field returns numbers that either precision holds exactly.
func (c trial) field() []complex128 {
	random := rand.New(rand.NewPCG(uint64(product(c.lengths)), 1))
	field := make([]complex128, product(c.lengths))
	for i := range field {
		field[i] = complex128(complex(random.Float32()-0.5, random.Float32()-0.5))
		if c.real {
			field[i] = complex(real(field[i]), 0)
		}
	}
	return field
}

// An outcome has the spectrum of a trial's field, and the inverse of that spectrum.
type outcome struct{ Spectrum, Back []complex128 }

func (c trial) run(q *celerity.Queue) (outcome, error) {
	if c.single {
		return runIn[float32, complex64](q, c)
	}
	return runIn[float64, complex128](q, c)
}

func runIn[F fft.Float, C fft.Complex](q *celerity.Queue, c trial) (outcome, error) {
	n, field := c.lengths, c.field()
	if c.real {
		x, wide := convert(field, func(z complex128) F { return F(real(z)) }), func(x F) complex128 { return complex(float64(x), 0) }
		switch len(n) {
		case 1:
			return thereAndBack[F, C](q, fft.NewReal1[F, C](q, n[0]), buffer.From1(q, x), buffer.New1[F](q, n[0]), wide)
		case 2:
			return thereAndBack[F, C](q, fft.NewReal2[F, C](q, n[0], n[1]), buffer.From2(q, x, n[0], n[1]), buffer.New2[F](q, n[0], n[1]), wide)
		}
		return thereAndBack[F, C](q, fft.NewReal3[F, C](q, n[0], n[1], n[2]), buffer.From3(q, x, n[0], n[1], n[2]), buffer.New3[F](q, n[0], n[1], n[2]), wide)
	}
	x := convert(field, func(z complex128) C { return C(z) })
	switch len(n) {
	case 1:
		return thereAndBack[C, C](q, fft.New1[C](q, n[0]), buffer.From1(q, x), buffer.New1[C](q, n[0]), widen)
	case 2:
		return thereAndBack[C, C](q, fft.New2[C](q, n[0], n[1]), buffer.From2(q, x, n[0], n[1]), buffer.New2[C](q, n[0], n[1]), widen)
	}
	return thereAndBack[C, C](q, fft.New3[C](q, n[0], n[1], n[2]), buffer.From3(q, x, n[0], n[1], n[2]), buffer.New3[C](q, n[0], n[1], n[2]), widen)
}

// thereAndBack fetches the spectrum last, so that an inverse which spoilt it would show.
func thereAndBack[E any, C fft.Complex, Field buffer.Of[E], Spectrum buffer.Of[C]](q *celerity.Queue, plan *fft.Plan[Field, Spectrum], field, back Field, wide func(E) complex128) (outcome, error) {
	spectrum := plan.NewSpectrum()
	plan.Forward(spectrum, field)
	plan.Inverse(back, spectrum)
	plan.Free()
	elements, err := celerity.Fence[E](q, back).Wait()
	modes, again := celerity.Fence[C](q, spectrum).Wait()
	return outcome{convert(modes, widen), convert(elements, wide)}, errors.Join(err, again)
}

func widen[C fft.Complex](z C) complex128 { return complex128(z) }

func convert[A, B any](from []A, f func(A) B) []B {
	to := make([]B, len(from))
	for i, x := range from {
		to[i] = f(x)
	}
	return to
}

// byGonum returns the spectrum of a trial's field.
func (c trial) byGonum() []complex128 {
	data, stride := c.field(), 1
	for _, n := range slices.Backward(c.lengths) {
		plan, line := fourier.NewCmplxFFT(n), make([]complex128, n)
		for number := range len(data) / n {
			first := number/stride*stride*n + number%stride
			for j := range line {
				line[j] = data[first+j*stride]
			}
			for k, mode := range plan.Coefficients(line, line) {
				data[first+k*stride] = mode
			}
		}
		stride *= n
	}
	if !c.real {
		return data
	}
	var half []complex128
	for row := range slices.Chunk(data, c.lengths[len(c.lengths)-1]) {
		half = append(half, row[:len(row)/2+1]...)
	}
	return half
}

// roundings returns the relative error in the mean square, in roundings times log₂ of the count of elements.
func (c trial) roundings(got, want []complex128) float64 {
	if len(got) != len(want) {
		return math.Inf(1)
	}
	var difference, size float64
	for i := range want {
		difference, size = math.Hypot(difference, cmplx.Abs(got[i]-want[i])), math.Hypot(size, cmplx.Abs(want[i]))
	}
	rounding := 0x1p-53
	if c.single {
		rounding = 0x1p-24
	}
	return difference / size / rounding / max(math.Log2(float64(product(c.lengths))), 1)
}

// mostRoundings allows for gonum's errors too.
const mostRoundings = 3

// check compares an outcome with gonum's spectrum and with the field, and returns the greater error.
func (c trial) check(t testing.TB, got outcome) float64 {
	t.Helper()
	there, back := c.roundings(got.Spectrum, c.byGonum()), c.roundings(got.Back, c.field())
	if !(there <= mostRoundings && back <= mostRoundings) {
		t.Errorf("%v: the spectrum is off by %.3g roundings times log n, and its inverse by %.3g", c, there, back)
	}
	return max(there, back)
}

func runAll(trials []trial) func(*celerity.Queue) ([]outcome, error) {
	return func(q *celerity.Queue) (all []outcome, err error) {
		for _, c := range trials {
			got, err := c.run(q)
			if err != nil {
				return nil, fmt.Errorf("%v: %w", c, err)
			}
			all = append(all, got)
		}
		return all, nil
	}
}

// alone runs a program on one device.
func alone[R any](t testing.TB, program func(*celerity.Queue) (R, error), options ...celerity.Option) (result R) {
	t.Helper()
	err := celerity.Run(t.Context(), func(q *celerity.Queue) (err error) {
		result, err = program(q)
		return err
	}, append(options, celerity.WithRanks(1), celerity.WithDevices(1))...)
	if err != nil {
		t.Fatal(err)
	}
	return result
}
