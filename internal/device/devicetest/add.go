package devicetest

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/model/reduce"
)

func sums(r *rig) {
	checkSums(r, reduce.Int8, func() int8 { return int8(r.random.Uint32()) })
	checkSums(r, reduce.Int16, func() int16 { return int16(r.random.Uint32()) })
	checkSums(r, reduce.Int32, func() int32 { return int32(r.random.Uint32()) })
	checkSums(r, reduce.Int64, func() int64 { return int64(r.random.Uint64()) })
	// Half of the floats are denormal, which a careless GPU flushes to zero.
	checkSums(r, reduce.Float32, func() float32 { return float32(math.Ldexp(r.random.NormFloat64(), -135*r.random.IntN(2))) })
	checkSums(r, reduce.Float64, func() float64 { return math.Ldexp(r.random.NormFloat64(), -1040*r.random.IntN(2)) })
	checkWindows[float32](r, reduce.Window32, 260)
	checkWindows[float64](r, reduce.Window64, 2100)
}

// checkWindows merges windows and rounds them. Their terms have exponents from a range of some width.
func checkWindows[T float32 | float64](r *rig, number reduce.Number, exponents int) {
	const n = 3000
	x, y, old := make([]reduce.Window, n), make([]reduce.Window, n), make([]T, n)
	for i := range n {
		centre, spread := r.random.IntN(exponents)-exponents/2-30, 1+r.random.IntN(120)
		term := func() float64 { return float64(T(math.Ldexp(r.random.NormFloat64(), centre+r.random.IntN(spread)))) }
		for _, w := range []*reduce.Window{&x[i], &y[i]} {
			for range r.random.IntN(4) {
				w.Add(term())
			}
			for range r.random.IntN(36) * (i % 2) { // stands for up to 2³⁷ terms
				twin := *w
				w.Merge(&twin)
			}
		}
		old[i] = T(term())
	}
	old[0], old[1] = T(math.NaN()), T(math.Inf(-1))
	memory := device.Of(1)
	sums, others, floats := r.holding(memory, bytesOf(x)), r.holding(memory, bytesOf(y)), r.holding(memory, bytesOf(old))
	add := func(dst, y unsafe.Pointer, rounds bool) {
		r.run(&device.Op{Kind: device.KindAdd, Add: device.Add{Memory: memory, Dst: dst, X: sums.data, Y: y, Number: number, Count: n, Rounds: rounds}})
	}
	add(sums.data, others.data, false)
	alone, withOld := make([]T, n), make([]T, n)
	for i := range x {
		x[i].Merge(&y[i])
		alone[i] = reduce.RoundWindow[T](&x[i])
		x[i].Add(float64(old[i]))
		withOld[i] = reduce.RoundWindow[T](&x[i])
	}
	add(floats.data, floats.data, true)
	r.expect(floats, bytesOf(withOld), fmt.Sprintf("rounding windows and their old values to %T", old))
	add(floats.data, nil, true)
	r.expect(floats, bytesOf(alone), fmt.Sprintf("rounding windows to %T", old))
	r.free(sums)
	r.free(others)
	r.free(floats)
}

func bytesOf[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), len(s)*int(unsafe.Sizeof(s[0])))
}

// checkSums places the result and the operands, by their first elements, in one
// allocation, so that any stray store shows.
func checkSums[T reduce.Numeric](r *rig, number reduce.Number, draw func() T) {
	for i, c := range []struct{ count, dst, x, y int }{
		{1, 0, 16, 32},
		{2, 1, 17, 33},
		{64, 0, 64, 128},
		{77, 3, 99, 195},   // aligned alike, with elements before and after the vectors
		{77, 3, 100, 195},  // not aligned alike
		{77, 3, 99, 196},   // nor these
		{300, 5, 5, 325},   // into x
		{300, 321, 2, 321}, // into y
		{50, 7, 7, 7},
		{500_001 / number.Size(), 1, 1, 500_096/number.Size() + 1}, // more vectors than the stand-in has threads
		{30_001, 30_001, 0, 30_001},
	} {
		values := make([]T, max(c.dst, c.x, c.y)+c.count+i%2)
		for _, first := range []int{c.dst, c.x, c.y} {
			for n := range c.count {
				values[first+n] = draw()
			}
		}
		want := slices.Clone(values)
		for n := range c.count {
			want[c.dst+n] = values[c.x+n] + values[c.y+n]
		}
		a := r.holding(device.Of(i%2), bytesOf(values))
		at := func(element int) unsafe.Pointer { return unsafe.Add(a.data, element*number.Size()) }
		r.run(&device.Op{Kind: device.KindAdd, Urgent: i%3 == 0, Add: device.Add{
			Memory: a.memory, Dst: at(c.dst), X: at(c.x), Y: at(c.y), Number: number, Count: c.count,
		}})
		r.expect(a, bytesOf(want), fmt.Sprintf("sum of %T %+v", values, c))
		r.free(a)
	}
}
