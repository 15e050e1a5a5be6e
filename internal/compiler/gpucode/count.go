package gpucode

import (
	"slices"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// withCounters gives a counter to each loop such as `for at := starts.At(i); at < starts.At(i+1); at++`
// that only reads. It can then count in 32 bits, and be unrolled or run in batches.
func withCounters(k *ir.Kernel) *ir.Kernel {
	if hasGroups(k) {
		return k
	}
	r, found := new(ir.Rewriter), false
	r.CopyLoop = func(loop *ir.Loop) bool {
		head, test, rest := splitAtTest(loop)
		if test == nil {
			return false
		}
		r.Copy(head)
		at, counter := test.Args[0], &ir.Value{Op: ir.Counter, Type: ir.I64}
		counted := &ir.Loop{Label: new(*loop.Label), Counter: counter, From: r.Convert(ir.I64, r.Of(at)), To: r.Convert(ir.I64, r.Of(test.Args[1]))}
		r.Forget(rest)
		counted.Body = r.Apart(rest, func() {
			r.Bind(at, r.Convert(at.Type, counter))
			r.Copy(rest)
		})
		r.Append(counted)
		found = true
		return true
	}
	body := r.Rewrite(k.Body)
	if !found {
		return k
	}
	counted := *k
	counted.Body = ir.Optimise(body)
	return &counted
}

// splitAtTest takes apart a loop that goes on while `at < end`, and adds 1 to at as each turn
// ends. The head, which works out the test, must give the same end in every turn. For any
// other loop the test is nil.
func splitAtTest(loop *ir.Loop) (head ir.Block, test *ir.Value, rest ir.Block) {
	n := slices.IndexFunc(loop.Body, func(s ir.Stmt) bool { _, computes := s.(*ir.Value); return !computes && !isTouch(s) })
	if loop.Counter != nil || n < 0 || loop.Body.Contains(isStore) {
		return nil, nil, nil
	}
	head, rest = loop.Body[:n], loop.Body[n+1:]
	exit, _ := loop.Body[n].(*ir.If)
	if exit == nil || exit.Cond.Op != ir.Lt || len(exit.Then) > 0 || len(exit.Else) != 1 || !exit.Else.Ends() || !exit.Else.Leaves(loop.Label) {
		return nil, nil, nil
	}
	test, at := exit.Cond, exit.Cond.Args[0]
	varies := func(s ir.Stmt) bool {
		return s != at && s != test && (slices.Contains(ir.Operands(s), at) || slices.Contains(ir.Operands(s), test) || rest.Contains(sets(ir.VarOf(s))))
	}
	fresh := slices.Contains(head, ir.Stmt(at)) && slices.Contains(head, ir.Stmt(test))
	if !fresh || test.Args[1] == at || !stepsLast(rest, at) || rest.Leaves(loop.Label) || slices.ContainsFunc(head, varies) {
		return nil, nil, nil
	}
	return head, test, rest
}

// stepsLast reports whether at reads a signed variable that a block sets only at its end, to at+1.
func stepsLast(b ir.Block, at *ir.Value) bool {
	if len(b) == 0 || at.Op != ir.Get || at.Var.Len > 0 || !at.Type.Signed() || count(b, sets(at.Var)) != 1 {
		return false
	}
	step, _ := b[len(b)-1].(*ir.Set)
	return step != nil && step.Var == at.Var && step.Value.Op == ir.Add && step.Value.Args[0] == at && step.Value.Args[1].Is(1)
}

func isStore(s ir.Stmt) bool {
	_, ok := s.(*ir.Store)
	return ok
}

func sets(v *ir.Var) func(ir.Stmt) bool {
	return func(s ir.Stmt) bool {
		set, ok := s.(*ir.Set)
		return ok && set.Var == v
	}
}
