package lower

import (
	"fmt"
	"go/types"
	"math"
	"slices"
	"strings"
	"unsafe"

	"github.com/celerity-go/celerity/internal/compiler/ir"
	"github.com/celerity-go/celerity/internal/compiler/load"
	"github.com/celerity-go/celerity/internal/model/reduce"
)

// An accessor is the Go side of an ir.Field.
type accessor struct {
	*ir.Field
	t       *types.Named
	elem    types.Type // of an element, or of a Folded state
	combine func(a, b value) value
	// keeps, if set, is a quick test that combining would leave the state as it is, as it mostly does.
	keeps func(state, offered []*ir.Value) *ir.Value
}

// accessorKinds has the names of the accessor types, without their dimension.
var accessorKinds = map[string]ir.FieldKind{
	"Read": ir.Read, "Write": ir.Write, "ReadWrite": ir.ReadWrite, "Sum": ir.ArraySum,
	"Min": ir.Folded, "Max": ir.Folded, "ArgMin": ir.Folded, "ArgMax": ir.Folded, "And": ir.Folded, "Or": ir.Folded, "Reduction": ir.Folded,
}

func asAccessor(t types.Type) *types.Named {
	named, ok := types.Unalias(t).(*types.Named)
	if !ok || named.Obj().Pkg() == nil || named.Obj().Pkg().Path() != load.BufferPath {
		return nil
	}
	if _, ok := accessorKinds[strings.TrimRight(named.Obj().Name(), "0123")]; !ok {
		return nil
	}
	return named
}

// receiver returns the kernel's struct, and makes its Fields.
func (l *lowerer) receiver(t *types.Named) place {
	l.findFields(t, "", 0)
	p := place{value: value{t: t}}
	for _, c := range l.columns(t, "") {
		v := &ir.Var{Name: c.name[1:], Class: ir.Param, Type: c.mem, Offsets: c.offsets}
		if c.array {
			v.Len = len(c.offsets)
		}
		if c.accessor != nil {
			v.Class, v.Offsets = ir.Table, nil
			for _, offset := range c.offsets {
				v.Bits = append(v.Bits, uint64(slices.IndexFunc(l.fields, func(f accessor) bool { return f.Offset == offset })))
			}
		}
		p.vars = append(p.vars, v)
	}
	return p
}

func (l *lowerer) findFields(t types.Type, path string, offset int) {
	if named := asAccessor(t); named != nil {
		l.addField(named, path[1:], offset)
		return
	}
	switch u := t.Underlying().(type) {
	case *types.Struct:
		outer := l.pos
		for f := range u.Fields() {
			if f.Pkg().Path() == load.BufferPath && !f.Exported() {
				l.refuse("a kernel cannot hold a %s: give the field an accessor type, such as buffer.Read1 or buffer.Sum", typeName(t))
			}
		}
		for i, at := range offsetsOf(u) {
			l.pos = u.Field(i).Pos()
			l.findFields(u.Field(i).Type(), path+"."+u.Field(i).Name(), offset+int(at))
		}
		l.pos = outer
	case *types.Array:
		for i := range min(int(u.Len()), maxScalars) {
			l.findFields(u.Elem(), fmt.Sprintf("%s[%d]", path, i), offset+i*sizeOf(u.Elem()))
		}
	default:
		l.memType(t)
	}
}

func (l *lowerer) addField(t *types.Named, path string, offset int) {
	name := t.Obj().Name()
	family := strings.TrimRight(name, "0123")
	f := accessor{Field: &ir.Field{Index: len(l.fields), Path: path, Offset: offset, Kind: accessorKinds[family]}, t: t, elem: boolType}
	if family != name {
		f.Dims = int(name[len(family)] - '0')
	}
	if t.TypeArgs().Len() > 0 {
		f.elem = types.Unalias(t.TypeArgs().At(0))
	}
	l.leaves(f.elem)
	f.ElemSize = sizeOf(f.elem)
	switch {
	case name == "Sum" && l.memType(f.elem).Float():
		f.Kind, f.Parts = ir.ExactSum, len(l.leaves(f.elem))
		f.ElemSize = f.Parts * int(unsafe.Sizeof(reduce.Accumulator{}))
	case f.Kind == ir.ArraySum && l.memType(f.elem).Float() && !l.kernel.FastMath:
		f.Windows, f.ElemSize = true, reduce.WindowSize
	case name == "Sum" || f.Kind == ir.Folded:
		f.Kind = ir.Folded
		l.makeFold(&f, l.operator(&f, name))
	}
	l.fields, l.kernel.Fields = append(l.fields, f), append(l.kernel.Fields, f.Field)
}

// operator sets how a Folded field combines, and returns its identity.
func (l *lowerer) operator(f *accessor, name string) []*ir.Value {
	t := f.elem
	switch name {
	case "Sum", "Or", "And":
		op := map[string]ir.Op{"Sum": ir.Add, "Or": ir.Or, "And": ir.And}[name]
		f.combine = func(a, b value) value { return l.wrapped(t, l.Op(op, a.scalars[0], b.scalars[0])) }
		if name == "And" {
			return []*ir.Value{l.Bool(true)}
		}
		return l.zero(t).scalars
	case "Min", "Max":
		f.combine = func(a, b value) value { return scalar(t, l.extreme(name == "Max", a.scalars[0], b.scalars[0])) }
		return []*ir.Value{l.limit(l.memType(t), name == "Min")}
	case "ArgMin", "ArgMax":
		scope := f.t.Obj().Pkg().Scope()
		better := scope.Lookup("a" + name[1:]).(*types.Func)
		f.elem, _ = types.Instantiate(nil, scope.Lookup("Indexed").Type(), []types.Type{t}, false)
		f.combine = func(a, b value) value { return l.function(better, []types.Type{t})([]value{a, b})[0] }
		f.keeps = func(best, offered []*ir.Value) *ir.Value {
			less, more := best[0], offered[0]
			if name == "ArgMax" {
				less, more = more, less
			}
			return l.Op(ir.And, l.Op(ir.Lt, less, more), l.Op(ir.Le, l.Int(0), best[1]))
		}
		return append(l.zero(t).scalars, l.Int(-1))
	}
	operator := func(method string, args ...value) value {
		return l.method(place{value: l.zero(types.Unalias(f.t.TypeArgs().At(1)))}, nil, method)(args)[0]
	}
	f.combine = func(a, b value) value { return operator("Combine", a, b) }
	identity, ok := l.constants(func() value { return operator("Identity") })
	if !ok {
		l.refuse("the Identity of %s must return a constant", typeName(f.t.TypeArgs().At(1)))
	}
	return identity
}

// limit returns the greatest or the least value of a type.
func (l *lowerer) limit(t ir.Type, greatest bool) *ir.Value {
	var least uint64
	switch {
	case t.Float() && greatest:
		return l.Float(t, math.Inf(1))
	case t.Float():
		return l.Float(t, math.Inf(-1))
	case t.Signed():
		least = math.MaxUint64 << (8*t.Size() - 1)
	}
	if greatest {
		return l.Const(t.Wide(), ^least&(math.MaxUint64>>(64-8*t.Size())))
	}
	return l.Const(t.Wide(), least)
}

func (l *lowerer) makeFold(f *accessor, identity []*ir.Value) {
	f.ElemSize, f.Fold = sizeOf(f.elem), new(ir.Fold)
	defer l.onlyScalars()()
	var left []*ir.Var
	right := value{t: f.elem}
	f.Fold.Merge = ir.Optimise(l.Nested(func() {
		for i, leaf := range l.leaves(f.elem) {
			v := func(name string, class ir.Class) *ir.Var {
				return &ir.Var{Name: name, Class: class, Type: leaf.mem.Wide()}
			}
			part := ir.FoldPart{
				Offset: leaf.offset, Mem: leaf.mem, Identity: identity[i],
				Partial: v(f.Path, ir.Partial), Left: v("left", ir.Operand), Right: v("right", ir.Operand),
			}
			f.Fold.Parts = append(f.Fold.Parts, part)
			left, right.scalars = append(left, part.Left), append(right.scalars, l.Get(part.Right, nil))
		}
		l.combineInto(f, left, right)
	}))
}

func (l *lowerer) combineInto(f *accessor, state []*ir.Var, v value) {
	old := value{t: f.elem}
	for _, part := range state {
		old.scalars = append(old.scalars, l.Get(part, nil))
	}
	keeps := l.Bool(false)
	if f.keeps != nil {
		keeps = f.keeps(old.scalars, v.scalars)
	}
	l.If(keeps, nil, func() {
		for i, s := range l.flat(f.combine(old, v)).scalars {
			l.Append(&ir.Set{Var: state[i], Value: s})
		}
	})
}

// mayBe reports whether a number may have some bits. One from a table is among its elements.
func mayBe(number *ir.Value, bits uint64) bool {
	if number.Op == ir.Get && number.Var.Class == ir.Table {
		return slices.Contains(number.Var.Bits, bits)
	}
	return number.Op != ir.Const || number.Is(bits)
}

// accessorMethod returns a method of an accessor. If it is not yet known which
// field that is, the call tests for each field that it may be.
func (l *lowerer) accessorMethod(receiver place, method *types.Func) function {
	return func(args []value) []value {
		number := l.load(receiver).scalars[0]
		candidates := slices.DeleteFunc(slices.Clone(l.fields), func(f accessor) bool {
			return !types.Identical(f.t, receiver.t) || !mayBe(number, uint64(f.Index))
		})
		switch len(candidates) {
		case 0:
			l.refuse("this accessor is not one of the kernel's fields")
		case 1:
			return l.access(&candidates[0], method.Name(), args)
		}
		var results []place
		for result := range method.Signature().Results().Variables() {
			results = append(results, l.zeroed(types.Unalias(result.Type()), "element"))
		}
		for _, f := range candidates {
			l.If(l.Op(ir.Eq, number, l.Int(f.Index)), func() {
				for i, v := range l.access(&f, method.Name(), args) {
					l.store(results[i], v)
				}
			}, nil)
		}
		return l.loadAll(results)
	}
}

func (l *lowerer) access(f *accessor, method string, args []value) []value {
	var scalars []*ir.Value
	for _, arg := range args {
		if method != "Set" {
			arg = l.flat(arg)
		}
		scalars = append(scalars, arg.scalars...)
	}
	switch {
	case method == "Len":
		return []value{scalar(intType, l.length(f.Field, scalars[0]))}
	case method == "At" || method == "Clamped" || method == "Wrapped":
		return []value{l.read(f, method, scalars)}
	case method != "Set" && method != "Add":
		l.refuse("%s is for host tasks: a kernel uses At and Set", method)
	case l.atGroupLevel():
		l.eachItem(1, func() { l.access(f, method, args) })
	case f.Kind == ir.ExactSum:
		for part, v := range scalars {
			l.Append(&ir.Accumulate{Field: f.Field, Part: part, Value: v})
		}
	case f.Kind == ir.Folded:
		var state []*ir.Var
		for _, part := range f.Fold.Parts {
			state = append(state, part.Partial)
		}
		if len(args) == 2 { // an index and a value, which Indexed has the other way round
			slices.Reverse(scalars)
		}
		l.combineInto(f, state, value{t: f.elem, scalars: scalars})
	case args[f.Dims].held != nil:
		l.touch(f, scalars[:f.Dims], true)
		l.copyColumns(f.elem, l.elementSites(f, scalars), l.sites(*args[f.Dims].held))
	default:
		l.touch(f, scalars[:f.Dims], true)
		for i, leaf := range l.leaves(f.elem) {
			l.Append(&ir.Store{
				Field: f.Field, Index: scalars[:f.Dims], Offset: leaf.offset, Mem: leaf.mem, Value: scalars[f.Dims+i], Add: method == "Add",
			})
		}
	}
	return nil
}

// touch announces an access to an element. A scalar has no index that could be wrong,
// and package mesh vouches for the positions in its tables.
func (l *lowerer) touch(f *accessor, index []*ir.Value, writes bool) {
	if f.Dims > 0 && !l.program.Unchecked(l.pos) {
		l.Append(&ir.Touch{Field: f.Field, Index: index, Site: len(l.kernel.Sites), Writes: writes})
		l.kernel.Sites = append(l.kernel.Sites, ir.Site{Field: f.Field, Line: l.line()})
	}
}

func (l *lowerer) read(f *accessor, method string, index []*ir.Value) value {
	if op, moves := map[string]ir.Op{"Clamped": ir.Clamp, "Wrapped": ir.Wrap}[method]; moves {
		for axis, i := range index {
			index[axis] = l.Value(ir.Value{Op: op, Type: ir.I64, Field: f.Field, Axis: axis, Args: []*ir.Value{i}})
		}
	}
	l.touch(f, index, false)
	if l.isLarge(f.elem) {
		return l.snapshot(f.elem, l.elementSites(f, index))
	}
	v := value{t: f.elem}
	for _, leaf := range l.leaves(f.elem) {
		v.scalars = append(v.scalars, l.Value(ir.Value{
			Op: ir.Load, Type: leaf.mem.Wide(), Field: f.Field, Args: index, Offset: leaf.offset, Mem: leaf.mem,
		}))
	}
	return v
}

func (l *lowerer) length(f *ir.Field, axis *ir.Value) *ir.Value {
	l.faultIf(l.Op(ir.Le, l.Const(ir.U64, uint64(f.Dims)), l.Convert(ir.U64, axis)), "the buffer has no such axis")
	length := l.Int(0)
	for a := range f.Dims {
		length = l.Op(ir.Select, l.Op(ir.Eq, axis, l.Int(a)), l.Value(ir.Value{Op: ir.Len, Type: ir.I64, Field: f, Axis: a}), length)
	}
	return length
}
