package modeltest

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/celerity/celeritytest"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/internal/test/testenv"
	"github.com/celerity-go/celerity/internal/transport/collective"
	"github.com/celerity-go/celerity/kernel"
	"github.com/celerity-go/celerity/rangemapper"
)

var anywhere = rangemapper.All()

// A knownSum is the independent answer for one element.
type knownSum struct {
	finite    big.Float
	notFinite float64 // the sum of the other terms
	largest   float64
	terms     int
}

func (s *knownSum) add(x float64) {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		s.notFinite += x
		return
	}
	s.finite.SetPrec(2200).Add(&s.finite, big.NewFloat(x))
	s.largest, s.terms = max(s.largest, math.Abs(x)), s.terms+1
}

func nearest[T kernel.Float](x *big.Float) T {
	if wide, _ := x.Float64(); float64(T(0.1)) == 0.1 {
		return T(wide)
	}
	narrow, _ := x.Float32()
	return T(narrow)
}

// checkSums allows each term to lose 2⁻⁷⁶ of the largest of its element, and the sum one rounding.
func checkSums[T kernel.Float](t *testing.T, got []T, want []knownSum) {
	t.Helper()
	for i := range want {
		s, sum := &want[i], float64(got[i])
		lost := new(big.Float).SetMantExp(big.NewFloat(s.largest), -76)
		lost.Mul(lost, big.NewFloat(float64(s.terms)))
		lo, hi := nearest[T](new(big.Float).Sub(&s.finite, lost)), nearest[T](new(big.Float).Add(&s.finite, lost))
		if s.notFinite != 0 {
			lo, hi = T(s.notFinite), T(s.notFinite)
		}
		inside := lo <= got[i] && got[i] <= hi || math.IsNaN(sum) && math.IsNaN(s.notFinite)
		if !inside || sum == 0 && math.Signbit(sum) {
			t.Fatalf("element %d is %g, and not from %g to %g", i, sum, lo, hi)
		}
	}
}

// awkwardTerms gives each element terms of its own size and kind, and a few none.
func awkwardTerms[T kernel.Float](elements, n, least, greatest int) []term[T] {
	r := rand.New(rand.NewPCG(7, 8))
	var terms []term[T]
	for len(terms) < n {
		e := r.IntN(elements - 2)
		exponent := least + e*(greatest-least)/(elements-3)
		x := T(math.Ldexp(r.Float64()-0.4, exponent-r.IntN(1+e%4*40)))
		if e%5 == 1 { // a larger one cancels
			larger := T(math.Ldexp(r.Float64()/2, min(exponent+40, greatest)))
			terms = append(terms, term[T]{e, larger}, term[T]{e, -larger})
		}
		terms = append(terms, term[T]{e, x})
	}
	inf, minusZero := T(math.Inf(1)), T(math.Copysign(0, -1))
	terms = append(terms, []term[T]{{3, inf}, {4, -inf}, {7, inf}, {7, -inf}, {8, T(math.NaN())}, {elements - 2, minusZero}}...)
	r.Shuffle(len(terms), func(i, j int) { terms[i], terms[j] = terms[j], terms[i] })
	return terms
}

// sumTerms adds terms to a new line, to a plane with old values, and to a cube in two tasks.
func sumTerms[T kernel.Float](t *testing.T, side int, terms []term[T], on ...celeritytest.Split) {
	t.Helper()
	n := side * side * side
	old := make([]T, n)
	for _, term := range terms[:len(terms)/4] {
		old[term.Element] = -term.Value
	}
	got := celeritytest.Run(t, func(q *celerity.Queue) (sums [3][]T, err error) {
		in, half := buffer.From1(q, terms), len(terms)/2
		line, plane, cube := buffer.New1[T](q, n), buffer.From2(q, old, side*side, side), buffer.Zeros3[T](q, side, side, side)
		celerity.For1(q, grid.Size(half), addTerms[T]{in.Read(oneToOne), line.Reduce(anywhere), plane.Accumulate(anywhere), cube.Accumulate(anywhere)})
		celerity.For1(q, in.Bounds().With(0, half, len(terms)), addTerms[T]{in.Read(oneToOne), line.Accumulate(anywhere), plane.Accumulate(anywhere), cube.Accumulate(anywhere)})
		celerity.AllGather(q, plane)
		sums[0], _ = celerity.Fence(q, line).Wait()
		sums[1], _ = celerity.Fence(q, plane).Wait()
		sums[2], err = celerity.Fence(q, cube).Wait()
		return sums, err
	}, on...)
	want := make([]knownSum, n)
	for _, term := range terms {
		want[term.Element].add(float64(term.Value))
	}
	checkSums(t, got[0], want)
	checkSums(t, got[2], want)
	for i, x := range old {
		want[i].add(float64(x))
	}
	checkSums(t, got[1], want)
}

func threads(n int, s celeritytest.Split) celeritytest.Split {
	s.Options = append(slices.Clip(s.Options), celerity.WithThreads(n))
	return s
}

func TestFloatArraySumsAreAccurateWithTheSameBitsOnAnySplit(t *testing.T) {
	on := append(slices.Clip(splits), threads(3, celeritytest.Split{Ranks: 4}))
	t.Run("float32", func(t *testing.T) { sumTerms(t, 4, awkwardTerms[mass](64, 3000, -145, 128), on...) })
	t.Run("float64", func(t *testing.T) { sumTerms(t, 4, awkwardTerms[float64](64, 3000, -1070, 1024), on...) })
}

func TestFloatArraySumsHaveTheSameBitsWithEveryCollective(t *testing.T) {
	var on []celeritytest.Split
	for _, how := range append(slices.Clip(collective.Algorithms), "off") {
		s := atFullSpeed(4, 1+len(on)%2)
		s.Options = append(s.Options, celerity.WithCollectives(string(how)))
		on = append(on, s)
	}
	const side = 33 // which makes several segments
	sumTerms(t, side, awkwardTerms[float64](side*side*side, 20_000, -100, 100), on...)
}

// The arrays are so large that the threads of a CPU add to one copy of them.
func TestThreadsThatShareALargeArraySumLoseNothing(t *testing.T) {
	const side = 33
	terms := awkwardTerms[float64](side*side*side, 60_000, -30, 30)
	for i := 0; i < len(terms); i += 2 {
		terms[i].Element = 10 + i%7
	}
	inGo := celeritytest.Split{Backend: "go", Options: []celerity.Option{celerity.WithCheck(false)}}
	sumTerms(t, side, terms, threads(1, atFullSpeed(1, 1)), threads(4, atFullSpeed(1, 1)), threads(2, atFullSpeed(4, 1)), threads(4, inGo))
}

func TestFloatArraySumsWithHalosHaveTheSameBitsOnAnySplit(t *testing.T) {
	const rows, columns = 13, 10
	r := rand.New(rand.NewPCG(9, 10))
	values := sequence(rows*columns, func(int) float64 { return math.Ldexp(r.NormFloat64(), r.IntN(100)) })
	want := make([]knownSum, len(values))
	for n, v := range values {
		want[n].add(v) // the old value
		for corner := range 4 {
			want[(n/columns+corner/2)%rows*columns+(n+corner%2)%columns].add(v)
		}
	}
	corners := rangemapper.Periodic(rangemapper.Axes(rangemapper.Along(0).Halo(0, 1), rangemapper.Along(1).Halo(0, 1)))
	got := celeritytest.Run(t, func(q *celerity.Queue) (all [][]float64, err error) {
		for _, options := range [][]celerity.TaskOption{nil, {celerity.Split2D()}, {celerity.Oversubscribe(2)}} {
			in, sums := buffer.From2(q, values, rows, columns), buffer.From2(q, values, rows, columns)
			celerity.For2(q, in.Bounds(), spreadOut{in.Read(oneToOne), sums.Accumulate(corners)}, options...)
			var result []float64
			result, err = celerity.Fence(q, sums).Wait()
			all = append(all, result)
		}
		return all, err
	}, splits...)
	checkSums(t, got[0], want)
	if !slices.Equal(got[0], got[1]) || !slices.Equal(got[0], got[2]) {
		t.Error("the options of the task change the sums")
	}
}

// Tiles and rows are the same split of one device, and different splits of four.
func TestAPileOfAccumulationsIsRoundedAtTheSameTaskOnAnySplit(t *testing.T) {
	const side, kinds = 12, 11
	r := rand.New(rand.NewPCG(11, 12))
	values := sequence(side*side, func(int) float64 { return r.Float64() })
	got := celeritytest.Run(t, func(q *celerity.Queue) ([]float64, error) {
		in, sums := buffer.From2(q, values, side, side), buffer.Zeros2[float64](q, side, side)
		for kind := range kinds {
			for _, options := range [][]celerity.TaskOption{nil, {celerity.Split2D()}} {
				celerity.For2(q, grid.Size(side, side-kind), spreadOut{in.Read(oneToOne), sums.Accumulate(anywhere)}, options...)
			}
		}
		return celerity.Fence(q, sums).Wait()
	}, celeritytest.Split{Ranks: 1}, celeritytest.Split{Ranks: 4})
	if want := 2 * kinds * (values[0] + values[1] + values[side] + values[side+1]); math.Abs(got[side+1]/want-1) > 0.05 {
		t.Errorf("got %g, want about %g", got[side+1], want)
	}
}

// The same loop runs often enough to be cut into pieces, and to be replayed.
func TestFloatArraySumsInALoopHaveTheSameBitsUnderEverySchedule(t *testing.T) {
	const n, items, steps = 40_000, 3 * 40_000, 12
	var on []celeritytest.Split
	for _, schedule := range []string{"serial", "overlap", "partitioned"} {
		s := atFullSpeed(4, 1)
		s.Options = append(s.Options, celerity.WithSchedule(schedule))
		on = append(on, s)
	}
	want := make([]knownSum, 1)
	for range items / n {
		want[0].add(steps / 10.0)
	}
	check(t, slices.Repeat([]float64{nearest[float64](&want[0].finite)}, n), func(q *celerity.Queue) ([]float64, error) {
		sums, copied := buffer.New1[float64](q, n), buffer.New1[float64](q, n)
		for step := 1; step <= steps; step++ {
			celerity.For1(q, grid.Size(items), addInTurns{sums.Reduce(anywhere), float64(step) / 10, 7})
			celerity.For1(q, sums.Bounds(), copyFloats{sums.Read(oneToOne), copied.Write(oneToOne)})
		}
		return celerity.Fence(q, copied).Wait()
	}, append(on, atFullSpeed(1, 1))...)
}

// Two million of these values fill a word of a window.
func TestMillionsOfFloatsIntoOneElementAreSummedExactly(t *testing.T) {
	const each = 5_000_000
	for _, value := range []float64{0x1.fedcba9876543p15, -0x1.00007fffe0001p-1} {
		want, _ := new(big.Float).SetPrec(200).Mul(big.NewFloat(value), big.NewFloat(each)).Float64()
		check(t, []float64{want, want}, func(q *celerity.Queue) ([]float64, error) {
			sums := buffer.New1[float64](q, 2)
			celerity.For1(q, grid.Size(2*each), addInTurns{sums.Reduce(anywhere), value, 1})
			return celerity.Fence(q, sums).Wait()
		}, threads(1, atFullSpeed(1, 1)), atFullSpeed(4, 1))
	}
}

func TestWindowsMayMoveUpWhileOtherItemsAddToThem(t *testing.T) {
	const items, bits = 200_000, 900
	want := make([]knownSum, 2)
	for i := range items {
		want[i%2].add(rising(i, items, bits))
	}
	checkSums(t, celeritytest.Run(t, func(q *celerity.Queue) ([]float64, error) {
		sums := buffer.New1[float64](q, 2)
		celerity.For1(q, grid.Size(items), addRising{sums.Reduce(anywhere), items, bits})
		return celerity.Fence(q, sums).Wait()
	}, celeritytest.Split{Backend: "go"}, atFullSpeed(1, 1), atFullSpeed(4, 1)), want)
}

// A float32 that is added to stops growing at 2²⁵.
func TestManyFloat32sIntoEachBinDoNotStall(t *testing.T) {
	each := testenv.Size(1_000_000, 30_000_000, 100_000_000)
	var exact [2]float64 // whose 53 bits hold these sums
	for i := range 2 * each {
		exact[i%2] += float64(1 + kernel.Uniform[float32](1, i, 0))
	}
	check(t, []float32{float32(exact[0]), float32(exact[1])}, func(q *celerity.Queue) ([]float32, error) {
		sums := buffer.New1[float32](q, 2)
		celerity.For1(q, grid.Size(2*each), addUniform{sums.Reduce(anywhere)})
		return celerity.Fence(q, sums).Wait()
	}, atFullSpeed(1, 1), atFullSpeed(4, 1))
}

func TestFastmathSumsAndOthersAccumulateIntoOneArray(t *testing.T) {
	check(t, []float64{30 + 1 + 5, 30 + 1 + 5, 30 + 1 + 5}, func(q *celerity.Queue) ([]float64, error) {
		sums := buffer.New1[float64](q, 3)
		celerity.For1(q, grid.Size(60), addQuickly{sums.Reduce(anywhere), 1.5})
		celerity.For1(q, grid.Size(12), addInTurns{sums.Accumulate(anywhere), 0.25, 1})
		celerity.For1(q, grid.Size(30), addQuickly{sums.Accumulate(anywhere), 0.5})
		return celerity.Fence(q, sums).Wait()
	})
}

// Balancing changes which ranks have read which parts of a buffer, and that must not show.
func TestAFastmathSumRoundsAlikeWhereverItsOldValuesLie(t *testing.T) {
	const n = 1 << 14
	old := make([]float64, n)
	for i := range old {
		old[i] = math.Sin(float64(i))
	}
	sumAfterReading := func(pieces int) []float64 {
		return celeritytest.Run(t, func(q *celerity.Queue) ([]float64, error) {
			sums, copied := buffer.New1[float64](q, n), buffer.New1[float64](q, n)
			celerity.For1(q, sums.Bounds(), copyFloats{buffer.From1(q, old).Read(oneToOne), sums.Write(oneToOne)})
			for piece := range pieces {
				celerity.For1(q, grid.Size(n).With(0, 1000*piece, 1000*piece+7), copyFloats{sums.Read(oneToOne), copied.Write(oneToOne)})
			}
			celerity.For1(q, grid.Size(7*n), addQuickly{sums.Accumulate(anywhere), 0.1})
			celerity.For1(q, sums.Bounds(), copyFloats{sums.Read(oneToOne), copied.Write(oneToOne)})
			return celerity.Fence(q, copied).Wait()
		}, atFullSpeed(4, 1))
	}
	if !slices.Equal(sumAfterReading(0), sumAfterReading(5)) {
		t.Error("reading parts of the old values has changed the sums")
	}
}

func TestTheWindowsOfASumTakeAtMostFiveTimesItsArray(t *testing.T) {
	const n, arrayBytes = 1 << 18, 8 << 18
	loop := func(read rangemapper.Mapper, add func(*celerity.Queue, buffer.Buffer1[float64])) func(*celerity.Queue) ([]float64, error) {
		return func(q *celerity.Queue) ([]float64, error) {
			sums, copied := buffer.New1[float64](q, n), buffer.New1[float64](q, n)
			for range 3 {
				add(q, sums)
				add(q, sums) // which replaces the first unread
				celerity.For1(q, sums.Bounds(), copyFloats{sums.Read(read), copied.Write(oneToOne)})
			}
			return celerity.Fence(q, copied).Wait()
		}
	}
	within := func(ranks, devices int, arrays float64) celeritytest.Split {
		s := atFullSpeed(ranks, devices)
		s.Options = append(s.Options, celerity.WithDeviceMemory(int(arrays*arrayBytes)))
		return s
	}
	ones := slices.Repeat([]float64{1}, n)
	add := func(q *celerity.Queue, sums buffer.Buffer1[float64]) {
		celerity.For1(q, sums.Bounds(), addInTurns{sums.Reduce(anywhere), 1, 1})
	}
	check(t, ones, loop(oneToOne, add), within(1, 1, 2+4), within(4, 1, 2.0/4+5), within(1, 2, 2.0/2+5), within(2, 2, 2.0/4+5))
	check(t, ones, loop(anywhere, add), within(4, 1, 1+1.0/4+5))
	// A fastmath sum has no windows, and keeps up to three partial results for the sake of overlap.
	check(t, ones, loop(oneToOne, func(q *celerity.Queue, sums buffer.Buffer1[float64]) {
		celerity.For1(q, sums.Bounds(), addQuickly{sums.Reduce(anywhere), 1})
	}), within(1, 1, 2+3))
}
