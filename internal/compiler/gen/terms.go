package gen

import (
	"math"
	"slices"

	"github.com/celerity-go/celerity/internal/compiler/ir"
	"github.com/celerity-go/celerity/internal/device/abi"
)

// A term is an abi.Term whose operands are not yet numbered. Equal terms are one
// pointer, except for Unknowns and Counters, each of which is a number of its own.
type term struct {
	op       abi.Op
	a, b     int
	operands [3]*term
}

// terms translates the IR's integers and Bools into the few operations of abi.Op.
type terms struct {
	made    map[term]*term
	numbers map[*term]int
	out     *abi.Accesses
}

// number returns the position of a term in the description, which so gets only
// the terms that some access needs.
func (ts *terms) number(t *term) int {
	if n, ok := ts.numbers[t]; ok {
		return n
	}
	fields := [3]int{t.a, t.b}
	for i, operand := range t.operands {
		if operand != nil {
			fields[i] = ts.number(operand)
		}
	}
	if t.op == abi.Value {
		return ts.numberInput(t)
	}
	return ts.add(t, abi.Term{Op: t.op, A: fields[0], B: fields[1], C: fields[2]})
}

func (ts *terms) add(t *term, numbered abi.Term) int {
	ts.numbers[t], ts.out.Terms = len(ts.out.Terms), append(ts.out.Terms, numbered)
	return ts.numbers[t]
}

// numberInput numbers a Value, whose a is its offset and whose b is its ir.Type.
func (ts *terms) numberInput(t *term) int {
	const maxInputs = 64
	if len(ts.out.Inputs) == maxInputs {
		return ts.add(t, abi.Term{Op: abi.Unknown, A: math.MinInt, B: math.MaxInt})
	}
	mem := ir.Type(t.b)
	ts.out.Inputs = append(ts.out.Inputs, abi.Input{From: t.a, Size: mem.Size(), Signed: mem.Signed()})
	return ts.add(t, abi.Term{Op: abi.Value, A: len(ts.out.Inputs) - 1})
}

func (ts *terms) numberAll(list []*term) (numbers []int) {
	for _, t := range list {
		numbers = append(numbers, ts.number(t))
	}
	return numbers
}

func (ts *terms) intern(t term) *term {
	if ts.made[t] == nil {
		ts.made[t] = &t
	}
	return ts.made[t]
}

func (ts *terms) leaf(op abi.Op, a, b int) *term { return ts.intern(term{op: op, a: a, b: b}) }

func (ts *terms) constant(n int) *term { return ts.leaf(abi.Const, n, 0) }

func (ts *terms) op(op abi.Op, operands ...*term) *term {
	t := term{op: op}
	copy(t.operands[:], operands)
	return ts.intern(t)
}

func counting(from, to *term) *term { return &term{op: abi.Counter, operands: [3]*term{from, to}} }

// limits returns the least and the greatest value of a type. The limits of an int stand for none.
func limits(t ir.Type) (lo, hi int) {
	switch bits := 8 * t.Size(); {
	case t == ir.Bool:
		return 0, 1
	case t.Signed():
		return math.MinInt >> (64 - bits), math.MaxInt >> (64 - bits)
	default:
		return 0, math.MaxInt >> max(63-bits, 0)
	}
}

// unknown returns a value of which only the type is known.
func (ts *terms) unknown(t ir.Type) *term {
	lo, hi := limits(t)
	return ts.typed(t, &term{op: abi.Unknown, a: lo, b: hi})
}

// typed makes a condition out of the 0 or 1 of a Bool.
func (ts *terms) typed(t ir.Type, number *term) *term {
	if t == ir.Bool {
		return ts.op(abi.Less, ts.constant(0), number)
	}
	return number
}

// wrapped returns x as a number of a type that it may not fit.
func (ts *terms) wrapped(t ir.Type, x *term) *term {
	lo, hi := limits(t)
	return ts.op(abi.Within, x, ts.constant(lo), ts.constant(hi))
}

func (ts *terms) truth(holds bool) *term {
	if zero := ts.constant(0); holds {
		return ts.op(abi.Equal, zero, zero)
	}
	return ts.not(ts.truth(true))
}

func (ts *terms) not(x *term) *term {
	if x.op == abi.Not {
		return x.operands[0]
	}
	return ts.op(abi.Not, x)
}

func (ts *terms) and(x, y *term) *term {
	switch yes, no := ts.truth(true), ts.truth(false); {
	case x == yes || y == no || x == y:
		return y
	case y == yes || x == no:
		return x
	}
	return ts.op(abi.And, x, y)
}

func (ts *terms) or(x, y *term) *term { return ts.not(ts.and(ts.not(x), ts.not(y))) }

// choose is x if cond holds, and otherwise y.
func (ts *terms) choose(cond, x, y *term) *term {
	switch {
	case x == y:
		return x
	case x.op >= abi.Less:
		return ts.or(ts.and(cond, x), ts.and(ts.not(cond), y))
	}
	return ts.op(abi.Select, cond, x, y)
}

// conjuncts takes a condition apart into some that must all hold.
func (ts *terms) conjuncts(cond *term) []*term {
	switch {
	case cond == ts.truth(true):
		return nil
	case cond.op == abi.And:
		return slices.Concat(ts.conjuncts(cond.operands[0]), ts.conjuncts(cond.operands[1]))
	}
	return []*term{cond}
}

// translate returns the term of an integer or a Bool, given those of its arguments.
// A float's is nil.
func (ts *terms) translate(v *ir.Value, args []*term) *term {
	switch {
	case v.Type.Float():
		return nil
	case slices.Contains(args, nil):
		return ts.unknown(v.Type)
	}
	switch v.Op {
	case ir.Const:
		if v.Type == ir.Bool {
			return ts.truth(v.Bits != 0)
		}
		if v.Type == ir.U64 && v.Bits > math.MaxInt {
			return ts.unknown(v.Type)
		}
		return ts.constant(int(v.Bits))
	case ir.Index:
		return ts.leaf(abi.Item, v.Axis, 0)
	case ir.Len:
		return ts.leaf(abi.Length, v.Field.Index, v.Axis)
	case ir.Load:
		return ts.unknown(v.Mem)
	case ir.Get:
		return ts.element(v)
	case ir.Clamp:
		zero, last := ts.constant(0), ts.op(abi.Sub, ts.leaf(abi.Length, v.Field.Index, v.Axis), ts.constant(1))
		below := ts.choose(ts.op(abi.Less, args[0], last), args[0], last)
		return ts.choose(ts.op(abi.Less, below, zero), zero, below)
	case ir.Wrap:
		return ts.op(abi.Remainder, args[0], ts.leaf(abi.Length, v.Field.Index, v.Axis))
	case ir.Select:
		return ts.choose(args[0], args[1], args[2])
	case ir.Convert:
		return ts.wrapped(v.Type, args[0])
	}
	if v.Type == ir.Bool {
		return ts.condition(v, args)
	}
	switch x := ts.arithmetic(v, args); {
	case x == nil:
		return ts.unknown(v.Type)
	case v.Type != ir.I64:
		return ts.wrapped(v.Type, x)
	default:
		return x
	}
}

// element translates the Get of a plain field, or of an array.
func (ts *terms) element(v *ir.Value) *term {
	switch array := v.Var; {
	case v.Free():
		at := 0
		if len(v.Args) > 0 {
			at = min(int(v.Args[0].Bits%(1<<32)), len(array.Offsets)-1) // a Fault guards any other
		}
		input := ts.leaf(abi.Value, array.Offsets[at], int(array.Type))
		if array.Type == ir.U64 {
			return ts.wrapped(array.Type, input)
		}
		return ts.typed(v.Type, input)
	case array.Class == ir.Table && v.Type.Integer() && v.Type != ir.U64:
		t := &term{op: abi.Unknown, a: math.MaxInt, b: math.MinInt}
		for _, bits := range array.Bits {
			t.a, t.b = min(t.a, int(bits)), max(t.b, int(bits))
		}
		return t
	}
	return ts.unknown(v.Type)
}

func (ts *terms) condition(v *ir.Value, args []*term) *term {
	switch ofBools := v.Args[0].Type == ir.Bool; {
	case v.Op == ir.Not:
		return ts.not(args[0])
	case v.Op == ir.And:
		return ts.and(args[0], args[1])
	case v.Op == ir.Or:
		return ts.or(args[0], args[1])
	case v.Op == ir.Eq && ofBools:
		return ts.choose(args[0], args[1], ts.not(args[1]))
	case ofBools: // Ne and Xor
		return ts.choose(args[0], ts.not(args[1]), args[1])
	case v.Op == ir.Eq:
		return ts.op(abi.Equal, args[0], args[1])
	case v.Op == ir.Ne:
		return ts.not(ts.op(abi.Equal, args[0], args[1]))
	case v.Op == ir.Lt:
		return ts.less(v.Args[0], v.Args[1], args[0], args[1])
	case v.Op == ir.Le:
		return ts.not(ts.less(v.Args[1], v.Args[0], args[1], args[0]))
	}
	return ts.unknown(ir.Bool)
}

// less knows the idiom uint(i) < uint(n), which is false for a negative i.
func (ts *terms) less(left, right *ir.Value, x, y *term) *term {
	fromInt := func(v *ir.Value) bool { return v.Op == ir.Convert && v.Type == ir.U64 && v.Args[0].Type == ir.I64 }
	if !fromInt(left) || !fromInt(right) {
		return ts.op(abi.Less, x, y)
	}
	i, n, zero := x.operands[0], y.operands[0], ts.constant(0)
	negative, less := ts.op(abi.Less, i, zero), ts.op(abi.Less, i, n)
	return ts.choose(ts.op(abi.Less, n, zero), ts.or(ts.not(negative), less), ts.and(ts.not(negative), less))
}

// arithmetic returns the result of an operation before it wraps around, or nil.
func (ts *terms) arithmetic(v *ir.Value, args []*term) *term {
	x, y, zero := args[0], args[len(args)-1], ts.constant(0)
	negated := func(x *term) *term { return ts.op(abi.Sub, zero, x) }
	towardsZero := func(op abi.Op) *term {
		return ts.choose(ts.op(abi.Less, x, zero), negated(ts.op(op, negated(x), y)), ts.op(op, x, y))
	}
	switch v.Op {
	case ir.Add:
		return ts.op(abi.Add, x, y)
	case ir.Sub:
		return ts.op(abi.Sub, x, y)
	case ir.Mul:
		return ts.op(abi.Mul, x, y)
	case ir.Neg:
		return negated(x)
	case ir.Div:
		return towardsZero(abi.Quotient)
	case ir.Rem:
		return towardsZero(abi.Remainder)
	case ir.Shl:
		return ts.op(abi.Mul, x, ts.op(abi.Power, y))
	case ir.Shr:
		return ts.op(abi.Quotient, x, ts.op(abi.Power, y))
	case ir.Not:
		return ts.op(abi.Sub, ts.constant(-1), x)
	case ir.And:
		return ts.op(abi.BitAnd, x, y)
	case ir.Or:
		return ts.op(abi.Sub, ts.op(abi.Add, x, y), ts.op(abi.BitAnd, x, y))
	case ir.Xor:
		return ts.op(abi.Sub, ts.op(abi.Add, x, y), ts.op(abi.Mul, ts.op(abi.BitAnd, x, y), ts.constant(2)))
	}
	return nil
}
