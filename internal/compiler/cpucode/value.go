package cpucode

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// held returns the C type that holds a scalar.
func held(t ir.Type) string {
	if t == ir.Bool {
		return "u32"
	}
	return lanesOf(t)
}

// lanesOf returns the name of a vector's type, without its v.
func lanesOf(t ir.Type) string { return strings.Replace(t.Wide().String(), "i", "u", 1) }

// stored returns the C type of a scalar in memory.
func stored(t ir.Type) string {
	if t == ir.Bool {
		return "u8"
	}
	return t.String()
}

func literal(t ir.Type, bits uint64) string {
	x := (&ir.Value{Type: t, Bits: bits}).Float()
	switch {
	case t.Float() && (math.IsNaN(x) || math.IsInf(x, 0)):
		return fmt.Sprintf("bitcast1_%s(%#x)", t, bits)
	case t == ir.F32:
		return fmt.Sprintf("(%xf)", x)
	case t == ir.F64:
		return fmt.Sprintf("(%x)", x)
	case t.Size() < 8:
		return fmt.Sprintf("%du", uint32(bits))
	case int64(bits) < 0:
		return fmt.Sprintf("(-%dull)", -bits)
	}
	return fmt.Sprintf("%dull", bits)
}

// scalar returns a uniform value, or the first lane of a linear one.
func (e *emitter) scalar(v *ir.Value) string {
	switch {
	case v.Op == ir.Const:
		return literal(v.Type, v.Bits)
	case v.Op == ir.Index && v.Axis == e.rowAxis:
		return "first"
	case v.Op == ir.Index:
		return fmt.Sprint("i", v.Axis)
	case v.Op == ir.Len:
		return "(u64)" + axisOf(v.Field, v.Axis) + ".extent"
	case v.Free():
		return e.param(v)
	}
	return e.names.of("v", v)
}

// step returns the difference between neighbouring lanes of what is not varying.
func (e *emitter) step(v *ir.Value) string {
	switch {
	case e.shape(v) == uniform:
		return "0ull"
	case v.Op == ir.Index:
		return "step"
	}
	return e.scalar(v) + "s"
}

// vector returns any value as a vector.
func (e *emitter) vector(v *ir.Value) string {
	switch {
	case e.shape(v) == uniform:
		return fmt.Sprintf("splat_%s(%s)", lanesOf(v.Type), e.scalar(v))
	case e.shape(v) == linear:
		return fmt.Sprintf("ramp(%s, %s)", e.scalar(v), e.step(v))
	case e.isMovedLinear(v):
		return e.vectorOp(v)
	}
	return e.names.of("v", v)
}

// isMovedLinear finds the indices that seldom need computing lane by lane, and
// are therefore written out only where they do.
func (e *emitter) isMovedLinear(v *ir.Value) bool {
	return (v.Op == ir.Clamp || v.Op == ir.Wrap) && e.shape(v.Args[0]) == linear && !slices.Contains(e.gathered, v)
}

func apply[T any](f func(T) string, list []T) []string {
	results := make([]string, len(list))
	for i, x := range list {
		results[i] = f(x)
	}
	return results
}

func (e *emitter) value(v *ir.Value) {
	if e.needed[v] == unused || e.isMovedLinear(v) || e.groupValue(v) || e.hoist(v) {
		return
	}
	b, isBorder := borderOf(v, e.rowAxis)
	switch shape := e.shape(v); {
	case isBorder:
		e.define(v, e.testBorder(b))
	case v.Op == ir.Quotient:
		e.define(v, e.quotient(v))
	case v.Op == ir.Load:
		e.define(v, e.orTwin(v, e.load(v)))
	case e.byCompiler && e.defineNarrowly(v):
	case e.colour != nil && v == e.colour.test:
		e.define(v, fmt.Sprintf("plain ? %d : %s", e.colour.passes, scalarOp(v, apply(e.scalar, v.Args))))
	case v.Op == ir.Get:
		e.get(v)
	case v.Op == ir.Call:
		e.define(v, e.call(v))
	case v.Op == ir.Near && e.shape(v.Args[1]) != uniform:
		e.define(v, "1")
	case v.Op == ir.Near:
		e.define(v, fmt.Sprintf("near_lane(first, step, %s)", e.scalar(v.Args[1])))
	case shape == uniform:
		args := apply(e.scalar, v.Args)
		if e.needed[v] == inAny && v.Args[0].Type == ir.I64 {
			args[0] = "pinned(" + args[0] + ", plain)"
		}
		e.define(v, scalarOp(v, args))
	case shape == linear:
		e.define(v, fmt.Sprintf("%s, %s = %s", scalarOp(v, apply(e.scalar, v.Args)), e.step(v), e.linearStep(v)))
	case hasVectorOp(v):
		e.define(v, e.vectorOp(v))
	default:
		e.laneByLane(v)
	}
}

func (e *emitter) define(v *ir.Value, expression string) {
	t := held(v.Type)
	if e.byCompiler && v.Type == ir.Bool {
		t = "_Bool"
	}
	if e.shape(v) == varying {
		t = "v" + lanesOf(v.Type)
	}
	e.line("%s %s = %s;", t, e.names.of("v", v), e.orShared(v, expression))
}

// linearStep applies the operation to the steps, but to a factor, a count or a
// condition as it is.
func (e *emitter) linearStep(v *ir.Value) string {
	args := apply(e.step, v.Args)
	for i, arg := range v.Args {
		if (v.Op == ir.Mul || v.Op == ir.Shl) && e.shape(arg) == uniform || arg.Type == ir.Bool {
			args[i] = e.scalar(arg)
		}
	}
	return scalarOp(v, args)
}

var (
	symbols = map[ir.Op]string{
		ir.Add: "+", ir.Sub: "-", ir.Mul: "*", ir.Div: "/", ir.Rem: "%", ir.And: "&", ir.Or: "|", ir.Xor: "^",
		ir.Shl: "<<", ir.Shr: ">>", ir.Eq: "==", ir.Ne: "!=", ir.Lt: "<", ir.Le: "<=",
	}
	builtins = map[ir.Op]string{
		ir.Sqrt: "sqrt", ir.Abs: "fabs", ir.Floor: "floor", ir.Ceil: "ceil", ir.Trunc: "trunc", ir.RoundEven: "rint", ir.FMA: "fma",
	}
	signMatters = []ir.Op{ir.Div, ir.Rem, ir.Shr, ir.Lt, ir.Le, ir.Lesser, ir.Greater, ir.Convert}
)

// scalarOp returns a pure operation on scalar arguments.
func scalarOp(v *ir.Value, args []string) string {
	if t := v.Args[0].Type; t.Signed() && slices.Contains(signMatters, v.Op) {
		args = apply(func(arg string) string { return fmt.Sprintf("(%s)%s", t, arg) }, args)
	}
	if symbol, ok := symbols[v.Op]; ok {
		return strings.Join(args, " "+symbol+" ")
	}
	if name, ok := builtins[v.Op]; ok {
		return fmt.Sprintf("__builtin_%s%s(%s)", name, map[ir.Type]string{ir.F32: "f"}[v.Type], strings.Join(args, ", "))
	}
	switch v.Op {
	case ir.Neg:
		return "-" + args[0]
	case ir.Not:
		return map[bool]string{true: "!", false: "~"}[v.Type == ir.Bool] + args[0]
	case ir.Select:
		return fmt.Sprintf("%s ? %s : %s", args[0], args[1], args[2])
	case ir.Convert:
		return fmt.Sprintf("(%s)%s", v.Type, args[0])
	case ir.Bitcast:
		return fmt.Sprintf("bitcast1_%s(%s)", v.Type, args[0])
	case ir.Clamp, ir.Wrap:
		return fmt.Sprintf("%s1(%s, %s.extent)", v.Op, args[0], axisOf(v.Field, v.Axis))
	case ir.MulHigh:
		return fmt.Sprintf("(unsigned __int128)%s * %s >> %d", args[0], args[1], 8*v.Type.Size())
	case ir.LeadingZeros:
		return fmt.Sprintf("%s ? __builtin_clzll(%[1]s) : 64", args[0])
	case ir.OnesCount:
		return fmt.Sprintf("__builtin_popcountll(%s)", args[0])
	case ir.Lesser:
		return fmt.Sprintf("%s < %s ? %[1]s : %[2]s", args[0], args[1])
	case ir.Greater:
		return fmt.Sprintf("%s > %s ? %[1]s : %[2]s", args[0], args[1])
	case ir.ToInt:
		return fmt.Sprintf("toint1_%s(%s)", v.Args[0].Type, args[0])
	case ir.MulAdd:
		return fmt.Sprintf("%s * %s + %s", args[0], args[1], args[2])
	case ir.InvSqrt:
		return fmt.Sprintf("1 / __builtin_sqrt(%s)", args[0])
	}
	panic("cpucode: no scalar form of " + v.Op.String())
}

func hasVectorOp(v *ir.Value) bool {
	switch from := v.Args[0].Type; v.Op {
	case ir.Div, ir.Rem:
		return v.Harmless()
	case ir.MulHigh:
		return from == ir.U32
	case ir.Convert:
		return !v.Type.Float() || from.Float() || from.Signed() || from == ir.U64 && v.Type == ir.F64
	}
	return v.Op != ir.LeadingZeros && v.Op != ir.OnesCount
}

func (e *emitter) vectorOp(v *ir.Value) string {
	args, from := apply(e.vector, v.Args), v.Args[0].Type
	name := fmt.Sprintf("%s_%s", v.Op, lanesOf(v.Type))
	switch {
	case v.Op == ir.Clamp || v.Op == ir.Wrap:
		return fmt.Sprintf("%s(%s, %s.extent)", v.Op, args[0], axisOf(v.Field, v.Axis))
	case v.Op == ir.Select && e.shape(v.Args[0]) == uniform:
		return fmt.Sprintf("%s ? %s : %s", e.scalar(v.Args[0]), args[1], args[2])
	case (v.Op == ir.Div || v.Op == ir.Rem) && from.Integer():
		return fmt.Sprintf("BY_CONSTANT_%d(%s, %s, %s, %s)", 8*from.Size(), from, args[0], symbols[v.Op], e.scalar(v.Args[1]))
	case v.Op == ir.Convert && (from.Float() || v.Type.Float()):
		name = fmt.Sprintf("%s_to_%s", from, v.Type)
	case v.Op == ir.Convert && from.Size() == v.Type.Size():
		return args[0]
	case v.Op == ir.Convert && from.Size() == 8:
		name = "u64_to_u32"
	case v.Op == ir.Convert:
		name = from.String() + "_to_u64"
	case v.Op >= ir.Eq && v.Op <= ir.Le || v.Op == ir.Shr || v.Op >= ir.Lesser && v.Op <= ir.ToInt:
		name = fmt.Sprintf("%s_%s", v.Op, from)
	}
	return fmt.Sprintf("%s(%s)", name, strings.Join(args, ", "))
}

// lane returns lane l of a value.
func (e *emitter) lane(v *ir.Value) string {
	switch {
	case e.shape(v) == uniform:
		return e.scalar(v)
	case e.shape(v) == linear:
		return fmt.Sprintf("(%s + l * %s)", e.scalar(v), e.step(v))
	}
	return fmt.Sprintf("LANE(%s, %s, l)", held(v.Type), e.vector(v))
}

// laneByLane computes what vectors have no instruction for.
func (e *emitter) laneByLane(v *ir.Value) {
	loop := "EACH(l)"
	if !v.Harmless() {
		loop = "ACTIVE(l, m)"
	}
	if v.Op == ir.Rem && v.Type.Size() == 8 && e.shape(v.Args[1]) == uniform {
		// A periodic index, such as (i+1) % n, seldom needs the division.
		n := e.scalar(v.Args[1])
		e.define(v, fmt.Sprintf("reduced(%s, %s)", e.vector(v.Args[0]), n))
		loop = fmt.Sprintf("if (!is_remainder(%s, %s, m)) %s", e.vector(v), n, loop)
	} else {
		e.define(v, "{0}")
	}
	if e.needed[v] == inAny { // the C compiler would keep the loop, though nothing uses it
		loop = "if (!plain) " + loop
	}
	e.line("%s %s = %s;", loop, e.lane(v), scalarOp(v, apply(e.lane, v.Args)))
}
