// Package lower turns a kernel's Run method into IR, or refuses it.
//
// It works like an interpreter whose numbers are IR values. Calls are inlined,
// so types, pointers and functions are all known while lowering, and only
// scalars are left at run time. A Go value is a list of scalars; an accessor is
// one scalar, the number of its field. A variable that never changes is just
// its value, and any other is a place made of IR variables.
package lower

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"

	"github.com/celerity-go/celerity/internal/compiler/ir"
	"github.com/celerity-go/celerity/internal/compiler/load"
	"github.com/celerity-go/celerity/internal/device/abi"
)

// A lowerer lowers one kernel.
type lowerer struct {
	ir.Builder
	program *load.Program
	kernel  *ir.Kernel
	fields  []accessor // parallel to kernel.Fields
	frame   *frame
	group   *group
	pos     token.Pos // of what is being lowered
	tables  map[types.Object]place
	used    load.Uses
	copies  map[*ir.Var]copied
	// functions has those that the kernel calls, by name. It gets no more while inlineAll is set.
	functions map[string]*ir.Function
	inlineAll bool
	// scalarsOnly is set where no value counts as large.
	scalarsOnly bool
	calls       int // inlined so far
	// wholeProgram is set if no package that is not loaded can change a variable.
	wholeProgram bool
}

// A refusal unwinds the lowering of a kernel that is outside the subset.
type refusal struct{ error }

// lowerAs lowers a kernel with work groups, or without them if g is nil.
func lowerAs(program *load.Program, k load.Kernel, g *group) (kernel *ir.Kernel, used *load.Uses, err error) {
	l := &lowerer{program: program, pos: k.Type.Obj().Pos(), frame: &frame{}, tables: map[types.Object]place{}, wholeProgram: k.InCommand}
	l.used.Tables = map[*types.Var]uint64{}
	l.copies = map[*ir.Var]copied{}
	l.functions = map[string]*ir.Function{}
	l.kernel = &ir.Kernel{Name: typeName(k.Type), FastMath: k.FastMath, LongItems: k.InBlocks()}
	defer func() {
		switch r := recover().(type) {
		case nil:
		case refusal:
			err = r.error
		default:
			panic(r)
		}
	}()
	if _, ok := k.Type.Underlying().(*types.Struct); !ok {
		l.refuse("a kernel must be a struct type")
	}
	l.useType(k.Type)
	l.kernel.Body = ir.Optimise(l.forward(l.placeMemory(l.Nested(func() {
		receiver := l.receiver(k.Type)
		l.group = g
		l.run(receiver)
	}))))
	return l.kernel, &l.used, ir.Check(l.kernel)
}

func (l *lowerer) run(receiver place) {
	method, _, _ := types.LookupFieldOrMethod(receiver.t, true, nil, "Run")
	run, ok := method.(*types.Func)
	if !ok {
		l.refuse("kernel %s needs a method Run, with one to three int parameters", l.kernel.Name)
	}
	l.pos = run.Pos()
	var indices []value
	for param := range run.Signature().Params().Variables() {
		ok = ok && types.Identical(param.Type(), intType)
		indices = append(indices, scalar(intType, l.Value(ir.Value{Op: ir.Index, Type: ir.I64, Axis: len(indices)})))
	}
	l.kernel.Dims = len(indices)
	if !ok || len(indices) < 1 || len(indices) > 3 || run.Signature().Results().Len() > 0 {
		l.refuse("Run must have one to three int parameters, and no result")
	}
	l.method(receiver, nil, "Run")(indices)
}

var (
	intType  = types.Typ[types.Int]
	boolType = types.Typ[types.Bool]
)

func typeName(t types.Type) string {
	return types.TypeString(t, func(*types.Package) string { return "" })
}

// at makes n the position of errors and faults until the result is called.
func (l *lowerer) at(n ast.Node) (restore func()) {
	outer := l.pos
	l.pos = n.Pos()
	return func() { l.pos = outer }
}

func (l *lowerer) refuse(format string, args ...any) { panic(l.refusal(format, args...)) }

func (l *lowerer) refusal(format string, args ...any) refusal {
	err := l.program.Errorf(l.pos, format, args...)
	for f := l.frame; f.caller != nil && f.caller.caller != nil; f = f.caller {
		err = fmt.Errorf("%w\n\tcalled from %s", err, l.program.Position(f.calledAt))
	}
	return refusal{err}
}

// line names what is being lowered as Go's tracebacks do, but without the folder. For
// the accessors of package mesh it names their caller, as it does for those of package buffer.
func (l *lowerer) line() string {
	pos := l.pos
	for f := l.frame; f.caller != nil && f.caller.caller != nil && l.program.InMesh(pos); f = f.caller {
		pos = f.calledAt
	}
	position := l.program.Fset.Position(pos)
	return fmt.Sprintf("%s:%d", filepath.Base(position.Filename), position.Line)
}

// faultIf ends the item where Go would panic.
func (l *lowerer) faultIf(cond *ir.Value, message string) {
	l.If(cond, func() {
		message = fmt.Sprintf("panic at %s: %s", l.line(), message)
		if !slices.Contains(l.kernel.Faults, message) {
			l.kernel.Faults = append(l.kernel.Faults, message)
		}
		l.Append(&ir.Fault{Site: slices.Index(l.kernel.Faults, message)})
	}, nil)
}

// use records that the kernel depends on a declaration, and on the constants and
// types that it mentions. Functions and tables are recorded as they are lowered.
func (l *lowerer) use(obj types.Object) {
	d := l.program.Decl(obj)
	if d == nil || d.Package.Module == nil || d.Package.Path == load.BufferPath || slices.Contains(l.used.Decls, d) {
		return
	}
	if d.Package.Err != nil {
		panic(refusal{d.Package.Err})
	}
	if !d.File.InEveryBuild() {
		panic(refusal{l.program.Errorf(obj.Pos(),
			"kernel %s uses %s, and generated code is the same for every build: move it to a file without a //go:build line, and with no system or processor at the end of its name", l.kernel.Name, obj.Name())})
	}
	l.used.Decls = append(l.used.Decls, d)
	meaning := ast.Node(d.Top) // a constant may repeat the expression of an earlier one in its group
	if _, isType := d.Node.(*ast.TypeSpec); isType {
		meaning = d.Node
	}
	ast.Inspect(meaning, func(n ast.Node) bool {
		if id, ok := n.(*ast.Ident); ok {
			switch mentioned := l.program.Info.Uses[id].(type) {
			case *types.Const, *types.TypeName:
				l.use(mentioned)
			case *types.Var: // its length may be a constant here
				l.use(mentioned)
			case *types.Func: // its result may give a variable its type
				if _, isValue := d.Node.(*ast.ValueSpec); isValue {
					l.use(mentioned)
				}
			}
		}
		return true
	})
}

// useTable records that the kernel holds a copy of a variable.
func (l *lowerer) useTable(v *types.Var, scalars []*ir.Value) {
	var numbers []uint64
	for i, leaf := range l.leaves(v.Type()) {
		switch {
		case leaf.blank:
		case leaf.mem.Float():
			numbers = append(numbers, abi.FloatBits(scalars[i].Float()))
		default:
			numbers = append(numbers, scalars[i].Bits)
		}
	}
	l.used.Tables[v] = abi.TableHash(numbers)
}

func (l *lowerer) useType(t types.Type) {
	switch t := types.Unalias(t).(type) {
	case *types.Array:
		l.useType(t.Elem())
	case *types.Named:
		l.use(t.Obj())
		for arg := range t.TypeArgs().Types() {
			l.useType(arg)
		}
	}
}

// constants returns the scalars of a value, if they are known now.
func (l *lowerer) constants(compute func() value) (scalars []*ir.Value, ok bool) {
	defer l.onlyScalars()()
	defer func(outer bool) { l.inlineAll = outer }(l.inlineAll)
	l.inlineAll = true // a Call is not folded
	count := 0
	block := l.apart(func() {
		for _, s := range compute().scalars {
			l.Append(&ir.Set{Var: &ir.Var{Class: ir.Operand, Type: s.Type}, Value: s})
			count++
		}
	})
	for _, s := range block {
		set, ok := s.(*ir.Set)
		if !ok || set.Value.Op != ir.Const {
			return nil, false
		}
		scalars = append(scalars, l.Const(set.Value.Type, set.Value.Bits))
	}
	return scalars, len(scalars) == count
}
