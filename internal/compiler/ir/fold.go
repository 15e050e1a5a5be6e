package ir

import (
	"cmp"
	"math"
	"slices"
)

// simplify returns a simpler value that is exactly v, or nil.
func (b *Builder) simplify(v *Value) *Value {
	if len(v.Args) == 0 {
		if v.Op == Get && v.Var.Class == Table {
			return b.Const(v.Type, v.Var.Bits[0])
		}
		return nil
	}
	if !slices.ContainsFunc(v.Args, func(a *Value) bool { return a.Op != Const }) {
		if folded := b.fold(v); folded != nil {
			return folded
		}
	}
	switch x := v.Args[0]; {
	case v.Op == Select && x.Op == Const:
		return v.Args[2-x.Bits]
	case v.Op == Select:
		return b.simplifySelect(x, v.Args[1], v.Args[2])
	case v.Op == Convert:
		return b.simplifyConvert(v.Type, x)
	case (v.Op == Not || v.Op == Bitcast) && x.Op == v.Op:
		return x.Args[0]
	case v.Op >= Add && v.Op <= Shr && len(v.Args) == 2 && !v.Type.Float():
		return b.simplifyInteger(v.Op, x, v.Args[1])
	}
	return nil
}

func (b *Builder) simplifySelect(cond, x, y *Value) *Value {
	switch {
	case x == y:
		return x
	case cond.Op == Not:
		return b.Op(Select, cond.Args[0], y, x)
	case x.Type == Bool && (x == cond || x.Is(1)):
		return b.Op(Or, cond, y)
	case x.Type == Bool && (y == cond || y.Is(0)):
		return b.Op(And, cond, x)
	}
	return nil
}

func (b *Builder) simplifyInteger(op Op, x, y *Value) *Value {
	commutes := op == Add || op == Mul || op == And || op == Or || op == Xor
	switch {
	case commutes && x.Op == Const:
		return b.Op(op, y, x)
	case y.Op != Const:
		return nil
	case y.Is(0) && (op == Mul || op == And), y.Is(1) && op == Or && x.Type == Bool:
		return y
	case y.Is(0) && op != Div && op != Rem, y.Is(1) && (op == Mul || op == Div || op == And && x.Type == Bool):
		return x
	case op == Sub:
		return b.Op(Add, x, b.Const(y.Type, -y.Bits))
	case commutes && x.Op == op && x.Args[1].Op == Const:
		return b.Op(op, x.Args[0], b.Op(op, x.Args[1], y))
	}
	return nil
}

func (b *Builder) simplifyConvert(t Type, x *Value) *Value {
	switch {
	case x.Type == t:
		return x
	case t.Size() == 8 || x.Type.Size() == 4 || t.Float() != x.Type.Float():
		return nil
	case b.widened(t, x) != nil:
		return b.widened(t, x)
	case x.Op == Sqrt || x.Op >= Abs && x.Op <= RoundEven: // these round the same in either precision
		if narrow := b.widened(t, x.Args[0]); narrow != nil {
			return b.Op(x.Op, narrow)
		}
	case t == U32 && x.Op == Mul:
		return b.narrowProduct(Mul, x)
	case t == U32 && x.Op == Shr && x.Args[1].Is(32) && x.Args[0].Op == Mul:
		return b.narrowProduct(MulHigh, x.Args[0])
	}
	return nil
}

// widened returns the value of type t that x holds exactly, or nil.
func (b *Builder) widened(t Type, x *Value) *Value {
	switch {
	case x.Op == Convert && x.Args[0].Type == t:
		return x.Args[0]
	case x.Op == Const && t == U32 && x.Bits <= math.MaxUint32:
		return b.Const(t, x.Bits)
	}
	return nil
}

func (b *Builder) narrowProduct(op Op, product *Value) *Value {
	x, y := b.widened(U32, product.Args[0]), b.widened(U32, product.Args[1])
	if x == nil || y == nil {
		return nil
	}
	return b.Op(op, x, y)
}

// fold computes an operation on constants, or returns nil.
func (b *Builder) fold(v *Value) *Value {
	x, y := v.Args[0], v.Args[len(v.Args)-1]
	switch {
	case v.Op == Get && v.Var.Class == Table && x.Bits < uint64(v.Var.Len):
		return b.Const(v.Type, v.Var.Bits[x.Bits])
	case v.Op == Bitcast:
		return b.Const(v.Type, x.Bits)
	case v.Op == Convert:
		return b.foldConvert(v.Type, x)
	case v.Op >= Eq && v.Op <= Le && x.Type.Float():
		return b.Bool(compare(v.Op, x.Float(), y.Float()))
	case v.Op >= Eq && v.Op <= Le && x.Type.Signed():
		return b.Bool(compare(v.Op, int64(x.Bits), int64(y.Bits)))
	case v.Op >= Eq && v.Op <= Le:
		return b.Bool(compare(v.Op, x.Bits, y.Bits))
	case v.Op == Neg && x.Type.Float():
		return b.Const(x.Type, x.Bits^1<<(8*x.Type.Size()-1))
	case x.Type.Float():
		return b.foldFloat(v.Op, x.Type, x.Float(), y.Float())
	case x.Type.Signed():
		return foldInteger(b, v.Op, x.Type, int64(x.Bits), int64(y.Bits))
	}
	return foldInteger(b, v.Op, x.Type, x.Bits, y.Bits)
}

func compare[T cmp.Ordered](op Op, x, y T) bool {
	return [...]bool{x == y, x != y, x < y, x <= y}[op-Eq]
}

func (b *Builder) foldConvert(t Type, x *Value) *Value {
	switch {
	case x.Type.Float() && t.Float():
		return b.Float(t, x.Float())
	case x.Type.Float() && !(math.Abs(x.Float()) < 1<<63):
		return b.Const(t, 0)
	case x.Type.Float():
		return b.Const(t, uint64(int64(x.Float())))
	case !t.Float():
		return b.Const(t, x.Bits)
	case x.Type.Signed():
		return integerToFloat(b, t, int64(x.Bits))
	}
	return integerToFloat(b, t, x.Bits)
}

func integerToFloat[T int64 | uint64](b *Builder, t Type, n T) *Value {
	if t == F32 {
		return b.Float(t, float64(float32(n)))
	}
	return b.Float(t, float64(n))
}

// foldFloat works in float64, which is wide enough that rounding twice is harmless.
func (b *Builder) foldFloat(op Op, t Type, x, y float64) *Value {
	switch op {
	case Add:
		return b.Float(t, x+y)
	case Sub:
		return b.Float(t, x-y)
	case Mul:
		return b.Float(t, x*y)
	case Div:
		return b.Float(t, x/y)
	case Sqrt:
		return b.Float(t, math.Sqrt(x))
	case Abs:
		return b.Float(t, math.Abs(x))
	}
	return nil
}

func foldInteger[T int64 | uint64](b *Builder, op Op, t Type, x, y T) *Value {
	switch {
	case (op == Div || op == Rem) && y == 0:
		return b.Const(t, 0) // a Fault comes first
	case op == Div:
		return b.Const(t, uint64(x/y))
	case op == Rem:
		return b.Const(t, uint64(x%y))
	}
	result, ok := map[Op]T{
		Add: x + y, Sub: x - y, Mul: x * y, Neg: -x, And: x & y, Or: x | y, Xor: x ^ y, Not: ^x,
		Shl: x << uint64(y), Shr: x >> uint64(y),
	}[op]
	if !ok {
		return nil
	}
	return b.Const(t, uint64(result))
}
