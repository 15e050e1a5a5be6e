package ir

import (
	"fmt"
	"maps"
	"slices"
)

// A Rewriter copies a block through a Builder. On the way it replaces reads of
// variables by the values last stored, and small branches by selects.
type Rewriter struct {
	Builder
	// Replace, if set, may return something else for a value, whose arguments are
	// already the copies.
	Replace func(v Value) *Value
	// LoopBody, if set, copies the body of each loop in place of Copy.
	LoopBody func(loop *Loop)
	// CopyLoop, if set, may append something else for a loop, and reports whether it has.
	CopyLoop func(loop *Loop) bool
	// Unroll has loops with constant bounds, to be copied once for each turn.
	Unroll map[*Loop]bool
	// Flatten turns every branch into selects. Its arms may only compute, load and assign.
	Flatten bool
	// DropTouches leaves every Touch out of the copy.
	DropTouches bool

	copies map[*Value]*Value
	labels map[*Label]*Label
	known  map[*Var]*Value // what scalars hold here
	split  map[*Var][]*Var // arrays that become scalars
}

// Rewrite returns a copy of a whole body.
func (r *Rewriter) Rewrite(body Block) Block {
	r.copies, r.labels, r.known = map[*Value]*Value{}, map[*Label]*Label{}, map[*Var]*Value{}
	r.split = splitArrays(body)
	return r.Nested(func() { r.Copy(body) })
}

// splitArrays finds the local arrays whose indices are all constant.
func splitArrays(body Block) map[*Var][]*Var {
	split, whole := map[*Var][]*Var{}, map[*Var]bool{}
	body.Walk(func(s Stmt) {
		if v := VarOf(s); v != nil && v.Class == Local && v.Len > 0 {
			index := Operands(s)[0]
			whole[v] = whole[v] || index.Op != Const || index.Bits >= uint64(v.Len)
		}
	})
	for v := range whole {
		for i := 0; i < v.Len && !whole[v]; i++ {
			split[v] = append(split[v], &Var{Name: fmt.Sprint(v.Name, i), Type: v.Type})
		}
	}
	return split
}

// Of returns the copy of a value that is visible here.
func (r *Rewriter) Of(v *Value) *Value {
	switch {
	case v == nil:
		return nil
	case v.Free():
		return r.value(v)
	}
	return r.copies[v]
}

// Bind makes a value stand for an old one, such as a loop's counter, in what is copied next.
func (r *Rewriter) Bind(old, to *Value) { r.copies[old] = to }

func (r *Rewriter) all(values []*Value) []*Value {
	copies := make([]*Value, len(values))
	for i, v := range values {
		copies[i] = r.Of(v)
	}
	return copies
}

func (r *Rewriter) value(old *Value) *Value {
	v := *old
	v.Args = r.all(old.Args)
	if parts := r.split[v.Var]; parts != nil {
		v.Var, v.Args = parts[v.Args[0].Bits], nil
	}
	if v.Op == Get && v.Var.Len == 0 && v.Var.Class != Param {
		return r.get(v.Var)
	}
	if r.Replace != nil {
		if other := r.Replace(v); other != nil {
			return other
		}
	}
	return r.Value(v)
}

func (r *Rewriter) get(v *Var) *Value {
	if r.known[v] == nil {
		r.known[v] = r.Get(v, nil)
	}
	return r.known[v]
}

// target returns the variable that the copy of a Set assigns to.
func (r *Rewriter) target(s *Set) *Var {
	if parts := r.split[s.Var]; parts != nil {
		return parts[s.Index.Bits]
	}
	return s.Var
}

func (r *Rewriter) set(v *Var, value *Value) {
	if r.known[v] != value {
		r.known[v] = value
		r.Append(&Set{Var: v, Value: value})
	}
}

// Copy appends a copy of a block. A block may be copied more than once.
func (r *Rewriter) Copy(block Block) {
	for _, s := range block {
		if r.Ended() {
			return
		}
		switch s := s.(type) {
		case *Value:
			r.copies[s] = r.value(s)
		case *Set:
			if v := r.target(s); v.Len == 0 {
				r.set(v, r.Of(s.Value))
			} else {
				r.Append(&Set{v, r.Of(s.Index), r.Of(s.Value)})
			}
		case *Touch:
			if !r.DropTouches {
				r.Append(&Touch{s.Field, r.all(s.Index), s.Site, s.Writes})
			}
		case *Store:
			r.Append(&Store{s.Field, r.all(s.Index), s.Offset, s.Mem, r.Of(s.Value), s.Add})
		case *Accumulate:
			r.Append(&Accumulate{s.Field, s.Part, r.Of(s.Value)})
		case *If:
			r.copyIf(s)
		case *Loop:
			r.copyLoop(s)
		case *Scope:
			r.copyScope(s)
		case *Break:
			r.Append(&Break{r.labels[s.Label]})
		case *Fault:
			r.Append(&Fault{s.Site})
		}
	}
}

// Apart returns what build appends, for a block that may not run or may run
// often. It is a copy of old, whose variables are unknown afterwards.
func (r *Rewriter) Apart(old Block, build func()) Block {
	before := maps.Clone(r.known)
	block := r.Nested(build)
	r.known = before
	r.Forget(old)
	return block
}

// Forget drops what is known of the variables that a block sets, before a copy of it may run again.
func (r *Rewriter) Forget(old Block) {
	old.Walk(func(s Stmt) {
		if set, ok := s.(*Set); ok {
			delete(r.known, r.target(set))
		}
	})
}

func (r *Rewriter) copyIf(s *If) {
	cond, then, otherwise := r.Of(s.Cond), s.Then, s.Else
	if cond.Op == Not {
		cond, then, otherwise = cond.Args[0], otherwise, then
	}
	arm := func(old Block) Block {
		before := maps.Clone(r.known)
		defer func() { r.known = before }()
		return r.Nested(func() { r.Copy(old) })
	}
	switch {
	case cond.Is(1):
		r.Copy(then)
	case cond.Is(0):
		r.Copy(otherwise)
	case then.Ends():
		r.Append(&If{Cond: cond, Then: arm(then)})
		r.Copy(otherwise)
	case otherwise.Ends():
		r.Append(&If{Cond: cond, Else: arm(otherwise)})
		r.Copy(then)
	case r.Flatten || r.cost(then)+r.cost(otherwise) <= maxSpeculated:
		for _, set := range r.selectBetween(cond, then, otherwise) {
			r.set(set.Var, set.Value)
		}
	default:
		r.Append(&If{cond, arm(then), arm(otherwise)})
		r.Forget(slices.Concat(then, otherwise))
	}
}

func (r *Rewriter) unroll(s *Loop) {
	label := &Label{s.Label.Name}
	r.labels[s.Label] = label
	r.Append(&Scope{label, r.Apart(s.Body, func() {
		for i := int(s.From.Bits); i < int(s.To.Bits); i++ {
			r.Bind(s.Counter, r.Int(i))
			r.Copy(s.Body)
		}
	})})
}

func (r *Rewriter) copyLoop(s *Loop) {
	if r.Unroll[s] {
		r.unroll(s)
		return
	}
	if r.CopyLoop != nil && r.CopyLoop(s) {
		return
	}
	loop := &Loop{Label: &Label{s.Label.Name}, From: r.Of(s.From), To: r.Of(s.To), Items: s.Items}
	r.labels[s.Label] = loop.Label
	if s.Counter != nil {
		loop.Counter = &Value{Op: Counter, Type: I64}
		r.copies[s.Counter] = loop.Counter
	}
	r.Forget(s.Body)
	loop.Body = r.Apart(s.Body, func() {
		if r.LoopBody != nil {
			r.LoopBody(s)
		} else {
			r.Copy(s.Body)
		}
	})
	r.Append(loop)
}

func (r *Rewriter) copyScope(s *Scope) {
	body := withoutLastBreaks(s.Body, s.Label)
	if !body.Leaves(s.Label) {
		r.Copy(body)
		return
	}
	label := &Label{s.Label.Name}
	r.labels[s.Label] = label
	r.Append(&Scope{label, r.Apart(body, func() { r.Copy(body) })})
}

// withoutLastBreaks returns the end of a scope's body without those breaks out
// of it that an else can replace.
func withoutLastBreaks(block Block, label *Label) Block {
	for i, s := range block {
		before, rest := block[:i:i], block[i+1:]
		switch s := s.(type) {
		case *Break:
			if s.Label == label {
				return before
			}
		case *If:
			then, otherwise := s.Then, s.Else
			switch {
			case then.Ends() && then.Leaves(label) && !otherwise.Ends():
				otherwise = slices.Concat(otherwise, rest)
			case otherwise.Ends() && otherwise.Leaves(label) && !then.Ends():
				then = slices.Concat(then, rest)
			case len(rest) > 0:
				continue
			}
			return append(before, &If{s.Cond, withoutLastBreaks(then, label), withoutLastBreaks(otherwise, label)})
		}
	}
	return block
}
