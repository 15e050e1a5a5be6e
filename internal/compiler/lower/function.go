package lower

import (
	"fmt"
	"go/types"
	"slices"

	"github.com/celerity-go/celerity/internal/compiler/ir"
	"github.com/celerity-go/celerity/internal/compiler/load"
)

// longFunctions are those of package kernel that take up to some hundred lines of C.
// Each becomes an ir.Function, so that a call adds one line to the generated files.
var longFunctions = []string{
	"Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Atan2", "Exp", "Log", "Pow", "Tanh", "Normal", "wordOfTwoOverPi",
}

// outlined returns f as a Call if it is one of longFunctions, and otherwise inlined.
func (l *lowerer) outlined(f *types.Func, binding load.Binding, inlined function) function {
	if f.Pkg().Path() != KernelPath || !slices.Contains(longFunctions, f.Name()) {
		return inlined
	}
	result := binding.Apply(f.Origin().Signature().Results().At(0).Type())
	name := fmt.Sprintf("%s_%s", f.Name(), l.memType(result))
	return func(args []value) []value {
		if l.inlineAll {
			return inlined(args)
		}
		if l.functions[name] == nil {
			l.functions[name] = l.outline(name, args, inlined)
		}
		call := ir.Value{Op: ir.Call, Type: l.memType(result), Function: l.functions[name]}
		for _, arg := range args {
			call.Args = append(call.Args, arg.scalars[0])
		}
		return []value{scalar(result, l.Value(call))}
	}
}

// outline lowers a function for any arguments of the same types as those given.
func (l *lowerer) outline(name string, like []value, inlined function) *ir.Function {
	f := &ir.Function{Name: name}
	f.Body = l.apart(func() {
		var args []value
		for _, arg := range like {
			param := &ir.Var{Name: "param", Class: ir.Operand, Type: arg.scalars[0].Type}
			f.Params, args = append(f.Params, param), append(args, scalar(arg.t, l.Get(param, nil)))
		}
		result := inlined(args)[0].scalars[0]
		f.Result = &ir.Var{Name: "result", Class: ir.Operand, Type: result.Type}
		l.Append(&ir.Set{Var: f.Result, Value: result})
	})
	return f
}

// apart returns what build appends as an optimised block of its own, which sees no
// value of the kernel's body.
func (l *lowerer) apart(build func()) ir.Block {
	outer, g := l.Builder, l.group
	l.Builder, l.group = ir.Builder{}, nil
	block := ir.Optimise(l.Nested(build))
	l.Builder, l.group = outer, g
	return block
}
