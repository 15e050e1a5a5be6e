package ir

import (
	"fmt"
	"slices"
)

// Check reports the first rule of this package that a kernel breaks.
func Check(k *Kernel) error {
	c := checker{kernel: k, visible: map[*Value]bool{}, open: map[*Label]bool{}}
	c.block(k.Body)
	for _, f := range k.Fields {
		if f.Fold != nil {
			c.block(f.Fold.Merge)
		}
	}
	for _, f := range Functions([]*Kernel{k}) {
		c.function(f)
	}
	return c.err
}

type checker struct {
	kernel  *Kernel
	visible map[*Value]bool
	open    map[*Label]bool
	err     error
}

func (c *checker) require(ok bool, s Stmt, rule string) {
	if !ok && c.err == nil {
		c.err = fmt.Errorf("invalid IR of kernel %s: %s in %T %+v", c.kernel.Name, rule, s, s)
	}
}

func (c *checker) block(b Block) {
	for i, s := range b {
		for _, v := range Operands(s) {
			c.require(v != nil && (v.Free() || c.visible[v]), s, "an operand is not visible")
		}
		c.require(!b[:i].Ends(), s, "unreachable statement")
		if c.err != nil {
			return
		}
		c.statement(s)
	}
	for _, s := range b {
		if v, ok := s.(*Value); ok {
			delete(c.visible, v)
		}
	}
}

func (c *checker) statement(s Stmt) {
	switch s := s.(type) {
	case *Value:
		c.require(!s.Free() && !c.visible[s] && s.Op != Counter, s, "misplaced value")
		c.require(wellTyped(s), s, "wrong types")
		c.visible[s] = true
	case *Set:
		c.require(s.Var.Class != Param && s.Var.Class != Table, s, "read-only variable")
		c.require(s.Value.Type == s.Var.Type && (s.Index != nil) == (s.Var.Len > 0), s, "wrong types")
	case *Touch:
		c.require(len(s.Index) == s.Field.Dims && allAre(I64, s.Index...), s, "wrong types")
		c.require(s.Site < len(c.kernel.Sites) && c.kernel.Sites[s.Site].Field == s.Field, s, "unknown site")
	case *Store:
		c.require(s.Value.Type == s.Mem.Wide() && locates(s.Field, s.Index), s, "wrong types")
		c.require(s.Add == (s.Field.Kind == ArraySum) && s.Field.Kind != Read, s, "wrong kind of field")
	case *Accumulate:
		c.require(s.Value.Type.Float() && s.Field.Kind == ExactSum && s.Part < s.Field.Parts, s, "wrong types")
	case *If:
		c.require(s.Cond.Type == Bool, s, "wrong types")
		c.block(s.Then)
		c.block(s.Else)
	case *Loop:
		c.require(allAre(I64, Operands(s)...), s, "wrong types")
		c.visible[s.Counter] = true
		c.labelled(s.Label, s.Body)
		delete(c.visible, s.Counter)
	case *Scope:
		c.labelled(s.Label, s.Body)
	case *Break:
		c.require(c.open[s.Label], s, "unknown label")
	case *Fault:
		c.require(s.Site < len(c.kernel.Faults), s, "unknown fault")
	}
}

func (c *checker) function(f *Function) {
	f.Body.Walk(func(s Stmt) {
		switch s := s.(type) {
		case *Value:
			c.require(s.Field == nil, s, "an accessor in a function")
		case *Touch, *Store, *Accumulate, *Fault:
			c.require(false, s, "an effect in a function")
		}
		v := VarOf(s)
		c.require(v == nil || v.Class == Local || v.Class == Operand, s, "a kernel's variable in a function")
	})
	c.block(f.Body)
}

func (c *checker) labelled(label *Label, body Block) {
	c.open[label] = true
	c.block(body)
	delete(c.open, label)
}

func allAre(t Type, values ...*Value) bool {
	return !slices.ContainsFunc(values, func(v *Value) bool { return v.Type != t })
}

func locates(f *Field, where []*Value) bool {
	return (len(where) == f.Dims || len(where) == f.Dims+1) && allAre(I64, where...)
}

func wellTyped(v *Value) bool {
	switch v.Op {
	case Get:
		return v.Type == v.Var.Type.Wide() && len(v.Args) == min(v.Var.Len, 1) && allAre(I64, v.Args...)
	case AtomicAdd, AtomicMin, AtomicMax:
		return v.Var.Class == Shared && v.Args[0].Type == I64 && allAre(v.Var.Type, v, v.Args[1])
	case Call:
		fits := func(arg *Value, param *Var) bool { return arg.Type == param.Type }
		return v.Type == v.Function.Result.Type && len(v.Args) <= len(key{}.args) && slices.EqualFunc(v.Args, v.Function.Params, fits)
	case Load:
		return v.Type == v.Mem.Wide() && locates(v.Field, v.Args)
	case Eq, Ne, Lt, Le, Near:
		return v.Type == Bool && v.Args[0].Type == v.Args[1].Type
	case Select:
		return v.Args[0].Type == Bool && allAre(v.Type, v.Args[1:]...)
	case Convert:
		return v.Type != Bool && v.Args[0].Type != Bool && (!v.Args[0].Type.Float() || v.Type.Float() || v.Type.Signed())
	case Bitcast:
		return v.Type.Size() == v.Args[0].Type.Size() && v.Type.Float() != v.Args[0].Type.Float()
	}
	return v.Type == v.Type.Wide() && allAre(v.Type, v.Args...)
}
