package lower

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

func (l *lowerer) typeOf(e ast.Expr) types.Type {
	t := l.program.Info.TypeOf(e)
	if t == nil {
		l.refuse("a kernel cannot use %s: it is not Go", types.ExprString(e))
	}
	return l.frame.binding.Apply(types.Default(t))
}

// callsFirst runs the calls, and the && and ||, in some expressions. Go leaves
// open whether the variables beside them are read before or after; its compiler
// reads them after, and so must generated code.
func (l *lowerer) callsFirst(exprs ...ast.Expr) {
	for _, e := range exprs {
		ast.Inspect(e, func(n ast.Node) bool {
			e, ok := n.(ast.Expr)
			if _, done := l.frame.early[e]; done || ok && l.program.Info.Types[e].Value != nil {
				return false
			}
			switch e := n.(type) {
			case *ast.FuncLit:
				return false
			case *ast.CallExpr:
				if !l.program.Info.Types[e.Fun].IsType() {
					l.frame.early[e] = l.call(e)
					return false
				}
			case *ast.BinaryExpr:
				if e.Op == token.LAND || e.Op == token.LOR {
					l.frame.early[e] = []value{l.logical(e)}
					return false
				}
			}
			return true
		})
	}
}

// exprs evaluates a list of whole expressions, or one call with several results.
func (l *lowerer) exprs(list []ast.Expr) (values []value) {
	l.callsFirst(list...)
	for _, e := range list {
		if results, ok := l.frame.early[ast.Unparen(e)]; ok {
			delete(l.frame.early, ast.Unparen(e))
			values = append(values, results...)
		} else {
			values = append(values, l.expr(e))
		}
	}
	return values
}

// whole evaluates an expression that is not part of another.
func (l *lowerer) whole(e ast.Expr) value { return l.exprs([]ast.Expr{e})[0] }

func (l *lowerer) expr(e ast.Expr) value { return l.load(l.place(e)) }

// place evaluates an expression, but does not yet read the variable that it names.
func (l *lowerer) place(e ast.Expr) place {
	defer l.at(e)()
	if results, ok := l.frame.early[e]; ok {
		delete(l.frame.early, e)
		return place{value: results[0]}
	}
	if c := l.program.Info.Types[e].Value; c != nil {
		return place{value: l.constant(l.typeOf(e), c)}
	}
	switch e := e.(type) {
	case *ast.Ident:
		return l.name(e)
	case *ast.ParenExpr:
		return l.place(e.X)
	case *ast.StarExpr:
		return pointee(l.place(e.X))
	case *ast.SelectorExpr:
		return l.selector(e)
	case *ast.IndexListExpr:
		return l.place(e.X)
	case *ast.IndexExpr:
		if l.program.Info.Types[e.Index].IsType() {
			return l.place(e.X)
		}
		array := l.array(e.X)
		return l.element(array, l.Convert(ir.I64, l.expr(e.Index).scalars[0]))
	}
	return place{value: l.operation(e)}
}

func (l *lowerer) operation(e ast.Expr) value {
	switch e := e.(type) {
	case *ast.CallExpr:
		return l.call(e)[0]
	case *ast.FuncLit:
		return value{t: l.typeOf(e), call: l.literal(e)}
	case *ast.CompositeLit:
		return l.composite(e)
	case *ast.UnaryExpr:
		return l.unary(e)
	case *ast.BinaryExpr:
		if e.Op == token.LAND || e.Op == token.LOR {
			return l.logical(e)
		}
		x, y := l.expr(e.X), l.rightOperand(e.Op, e.Y)
		l.pos = e.OpPos
		return l.binary(e.Op, x, y)
	case *ast.SliceExpr:
		l.refuse("a kernel can slice an array only to range over it: use the array and its indices")
	case *ast.TypeAssertExpr:
		l.refuse("a kernel has no interfaces: use a type parameter, and unsafe.Sizeof to tell float types apart")
	}
	l.refuseType(l.typeOf(e))
	return value{}
}

// rightOperand evaluates what follows an operator. A constant shift count, such
// as 1e1, stays untyped, and its default type may not be an integer that holds it.
func (l *lowerer) rightOperand(operator token.Token, e ast.Expr) value {
	if c := l.program.Info.Types[e].Value; c != nil && (operator == token.SHL || operator == token.SHR) {
		return l.constant(types.Typ[types.Uint], c)
	}
	return l.expr(e)
}

// array returns the array that an expression is, or points to.
func (l *lowerer) array(e ast.Expr) place {
	p := pointee(l.place(e))
	if _, ok := p.t.Underlying().(*types.Array); !ok {
		l.refuseType(p.t)
	}
	return p
}

func (l *lowerer) constant(t types.Type, c constant.Value) value {
	mem := l.memType(t)
	float := func(c constant.Value) *ir.Value {
		x, _ := constant.Float64Val(constant.ToFloat(c))
		if mem == ir.F32 {
			narrow, _ := constant.Float32Val(constant.ToFloat(c))
			x = float64(narrow)
		}
		return l.Float(mem, x+0) // a constant is never −0
	}
	switch {
	case isComplex(t):
		return value{t: t, scalars: []*ir.Value{float(constant.Real(c)), float(constant.Imag(c))}}
	case mem.Float():
		return scalar(t, float(c))
	case mem == ir.Bool:
		return scalar(t, l.Bool(constant.BoolVal(c)))
	case mem.Signed():
		n, _ := constant.Int64Val(constant.ToInt(c))
		return scalar(t, l.Const(mem.Wide(), uint64(n)))
	}
	n, _ := constant.Uint64Val(constant.ToInt(c))
	return scalar(t, l.Const(mem.Wide(), n))
}

func (l *lowerer) name(id *ast.Ident) place {
	switch obj := l.program.Info.Uses[id].(type) {
	case *types.Func:
		typeArgs := l.frame.binding.All(l.program.Info.Instances[id].TypeArgs)
		return place{value: value{t: obj.Type(), call: l.function(obj, typeArgs)}}
	case *types.Var:
		for f := l.frame; f != nil; f = f.outer {
			if p, ok := f.vars[obj]; ok {
				return p
			}
		}
		return l.table(obj)
	}
	l.refuse("a kernel cannot use %s: it has numbers, booleans, accessors, and arrays and structs of them", id.Name)
	return place{}
}

// table returns a package-level variable that is a constant in all but name.
func (l *lowerer) table(v *types.Var) place {
	const advice = "make it a constant, or pass it in a field of the kernel"
	if p, ok := l.tables[v]; ok {
		return p
	}
	d := l.program.Decl(v)
	if changes := l.program.Changes(v); len(changes) > 0 {
		l.refuse("the program may change the variable %s at %s, which a device would not see: pass it in a field of the kernel, or do not assign to it, slice it or take its address",
			v.Name(), l.program.Position(changes[0]))
	}
	if d == nil {
		l.refuse("the program may change the variable %s, which a device would not see: %s", v.Name(), advice)
	}
	if v.Exported() && !l.wholeProgram {
		l.refuse("another package may change the exported variable %s: unexport it, and export a function that returns it", v.Name())
	}
	l.use(v)
	t, spec := types.Unalias(v.Type()), d.Node.(*ast.ValueSpec)
	l.leaves(t)
	if len(spec.Values) == 0 {
		l.refuse("the variable %s has no initial value: %s", v.Name(), advice)
	}
	computed := l.refusal("the variable %s is computed when the program starts: %s", v.Name(), advice)
	scalars, ok := l.constants(func() value {
		l.enter(&frame{body: new(ast.BlockStmt), computed: &computed}, new(types.Signature))
		defer func() { l.frame = l.frame.caller }()
		i := slices.IndexFunc(spec.Names, func(id *ast.Ident) bool { return l.program.Info.Defs[id] == v })
		if len(spec.Values) == len(spec.Names) {
			return l.whole(spec.Values[i])
		}
		return l.exprs(spec.Values)[i]
	})
	if !ok {
		panic(computed)
	}
	l.useTable(v, scalars)
	l.tables[v] = l.spilled(value{t: t, scalars: scalars}, v.Name())
	return l.tables[v]
}

func (l *lowerer) selector(e *ast.SelectorExpr) place {
	selection := l.program.Info.Selections[e]
	if selection == nil {
		return l.name(e.Sel)
	}
	if selection.Kind() == types.MethodExpr {
		return place{value: value{t: selection.Type(), call: func(args []value) []value {
			return l.method(place{value: args[0]}, selection.Obj().Pkg(), e.Sel.Name)(args[1:])
		}}}
	}
	p := pointee(l.place(e.X))
	if selection.Kind() == types.MethodVal {
		return place{value: value{t: selection.Type(), call: l.method(p, selection.Obj().Pkg(), e.Sel.Name)}}
	}
	for _, i := range selection.Index() {
		p = p.field(i)
	}
	return p
}

func (l *lowerer) composite(e *ast.CompositeLit) value {
	v := l.zero(l.typeOf(e))
	if slices.ContainsFunc(l.columns(v.t, ""), func(c column) bool { return c.accessor != nil }) && len(e.Elts) == 0 {
		l.refuse("an accessor must come from a field of the kernel")
	}
	whole, next := place{value: v}, 0
	u, isStruct := v.t.Underlying().(*types.Struct)
	if isStruct && l.isLarge(v.t) {
		whole = l.zeroed(v.t, "literal")
		v = value{t: v.t, held: &whole}
	}
	for _, element := range e.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok && isStruct {
			element = pair.Value
			next = slices.IndexFunc(slices.Collect(u.Fields()), func(f *types.Var) bool { return f.Name() == pair.Key.(*ast.Ident).Name })
		} else if ok {
			element, next = pair.Value, int(l.expr(pair.Key).scalars[0].Bits)
		}
		switch part := l.expr(element); {
		case v.held != nil:
			l.store(whole.field(next), part)
		case isStruct:
			copy(whole.field(next).scalars, l.flat(part).scalars)
		default:
			copy(l.element(whole, l.Int(next)).scalars, l.flat(part).scalars)
		}
		next++
	}
	return v
}

func (l *lowerer) unary(e *ast.UnaryExpr) value {
	if e.Op == token.AND {
		p := l.place(e.X)
		if _, literal := ast.Unparen(e.X).(*ast.CompositeLit); literal {
			v := p.value
			p = l.variable(v.t, "literal")
			l.store(p, v)
		}
		return addressOf(p)
	}
	x := l.expr(e.X)
	switch {
	case e.Op == token.ADD:
		return x
	case isComplex(x.t):
		return value{t: x.t, scalars: []*ir.Value{l.Op(ir.Neg, x.scalars[0]), l.Op(ir.Neg, x.scalars[1])}}
	case e.Op == token.SUB:
		return l.wrapped(x.t, l.Op(ir.Neg, x.scalars[0]))
	}
	return l.wrapped(x.t, l.Op(ir.Not, x.scalars[0]))
}

// logical lowers && and ||. The optimiser removes the branch where it can.
func (l *lowerer) logical(e *ast.BinaryExpr) value {
	x := l.whole(e.X)
	undecided := x.scalars[0]
	if e.Op == token.LOR {
		undecided = l.Op(ir.Not, undecided)
	}
	switch {
	case undecided.Is(0):
		return x
	case undecided.Is(1):
		return l.whole(e.Y)
	}
	result := l.variable(l.typeOf(e), "condition")
	l.store(result, x)
	l.If(undecided, func() { l.store(result, l.whole(e.Y)) }, nil)
	return l.load(result)
}
