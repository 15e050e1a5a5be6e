package cpucode

import (
	"slices"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// countTurns gives a counter to a loop such as `for at := starts.At(i); at < starts.At(i+1); at++`,
// and so takes the loading of its end out of it. It reports whether the loop is of that kind.
func (p *preparer) countTurns(loop *ir.Loop) bool {
	exit := slices.IndexFunc(loop.Body, func(s ir.Stmt) bool { return ir.Blocks(s) != nil })
	if loop.Counter != nil || exit < 0 || len(ir.Escapes(loop.Body[exit])) != 1 || loop.Body[exit+1:].Leaves(loop.Label) {
		return false
	}
	head, rest := loop.Body[:exit], loop.Body[exit+1:]
	test, _ := loop.Body[exit].(*ir.If)
	if test == nil || test.Cond.Op != ir.Lt || len(test.Then) != 0 || len(test.Else) != 1 || !test.Else.Ends() || !test.Else.Leaves(loop.Label) {
		return false
	}
	current, end := test.Cond.Args[0], test.Cond.Args[1]
	if !isStepped(current, loop) || !isInvariant(head, current, test.Cond, loop) || end == current {
		return false
	}

	p.Copy(head)
	from, to := p.Convert(ir.I64, p.Of(current)), p.Convert(ir.I64, p.Of(end))
	counter := &ir.Value{Op: ir.Counter, Type: ir.I64}
	p.bounds[counter] = interval{p.bounds.of(from).lo, max(p.bounds.of(from).lo, p.bounds.of(to).hi)}
	p.Forget(loop.Body)
	p.Append(&ir.Loop{Label: new(*loop.Label), Counter: counter, From: from, To: to, Body: p.Apart(loop.Body, func() {
		p.Bind(current, p.Convert(current.Type, counter))
		p.Copy(slices.Concat(ir.Block{&ir.Set{Var: current.Var, Value: current}}, rest))
	})})
	return true
}

// isStepped reports whether a value is that of a signed variable at the start of a turn, to which
// the loop adds 1 at the turn's end, and does nothing else.
func isStepped(current *ir.Value, loop *ir.Loop) bool {
	if current.Op != ir.Get || current.Var.Class != ir.Local || current.Var.Len > 0 || !current.Type.Signed() || !slices.Contains(loop.Body, ir.Stmt(current)) {
		return false
	}
	isSet := func(s ir.Stmt) bool { set, ok := s.(*ir.Set); return ok && set.Var == current.Var }
	last := len(loop.Body) - 1
	if !isSet(loop.Body[last]) || loop.Body[:last].Contains(isSet) {
		return false
	}
	// The old value has been read again if the turn has a loop or a branch.
	next := loop.Body[last].(*ir.Set).Value
	return next.Op == ir.Add && next.Args[0].Op == ir.Get && next.Args[0].Var == current.Var && next.Args[1].Is(1) && loop.Body.Contains(func(s ir.Stmt) bool { return s == ir.Stmt(next.Args[0]) })
}

// isInvariant reports whether the statements before a loop's test are the same in each turn,
// but for the variable and the test itself.
func isInvariant(head ir.Block, current, test *ir.Value, loop *ir.Loop) bool {
	stores := loop.Body.Contains(func(s ir.Stmt) bool { _, is := s.(*ir.Store); return is })
	for _, s := range head {
		v, isValue := s.(*ir.Value)
		_, isTouch := s.(*ir.Touch)
		changes := func(other ir.Stmt) bool { set, ok := other.(*ir.Set); return ok && set.Var == v.Var }
		switch {
		case v == current || v == test:
		case !isValue && !isTouch, slices.Contains(ir.Operands(s), current), slices.Contains(ir.Operands(s), test):
			return false
		case isValue && (v.Op == ir.Load && stores || v.Op.Atomic() || v.Var != nil && (v.Var.Class == ir.Shared || loop.Body.Contains(changes))):
			return false
		}
	}
	return !loop.Body.Contains(func(s ir.Stmt) bool { return slices.Contains(ir.Operands(s), test) && s != loop.Body[len(head)] })
}
