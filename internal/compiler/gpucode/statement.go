package gpucode

import (
	"fmt"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

func (e *emitter) block(b ir.Block) {
	for len(b) > 0 {
		b = b[e.next(b):]
	}
}

// next writes some statements from the start of a block, and says how many.
func (e *emitter) next(b ir.Block) int {
	if n := e.storeTogether(b); n > 0 {
		return n
	}
	by, n := e.spreadOf(b[0]), 1
	if by == 0 {
		e.loadElement(b)
		e.statement(b[0])
		return 1
	}
	plain := func(s ir.Stmt) bool { return !ir.IsStore(s) && !e.tiling.divergent[s] }
	for n < len(b) && e.spreadOf(b[n]) == by && plain(b[0]) && plain(b[n]) {
		n++
	}
	e.loadRows(b[:n])
	e.oneItem = true
	e.run(b[:n], by.each(), by)
	e.oneItem = false
	return n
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
	for len(statements) > 0 {
		if v, ok := statements[0].(*ir.Value); ok {
			e.loadElement(statements)
			e.line("%s = %s;", e.values[v], e.expression(v))
			statements = statements[1:]
		} else {
			statements = statements[e.next(statements):]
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
	case *ir.Touch:
		e.touch(s)
	case *ir.Store:
		e.store(s)
	case *ir.Accumulate:
		e.line("%s.add(%s);", sumName(s.Field, s.Part), e.ref(s.Value))
	case *ir.If:
		e.line("if (%s) {", e.ref(s.Cond))
		e.block(s.Then)
		if len(s.Else) > 0 {
			e.line("} else {")
			e.block(s.Else)
		}
		e.line("}")
	case *ir.Loop:
		if s.Items {
			e.itemLoop(s)
			return
		}
		if e.tiling.product == s && s.Counter != nil && s.From.Is(0) && e.small.has(s.Counter) && !s.Body.Leaves(s.Label) {
			e.productLoop(s)
			return
		}
		if e.runsInBatches(s) {
			e.batchedLoop(s)
			return
		}
		e.loopHeading(s)
		e.labelled(s.Label, s.Body)
	case *ir.Scope:
		e.line("{")
		e.labelled(s.Label, s.Body)
	case *ir.Break:
		e.line("goto %s;", e.labels[s.Label])
	case *ir.Fault:
		e.line("%s", e.failure(s.Site))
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
	} else if e.itemEnd != "" {
		e.unrollInItem(loop)
	} else if trips := int64(loop.To.Bits - loop.From.Bits); trips <= 32 && indexesLocalArray(loop.Body) {
		e.line("#pragma unroll") // or the array could not live in registers
	}
	name := e.fresh("i")
	e.values[loop.Counter] = name
	e.line("for (%s %s = %s; %[2]s < %[4]s; %[2]s++) {", e.typeOf(loop.Counter), name, e.ref(loop.From), e.ref(loop.To))
}

// productLoop takes several steps at a time, so that their loads can merge.
func (e *emitter) productLoop(loop *ir.Loop) {
	e.line("{")
	e.line("idx first = 0;")
	e.line("for (; first < (%s & -%d); first += %[2]d) {", e.ref(loop.To), productUnroll)
	e.loadSteps(loop)
	e.line("EACH(u, %d) {", productUnroll)
	e.values[loop.Counter] = "(first + u)"
	e.block(loop.Body)
	e.line("}")
	e.line("}")
	e.line("#pragma unroll 1")
	e.line("for (; first < %s; first++) {", e.ref(loop.To))
	e.values[loop.Counter] = "first"
	e.block(loop.Body)
	e.line("}")
	e.line("}")
}

func indexesLocalArray(b ir.Block) bool {
	return b.Size() <= 64 && b.Contains(func(s ir.Stmt) bool { return ir.VarOf(s) != nil && isLocalArray(ir.VarOf(s)) })
}

// unroll lets several loads of a short inner loop be in flight at once.
func (e *emitter) unroll(loop *ir.Loop, times int) {
	if !loop.Body.Contains(isLoop) && loop.Body.Contains(isLoad) && loop.Body.Size() <= 64 {
		e.line("#pragma unroll %d", times)
	}
}
