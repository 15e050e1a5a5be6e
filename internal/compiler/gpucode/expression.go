package gpucode

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/celerity-go/celerity/internal/compiler/ir"
	"github.com/celerity-go/celerity/internal/device/abi"
)

// typeOf returns a value's C++ type. The prelude gives each IR type its name.
func (e *emitter) typeOf(v *ir.Value) string {
	if e.small.has(v) {
		return "idx"
	}
	return v.Type.String()
}

// ref returns text for a value that binds as tightly as a cast.
func (e *emitter) ref(v *ir.Value) string {
	switch {
	case !v.Free():
		return e.values[v]
	case v.Op == ir.Const && e.small.has(v):
		return parenthesised(strconv.FormatInt(int64(v.Bits), 10))
	case v.Op == ir.Const:
		return constant(v.Type, v.Bits)
	case v.Op == ir.Len:
		return length(v.Field, v.Axis)
	case v.Op == ir.Get:
		return fmt.Sprintf("(%s)%s", e.typeOf(v), e.variable(v.Var, v.Args...))
	}
	if first, offset, _ := e.tileAxis(v.Axis); offset != "0" {
		return fmt.Sprintf("(%s + %s)", first, offset)
	}
	return string("xyz"[e.k.Dims-1-v.Axis])
}

// tileAxis names a tile's first index on an axis, the item's distance from that,
// and the tile's length.
func (e *emitter) tileAxis(axis int) (first, offset, n string) {
	first = string("xyz"[e.k.Dims-1-axis])
	switch e.tiling.ofAxis(axis) {
	case byColumn:
		return first, "c", "C"
	case byRow:
		return first, "r", "R"
	}
	return first, "0", "1"
}

func length(f *ir.Field, axis int) string {
	return fmt.Sprintf("p.view[%d].len[%d]", f.Index, axis)
}

func parenthesised(number string) string {
	if number[0] == '-' {
		return "(" + number + ")"
	}
	return number
}

func constant(t ir.Type, bits uint64) string {
	x, suffix := math.Float64frombits(bits), ""
	switch t {
	case ir.Bool:
		return strconv.FormatBool(bits != 0)
	case ir.U32:
		return fmt.Sprintf("%du", bits)
	case ir.U64:
		return fmt.Sprintf("%dull", bits)
	case ir.I32:
		return fmt.Sprintf("(i32)%du", uint32(bits))
	case ir.I64:
		return fmt.Sprintf("(i64)%dull", bits)
	case ir.F32:
		x, suffix = float64(math.Float32frombits(uint32(bits))), "f"
	}
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return "from_bits(" + constant(unsigned(t), bits) + ")"
	}
	return parenthesised(strconv.FormatFloat(x, 'x', -1, 64) + suffix)
}

func unsigned(t ir.Type) ir.Type {
	if t.Size() == 8 {
		return ir.U64
	}
	return ir.U32
}

// variable returns a variable, or the element of one, to read or to assign to.
func (e *emitter) variable(v *ir.Var, index ...*ir.Value) string {
	if v.Class == ir.Shared {
		return e.sharedElement(v, index[0])
	}
	name := e.vars[v]
	if len(index) > 0 && index[0] != nil {
		name += "[" + e.ref(index[0]) + "]"
	}
	if v.Class == ir.Table && v.Type.Float() {
		return "from_bits(" + name + ")"
	}
	return name
}

func (e *emitter) refs(values []*ir.Value) []string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = e.ref(v)
	}
	return texts
}

var (
	operators = map[ir.Op]string{
		ir.Add: "+", ir.Sub: "-", ir.Mul: "*", ir.Div: "/", ir.Rem: "%", ir.And: "&", ir.Or: "|", ir.Xor: "^",
		ir.Shl: "<<", ir.Shr: ">>", ir.Eq: "==", ir.Ne: "!=", ir.Lt: "<", ir.Le: "<=",
	}
	floatFunctions = map[ir.Op]string{
		ir.Sqrt: "sqrt", ir.Abs: "fabs", ir.Floor: "floor", ir.Ceil: "ceil", ir.Trunc: "trunc", ir.RoundEven: "rint", ir.FMA: "fma",
	}
)

// expression returns the text that computes a value from its arguments.
func (e *emitter) expression(v *ir.Value) string {
	if text, ok := e.known[v]; ok {
		delete(e.known, v)
		return text
	}
	args := e.refs(v.Args)
	switch v.Op {
	case ir.Item, ir.AtomicAdd, ir.AtomicMin, ir.AtomicMax:
		return e.groupExpression(v)
	case ir.Get:
		return e.variable(v.Var, v.Args...)
	case ir.Load:
		return e.load(v)
	case ir.Call:
		return fmt.Sprintf("%s(%s)", v.Function.Name, strings.Join(args, ", "))
	case ir.Clamp, ir.Wrap:
		return e.boundary(v)
	case ir.Eq, ir.Ne, ir.Lt, ir.Le:
		return args[0] + " " + operators[v.Op] + " " + args[1]
	case ir.Select:
		return fmt.Sprintf("%s ? %s : %s", args[0], args[1], args[2])
	case ir.Convert:
		return fmt.Sprintf("(%s)%s", e.typeOf(v), args[0])
	case ir.Bitcast:
		return map[bool]string{true: "from_bits", false: "to_bits"}[v.Type.Float()] + "(" + args[0] + ")"
	}
	if v.Type.Float() {
		return e.floatExpression(v, args)
	}
	return e.integerExpression(v, args)
}

// boundary writes a Clamp or a Wrap, which next to the item's index is cheap.
func (e *emitter) boundary(v *ir.Value) string {
	axis, distance, near := neighbour(v.Args[0])
	if !near {
		return fmt.Sprintf("(idx)%s_to<%s>(%s, %s)", v.Op, e.typeOf(v.Args[0]), e.ref(v.Args[0]), length(v.Field, v.Axis))
	}
	described := &e.device.Fields[v.Field.Index]
	if reach := (abi.Reach{Axis: v.Axis, ItemAxis: axis, Distance: max(distance, -distance)}); !slices.Contains(described.Reaches, reach) {
		described.Reaches = append(described.Reaches, reach)
	}
	first, offset, n := e.tileAxis(axis)
	return fmt.Sprintf("%s_near(%s, %s%+d, %s, %s)", v.Op, first, offset, distance, n, length(v.Field, v.Axis))
}

func (e *emitter) floatExpression(v *ir.Value, args []string) string {
	suffix := map[ir.Type]string{ir.F32: "f"}[v.Type]
	switch {
	case v.Op == ir.Neg:
		return "-" + args[0]
	case v.Op == ir.Div && e.k.FastMath && v.Args[1].Op == ir.Sqrt:
		return fmt.Sprintf("%s * rsqrt%s(%s)", args[0], suffix, e.ref(v.Args[1].Args[0]))
	case floatFunctions[v.Op] != "":
		return floatFunctions[v.Op] + suffix + "(" + strings.Join(args, ", ") + ")"
	}
	return e.binary(v.Op, args[0], args[len(args)-1])
}

func (e *emitter) integerExpression(v *ir.Value, args []string) string {
	// Signed overflow is undefined in C++, so what may overflow is done unsigned.
	result, wrapping := e.typeOf(v), unsigned(v.Type).String()
	if result == "idx" {
		wrapping = "calc"
	}
	switch v.Op {
	case ir.Add, ir.Sub, ir.Mul, ir.Shl:
		return fmt.Sprintf("(%s)(%s)", result, e.binary(v.Op, "("+wrapping+")"+args[0], "("+wrapping+")"+args[1]))
	case ir.Neg:
		return fmt.Sprintf("(%s)(0 - (%s)%s)", result, wrapping, args[0])
	case ir.Not:
		if v.Type == ir.Bool {
			return "!" + args[0]
		}
		return "~" + args[0]
	case ir.MulHigh:
		if v.Type == ir.U32 {
			return fmt.Sprintf("(u32)((u64)%s * %s >> 32)", args[0], args[1])
		}
		return fmt.Sprintf("__umul64hi(%s, %s)", args[0], args[1])
	case ir.LeadingZeros:
		return fmt.Sprintf("(u64)__clzll((i64)%s)", args[0])
	case ir.OnesCount:
		return "ones_count(" + args[0] + ")"
	}
	return e.binary(v.Op, "("+result+")"+args[0], args[len(args)-1])
}

func (e *emitter) binary(op ir.Op, a, b string) string {
	if operators[op] == "" {
		e.err = fmt.Errorf("unknown operation %s", op)
	}
	return a + " " + operators[op] + " " + b
}
