package ir

import "slices"

// CountTurns gives a counter to a loop such as `for at := starts.At(i); at < starts.At(i+1); at++`,
// and so takes the loading of its end out of it. It reports whether the loop is of that kind, and
// so serves as a CopyLoop. It calls counts before it copies the body.
func (r *Rewriter) CountTurns(loop *Loop, counts func(counter, from, to *Value)) bool {
	exit := slices.IndexFunc(loop.Body, func(s Stmt) bool { return Blocks(s) != nil })
	if loop.Counter != nil || exit < 0 || len(Escapes(loop.Body[exit])) != 1 || loop.Body[exit+1:].Leaves(loop.Label) {
		return false
	}
	head, rest := loop.Body[:exit], loop.Body[exit+1:]
	test, _ := loop.Body[exit].(*If)
	if test == nil || test.Cond.Op != Lt || len(test.Then) != 0 || len(test.Else) != 1 || !test.Else.Ends() || !test.Else.Leaves(loop.Label) {
		return false
	}
	current, end := test.Cond.Args[0], test.Cond.Args[1]
	if !isStepped(current, loop) || !isInvariant(head, current, test.Cond, loop) || end == current {
		return false
	}

	r.Copy(head)
	from, to := r.Convert(I64, r.Of(current)), r.Convert(I64, r.Of(end))
	counter := &Value{Op: Counter, Type: I64}
	counts(counter, from, to)
	r.Forget(loop.Body)
	r.Append(&Loop{Label: new(*loop.Label), Counter: counter, From: from, To: to, Body: r.Apart(loop.Body, func() {
		r.Bind(current, r.Convert(current.Type, counter))
		r.Copy(slices.Concat(Block{&Set{Var: current.Var, Value: current}}, rest))
	})})
	return true
}

// isStepped reports whether current is the counter of a loop such as `for ; at < end; at++`. It must be
// a signed variable, read at the start of a turn, that only the turn's last statement changes, by adding 1.
func isStepped(current *Value, loop *Loop) bool {
	if current.Op != Get || current.Var.Class != Local || current.Var.Len > 0 || !current.Type.Signed() || !slices.Contains(loop.Body, Stmt(current)) {
		return false
	}
	isSet := func(s Stmt) bool { set, ok := s.(*Set); return ok && set.Var == current.Var }
	last := len(loop.Body) - 1
	if !isSet(loop.Body[last]) || loop.Body[:last].Contains(isSet) {
		return false
	}
	// The old value has been read again if the turn has a loop or a branch.
	next := loop.Body[last].(*Set).Value
	return next.Op == Add && next.Args[0].Op == Get && next.Args[0].Var == current.Var && next.Args[1].Is(1) && loop.Body.Contains(func(s Stmt) bool { return s == Stmt(next.Args[0]) })
}

// isInvariant reports whether the statements before a loop's test are the same in each turn,
// but for the variable and the test itself.
func isInvariant(head Block, current, test *Value, loop *Loop) bool {
	stores := loop.Body.Contains(IsStore)
	for _, s := range head {
		v, isValue := s.(*Value)
		_, isTouch := s.(*Touch)
		changes := func(other Stmt) bool { set, ok := other.(*Set); return ok && set.Var == v.Var }
		switch {
		case v == current || v == test:
		case !isValue && !isTouch, slices.Contains(Operands(s), current), slices.Contains(Operands(s), test):
			return false
		case isValue && (v.Op == Load && stores || v.Op.Atomic() || v.Var != nil && (v.Var.Class == Shared || loop.Body.Contains(changes))):
			return false
		}
	}
	return !loop.Body.Contains(func(s Stmt) bool { return slices.Contains(Operands(s), test) && s != loop.Body[len(head)] })
}
