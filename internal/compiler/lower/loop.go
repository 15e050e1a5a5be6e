package lower

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"math"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

func (l *lowerer) countedLoop(exit *ir.Label, from, to *ir.Value, body func(counter *ir.Value)) *ir.Loop {
	counter := &ir.Value{Op: ir.Counter, Type: ir.I64}
	if l.group != nil {
		l.group.counted[counter] = [2]*ir.Value{from, to}
	}
	loop := &ir.Loop{Label: exit, Counter: counter, From: from, To: to, Body: l.Nested(func() { body(counter) })}
	l.Append(loop)
	return loop
}

// iteration lowers the body of a loop once.
func (l *lowerer) iteration(body *ast.BlockStmt, label string, exit *ir.Label) {
	next := &ir.Label{Name: "continue"}
	l.scope(next, func() { l.within(target{label, exit, next}, func() { l.statements(body.List) }) })
}

// count lowers a loop over [from, to), whose variables begin sets. Short loops are
// unrolled, which turns arrays into registers and stencils into fixed offsets.
func (l *lowerer) count(from, to *ir.Value, body *ast.BlockStmt, label string, begin func(counter *ir.Value)) {
	exit := &ir.Label{Name: "for"}
	once := func(counter *ir.Value) {
		begin(counter)
		l.iteration(body, label, exit)
	}
	if from.Op != ir.Const || to.Op != ir.Const || !l.worthUnrolling(int64(from.Bits), int64(to.Bits), body, once) {
		l.countedLoop(exit, from, to, once)
		return
	}
	l.scope(exit, func() {
		for i := int64(from.Bits); i < int64(to.Bits); i++ {
			once(l.Int(int(i)))
		}
	})
}

func (l *lowerer) worthUnrolling(from, to int64, body *ast.BlockStmt, once func(counter *ir.Value)) bool {
	const maxTrips, plainBudget, arrayBudget, loopCost = 32, 400, 4000, 400
	if from >= to || uint64(to-from) > maxTrips {
		return from >= to
	}
	budget, calls, sites := plainBudget, l.calls, len(l.kernel.Sites)
	for n := range ast.Preorder(body) {
		if index, ok := n.(*ast.IndexExpr); ok && !l.program.Info.Types[index.Index].IsType() {
			budget = arrayBudget
		}
	}
	trial := l.Nested(func() { once(l.Int(int(from))) })
	size := trial.Size()
	trial.WalkInlined(func(s ir.Stmt) {
		if _, loop := s.(*ir.Loop); loop {
			size += loopCost
		}
	})
	l.calls, l.kernel.Sites = calls, l.kernel.Sites[:sites]
	return size*int(to-from) <= budget
}

func (l *lowerer) rangeStatement(s *ast.RangeStmt, label string) {
	if l.itemRange(s, label) {
		return
	}
	variables := []ast.Expr{s.Key, s.Value}
	if basic, ok := l.typeOf(s.X).Underlying().(*types.Basic); ok && basic.Info()&types.IsInteger != 0 {
		n := l.whole(s.X)
		to := l.Convert(ir.I64, n.scalars[0])
		if n.scalars[0].Type == ir.U64 { // no loop gets that far
			to = l.Op(ir.Select, l.Op(ir.Lt, to, l.Int(0)), l.Int(math.MaxInt), to)
		}
		l.count(l.Int(0), to, s.Body, label, func(counter *ir.Value) {
			l.assign(variables, func() []value { return []value{scalar(n.t, l.Convert(n.scalars[0].Type, counter))} })
		})
		return
	}
	l.callsFirst(s.X)
	if part, ok := ast.Unparen(s.X).(*ast.SliceExpr); ok && !part.Slice3 {
		l.rangeOverPart(s, part, label)
		return
	}
	_, isPointer := l.typeOf(s.X).Underlying().(*types.Pointer)
	array := l.array(s.X)
	if !isPointer && s.Value != nil && len(array.vars) > 0 && array.vars[0].Class == ir.Local {
		array = l.spilled(l.load(array), "") // the loop sees a copy
	}
	l.count(l.Int(0), l.Int(int(array.t.Underlying().(*types.Array).Len())), s.Body, label, func(counter *ir.Value) {
		l.assign(variables, func() []value {
			if s.Value == nil {
				return []value{scalar(intType, counter)}
			}
			return []value{scalar(intType, counter), l.load(l.element(array, counter))}
		})
	})
}

// rangeOverPart lowers a range over a[lo:hi], which sees the array and not a copy.
func (l *lowerer) rangeOverPart(s *ast.RangeStmt, part *ast.SliceExpr, label string) {
	array := l.array(part.X)
	length := int(array.t.Underlying().(*types.Array).Len())
	bound := func(e ast.Expr, otherwise int) *ir.Value {
		if e == nil {
			return l.Int(otherwise)
		}
		return l.Convert(ir.I64, l.expr(e).scalars[0])
	}
	above := func(a, b *ir.Value) *ir.Value { return l.Op(ir.Lt, l.Convert(ir.U64, b), l.Convert(ir.U64, a)) }
	lo, hi := bound(part.Low, 0), bound(part.High, length)
	l.faultIf(l.Op(ir.Or, above(hi, l.Int(length)), above(lo, hi)), fmt.Sprintf("slice bounds out of range for an array of length %d", length))
	l.count(l.Int(0), l.Op(ir.Sub, hi, lo), s.Body, label, func(counter *ir.Value) {
		l.assign([]ast.Expr{s.Key, s.Value}, func() []value {
			if s.Value == nil {
				return []value{scalar(intType, counter)}
			}
			return []value{scalar(intType, counter), l.load(l.element(array, l.Op(ir.Add, lo, counter)))}
		})
	})
}

func (l *lowerer) forStatement(s *ast.ForStmt, label string) {
	if l.countingFor(s, label) {
		return
	}
	l.statement(s.Init, "")
	exit := &ir.Label{Name: "for"}
	l.Append(&ir.Loop{Label: exit, Body: l.Nested(func() {
		if s.Cond != nil {
			l.If(l.whole(s.Cond).scalars[0], nil, func() { l.Append(&ir.Break{Label: exit}) })
		}
		l.iteration(s.Body, label, exit)
		l.statement(s.Post, "")
	})})
}

// countingFor lowers `for i := a; i < b; i++`, or the same with <=, if the loop
// changes neither i nor b.
func (l *lowerer) countingFor(s *ast.ForStmt, label string) bool {
	counter, first, cond := l.countingForm(s)
	if counter == nil {
		return false
	}
	t := l.frame.binding.Apply(counter.Type())
	if basic, ok := t.Underlying().(*types.Basic); !ok || basic.Info()&types.IsInteger == 0 || l.memType(t) == ir.U64 {
		return false
	}
	mem := l.memType(t)
	var bound *ir.Value
	changes := l.Nested(func() { bound = l.whole(cond.Y).scalars[0] }).Contains(func(s ir.Stmt) bool {
		v, ok := s.(*ir.Value)
		return !ok || v.Op == ir.Load || v.Var != nil && v.Var.Class == ir.Local
	})
	// With <= and the greatest number of its type, a loop ends only if its body leaves it.
	mayBeGreatest := cond.Op == token.LEQ && (bound.Op != ir.Const || bound == l.limit(mem, true))
	if changes || mayBeGreatest && (mem != ir.I64 || mayLeave(s.Body)) {
		return false
	}
	from, to := l.Convert(ir.I64, l.whole(first).scalars[0]), l.Convert(ir.I64, l.whole(cond.Y).scalars[0])
	if mayBeGreatest {
		l.faultIf(l.Op(ir.Eq, to, l.limit(mem, true)), "the loop would never end")
	}
	if cond.Op == token.LEQ {
		to = l.Op(ir.Add, to, l.Int(1))
	}
	l.count(from, to, s.Body, label, func(i *ir.Value) { l.frame.vars[counter] = place{value: scalar(t, l.Convert(mem.Wide(), i))} })
	return true
}

// mayLeave reports whether the body of a loop has a statement that could end the loop.
func mayLeave(body *ast.BlockStmt) bool {
	for n := range ast.Preorder(body) {
		branch, branches := n.(*ast.BranchStmt)
		_, returns := n.(*ast.ReturnStmt)
		if returns || branches && (branch.Tok == token.BREAK || branch.Label != nil) {
			return true
		}
	}
	return false
}

// countingForm matches the syntax for countingFor, or returns a nil counter.
func (l *lowerer) countingForm(s *ast.ForStmt) (counter types.Object, first ast.Expr, cond *ast.BinaryExpr) {
	init, _ := s.Init.(*ast.AssignStmt)
	cond, _ = s.Cond.(*ast.BinaryExpr)
	post, _ := s.Post.(*ast.IncDecStmt)
	if init == nil || init.Tok != token.DEFINE || len(init.Lhs) != 1 || post == nil || post.Tok != token.INC ||
		cond == nil || cond.Op != token.LSS && cond.Op != token.LEQ {
		return nil, nil, nil
	}
	counter = l.program.Info.Defs[init.Lhs[0].(*ast.Ident)]
	isCounter := func(n ast.Node) bool {
		id, ok := n.(*ast.Ident)
		return ok && l.program.Info.Uses[id] == counter
	}
	matches := isCounter(cond.X) && isCounter(post.X) && len(l.program.Changes(counter)) == 1
	for n := range ast.Preorder(cond.Y) {
		matches = matches && !isCounter(n)
	}
	if !matches {
		return nil, nil, nil
	}
	return counter, init.Rhs[0], cond
}
