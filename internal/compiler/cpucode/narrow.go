package cpucode

import (
	"math"
	"slices"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// Go's int has 64 bits, so a sum of bytes in ints would take twice the registers that it
// needs, and operations that vectors lack. Where the bounds of the numbers show that 32 bits
// are enough, the work is done in those, and only its result is widened.

// narrow returns a cheaper value that the bounds show to be the same as v, or nil.
func (p *preparer) narrow(v ir.Value) *ir.Value {
	if len(v.Args) == 0 || v.Op < ir.Add || v.Op > ir.Convert {
		return nil
	}
	if cut := p.cutOnce(v); cut != nil {
		return cut
	}
	if x := v.Args[0]; v.Op == ir.Convert && x.Type.Integer() && p.bounds.of(x).within(anyInt32) {
		switch {
		case x.Type == ir.U32 && v.Type.Float(): // vectors convert only signed integers
			return p.Convert(v.Type, p.Convert(ir.I32, x))
		case x.Type == ir.I32 && x.Op == ir.Convert && x.Args[0].Type == v.Type && p.bounds.of(x.Args[0]).within(anyInt32):
			return x.Args[0]
		}
	}
	args := slices.Clone(v.Args)
	for i, arg := range args {
		if arg.Type == ir.Bool && v.Op == ir.Select && i == 0 {
			continue
		}
		if !arg.Type.Integer() || arg.Type.Size() < 8 || arg.Op != ir.Const && arg.Op != ir.Convert || !p.bounds.of(arg).within(anyInt32) {
			return nil
		}
		if arg.Op == ir.Convert {
			arg = arg.Args[0]
		}
		args[i] = p.Convert(ir.I32, arg)
	}
	isShift := v.Op == ir.Shl || v.Op == ir.Shr
	switch {
	case v.Op == ir.Convert:
		return p.Convert(v.Type, args[0])
	case v.Type == ir.Bool:
		return p.Op(v.Op, args...)
	case !p.bounds.of(&v).within(anyInt32), isShift && !p.bounds.of(v.Args[1]).within(interval{0, 31}):
		return nil
	}
	small := ir.Value{Op: v.Op, Type: ir.I32, Args: args}
	result := p.replace(small)
	if result == nil {
		result = p.Value(small)
	}
	return p.Convert(v.Type, result)
}

// cutOnce spares some of the steps by which the front end cuts each result of 8 or 16 bits
// down to its size. One that fits needs none, and neither do the terms of a sum that is cut.
func (p *preparer) cutOnce(v ir.Value) *ir.Value {
	x, t := uncut(&v)
	switch {
	case x == nil:
		return nil
	case p.bounds.of(x).within(allOf(t)):
		return x
	case x.Op != ir.Add && x.Op != ir.Sub && x.Op != ir.Mul:
		return nil
	}
	terms := slices.Clone(x.Args)
	for i, term := range terms {
		if inner, u := uncut(term); inner != nil && u.Size() >= t.Size() {
			terms[i] = inner
		}
	}
	x = p.Op(x.Op, terms...)
	if v.Op == ir.Shr {
		x = p.Op(ir.Shl, x, v.Args[1])
	}
	return p.Op(v.Op, x, v.Args[1])
}

var narrowTypes = []ir.Type{ir.U8, ir.I8, ir.I16, ir.U16}

// uncut returns the value that v cuts down to a narrow type, and that type, or nil.
func uncut(v *ir.Value) (*ir.Value, ir.Type) {
	for _, t := range narrowTypes {
		spare := uint64(32 - 8*t.Size())
		switch {
		case v.Type != t.Wide():
		case !t.Signed() && v.Op == ir.And && v.Args[1].Is(math.MaxUint32>>spare):
			return v.Args[0], t
		case t.Signed() && v.Op == ir.Shr && v.Args[1].Is(spare) && v.Args[0].Op == ir.Shl && v.Args[0].Args[1].Is(spare):
			return v.Args[0].Args[0], t
		}
	}
	return nil, 0
}
