package load

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
)

// A Binding gives type parameters their arguments.
type Binding map[*types.TypeParam]types.Type

// Bind pairs parameters with arguments.
func Bind(params *types.TypeParamList, args []types.Type) Binding {
	b := Binding{}
	for i := range min(params.Len(), len(args)) {
		b[params.At(i)] = args[i]
	}
	return b
}

// BindReceiver returns the binding inside a method of an instantiated type.
func BindReceiver(method *types.Func, receiver *types.Named) Binding {
	return Bind(method.Origin().Signature().RecvTypeParams(), slices.Collect(receiver.TypeArgs().Types()))
}

// All applies the binding to each type.
func (b Binding) All(list *types.TypeList) []types.Type {
	var all []types.Type
	for t := range list.Types() {
		all = append(all, b.Apply(t))
	}
	return all
}

// Apply replaces the type parameters in a type that a kernel can hold.
func (b Binding) Apply(t types.Type) types.Type {
	t = types.Unalias(t)
	if len(b) == 0 {
		return t
	}
	switch t := t.(type) {
	case *types.TypeParam:
		if arg := b[t]; arg != nil {
			return arg
		}
	case *types.Pointer:
		if named, ok := t.Elem().(*types.Named); !ok || !isLocal(named) { // which may point to itself
			return types.NewPointer(b.Apply(t.Elem()))
		}
	case *types.Array:
		return types.NewArray(b.Apply(t.Elem()), t.Len())
	case *types.Struct:
		var fields []*types.Var
		for f := range t.Fields() {
			fields = append(fields, types.NewField(f.Pos(), f.Pkg(), f.Name(), b.Apply(f.Type()), f.Embedded()))
		}
		return types.NewStruct(fields, nil)
	case *types.Named:
		if isLocal(t) {
			return types.NewNamed(types.NewTypeName(t.Obj().Pos(), t.Obj().Pkg(), t.Obj().Name(), nil), b.Apply(t.Underlying()), nil)
		}
		if t.TypeArgs().Len() > 0 {
			instance, _ := types.Instantiate(nil, t.Origin(), b.All(t.TypeArgs()), false)
			return instance
		}
	}
	return t
}

func isLocal(t *types.Named) bool {
	return t.Obj().Pkg() != nil && t.Obj().Parent() != t.Obj().Pkg().Scope()
}

// ReflectName spells a type as package reflect does inside the name of a generic
// type. It fails for a type that is not made of package-level names and arrays.
func ReflectName(t types.Type) (name string, ok bool) {
	switch t := types.Unalias(t).(type) {
	case *types.Basic:
		return types.Typ[t.Kind()].Name(), true
	case *types.Array:
		name, ok = ReflectName(t.Elem())
		return fmt.Sprintf("[%d]%s", t.Len(), name), ok
	case *types.Pointer:
		name, ok = ReflectName(t.Elem())
		return "*" + name, ok
	case *types.Named:
		if t.Obj().Pkg() == nil || isLocal(t) {
			return "", false
		}
		name = t.Obj().Pkg().Path() + "." + t.Obj().Name()
		var args []string
		for arg := range t.TypeArgs().Types() {
			argName, ok := ReflectName(arg)
			if !ok {
				return "", false
			}
			args = append(args, argName)
		}
		if args != nil {
			name += "[" + strings.Join(args, ",") + "]"
		}
		return name, true
	}
	return "", false
}

// isOpen reports whether a type still has a type parameter in it.
func isOpen(t types.Type) bool {
	switch t := types.Unalias(t).(type) {
	case *types.TypeParam:
		return true
	case interface{ Elem() types.Type }:
		return isOpen(t.Elem())
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(f *types.Var) bool { return isOpen(f.Type()) })
	case *types.Named:
		return slices.ContainsFunc(slices.Collect(t.TypeArgs().Types()), isOpen)
	}
	return false
}
