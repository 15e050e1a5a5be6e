package cpucode

import (
	"fmt"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

func (e *emitter) variable(v *ir.Var) string {
	if slices.Contains(e.onHeap, v) {
		return "heap->" + e.names.of("x", v)
	}
	if e.perVector[v] {
		return e.names.of("x", v) + "[vector]"
	}
	return e.names.of("x", v)
}

// typeOf returns the C type of a variable, or of an element of one.
func (e *emitter) typeOf(v *ir.Var) string {
	if e.isVector(v) {
		return "v" + lanesOf(v.Type)
	}
	return held(v.Type)
}

// declare declares the variables of a block that are of one class.
func (e *emitter) declare(block ir.Block, class ir.Class) {
	for _, v := range block.Vars() {
		if v.Class != class || slices.Contains(e.onHeap, v) {
			continue
		}
		t, name := e.typeOf(v), e.variable(v)
		if e.perVector[v] {
			name = fmt.Sprintf("%s[plain ? %d / W : 1]", e.names.of("x", v), e.blockItems)
		}
		if v.Len > 0 {
			name += fmt.Sprintf("[%d]", v.Len)
		}
		if class == ir.Table {
			values := apply(func(bits uint64) string { return fmt.Sprintf("%#x", bits&(1<<(8*max(v.Type.Size(), 4))-1)) }, v.Bits)
			e.line("static const u%d %s = {%s};", 8*max(v.Type.Size(), 4), name, strings.Join(values, ", "))
		} else {
			e.line("%s %s;", t, name)
		}
	}
}

// param returns a plain field, which the prologue reads once.
func (e *emitter) param(v *ir.Value) string {
	at := e.params[v.Var]
	if len(v.Args) > 0 {
		at += int(v.Args[0].Bits) * v.Var.Type.Size()
	}
	name := fmt.Sprint("p", at)
	if !e.paramsRead[name] {
		e.paramsRead[name] = true
		e.prologue.line("const %s %s = AT(%s, params + %d);", held(v.Type), name, stored(v.Var.Type), at)
	}
	return name
}

// array returns the address of an array of scalars, and how they are stored.
func (e *emitter) array(v *ir.Var) (address string, mem ir.Type) {
	switch {
	case v.Class == ir.Param:
		return fmt.Sprintf("params + %d", e.params[v]), v.Type
	case v.Type == ir.Bool:
		return "(char *)" + e.variable(v), ir.U32
	}
	return "(char *)" + e.variable(v), v.Type
}

func (e *emitter) get(v *ir.Value) {
	if len(v.Args) == 0 {
		e.define(v, e.variable(v.Var))
		return
	}
	index := v.Args[0]
	switch {
	case e.isVector(v.Var) && e.shape(index) == uniform:
		e.define(v, fmt.Sprintf("%s[%s]", e.variable(v.Var), e.scalar(index)))
	case e.isVector(v.Var):
		e.define(v, "{0}")
		e.copyLanes(v.Type, e.vector(v), fmt.Sprintf("%s[%s]", e.variable(v.Var), e.lane(index)))
	case e.shape(index) == uniform:
		address, mem := e.array(v.Var)
		e.define(v, fmt.Sprintf("AT(%s, %s + %d * %s)", stored(mem), address, mem.Size(), e.scalar(index)))
	default:
		address, mem := e.array(v.Var)
		gather := fmt.Sprintf("gather_%s(%s, mul_u64(%s, splat_u64(%d)), m)", moved(mem), address, e.vector(index), mem.Size())
		e.define(v, fromMemory(v.Type, gather))
	}
}

// copyLanes assigns each active lane l, where the vectors themselves depend on l.
func (e *emitter) copyLanes(t ir.Type, to, from string) {
	if t == ir.Bool {
		e.line("ACTIVE(l, m) %s = select_bool(mask(1 << l), %s, %[1]s);", to, from)
	} else {
		e.line("ACTIVE(l, m) LANE(%s, %s, l) = LANE(%[1]s, %[3]s, l);", held(t), to, from)
	}
}

func (e *emitter) set(s *ir.Set) {
	to, lanes := e.variable(s.Var), lanesOf(s.Var.Type)
	if s.Index != nil {
		to += "[" + e.lane(s.Index) + "]"
	}
	switch {
	case s.Var.Class == ir.Shared:
		e.setShared(s)
	case !e.isVector(s.Var):
		e.line("%s = %s;", to, e.scalar(s.Value))
	case s.Index != nil && e.shape(s.Index) != uniform:
		from := e.names.of("x", s)
		e.line("v%s %s = %s;", lanes, from, e.vector(s.Value))
		e.copyLanes(s.Var.Type, to, from)
	case s.Var.Class == ir.Partial || s.Var.Class == ir.Private || e.partial[s]:
		e.line("%s = %s;", to, e.masked(s.Value, to))
	default:
		e.line("%s = %s;", to, e.vector(s.Value))
	}
}

// masked returns a value in the active lanes, and another vector in the rest.
func (e *emitter) masked(v *ir.Value, rest string) string {
	selected := fmt.Sprintf("select_%s(m, %s, %s)", lanesOf(v.Type), e.vector(v), rest)
	if len(e.waits) == 0 {
		return fmt.Sprintf("quick ? %s : %s", e.vector(v), selected)
	}
	return selected
}
