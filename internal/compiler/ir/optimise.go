package ir

import "slices"

// Optimise returns a block with the same effect and less in it.
func Optimise(body Block) Block {
	const maxRounds = 30
	body = Prune(body)
	for range maxRounds {
		before := body.String()
		body = Prune(new(Rewriter).Rewrite(body))
		if body.String() == before {
			break
		}
	}
	return body
}

// Unchecked returns the kernel as it runs once all its accesses are proved valid.
func (k *Kernel) Unchecked() *Kernel {
	unchecked := *k
	unchecked.Body = Optimise((&Rewriter{DropTouches: true}).Rewrite(k.Body))
	return &unchecked
}

// Prune removes, in place, the values and variables that nothing needs.
func Prune(body Block) Block {
	live := liveness{values: map[*Value]bool{}, vars: map[*Var]bool{}}
	for size := -1; size != len(live.values)+len(live.vars); {
		size = len(live.values) + len(live.vars)
		live.markBlock(body)
	}
	return live.sweep(body)
}

type liveness struct {
	values map[*Value]bool
	vars   map[*Var]bool
}

// markBlock marks what the block's effects need, and reports whether it has any.
func (l *liveness) markBlock(block Block) (needed bool) {
	for _, s := range slices.Backward(block) {
		if l.needed(s) {
			needed = true
			for _, v := range Operands(s) {
				l.values[v] = true
			}
			if v := VarOf(s); v != nil {
				l.vars[v] = true
			}
		}
	}
	return needed
}

func (l *liveness) needed(s Stmt) bool {
	switch s := s.(type) {
	case *Value:
		return l.values[s] || s.Op.Atomic()
	case *Set:
		return s.Var.Class != Local || l.vars[s.Var]
	case *If:
		then, otherwise := l.markBlock(s.Then), l.markBlock(s.Else)
		return then || otherwise
	case *Loop:
		return l.markBlock(s.Body) || s.Counter == nil
	case *Scope:
		return l.markBlock(s.Body)
	}
	return true
}

func (l *liveness) sweep(block Block) Block {
	return slices.DeleteFunc(block, func(s Stmt) bool {
		inner := Blocks(s)
		if inner == nil {
			return !l.needed(s)
		}
		size := 0
		for _, b := range inner {
			*b = l.sweep(*b)
			size += len(*b)
		}
		return size == 0 && !l.needed(s)
	})
}
