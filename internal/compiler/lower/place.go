package lower

import (
	"fmt"
	"go/types"
	"slices"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// A value is a Go value. At most one of scalars, held, target and call is set.
type value struct {
	t       types.Type
	scalars []*ir.Value // in order of memory
	held    *place      // of a large value, which nothing changes; see large.go
	target  *place      // of a pointer
	call    function
}

// A function lowers a call.
type function func(args []value) []value

func scalar(t types.Type, v *ir.Value) value { return value{t: t, scalars: []*ir.Value{v}} }

// A place is a Go variable or a part of one. If it has no vars, it is its value.
type place struct {
	value
	vars  []*ir.Var // one for each column
	index *ir.Value // through the arrays around the place; nil outside any
	own   ownPath
}

func (l *lowerer) zero(t types.Type) value {
	v := value{t: t}
	for _, leaf := range l.leaves(t) {
		v.scalars = append(v.scalars, l.Const(leaf.mem.Wide(), 0))
	}
	return v
}

// variable returns a place that may change. Whoever makes one stores to it at
// once, which tells the emitters where its life begins.
func (l *lowerer) variable(t types.Type, name string) place {
	p := place{value: value{t: t}}
	for _, c := range l.columns(t, name) {
		v := &ir.Var{Name: c.name, Type: c.mem.Wide()}
		if c.array {
			v.Len = len(c.offsets)
		}
		l.noteVariable(v)
		p.vars = append(p.vars, v)
	}
	return p
}

// zeroed returns a new variable that holds the zero value.
func (l *lowerer) zeroed(t types.Type, name string) place {
	const maxUnrolled = 64
	p, large := l.variable(t, name), l.isLarge(t)
	for _, v := range p.vars {
		clear := func(index *ir.Value) { l.Append(&ir.Set{Var: v, Index: index, Value: l.Const(v.Type, 0)}) }
		switch {
		case v.Len == 0:
			clear(nil)
		case l.atGroupLevel():
			l.clearLater(v)
		case v.Len > maxUnrolled || large:
			l.countedLoop(&ir.Label{}, l.Int(0), l.Int(v.Len), clear)
		default:
			for i := range v.Len {
				clear(l.Int(i))
			}
		}
	}
	return p
}

// spilled returns a place with vars that holds a value, for indexing at run time.
// The name is empty if the source gives the value none.
func (l *lowerer) spilled(v value, name string) place {
	if v.held != nil {
		return place{value: v}.opened()
	}
	p := l.variable(v.t, name)
	if slices.ContainsFunc(v.scalars, func(s *ir.Value) bool { return s.Op != ir.Const }) {
		l.store(p, v)
		l.noteLoaded(p, v)
		return p
	}
	rest := v.scalars
	l.eachScalar(p, func(table *ir.Var, _ *ir.Value) {
		table.Class, table.Bits, rest = ir.Table, append(table.Bits, rest[0].Bits), rest[1:]
	})
	return p
}

// eachScalar visits a place that has vars, in order of memory.
func (l *lowerer) eachScalar(p place, visit func(v *ir.Var, index *ir.Value)) {
	if len(p.vars) == 0 {
		return
	}
	switch u := p.t.Underlying().(type) {
	case *types.Array:
		for i := range int(u.Len()) {
			l.eachScalar(l.element(p, l.Int(i)), visit)
		}
		return
	case *types.Struct:
		if asAccessor(p.t) == nil {
			for i := range u.NumFields() {
				l.eachScalar(p.field(i), visit)
			}
			return
		}
	}
	for _, v := range p.vars {
		visit(v, p.index)
	}
}

func (l *lowerer) load(p place) value {
	if len(p.vars) > 0 && l.isLarge(p.t) && !p.own.complete() {
		return l.loadLarge(p)
	}
	return l.loadScalars(p)
}

func (l *lowerer) loadScalars(p place) value {
	v := p.value
	l.eachScalar(p, func(from *ir.Var, index *ir.Value) { v.scalars = append(v.scalars, l.Get(from, index)) })
	return v
}

func (l *lowerer) store(p place, v value) {
	if len(p.scalars) > 0 || p.held != nil || slices.ContainsFunc(p.vars, func(v *ir.Var) bool { return v.Class != ir.Local }) {
		l.refuse("all items share the kernel's fields, so none may change them: use a local variable, or for results a buffer or a reduction such as buffer.Sum")
	}
	if v.target != nil || v.call != nil {
		l.refuseType(v.t)
	}
	if v.held != nil && !p.own.complete() {
		for _, to := range p.vars {
			l.noteStore(to)
		}
		l.copyColumns(v.t, l.sites(p), l.sites(*v.held))
		return
	}
	rest := l.flat(v).scalars
	l.eachScalar(p, func(to *ir.Var, index *ir.Value) {
		l.noteStore(to)
		l.Append(&ir.Set{Var: to, Index: index, Value: rest[0]})
		rest = rest[1:]
	})
}

// field returns a field of a struct.
func (p place) field(i int) place {
	p = p.opened()
	u := p.t.Underlying().(*types.Struct)
	firstColumn, firstScalar := 0, 0
	for before := range i {
		columns, scalars := extent(u.Field(before).Type())
		firstColumn, firstScalar = firstColumn+columns, firstScalar+scalars
	}
	p.t = types.Unalias(u.Field(i).Type())
	columns, scalars := extent(p.t)
	if len(p.vars) > 0 {
		p.vars = p.vars[firstColumn:][:columns]
	} else {
		p.scalars = p.scalars[firstScalar:][:scalars]
	}
	return p
}

// element returns an element of an array, after checking the index.
func (l *lowerer) element(p place, index *ir.Value) place {
	p = p.opened()
	u := p.t.Underlying().(*types.Array)
	length := l.Int(int(u.Len()))
	outside := l.Op(ir.Le, l.Convert(ir.U64, length), l.Convert(ir.U64, index))
	if !outside.Is(0) && !l.provedBelow(index, length) {
		l.faultIf(outside, fmt.Sprintf("index out of range for an array of length %d", u.Len()))
	}
	elem := types.Unalias(u.Elem())
	switch _, scalars := extent(elem); {
	case outside.Is(1) || u.Len() == 0:
		return l.variable(elem, "unreachable")
	case len(p.vars) == 0 && index.Op == ir.Const:
		return place{value: value{t: elem, scalars: p.scalars[int(index.Bits)*scalars:][:scalars]}}
	case len(p.vars) == 0:
		p = l.spilled(p.value, "")
	}
	whole := index
	if p.index != nil {
		whole = l.Op(ir.Add, l.Op(ir.Mul, p.index, length), index)
	}
	return place{value{t: elem}, p.vars, whole, l.follow(p, int(u.Len()), index, whole)}
}

// pointee returns what a pointer points to, and any other place as it is.
func pointee(p place) place {
	if p.target != nil {
		return *p.target
	}
	return p
}

func addressOf(p place) value { return value{t: types.NewPointer(p.t), target: &p} }
