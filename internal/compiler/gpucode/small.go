package gpucode

import (
	"math"

	"github.com/celerity-go/celerity/internal/compiler/ir"
	"github.com/celerity-go/celerity/internal/device/abi"
)

// smallInts finds the I64s that fit 32 bits in a launch that is not wide. GPUs
// have no 64-bit integer unit, so these cost half as much or less.
//
// In such a launch, indices, lengths and the params below are within
// ±abi.NarrowLimit. Intervals carry that through the arithmetic.
type smallInts struct {
	params map[*ir.Var]bool // those that an index or a loop's bound is made from
	bounds map[*ir.Value]interval
}

type interval struct{ lo, hi int64 } // both included

func findSmallInts(k *ir.Kernel) smallInts {
	s := smallInts{params: map[*ir.Var]bool{}, bounds: map[*ir.Value]interval{}}
	seen := map[*ir.Value]bool{}
	k.Body.Walk(func(stmt ir.Stmt) {
		_, indices := accessOf(stmt)
		if loop, ok := stmt.(*ir.Loop); ok {
			indices = ir.Operands(loop)
		}
		for _, index := range indices {
			s.noteParams(index, seen)
		}
	})
	k.Body.Walk(func(stmt ir.Stmt) {
		switch stmt := stmt.(type) {
		case *ir.Value:
			if b, ok := s.derive(stmt); ok && stmt.Type == ir.I64 && b.lo >= math.MinInt32 && b.hi <= math.MaxInt32 {
				s.bounds[stmt] = b
			}
			if hasGroups(k) {
				s.deriveInGroup(stmt, k.Group)
			}
		case *ir.Loop:
			if stmt.Counter != nil && s.has(stmt.From) && s.has(stmt.To) {
				from, _ := s.of(stmt.From)
				to, _ := s.of(stmt.To)
				s.bounds[stmt.Counter] = interval{from.lo, max(to.hi-1, from.lo)}
			}
		}
	})
	return s
}

// accessOf returns the field and the indices of a Load or a Store.
func accessOf(s ir.Stmt) (*ir.Field, []*ir.Value) {
	switch s := s.(type) {
	case *ir.Value:
		if s.Op == ir.Load {
			return s.Field, s.Args[:s.Field.Dims]
		}
	case *ir.Store:
		return s.Field, s.Index[:s.Field.Dims]
	}
	return nil, nil
}

// indexesElement reports whether a statement picks from an array inside an element.
func indexesElement(s ir.Stmt) bool {
	switch s := s.(type) {
	case *ir.Value:
		return s.Op == ir.Load && len(s.Args) > s.Field.Dims
	case *ir.Store:
		return len(s.Index) > s.Field.Dims
	}
	return false
}

func (s smallInts) noteParams(v *ir.Value, seen map[*ir.Value]bool) {
	if seen[v] || v.Type != ir.I64 {
		return
	}
	seen[v] = true
	switch v.Op {
	case ir.Get:
		if v.Var.Class == ir.Param && v.Var.Len == 0 {
			s.params[v.Var] = true
		}
	case ir.Add, ir.Sub, ir.Neg, ir.Div, ir.Rem, ir.Select, ir.Clamp, ir.Wrap:
		for _, arg := range v.Args {
			s.noteParams(arg, seen)
		}
	}
}

func (s smallInts) has(v *ir.Value) bool {
	_, ok := s.of(v)
	return ok
}

func (s smallInts) of(v *ir.Value) (interval, bool) {
	switch {
	case v.Type != ir.I64:
		return interval{}, false
	case v.Op == ir.Const:
		c := int64(v.Bits)
		return interval{c, c}, c > math.MinInt32 && c <= math.MaxInt32
	case v.Op == ir.Len, v.Op == ir.Clamp, v.Op == ir.Wrap:
		return interval{0, abi.NarrowLimit}, true
	case v.Op == ir.Index, v.Op == ir.Get && s.params[v.Var]:
		return interval{-abi.NarrowLimit, abi.NarrowLimit}, true
	}
	b, ok := s.bounds[v]
	return b, ok
}

func (s smallInts) derive(v *ir.Value) (interval, bool) {
	args := v.Args
	switch {
	case v.Op == ir.Convert:
		return interval{math.MinInt32, math.MaxInt32}, args[0].Type == ir.I32
	case v.Op == ir.Select:
		args = args[1:]
	case len(args) == 0:
		return interval{}, false
	}
	a, aSmall := s.of(args[0])
	b, bSmall := s.of(args[len(args)-1])
	ok := aSmall && bSmall
	switch v.Op {
	case ir.Add:
		return interval{a.lo + b.lo, a.hi + b.hi}, ok
	case ir.Sub:
		return interval{a.lo - b.hi, a.hi - b.lo}, ok
	case ir.Neg:
		return interval{-a.hi, -a.lo}, ok
	case ir.Mul:
		return interval{min(a.lo*b.lo, a.lo*b.hi, a.hi*b.lo, a.hi*b.hi), max(a.lo*b.lo, a.lo*b.hi, a.hi*b.lo, a.hi*b.hi)}, ok
	case ir.Div:
		return interval{-a.size(), a.size()}, ok
	case ir.Rem:
		return interval{-min(a.size(), b.size()), min(a.size(), b.size())}, ok
	case ir.Select:
		return interval{min(a.lo, b.lo), max(a.hi, b.hi)}, ok
	}
	return interval{}, false
}

func (i interval) size() int64 { return max(-i.lo, i.hi) }
