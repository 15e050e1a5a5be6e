package cpucode

import (
	_ "embed"
	"fmt"
	"slices"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// A kernel with work groups runs them one after another. Its own code is scalar,
// and in an item loop the lanes are neighbouring columns of the group.

//go:embed prelude/groups.h
var groups string

func groupPrelude(kernels []*ir.Kernel) string {
	if slices.ContainsFunc(kernels, func(k *ir.Kernel) bool { return k.Group.Size() > 0 }) {
		return groups
	}
	return ""
}

// emitGroups is emit for a kernel with work groups.
func (e *emitter) emitGroups(number int) []string {
	body := prepare(e.kernel)
	e.analysis, e.prologue.depth = analyse(body, noAxis), 1
	for _, f := range e.kernel.Fields {
		for axis := range f.Dims {
			e.wrapped[axisOf(f, axis)] = true // there is no other copy to mind the gaps
		}
	}
	e.findNeeded(body)
	e.findWalks(body)
	e.placeArrays(body)
	e.depth = 1
	e.eachGroup(0, body)
	if len(e.walks) > 0 {
		e.line("END_STREAMS;")
	}
	loops := e.lines
	e.text = text{lines: []string{"// " + e.kernel.Name}}
	e.function(number, body, func() { e.lines = append(e.lines, loops...) })
	e.explain(body)
	return append(e.lines, "")
}

func (e *emitter) eachGroup(axis int, body ir.Block) {
	if axis < e.kernel.Dims {
		head := "for (u64 i%d = range.lo[%[1]d]; (i64)i%[1]d < range.hi[%[1]d]; i%[1]d += range.step[%[1]d]) "
		e.open(fmt.Sprintf(head, axis), func() { e.eachGroup(axis+1, body) })
		return
	}
	e.line("enum { hot = 1 };")
	e.line("vbool m = ALL;")
	e.moveSpans(body)
	e.declare(body, ir.Local)
	for _, v := range body.Vars() {
		switch g := e.kernel.Group; v.Class {
		case ir.Shared:
			e.line("%s %s[%d] __attribute__((aligned(64)));", held(v.Type), e.variable(v), v.Len)
		case ir.Private:
			e.line("v%s %sall[%d][(%d + W - 1) / W][%d];", lanesOf(v.Type), e.variable(v), g.Rows, g.Columns, v.Len)
		}
	}
	e.block(body)
}

func (e *emitter) itemLoop(s *ir.Loop) {
	g, waits := e.kernel.Group, e.waits
	if s.To.Is(1) {
		g = ir.Group{Rows: 1, Columns: 1}
	}
	e.waits = nil
	e.open(fmt.Sprintf("for (u64 row = 0; row < %d; row++) for (u64 column = 0; column < %d; column += W) ", g.Rows, g.Columns), func() {
		e.line("enum { quick = %d %% W == 0 };", g.Columns)
		e.line("vbool m = quick || column + W <= %d ? ALL : mask((1 << %[1]d %% W) - 1);", g.Columns)
		for _, v := range s.Body.Vars() {
			if v.Class == ir.Private {
				e.line("v%s *%s = %[2]sall[row][column / W];", lanesOf(v.Type), e.variable(v))
			}
		}
		e.block(s.Body)
	})
	e.waits = waits
}

// groupValue writes a value, if it is of a kind that only groups have.
func (e *emitter) groupValue(v *ir.Value) bool {
	switch {
	case v.Op == ir.Item && v.Axis == 0:
		e.define(v, "row")
	case v.Op == ir.Item:
		e.define(v, fmt.Sprintf("column, %s = 1", e.step(v)))
	case v.Op.Atomic():
		e.atomic(v)
	case v.Op == ir.Get && v.Var.Class == ir.Shared && e.shape(v.Args[0]) == linear:
		at, mem := e.locateShared(v.Var, v.Args[0])
		e.define(v, fromMemory(v.Type, e.move("load_local", "gather", mem, at, 0, "")))
	default:
		return false
	}
	return true
}

func (e *emitter) locateShared(v *ir.Var, index *ir.Value) (location, ir.Type) {
	address, mem := e.array(v)
	if e.shape(index) == varying {
		return location{origin: address, offsets: fmt.Sprintf("mul_u64(%s, splat_u64(%d))", e.vector(index), mem.Size())}, mem
	}
	return location{base: fmt.Sprintf("%s + %d * %s", address, mem.Size(), e.scalar(index)), stride: fmt.Sprintf("%d * %s", mem.Size(), e.step(index))}, mem
}

func (e *emitter) setShared(s *ir.Set) {
	if e.widest(s.Index, s.Value) == uniform {
		e.line("%s[%s] = %s;", e.variable(s.Var), e.scalar(s.Index), e.scalar(s.Value))
		return
	}
	at, mem := e.locateShared(s.Var, s.Index)
	e.line("%s;", e.move("store", "scatter", mem, at, 0, ", "+toMemory(s.Var.Type, e.vector(s.Value))))
}

// atomic lets the lanes take turns. One thread runs the whole group.
func (e *emitter) atomic(v *ir.Value) {
	element, old, x := fmt.Sprintf("%s[%s]", e.variable(v.Var), e.lane(v.Args[0])), e.lane(v), e.lane(v.Args[1])
	result := old + " + " + x
	if v.Op != ir.AtomicAdd {
		result = fmt.Sprintf("(%s)%s %s (%[1]s)%[4]s ? %[2]s : %[4]s", v.Type, x, map[ir.Op]string{ir.AtomicMin: "<", ir.AtomicMax: ">"}[v.Op], old)
	}
	e.define(v, "{0}")
	e.line("ACTIVE(l, m) %s = %s, %[2]s = %s;", old, element, result)
}
