package gen

import (
	"slices"

	"github.com/celerity-go/celerity/internal/abi"
	"github.com/celerity-go/celerity/internal/compiler/ir"
)

func describe(name string, k *ir.Kernel, sources []abi.Source) abi.Descriptor {
	d := abi.Descriptor{Type: name, Dims: k.Dims, FastMath: k.FastMath, Faults: k.Faults, Work: countWork(k), Sources: sources}
	d.Groups = k.Group.Size() > 0
	k = unrolled(k)
	for _, f := range k.Fields {
		d.Fields = append(d.Fields, abi.Field{Path: f.Path, SetsAll: setsAll(k, f), Accesses: accesses(k, f)})
	}
	return d
}

func setsAll(k *ir.Kernel, f *ir.Field) bool {
	return f.Dims == k.Dims && k.Body.Always(func(s ir.Stmt) bool {
		store, ok := s.(*ir.Store)
		if !ok || store.Field != f || store.Add {
			return false
		}
		for axis, index := range store.Index[:f.Dims] {
			ok = ok && index.Op == ir.Index && index.Axis == axis
		}
		return ok
	})
}

func accesses(k *ir.Kernel, f *ir.Field) (all []abi.Access) {
	matcher := func(want abi.Access) func(ir.Stmt) bool {
		return func(s ir.Stmt) bool {
			got, ok := accessOf(s, f)
			return ok && sameForm(got, want)
		}
	}
	k.Body.Walk(func(s ir.Stmt) {
		a, ok := accessOf(s, f)
		if ok && !slices.ContainsFunc(all, func(seen abi.Access) bool { return sameForm(seen, a) }) {
			a.Always = k.Body.Always(matcher(a))
			all = append(all, a)
		}
	})
	walkGuarded(k.Body, f, nil, func(s ir.Stmt, guards []abi.Guard) {
		if a, ok := accessOf(s, f); ok {
			if seen := &all[slices.IndexFunc(all, func(seen abi.Access) bool { return sameForm(seen, a) })]; !seen.Always && seen.When == nil {
				seen.When = guards
			}
		}
	})
	return all
}

func sameForm(a, b abi.Access) bool { return a.Writes == b.Writes && slices.Equal(a.Index, b.Index) }

// accessOf returns the form of a statement, if it is an access to the field.
func accessOf(s ir.Stmt, f *ir.Field) (a abi.Access, ok bool) {
	var index []*ir.Value
	switch s := s.(type) {
	case *ir.Value:
		index, ok = s.Args, s.Op == ir.Load && s.Field == f
	case *ir.Store:
		index, ok, a.Writes = s.Index, s.Field == f, true
	}
	for i := 0; ok && i < f.Dims; i++ {
		a.Index = append(a.Index, indexOf(index[i]))
	}
	return a, ok
}

func indexOf(v *ir.Value) abi.Index {
	index := abi.Index{Clamped: v.Op == ir.Clamp, Wrapped: v.Op == ir.Wrap}
	if index.Clamped || index.Wrapped {
		v = v.Args[0]
	}
	v, index.Divisor, index.Offset = dividendOf(v)
	form, ok := ir.AffineOf(v)
	if index.Unknown = !ok; ok {
		index.Const = int(form.Const)
		for axis, factor := range form.Factors {
			index.Factors[axis] = int(factor)
		}
	}
	return index
}
