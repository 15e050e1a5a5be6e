package ir

import "slices"

// Blocks returns the blocks directly inside a statement.
func Blocks(s Stmt) []*Block {
	switch s := s.(type) {
	case *If:
		return []*Block{&s.Then, &s.Else}
	case *Loop:
		return []*Block{&s.Body}
	case *Scope:
		return []*Block{&s.Body}
	}
	return nil
}

// Operands returns the values that a statement itself uses.
func Operands(s Stmt) []*Value {
	switch s := s.(type) {
	case *Value:
		return s.Args
	case *Set:
		if s.Index != nil {
			return []*Value{s.Index, s.Value}
		}
		return []*Value{s.Value}
	case *Touch:
		return s.Index
	case *Store:
		return append(slices.Clip(s.Index), s.Value)
	case *Accumulate:
		return []*Value{s.Value}
	case *If:
		return []*Value{s.Cond}
	case *Loop:
		if s.Counter != nil {
			return []*Value{s.From, s.To}
		}
	}
	return nil
}

// MapOperands replaces, in place, each value that a statement itself uses by what f makes of it.
func MapOperands(s Stmt, f func(*Value) *Value) {
	all := func(values []*Value) (mapped []*Value) {
		for _, v := range values {
			mapped = append(mapped, f(v))
		}
		return mapped
	}
	switch s := s.(type) {
	case *Value:
		s.Args = all(s.Args)
	case *Set:
		if s.Index != nil {
			s.Index = f(s.Index)
		}
		s.Value = f(s.Value)
	case *Touch:
		s.Index = all(s.Index)
	case *Store:
		s.Index, s.Value = all(s.Index), f(s.Value)
	case *Accumulate:
		s.Value = f(s.Value)
	case *If:
		s.Cond = f(s.Cond)
	case *Loop:
		if s.Counter != nil {
			s.From, s.To = f(s.From), f(s.To)
		}
	}
}

// Walk calls visit for each statement in order, before those inside it.
func (b Block) Walk(visit func(Stmt)) {
	for _, s := range b {
		visit(s)
		for _, inner := range Blocks(s) {
			inner.Walk(visit)
		}
	}
}

// Contains reports whether match holds for a statement at any depth.
func (b Block) Contains(match func(Stmt) bool) bool {
	found := false
	b.Walk(func(s Stmt) { found = found || match(s) })
	return found
}

// IsStore reports whether a statement is a Store.
func IsStore(s Stmt) bool { _, is := s.(*Store); return is }

// IsFault reports whether a statement is a Fault.
func IsFault(s Stmt) bool { _, is := s.(*Fault); return is }

// Size counts the statements at any depth, for judging how much code they make.
// A Touch does not count, since it usually makes none that runs.
func (b Block) Size() (n int) {
	b.WalkInlined(func(s Stmt) {
		if _, touch := s.(*Touch); !touch {
			n++
		}
	})
	return n
}

// Vars returns the variables that the block mentions, in order of appearance.
func (b Block) Vars() []*Var {
	var vars []*Var
	seen := map[*Var]bool{nil: true}
	note := func(v *Var) {
		if !seen[v] {
			seen[v] = true
			vars = append(vars, v)
		}
	}
	b.Walk(func(s Stmt) {
		for _, operand := range Operands(s) {
			note(operand.Var)
		}
		note(VarOf(s))
	})
	return vars
}

// VarOf returns the variable of a Get or a Set, and otherwise nil.
func VarOf(s Stmt) *Var {
	switch s := s.(type) {
	case *Value:
		return s.Var
	case *Set:
		return s.Var
	}
	return nil
}

// Params returns the plain fields that the kernel reads, in order of appearance.
func (k *Kernel) Params() []*Var {
	return slices.DeleteFunc(k.Body.Vars(), func(v *Var) bool { return v.Class != Param })
}

// Ends reports whether control never reaches the end of the block.
func (b Block) Ends() bool {
	if len(b) == 0 {
		return false
	}
	switch last := b[len(b)-1].(type) {
	case *Break, *Fault:
		return true
	case *If:
		return last.Then.Ends() && last.Else.Ends()
	}
	return false
}

// Leaves reports whether the block has a Break with the label.
func (b Block) Leaves(label *Label) bool {
	return b.Contains(func(s Stmt) bool {
		br, ok := s.(*Break)
		return ok && br.Label == label
	})
}
