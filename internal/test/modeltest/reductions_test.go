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
	"github.com/celerity-go/celerity/rangemapper"
)

type summary struct {
	Sum            float32
	Count          int
	Min, Max       float32
	ArgMin, ArgMax int
	AllNeg, AnyNaN bool
}

func summarise(q *celerity.Queue, values []float32, options ...celerity.TaskOption) summary {
	in := buffer.From1(q, values)
	sum, least, greatest := buffer.NewScalar[float32](q), buffer.NewScalar[float32](q), buffer.FromValue[float32](q, 1e30)
	argMin, argMax := buffer.NewScalar[buffer.Indexed[float32]](q), buffer.NewScalar[buffer.Indexed[float32]](q)
	count, allNeg, anyNaN := buffer.NewScalar[int](q), buffer.NewScalar[bool](q), buffer.NewScalar[bool](q)
	celerity.For1(q, in.Bounds(), statistics{
		In: in.Read(oneToOne), Sum: sum.Reduce(), Count: count.Reduce(), Min: least.Reduce(), Max: greatest.Reduce(),
		ArgMin: argMin.Reduce(), ArgMax: argMax.Reduce(), AllNeg: allNeg.Reduce(), AnyNaN: anyNaN.Reduce(),
	}, options...)
	return summary{
		value(q, sum), value(q, count), value(q, least), value(q, greatest),
		value(q, argMin).Index, value(q, argMax).Index, value(q, allNeg), value(q, anyNaN),
	}
}

// mostly returns 1000 times v, but for some exceptions.
func mostly(v float32, exceptions map[int]float32) []float32 {
	values := slices.Repeat([]float32{v}, 1000)
	for i, exception := range exceptions {
		values[i] = exception
	}
	return values
}

func TestEightReductionsOfOneKernelAreRightAtTheEdges(t *testing.T) {
	inf, nan := float32(math.Inf(1)), float32(math.NaN())
	for _, c := range []struct {
		name   string
		values []float32
		want   summary
	}{
		{"an empty range", nil, summary{0, 0, inf, -inf, -1, -1, true, false}},
		{"one item", []float32{-2}, summary{-2, 1, -2, -2, 0, 0, true, false}},
		{"idle ranks and devices", []float32{3, 7, 5}, summary{15, 3, 3, 7, 0, 1, false, false}},
		{"all negative", mostly(-3, map[int]float32{998: -0.5}), summary{-2997.5, 1000, -3, -0.5, 0, 998, true, false}},
		{"all +Inf", mostly(inf, nil), summary{inf, 1000, inf, inf, 0, 0, false, false}},
		{"all -Inf", mostly(-inf, nil), summary{-inf, 1000, -inf, -inf, 0, 0, true, false}},
		{"both infinities", mostly(1, map[int]float32{5: inf, 900: -inf}), summary{nan, 1000, -inf, inf, 900, 5, false, false}},
		{"NaN among +Inf", mostly(inf, map[int]float32{601: nan, 602: nan, 999: nan}), summary{nan, 1000, nan, nan, 601, 601, false, true}},
		{"ties", mostly(0, map[int]float32{335: -1, 336: -1, 353: -1, 900: -1, 499: 1, 500: 1}), summary{-2, 1000, -1, 1, 335, 499, false, false}},
		{"a sum past the largest float and back", mostly(1, map[int]float32{0: 3e38, 1: 3e38, 998: -3e38, 999: -3e38}), summary{996, 1000, -3e38, 3e38, 998, 0, false, false}},
	} {
		t.Run(c.name, func(t *testing.T) {
			check(t, [2]summary{c.want, c.want}, func(q *celerity.Queue) ([2]summary, error) {
				return [2]summary{summarise(q, c.values), summarise(q, c.values, celerity.Oversubscribe(3))}, nil
			})
		})
	}
}

func TestMinAndMaxTellTheZerosApart(t *testing.T) {
	minusZero := float32(math.Copysign(0, -1))
	check(t, [4]bool{true, false, true, false}, func(q *celerity.Queue) ([4]bool, error) {
		a, b := summarise(q, mostly(0, map[int]float32{700: minusZero})), summarise(q, mostly(minusZero, map[int]float32{700: 0}))
		negative := func(v float32) bool { return math.Signbit(float64(v)) }
		return [4]bool{negative(a.Min), negative(a.Max), negative(b.Min), negative(b.Max)}, nil
	})
}

func TestReductionsInARowReplaceOrCountTheOldValueOnce(t *testing.T) {
	check(t, []float32{20, 1033, 1033, 0, 4}, func(q *celerity.Queue) (got []float32, _ error) {
		sum := buffer.FromValue[float32](q, 1000)
		add := func(items int, v float32, into buffer.Target[float32]) {
			celerity.For1(q, grid.Size(items), sumConstant{v, into})
		}
		add(50, 1, sum.Reduce())
		add(2, 10, sum.Reduce())
		got = append(got, value(q, sum))
		add(100, 10, sum.Accumulate())
		add(1, 13, sum.Accumulate())
		got = append(got, value(q, sum))
		add(0, 1, sum.Accumulate())
		got = append(got, value(q, sum))
		add(9, 1, sum.Accumulate())
		add(0, 1, sum.Reduce())
		got = append(got, value(q, sum))
		given := buffer.FromValue[float32](q, 1)
		add(3, 1, given.Accumulate())
		return append(got, value(q, given)), nil
	})
}

func TestAFloat32SumOfAHundredMillionOnesIsExact(t *testing.T) {
	check(t, 1e8, func(q *celerity.Queue) (float32, error) {
		sum := buffer.NewScalar[float32](q)
		celerity.For1(q, grid.Size(1e8), sumConstant{1, sum.Reduce()})
		return celerity.FenceValue(q, sum).Wait()
	}, atFullSpeed(1, 1), atFullSpeed(3, 2))
}

func bigSum[T float32 | float64](values []T) *big.Float {
	sum := new(big.Float).SetPrec(2200)
	for _, v := range values {
		sum.Add(sum, big.NewFloat(float64(v)))
	}
	return sum
}

func exactSum(values []float64) float64 {
	nearest, _ := bigSum(values).Float64()
	return nearest
}

// cancelling returns numbers whose exponents are within ±spread, and whose sum is tiny.
func cancelling(random *rand.Rand, spread int) []float64 {
	large := sequence(2001, func(int) float64 { return math.Ldexp(random.NormFloat64(), random.IntN(2*spread)-spread) })
	values := slices.Concat(large, sequence(2001, func(i int) float64 { return -large[i] }), sequence(99, func(int) float64 { return random.Float64() / 1e9 }))
	random.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
	return values
}

func TestAFloatSumIsTheExactSumRoundedOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, spread := range []int{1, 60, 1000} {
		values := cancelling(random, spread)
		check(t, exactSum(values), func(q *celerity.Queue) (float64, error) {
			in, sum := buffer.From1(q, values), buffer.NewScalar[float64](q)
			celerity.For1(q, in.Bounds(), sumDoubles{in.Read(oneToOne), sum.Reduce()})
			return celerity.FenceValue(q, sum).Wait()
		})
	}
}

func TestEachPartOfAComplexSumIsTheExactSumRoundedOnce(t *testing.T) {
	type result struct {
		Wide    complex128
		Narrow  amplitude
		Shifted []complex128
	}
	narrowSum := func(values []float64) float32 {
		nearest, _ := bigSum(sequence(len(values), func(i int) float32 { return float32(values[i]) })).Float32()
		return nearest
	}
	random := rand.New(rand.NewPCG(3, 4))
	for _, spreads := range [][2]int{{1, 100}, {60, 1}} {
		re, im := cancelling(random, spreads[0]), cancelling(random, spreads[1])
		values := sequence(len(re), func(i int) complex128 { return complex(re[i], im[i]) })
		want := result{Wide: complex(exactSum(re), exactSum(im)), Narrow: amplitude(complex(narrowSum(re), narrowSum(im)))}
		want.Shifted = sequence(len(values), func(i int) complex128 { return values[i] - want.Wide })
		check(t, want, func(q *celerity.Queue) (result, error) {
			// The first term is the old value, and the others come from two kernels.
			in, wide, narrow := buffer.From1(q, values), buffer.FromValue(q, values[0]), buffer.FromValue(q, amplitude(values[0]))
			for _, items := range []grid.Box{grid.Span(1, 3), grid.Span(3, len(values))} {
				celerity.For1(q, items, sumComplex{in.Read(oneToOne), wide.Accumulate(), narrow.Accumulate()})
			}
			celerity.For1(q, in.Bounds(), subtractComplex{in.ReadWrite(oneToOne), wide.Read()})
			shifted, err := celerity.Fence(q, in).Wait()
			return result{value(q, wide), value(q, narrow), shifted}, err
		})
	}
}

func TestAnInfinityOrANaNStaysInItsPartOfAComplexSum(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	for _, c := range []struct {
		values []complex128
		re, im float64
	}{
		{nil, 0, 0},
		{[]complex128{complex(inf, 1), 2i, complex(-inf, 4)}, nan, 7},
		{[]complex128{1, complex(2, -inf), 4i}, 3, -inf},
	} {
		check(t, [4]float64{c.re, c.im, c.re, c.im}, func(q *celerity.Queue) ([4]float64, error) {
			in, wide, narrow := buffer.From1(q, c.values), buffer.FromValue(q, 9+9i), buffer.NewScalar[amplitude](q)
			celerity.For1(q, in.Bounds(), sumComplex{in.Read(oneToOne), wide.Reduce(), narrow.Reduce()})
			a, b := value(q, wide), complex128(value(q, narrow))
			return [4]float64{real(a), imag(a), real(b), imag(b)}, nil
		})
	}
}

func TestTheNextKernelReadsAReductionWithoutAFence(t *testing.T) {
	start := sequence(37, func(i int) float64 { return 1 / float64(i+3) })
	want := slices.Clone(start)
	for range 12 {
		sum := exactSum(want[5:])
		want = sequence(len(want), func(i int) float64 { return want[i] / sum })
	}
	check(t, want, func(q *celerity.Queue) ([]float64, error) {
		x, sum := buffer.From1(q, start), buffer.NewScalar[float64](q)
		for range 12 {
			celerity.For1(q, grid.Span(5, 37), sumDoubles{x.Read(oneToOne), sum.Reduce()})
			celerity.For1(q, x.Bounds(), divideBy{x.ReadWrite(oneToOne), sum.Read()})
		}
		return celerity.Fence(q, x).Wait()
	})
}

func TestReductionsOfOnesOwnStartFromTheirIdentity(t *testing.T) {
	type result struct {
		Hull    interval
		Product uint32
	}
	want := result{interval{int16(label(2, 1)), int64(label(8, 69))}, 1}
	for _, v := range tabulate(7, 69, func(i, j int) int { return label(i+2, j+1) }).values {
		want.Product *= uint32(v) | 1
	}
	check(t, want, func(q *celerity.Queue) (result, error) {
		in, span, total := labelled(q, 9, 70), buffer.NewScalar[interval](q), buffer.NewScalar[uint32](q)
		celerity.For2(q, in.Bounds().With(0, 2, 9).With(1, 1, 70), ownReductions{in.Read(oneToOne), span.Reduce(), total.Reduce()}, celerity.Split2D())
		return result{value(q, span), value(q, total)}, nil
	})
}

func TestAHistogramAccumulatesOverKernels(t *testing.T) {
	samples := sequence(5000, func(i int) int { return i * i / 7 })
	want := sequence(11, func(i int) int32 { return int32(100 * i) })
	start := slices.Clone(want)
	for _, v := range slices.Concat(samples, samples[:2]) {
		want[v%11]++
	}
	check(t, want, func(q *celerity.Queue) ([]int32, error) {
		in, bins := buffer.From1(q, samples), buffer.From1(q, start)
		for _, items := range []grid.Box{in.Bounds(), grid.Size(2), grid.Size(0)} {
			celerity.For1(q, items, histogram{in.Read(oneToOne), bins.Accumulate(rangemapper.All())})
		}
		return celerity.Fence(q, bins).Wait()
	})
}

// depositTwice deposits two particles of every cell of a periodic grid.
func depositTwice(rows, columns int, options ...celerity.TaskOption) ([]float32, func(*celerity.Queue) ([]float32, error)) {
	want := make([]float32, rows*columns)
	for n := range 2 * len(want) {
		i, j := n/2/columns, n/2%columns
		y, x := offsetInCell(i, j, n%2)
		for di, wy := range []float32{1 - y, y} {
			for dj, wx := range []float32{1 - x, x} {
				want[(i+di)%rows*columns+(j+dj)%columns] += wy * wx
			}
		}
	}
	corners := rangemapper.Periodic(rangemapper.Axes(rangemapper.Along(0).Halo(0, 1), rangemapper.Along(1).Halo(0, 1)))
	return want, func(q *celerity.Queue) ([]float32, error) {
		density := buffer.New2[float32](q, rows, columns)
		celerity.For2(q, density.Bounds(), deposit{density.Reduce(corners), 0}, options...)
		celerity.For2(q, density.Bounds(), deposit{density.Accumulate(corners), 1}, options...)
		return celerity.Fence(q, density).Wait()
	}
}

func TestCloudInCellDepositionIsRightAcrossChunks(t *testing.T) {
	for _, options := range [][]celerity.TaskOption{nil, {celerity.Split2D()}, {celerity.Oversubscribe(2)}} {
		want, program := depositTwice(13, 10, options...)
		check(t, want, program)
	}
}

func TestCloudInCellDepositionWorksOnAGridLargerThanADevice(t *testing.T) {
	const side = 1024
	want, program := depositTwice(side, side)
	got := celeritytest.Run(t, program, capped(4, 4, 4*side*side*3/4)) // a window takes as much as eight float32s
	if !slices.Equal(got, want) {
		t.Error("the density is wrong")
	}
}
