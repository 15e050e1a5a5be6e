package gpucode

import (
	"fmt"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

func (e *emitter) block(b ir.Block) {
	for len(b) > 0 {
		by, n := e.spreadOf(b[0]), 1
		if by == 0 {
			e.statement(b[0])
		} else {
			// Stores stand apart, so that those of a row become one.
			for n < len(b) && e.spreadOf(b[n]) == by && isStore(b[n]) == isStore(b[0]) && !e.tiling.divergent[b[n]] && !e.tiling.divergent[b[0]] {
				n++
			}
			e.oneItem = true
			e.run(b[:n], by.each(), by)
			e.oneItem = false
		}
		b = b[n:]
	}
}

func isStore(s ir.Stmt) bool {
	_, ok := s.(*ir.Store)
	return ok
}

// spreadOf says for which items of a tile a statement has to be repeated.
func (e *emitter) spreadOf(s ir.Stmt) spread {
	if e.oneItem {
		return 0
	}
	switch s := s.(type) {
	case *ir.Value:
		return e.tiling.of(s)
	case *ir.Set:
		return e.tiling.vars[s.Var]
	case *ir.Store, *ir.Accumulate:
		return e.tiling.axes
	}
	if e.tiling.divergent[s] {
		return e.tiling.axes
	}
	return 0
}

// run writes statements under a heading. Their values outlive it.
func (e *emitter) run(statements ir.Block, heading string, by spread) {
	for _, s := range statements {
		if v, ok := s.(*ir.Value); ok {
			name := e.fresh("v")
			e.line("%s %s%s;", e.typeOf(v), name, by.shape())
			e.values[v] = name + by.subscript()
		}
	}
	e.line("%s {", heading)
	for _, s := range statements {
		if v, ok := s.(*ir.Value); ok {
			e.line("%s = %s;", e.values[v], e.expression(v))
		} else {
			e.statement(s)
		}
	}
	e.line("}")
}

func (e *emitter) statement(s ir.Stmt) {
	switch s := s.(type) {
	case *ir.Value:
		e.values[s] = e.fresh("v")
		e.line("const %s %s = %s;", e.typeOf(s), e.values[s], e.expression(s))
	case *ir.Set:
		e.line("%s = %s;", e.variable(s.Var, s.Index), e.ref(s.Value))
	case *ir.Store:
		e.store(s)
	case *ir.Accumulate:
		e.line("sum%d.add(%s);", s.Field.Index, e.ref(s.Value))
	case *ir.If:
		e.line("if (%s) {", e.ref(s.Cond))
		e.block(s.Then)
		if len(s.Else) > 0 {
			e.line("} else {")
			e.block(s.Else)
		}
		e.line("}")
	case *ir.Loop:
		e.loopHeading(s)
		e.labelled(s.Label, s.Body)
	case *ir.Scope:
		e.line("{")
		e.labelled(s.Label, s.Body)
	case *ir.Break:
		e.line("goto %s;", e.labels[s.Label])
	case *ir.Fault:
		e.line("return fail(p.h, %d);", s.Site)
	default:
		e.err = fmt.Errorf("unknown statement %T", s)
	}
}

// labelled finishes a block whose brace is open.
func (e *emitter) labelled(label *ir.Label, body ir.Block) {
	e.labels[label] = e.fresh("after")
	e.block(body)
	e.line("}")
	if body.Leaves(label) {
		e.line("%s:;", e.labels[label])
	}
}

func (e *emitter) loopHeading(loop *ir.Loop) {
	if loop.Counter == nil {
		e.line("for (;;) {")
		return
	}
	if loop.From.Op != ir.Const || loop.To.Op != ir.Const {
		e.unroll(loop, 4)
	} else if trips := int64(loop.To.Bits - loop.From.Bits); trips <= 32 && indexesLocalArray(loop.Body) {
		e.line("#pragma unroll") // or the array could not live in registers
	}
	name := e.fresh("i")
	e.values[loop.Counter] = name
	e.line("for (%s %s = %s; %[2]s < %[4]s; %[2]s++) {", e.typeOf(loop.Counter), name, e.ref(loop.From), e.ref(loop.To))
}

func indexesLocalArray(b ir.Block) bool {
	return count(b, anything) <= 64 && b.Contains(func(s ir.Stmt) bool { return ir.VarOf(s) != nil && isLocalArray(ir.VarOf(s)) })
}

// unroll lets several loads of a short inner loop be in flight at once.
func (e *emitter) unroll(loop *ir.Loop, times int) {
	if !loop.Body.Contains(isLoop) && loop.Body.Contains(isLoad) && count(loop.Body, anything) <= 64 {
		e.line("#pragma unroll %d", times)
	}
}

func (e *emitter) store(s *ir.Store) {
	address, value := e.address(s.Field, s.Index, s.Offset), e.ref(s.Value)
	switch {
	case !s.Add:
		e.line("*(%s *)%s = (%[1]s)%[3]s;", memoryType(s.Mem), address, value)
	case s.Mem.Float():
		e.line("if (!add_float<%d>(%s, %s)) return fail(p.h, %d);", e.device.Fields[s.Field.Index].Slots, address, value, len(e.k.Faults)+s.Field.Index)
	default:
		e.line("add_integer(%s, (%s)%s);", address, s.Mem, value)
	}
}

func memoryType(t ir.Type) ir.Type {
	if t == ir.Bool {
		return ir.U8
	}
	return t
}
