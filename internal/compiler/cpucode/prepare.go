package cpucode

import (
	"math/bits"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// A preparer rewrites a body into one that makes better vector code.
type preparer struct {
	ir.Rewriter
	kernel *ir.Kernel
	far    *ir.Value // a counter that is known to differ from the index of every lane
}

func prepare(k *ir.Kernel) ir.Block {
	p := &preparer{kernel: k}
	p.Replace, p.LoopBody = p.replace, p.loopBody
	return ir.Optimise(p.Rewrite(k.Body))
}

// comparesWithLane reports whether v compares a counter with the lanes' index.
func (p *preparer) comparesWithLane(v, counter *ir.Value) bool {
	isLane := func(v *ir.Value) bool { return v.Op == ir.Index && v.Axis == p.kernel.Dims-1 }
	return v.Op == ir.Eq && p.kernel.Group.Size() == 0 && (v.Args[0] == counter && isLane(v.Args[1]) || v.Args[1] == counter && isLane(v.Args[0]))
}

// loopBody makes two copies of an innermost loop that tests `j == i`. Nearly all
// iterations run the one in which that is false, and which needs no mask.
func (p *preparer) loopBody(loop *ir.Loop) {
	tests := loop.Body.Contains(func(s ir.Stmt) bool {
		v, ok := s.(*ir.Value)
		return ok && p.comparesWithLane(v, loop.Counter)
	})
	if !tests || loop.From.Op == ir.Index || loop.Body.Contains(func(s ir.Stmt) bool { _, inner := s.(*ir.Loop); return inner }) {
		p.Copy(loop.Body)
		return
	}
	near := p.Op(ir.Near, p.Value(ir.Value{Op: ir.Index, Type: ir.I64, Axis: p.kernel.Dims - 1}), p.Of(loop.Counter))
	general := p.Apart(loop.Body, func() { p.Copy(loop.Body) })
	p.far = p.Of(loop.Counter)
	p.Append(&ir.If{Cond: near, Then: general, Else: p.Apart(loop.Body, func() { p.Copy(loop.Body) })})
	p.far = nil
}

func (p *preparer) replace(v ir.Value) *ir.Value {
	switch {
	case p.comparesWithLane(&v, p.far):
		return p.Bool(false)
	case v.Type.Float() && p.kernel.FastMath:
		return p.relax(v)
	case (v.Op == ir.Div || v.Op == ir.Rem) && v.Type.Integer() && v.Args[1].Op == ir.Const:
		if y := v.Args[1].Bits; int64(y) > 1 && y&(y-1) == 0 {
			return p.byPowerOfTwo(v.Op, v.Args[0], y)
		}
	}
	return nil
}

func (p *preparer) relax(v ir.Value) *ir.Value {
	if len(v.Args) != 2 {
		return nil
	}
	switch x, y := v.Args[0], v.Args[1]; {
	case v.Op == ir.Add && y.Op == ir.Mul:
		return p.Op(ir.MulAdd, y.Args[0], y.Args[1], x)
	case v.Op == ir.Add && x.Op == ir.Mul:
		return p.Op(ir.MulAdd, x.Args[0], x.Args[1], y)
	case v.Op == ir.Sub && y.Op == ir.Mul:
		return p.Op(ir.MulAdd, p.Op(ir.Neg, y.Args[0]), y.Args[1], x)
	case v.Op == ir.Sub && x.Op == ir.Mul:
		return p.Op(ir.MulAdd, x.Args[0], x.Args[1], p.Op(ir.Neg, y))
	case v.Op == ir.Mul && x.Op == ir.Mul && x.Args[1] == y && x.Args[0].Op == ir.Mul && x.Args[0].Args[1] == y:
		return p.Op(ir.Mul, x.Args[0], p.Op(ir.Mul, y, y)) // a·y·y·y, in two steps instead of three
	case v.Op == ir.Div && y.Op == ir.Sqrt && x == p.Float(x.Type, 1):
		return p.Op(ir.InvSqrt, y.Args[0])
	case v.Op == ir.Div && y.Op == ir.Sqrt:
		return p.Op(ir.Mul, x, p.Op(ir.InvSqrt, y.Args[0]))
	}
	return nil
}

// byPowerOfTwo divides with shifts, since vectors have no integer division.
func (p *preparer) byPowerOfTwo(op ir.Op, x *ir.Value, y uint64) *ir.Value {
	constant := func(bits uint64) *ir.Value { return p.Const(x.Type, bits) }
	towardsZero := x
	if x.Type.Signed() {
		negative := p.Op(ir.Shr, x, constant(uint64(8*x.Type.Size()-1)))
		towardsZero = p.Op(ir.Add, x, p.Op(ir.And, negative, constant(y-1)))
	}
	if op == ir.Div {
		return p.Op(ir.Shr, towardsZero, constant(uint64(bits.TrailingZeros64(y))))
	}
	return p.Op(ir.Sub, x, p.Op(ir.And, towardsZero, constant(-y)))
}
