package gen

import (
	"slices"

	"github.com/celerity-go/celerity/internal/compiler/ir"
	"github.com/celerity-go/celerity/internal/device/abi"
)

func describe(name string, k *ir.Kernel, sources []abi.Source) abi.Descriptor {
	d := abi.Descriptor{Type: name, Dims: k.Dims, FastMath: k.FastMath, Faults: k.Faults, Work: countWork(k.Unchecked()), Sources: sources}
	d.Groups = k.Group.Size() > 0
	k = unrolled(k)
	d.Accesses = traceAccesses(k)
	for _, f := range k.Fields {
		d.Fields = append(d.Fields, abi.Field{Path: f.Path, SetsAll: setsAll(k, f), Forms: forms(k, f)})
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

func forms(k *ir.Kernel, f *ir.Field) (all [][]abi.Index) {
	k.Body.Walk(func(s ir.Stmt) {
		touch, ok := s.(*ir.Touch)
		if !ok || touch.Field != f {
			return
		}
		var form []abi.Index
		for _, index := range touch.Index {
			form = append(form, indexOf(index))
		}
		if !slices.ContainsFunc(all, func(seen []abi.Index) bool { return slices.Equal(seen, form) }) {
			all = append(all, form)
		}
	})
	return all
}

func indexOf(v *ir.Value) abi.Index {
	index := abi.Index{Clamped: v.Op == ir.Clamp, Wrapped: v.Op == ir.Wrap}
	if index.Clamped || index.Wrapped {
		v = v.Args[0]
	}
	v, index.Divisor, index.Offset = dividendOf(v)
	form, ok := ir.AffineOf(v)
	index.Unknown = !ok
	if ok {
		index.Const = int(form.Const)
		for axis, factor := range form.Factors {
			index.Factors[axis] = int(factor)
		}
	}
	return index
}
