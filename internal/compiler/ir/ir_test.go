package ir

import (
	"strings"
	"testing"
)

var out = &Field{Path: "Out", Kind: Write, Dims: 1, ElemSize: 8}

func kernelOf(build func(b *Builder, i *Value)) *Kernel {
	var b Builder
	body := b.Nested(func() { build(&b, b.Value(Value{Op: Index, Type: I64})) })
	return &Kernel{Name: "k", Dims: 1, Fields: []*Field{out}, Body: body}
}

func store(b *Builder, index, v *Value) {
	b.Append(&Store{Field: out, Index: []*Value{index}, Mem: I64, Value: v})
}

func TestAnEarlyReturnBecomesASelect(t *testing.T) {
	k := kernelOf(func(b *Builder, i *Value) {
		result, unused, exit := &Var{Name: "result", Type: I64}, &Var{Name: "unused", Type: I64}, new(Label)
		b.Append(&Set{Var: result, Value: b.Int(0)}, &Set{Var: unused, Value: b.Op(Mul, i, i)})
		b.Append(&Scope{exit, b.Nested(func() {
			b.If(b.Op(Lt, i, b.Op(Add, b.Int(2), b.Int(3))), func() { b.Append(&Set{Var: result, Value: i}, &Break{exit}) }, nil)
			b.Append(&Set{Var: result, Value: b.Int(5)})
		})})
		store(b, i, b.Get(result, nil))
	})
	k.Body = Optimise(k.Body)
	const want = "kernel k, 1D\n  v1 bool = lt i0, 5\n  v2 i64 = select v1, i0, 5\n  Out[i0]+0 = v2\n"
	if err := Check(k); err != nil || k.String() != want {
		t.Errorf("got %v and\n%swant\n%s", err, k, want)
	}
}

func TestAGuardedDivisionStaysBehindItsGuard(t *testing.T) {
	k := kernelOf(func(b *Builder, i *Value) {
		x := &Var{Name: "x", Type: I64}
		b.Append(&Set{Var: x, Value: b.Int(0)})
		b.If(b.Op(Lt, b.Int(0), i), func() { b.Append(&Set{Var: x, Value: b.Op(Div, b.Int(100), i)}) }, nil)
		store(b, i, b.Get(x, nil))
	})
	divides := func(s Stmt) bool { v, ok := s.(*Value); return ok && v.Op == Div }
	if body := Optimise(k.Body); !body.Contains(divides) || body.Always(divides) {
		t.Errorf("got\n%s", body)
	}
}

func TestCheckFindsBrokenRules(t *testing.T) {
	for want, build := range map[string]func(b *Builder, i *Value){
		"not visible": func(b *Builder, i *Value) {
			var inner *Value
			b.If(b.Op(Lt, i, b.Int(3)), func() { inner = b.Op(Neg, i) }, nil)
			store(b, i, inner)
		},
		"wrong types":   func(b *Builder, i *Value) { b.Op(Add, i, b.Float(F32, 1)) },
		"unknown label": func(b *Builder, _ *Value) { b.Append(&Break{new(Label)}) },
		"unknown fault": func(b *Builder, _ *Value) { b.Append(&Fault{}) },
		"read-only":     func(b *Builder, i *Value) { b.Append(&Set{Var: &Var{Class: Param, Type: I64}, Value: i}) },
	} {
		if err := Check(kernelOf(build)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
