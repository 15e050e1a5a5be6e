package cpucode

import (
	"math"
	"math/bits"
	"slices"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// An interval holds the least and the greatest that an integer can be.
type interval struct{ lo, hi int64 }

var (
	unbounded = interval{math.MinInt64, math.MaxInt64} // which stands for any U64 too
	anyInt32  = interval{math.MinInt32, math.MaxInt32}
)

func (a interval) within(b interval) bool { return b.lo <= a.lo && a.hi <= b.hi }

// allOf returns the values of a type. Of a U64 it has only those that an I64 has too.
func allOf(t ir.Type) interval {
	all := interval{0, math.MaxInt64 >> max(63-8*t.Size(), 0)}
	if t.Signed() {
		all.hi = math.MaxInt64 >> (64 - 8*t.Size())
		all.lo = -all.hi - 1
	}
	return all
}

// bounds holds the intervals that have been worked out.
type bounds map[*ir.Value]interval

func (b bounds) of(v *ir.Value) interval {
	known, ok := b[v]
	if !ok {
		known = b.find(v)
		b[v] = known
	}
	return known
}

func (b bounds) find(v *ir.Value) interval {
	if !v.Type.Integer() {
		return unbounded
	}
	if exact := b.withoutWrapping(v); exact != unbounded && exact.within(allOf(v.Type)) {
		return exact
	}
	if v.Type.Size() == 8 {
		return unbounded
	}
	return allOf(v.Type)
}

// withoutWrapping returns the bounds that a value would have if its type had no end.
func (b bounds) withoutWrapping(v *ir.Value) interval {
	switch {
	case v.Op == ir.Const:
		return interval{int64(v.Bits), int64(v.Bits)}
	case v.Op == ir.Load:
		return storedAs(v.Mem)
	case v.Op == ir.Get:
		return storedAs(v.Var.Type)
	case len(v.Args) == 0:
		return unbounded
	}
	x, y := b.of(v.Args[max(len(v.Args)-2, 0)]), b.of(v.Args[len(v.Args)-1])
	switch {
	case v.Op == ir.And && y.lo >= 0 && x.lo >= 0:
		return interval{0, min(x.hi, y.hi)}
	case v.Op == ir.And && y.lo >= 0:
		return interval{0, y.hi}
	case v.Op == ir.Convert:
		return x
	case !x.within(anyInt32) || !y.within(anyInt32): // so nothing below overflows
		return unbounded
	}
	corners := func(f func(a, b int64) int64) interval {
		all := []int64{f(x.lo, y.lo), f(x.lo, y.hi), f(x.hi, y.lo), f(x.hi, y.hi)}
		return interval{slices.Min(all), slices.Max(all)}
	}
	isCount := y.within(interval{0, 31})
	switch {
	case v.Op == ir.Add:
		return interval{x.lo + y.lo, x.hi + y.hi}
	case v.Op == ir.Sub:
		return interval{x.lo - y.hi, x.hi - y.lo}
	case v.Op == ir.Neg:
		return interval{-x.hi, -x.lo}
	case v.Op == ir.Mul:
		return corners(func(a, b int64) int64 { return a * b })
	case v.Op == ir.Div && y.lo > 0:
		return corners(func(a, b int64) int64 { return a / b })
	case v.Op == ir.Rem && y.lo > 0:
		return interval{max(min(x.lo, 0), 1-y.hi), min(max(x.hi, 0), y.hi-1)}
	case v.Op == ir.Shl && isCount:
		return corners(func(a, b int64) int64 { return a << b })
	case v.Op == ir.Shr && isCount:
		return corners(func(a, b int64) int64 { return a >> b })
	case (v.Op == ir.Or || v.Op == ir.Xor) && x.lo >= 0 && y.lo >= 0:
		return interval{0, 1<<bits.Len64(uint64(x.hi|y.hi)) - 1}
	case v.Op == ir.Select:
		return interval{min(x.lo, y.lo), max(x.hi, y.hi)}
	case v.Op == ir.Lesser:
		return interval{min(x.lo, y.lo), min(x.hi, y.hi)}
	case v.Op == ir.Greater:
		return interval{max(x.lo, y.lo), max(x.hi, y.hi)}
	}
	return unbounded
}

func storedAs(t ir.Type) interval {
	if t.Size() == 8 {
		return unbounded
	}
	return allOf(t)
}
