package cpucode

import (
	"fmt"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// A launch says which sites it has not proved valid, and only those are tested. An
// index that follows from the item is nearly always proved, so only the copy ANY has
// its test, and the plain copies do not run if it is needed. An index that comes from
// data is seldom proved, so every copy has its test, and the quick part in line.

// A fieldChecks says how the sites of one field are tested.
type fieldChecks struct {
	inAny  uint64 // the bits of the sites that only ANY tests
	inLine bool   // some site is tested in every copy
}

// lanes returns the C of the first lane's item, the axis along which the others
// follow, and their step. The lanes of a group all have its index.
func (e *emitter) lanes() (item string, axis int, step string) {
	indices := []string{"0", "0", "0"}
	for axis := range e.kernel.Dims {
		indices[axis] = e.scalar(&ir.Value{Op: ir.Index, Type: ir.I64, Axis: axis})
	}
	if e.laneAxis < 0 {
		return strings.Join(indices, ", "), 0, "0"
	}
	return strings.Join(indices, ", "), e.laneAxis, "step"
}

// moveSpans starts a body with the quick tests that its sites will have in line.
func (e *emitter) moveSpans(body ir.Block) {
	item, laneAxis, step := e.lanes()
	body.Walk(func(s ir.Stmt) {
		if s, ok := s.(*ir.Touch); ok && !e.checks[s.Field.Index].inLine && slices.ContainsFunc(s.Index, e.fromData) {
			e.checks[s.Field.Index].inLine = true
			for axis := range s.Index {
				e.line("move_span(&span%d_%d, &slide%[1]d_%d, %s, %d, %s);", s.Field.Index, axis, item, laneAxis, step)
			}
		}
	})
}

func (e *emitter) touch(s *ir.Touch) {
	item, _, step := e.lanes()
	f, bit, indices := s.Field.Index, uint64(1)<<(s.Site%64), apply(e.vector, s.Index)
	needed := fmt.Sprintf("unproved%d & %#xull", f, bit)
	switch {
	case slices.ContainsFunc(s.Index, e.fromData):
		var doubts []string
		for axis, index := range indices {
			doubts = append(doubts, fmt.Sprintf("doubtful(&span%d_%d, %s, m)", f, axis, index))
		}
		needed = fmt.Sprintf("%s && RARELY(%s)", needed, strings.Join(doubts, " || "))
	case e.laneAxis < 0:
		needed = fmt.Sprintf("RARELY(%s)", needed)
	default:
		e.checks[f].inAny, needed = e.checks[f].inAny|bit, fmt.Sprintf("!plain && RARELY(%s)", needed)
	}
	e.line("if (%s && strays(&check, %d, %d, %d, (const vu64[]){%s}, m, %s, %s)) return -1;",
		needed, s.Site, f, len(indices), strings.Join(indices, ", "), item, step)
}

// fromData reports whether a value depends on memory or on a variable.
func (e *emitter) fromData(v *ir.Value) bool {
	from, known := e.ofData[v]
	if !known {
		from = !v.Free() && (v.Op == ir.Load || v.Var != nil || v.Type.Float() || slices.ContainsFunc(v.Args, e.fromData))
		e.ofData[v] = from
	}
	return from
}

// beginChecks declares what the tests need. It comes after the body has been written.
func (e *emitter) beginChecks() {
	e.line("i64 *record = (i64 *)(params + %d);", (e.paramsSize+8)&^7)
	e.line("const checker check = {record, record + 8, %d, %d};", len(e.kernel.Fields), max(e.laneAxis, 0))
	step := "0"
	if e.laneAxis >= 0 {
		step = fmt.Sprintf("range.step[%d]", e.laneAxis)
	}
	for i, checks := range e.checks {
		if e.kernel.Fields[i].Dims > 0 {
			e.line("const u64 unproved%d = check.table[%[1]d];", i)
		}
		if checks.inAny != 0 {
			e.plainIf = append(e.plainIf, fmt.Sprintf("!(unproved%d & %#xull)", i, checks.inAny))
		}
		for axis := 0; checks.inLine && axis < e.kernel.Fields[i].Dims; axis++ {
			e.line("span span%d_%d;", i, axis)
			e.line("slide slide%d_%d;", i, axis)
			e.line("start_slide(&slide%d_%d, &span%[1]d_%d, &check, %[1]d, %d, %s);", i, axis, step)
		}
	}
}
