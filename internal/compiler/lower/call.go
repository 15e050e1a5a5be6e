package lower

import (
	_ "embed"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"

	"github.com/celerity-go/celerity/internal/compiler/ir"
	"github.com/celerity-go/celerity/internal/compiler/load"
)

// A frame is one inlined call.
type frame struct {
	body     *ast.BlockStmt
	binding  load.Binding
	vars     map[types.Object]place
	outer    *frame // around a function literal
	caller   *frame
	calledAt token.Pos
	// computed is set for the initial value of a table, in case that is no constant.
	computed *refusal

	results []place
	exit    *ir.Label
	targets []target // of break and continue, innermost last
	// early has the calls of the current statement, which run before it reads variables.
	early map[ast.Expr][]value
}

const (
	maxCalls = 20000
	maxDepth = 100
)

func (l *lowerer) call(e *ast.CallExpr) []value {
	defer l.at(e)()
	if e.Ellipsis.IsValid() {
		l.refuse("a kernel has no slices to spread: pass a fixed-size array")
	}
	switch callee := l.program.Info.Types[e.Fun]; {
	case callee.IsType():
		return []value{l.convert(l.typeOf(e), l.expr(e.Args[0]))}
	case callee.IsBuiltin():
		return l.builtin(e)
	}
	l.callsFirst(append([]ast.Expr{e.Fun}, e.Args...)...)
	f := l.expr(e.Fun).call
	if f == nil {
		l.refuseType(l.typeOf(e.Fun))
	}
	return f(l.exprs(e.Args))
}

// function returns a package-level function.
func (l *lowerer) function(f *types.Func, typeArgs []types.Type) function {
	if l.program.Decl(f) == nil {
		return l.standard(f)
	}
	binding := load.Bind(f.Signature().TypeParams(), typeArgs)
	return l.atomic(f, l.outlined(f, binding, l.declared(f, binding)))
}

func (l *lowerer) declared(f *types.Func, binding load.Binding, receiver ...value) function {
	d := l.program.Decl(f)
	if d == nil || d.Node.(*ast.FuncDecl).Body == nil {
		l.refuse("%s has no Go source that a kernel can use: write it in the kernel subset", f.FullName())
	}
	l.use(f)
	return func(args []value) []value {
		return l.inline(&frame{body: d.Node.(*ast.FuncDecl).Body, binding: binding}, f.Origin().Signature(), append(receiver[:len(receiver):len(receiver)], args...))
	}
}

// method returns a method, which may be that of an embedded field, bound to its receiver.
func (l *lowerer) method(receiver place, pkg *types.Package, name string) function {
	receiver = pointee(receiver)
	obj, path, _ := types.LookupFieldOrMethod(receiver.t, true, pkg, name)
	method, ok := obj.(*types.Func)
	if !ok {
		l.refuseType(receiver.t)
	}
	l.used.NotePromoted(receiver.t, method, len(path)-1)
	for _, i := range path[:len(path)-1] {
		receiver = receiver.field(i)
	}
	if asAccessor(receiver.t) != nil {
		return l.accessorMethod(receiver, method)
	}
	binding := load.BindReceiver(method, receiver.t.(*types.Named))
	if _, pointer := types.Unalias(method.Signature().Recv().Type()).(*types.Pointer); pointer {
		return l.declared(method, binding, addressOf(receiver))
	}
	return l.declared(method, binding, l.load(receiver))
}

func (l *lowerer) literal(e *ast.FuncLit) function {
	outer := l.frame
	return func(args []value) []value {
		return l.inline(&frame{body: e.Body, binding: outer.binding, outer: outer}, l.program.Info.TypeOf(e).(*types.Signature), args)
	}
}

func (l *lowerer) inline(f *frame, signature *types.Signature, args []value) []value {
	l.enter(f, signature)
	defer func() { l.frame = f.caller }()
	if receiver := signature.Recv(); receiver != nil {
		l.declare(receiver, args[0])
		args = args[1:]
	}
	for i, arg := range args {
		l.declare(signature.Params().At(i), arg)
	}
	if last := onlyReturn(f.body); last != nil && signature.Results().At(0).Name() == "" {
		l.statements(f.body.List[:len(f.body.List)-1])
		results := l.exprs(last.Results)
		for i := range results {
			results[i] = l.assignable(f.binding.Apply(signature.Results().At(i).Type()), results[i])
		}
		return results
	}
	for result := range signature.Results().Variables() {
		f.vars[result] = l.zeroed(f.binding.Apply(result.Type()), "result")
		f.results = append(f.results, f.vars[result])
	}
	l.scope(f.exit, func() { l.statements(f.body.List) })
	return l.loadAll(f.results)
}

func (l *lowerer) enter(f *frame, signature *types.Signature) {
	depth, repeats := 0, 0
	for caller := l.frame; caller != nil; caller = caller.caller {
		depth++
		if caller.body == f.body {
			repeats++
		}
	}
	// A function may be entered again, for other types or through a function value.
	const maxRepeats = 4
	l.calls++
	switch {
	case repeats > maxRepeats || depth > maxDepth:
		for l.frame.caller.body == f.body {
			l.frame = l.frame.caller
		}
		l.refuse("a kernel cannot recurse: use a loop, with a fixed-size array as its stack")
	case l.calls > maxCalls:
		l.refuse("the kernel is too large once its calls are inlined: split it in two")
	case signature.Variadic():
		l.refuse("a kernel cannot call a variadic function: pass a fixed-size array")
	}
	f.caller, f.calledAt, f.exit = l.frame, l.pos, &ir.Label{Name: "return"}
	f.vars, f.early = map[types.Object]place{}, map[ast.Expr][]value{}
	l.frame = f
}

// onlyReturn returns the last statement, if that alone returns, and has results.
func onlyReturn(body *ast.BlockStmt) *ast.ReturnStmt {
	var returns []*ast.ReturnStmt
	ast.Inspect(body, func(n ast.Node) bool {
		if r, ok := n.(*ast.ReturnStmt); ok {
			returns = append(returns, r)
		}
		_, literal := n.(*ast.FuncLit)
		return !literal
	})
	if len(returns) == 1 && body.List[len(body.List)-1] == returns[0] && len(returns[0].Results) > 0 {
		return returns[0]
	}
	return nil
}

func (l *lowerer) loadAll(places []place) (values []value) {
	for _, p := range places {
		values = append(values, l.load(p))
	}
	return values
}

func (l *lowerer) builtin(e *ast.CallExpr) []value {
	fun := ast.Unparen(e.Fun)
	if qualified, ok := fun.(*ast.SelectorExpr); ok {
		fun = qualified.Sel
	}
	name := fun.(*ast.Ident).Name
	var result []*ir.Value
	switch name {
	case "panic":
		message := types.ExprString(e.Args[0])
		if c := l.program.Info.Types[e.Args[0]].Value; c != nil && c.Kind() == constant.String {
			message = constant.StringVal(c)
		}
		l.faultIf(l.Bool(true), message)
		return nil
	case "Sizeof":
		result = append(result, l.Const(ir.U64, uint64(load.Sizes.Sizeof(l.typeOf(e.Args[0])))))
	case "len", "cap":
		result = append(result, l.Int(int(l.array(e.Args[0]).t.Underlying().(*types.Array).Len())))
	case "real":
		result = l.exprs(e.Args)[0].scalars[:1]
	case "imag":
		result = l.exprs(e.Args)[0].scalars[1:]
	case "complex":
		args := l.exprs(e.Args)
		result = append(result, args[0].scalars[0], args[1].scalars[0])
	case "min", "max":
		args := l.exprs(e.Args)
		best := args[0].scalars[0]
		for _, arg := range args[1:] {
			best = l.extreme(name == "max", best, arg.scalars[0])
		}
		result = append(result, best)
	default:
		l.refuse("a kernel cannot call %s: use local variables and fixed-size arrays, and a host task for output", name)
	}
	return []value{{t: l.typeOf(e), scalars: result}}
}

//go:embed stdlib/stdlib.go
var stdlibSource []byte

// substitute returns a function of package stdlib, or nil.
func (l *lowerer) substitute(name string) function {
	if f, ok := l.program.Add("stdlib", stdlibSource).Types.Scope().Lookup(name).(*types.Func); ok {
		return l.function(f, nil)
	}
	return nil
}

var intrinsics = map[string]ir.Op{
	"math.Sqrt": ir.Sqrt, "math.Abs": ir.Abs, "math.Floor": ir.Floor, "math.Ceil": ir.Ceil, "math.Trunc": ir.Trunc,
	"math.RoundToEven": ir.RoundEven, "math.FMA": ir.FMA,
	"math.Float32bits": ir.Bitcast, "math.Float32frombits": ir.Bitcast, "math.Float64bits": ir.Bitcast, "math.Float64frombits": ir.Bitcast,
	"math/bits.LeadingZeros64": ir.LeadingZeros, "math/bits.OnesCount64": ir.OnesCount, "math/bits.Mul64": ir.MulHigh, "math/bits.Mul": ir.MulHigh,
}

// KernelPath is the import path of the package with the elementary functions.
const KernelPath = "github.com/celerity-go/celerity/kernel"

// standard returns a function of the standard library.
func (l *lowerer) standard(f *types.Func) function {
	if op, ok := intrinsics[f.FullName()]; ok {
		return func(args []value) []value { return l.intrinsic(op, f.Signature().Results().At(0).Type(), args) }
	}
	path := f.Pkg().Path()
	if path == "math/rand" || path == "math/rand/v2" {
		l.refuse("a kernel cannot call %s, whose numbers would depend on the split: use kernel.Uniform or kernel.Normal", f.FullName())
	}
	if path == "math/cmplx" {
		if substitute := l.substitute("Complex" + f.Name()); substitute != nil {
			return substitute
		}
		l.refuse("a kernel cannot call %s: of package cmplx it has only Abs and Conj; write the rest with real, imag and package kernel", f.FullName())
	}
	if path != "math" && path != "math/bits" {
		l.refuse("a kernel cannot call %s: of the standard library it has only parts of math, math/bits and math/cmplx; use a host task for the rest", f.FullName())
	}
	if substitute := l.substitute(f.Name()); substitute != nil {
		return substitute
	}
	for caller := l.frame; caller != nil; caller = caller.caller {
		if caller.computed != nil { // a function of package kernel would be no help
			panic(*caller.computed)
		}
	}
	switch f.Name() {
	case "Exp", "Log", "Sin", "Cos", "Tan", "Pow", "Tanh", "Atan", "Atan2", "Acos", "Asin":
		l.refuse("%s gives different bits on different machines: use kernel.%s", f.FullName(), f.Name())
	case "Mod", "Remainder":
		l.refuse("a kernel cannot call %s: for a periodic box, write x - size*math.Floor(x/size), or math.Round for the nearest image", f.FullName())
	}
	l.refuse("a kernel cannot call %s: write it with arithmetic and the functions of package kernel", f.FullName())
	return nil
}

func (l *lowerer) intrinsic(op ir.Op, result types.Type, args []value) []value {
	var scalars []*ir.Value
	for _, arg := range args {
		scalars = append(scalars, arg.scalars[0])
	}
	switch op {
	case ir.Bitcast:
		return []value{scalar(result, l.Bitcast(scalars[0]))}
	case ir.MulHigh:
		return []value{scalar(result, l.Op(op, scalars...)), scalar(result, l.Op(ir.Mul, scalars...))}
	}
	return []value{scalar(result, l.Convert(l.memType(result), l.Op(op, scalars...)))}
}
