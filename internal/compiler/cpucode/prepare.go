package cpucode

import (
	"math"
	"slices"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// A preparer rewrites a body into one that makes better machine code.
type preparer struct {
	ir.Rewriter
	kernel *ir.Kernel
	far    *ir.Value // a counter that is known to differ from the index of every lane
	bounds bounds
	short  map[*ir.Var]bool // see shortTables
}

// prepare returns the body for items that run one at a time.
func prepare(k *ir.Kernel) ir.Block { return (&preparer{kernel: k}).run() }

// prepareLanes returns the body for items that are the lanes of vectors.
func prepareLanes(k *ir.Kernel) ir.Block {
	with := func(short map[*ir.Var]bool) ir.Block {
		p := &preparer{kernel: k, short: short}
		p.LoopBody = p.loopBody
		return p.run()
	}
	body := with(nil)
	if short := shortTables(body, analyse(body, k.Dims-1)); len(short) > 0 {
		return with(short)
	}
	return body
}

func (p *preparer) run() ir.Block {
	p.bounds, p.Replace, p.CopyLoop = bounds{}, p.replace, p.countTurns
	return ir.Optimise(mergeStores(p.Rewrite(p.kernel.Body)))
}

func (p *preparer) countTurns(loop *ir.Loop) bool {
	return p.CountTurns(loop, func(counter, from, to *ir.Value) {
		p.bounds[counter] = interval{p.bounds.of(from).lo, max(p.bounds.of(from).lo, p.bounds.of(to).hi)}
	})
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
	case v.Op == ir.Get && p.short[v.Var] && v.Args[0].Op != ir.Const:
		return p.selectFrom(v.Var, v.Args[0])
	case v.Op == ir.Select:
		if idiom := p.idiom(v.Args[0], v.Args[1], v.Args[2]); idiom != nil {
			return idiom
		}
		if whole := p.wholeQuotient(v.Args[0], v.Args[1], v.Args[2]); whole != nil {
			return whole
		}
	case (v.Op == ir.Div || v.Op == ir.Rem) && v.Type.Integer():
		if cut := p.byQuotient(v); cut != nil {
			return cut
		}
	case v.Type.Float() && p.kernel.FastMath && len(v.Args) == 2:
		return p.relax(v)
	}
	return p.narrow(v)
}

// idiom finds the selections that processors have an instruction for: those by which
// the front end spells out min, max and the conversion of a float to an int.
func (p *preparer) idiom(cond, x, y *ir.Value) *ir.Value {
	if cond.Op != ir.Lt {
		return nil
	}
	a, b := cond.Args[0], cond.Args[1]
	switch {
	case x.Op == ir.Convert && x.Type == ir.I64 && y.Is(1<<63) && a.Op == ir.Abs && a.Args[0] == x.Args[0] && b == p.Float(b.Type, 1<<63):
		return p.Value(ir.Value{Op: ir.ToInt, Type: ir.I64, Args: x.Args})
	case x.Type.Integer() && x.Type.Size() == 8:
		return nil
	case a == x && b == y:
		return p.Op(ir.Lesser, x, y)
	case a == y && b == x:
		return p.Op(ir.Greater, x, y)
	case a == x && isRestOfExtreme(y, x, b, p.Op(ir.Lt, b, x), ir.Or):
		return p.extreme(ir.Lesser, x, b)
	case b == x && isRestOfExtreme(y, x, a, p.Op(ir.Lt, x, a), ir.And):
		return p.extreme(ir.Greater, x, a)
	}
	return nil
}

// isRestOfExtreme reports whether v is what Go's min or max of two floats gives unless x wins.
func isRestOfExtreme(v, x, y, yWins *ir.Value, signs ir.Op) bool {
	if !x.Type.Float() || v.Op != ir.Select || v.Args[0] != yWins || v.Args[1] != y || v.Args[2].Op != ir.Select {
		return false
	}
	equal, tie, nan := v.Args[2].Args[0], v.Args[2].Args[1], v.Args[2].Args[2]
	isOfBoth := func(v *ir.Value, op ir.Op) bool { return v.Op == op && slices.Equal(v.Args, []*ir.Value{x, y}) }
	hasBitsOf := func(v, of *ir.Value) bool { return v.Op == ir.Bitcast && v.Args[0] == of }
	if !isOfBoth(equal, ir.Eq) || !isOfBoth(nan, ir.Add) {
		return false
	}
	if y.Is(0) { // the bits of the tie have been folded
		return signs == ir.Or && tie == x || signs == ir.And && tie == y
	}
	return tie.Op == ir.Bitcast && tie.Args[0].Op == signs && hasBitsOf(tie.Args[0].Args[0], x) && hasBitsOf(tie.Args[0].Args[1], y)
}

// extreme is Go's min or max of floats. Lesser and Greater give their second argument if
// the two are zeros or one is a NaN, so between them the two orders see both arguments.
func (p *preparer) extreme(op ir.Op, x, y *ir.Value) *ir.Value {
	switch {
	case y.Is(0) && op == ir.Lesser:
		return p.Op(op, y, x)
	case y.Is(0):
		return p.Op(ir.Add, p.Op(op, y, x), y) // which turns −0 into +0
	}
	a, b := p.Bitcast(p.Op(op, x, y)), p.Bitcast(p.Op(op, y, x))
	bits := p.Op(ir.Or, a, b)
	if op == ir.Greater { // the result is negative only if both are
		sign := p.Bitcast(p.Float(x.Type, math.Copysign(0, -1)))
		bits = p.Op(ir.Xor, bits, p.Op(ir.And, p.Op(ir.Xor, a, b), sign))
	}
	return p.Bitcast(bits)
}

func (p *preparer) relax(v ir.Value) *ir.Value {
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
