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

func (e *emitter) touch(s *ir.Touch) {
	item, step, laneAxis := []string{"0", "0", "0"}, "step", e.laneAxis
	for axis := range e.kernel.Dims {
		item[axis] = e.scalar(&ir.Value{Op: ir.Index, Type: ir.I64, Axis: axis})
	}
	if laneAxis < 0 { // the lanes of a group all have its index
		step, laneAxis = "0", 0
	}
	f, bit, checks := s.Field.Index, uint64(1)<<(s.Site%64), &e.checks[s.Field.Index]
	items, indices := strings.Join(item, ", "), apply(e.vector, s.Index)
	needed := fmt.Sprintf("unproved%d & %#xull", f, bit)
	switch {
	case slices.ContainsFunc(s.Index, e.fromData):
		found := ""
		for axis, index := range indices {
			if doubts := fmt.Sprintf("doubts(&quick%d[%d], %s, %s, %d, %s)", f, axis, index, items, laneAxis, step); axis == 0 {
				found = doubts
			} else {
				found = fmt.Sprintf("or_u64(%s, %s)", found, doubts)
			}
		}
		checks.inLine, needed = true, fmt.Sprintf("%s && RARELY(any(m & signs(%s)))", needed, found)
	case e.laneAxis < 0:
		needed = fmt.Sprintf("RARELY(%s)", needed)
	default:
		checks.inAny, needed = checks.inAny|bit, fmt.Sprintf("!plain && RARELY(%s)", needed)
	}
	e.line("if (%s && strays(&check, %d, %d, %d, (const vu64[]){%s}, m, %s, %s)) return -1;",
		needed, s.Site, f, len(indices), strings.Join(indices, ", "), items, step)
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
	for i, checks := range e.checks {
		if e.kernel.Fields[i].Dims > 0 {
			e.line("const u64 unproved%d = check.table[%[1]d];", i)
		}
		if checks.inAny != 0 {
			e.plainIf = append(e.plainIf, fmt.Sprintf("!(unproved%d & %#xull)", i, checks.inAny))
		}
		if checks.inLine {
			var axes []string
			for axis := range e.kernel.Fields[i].Dims {
				axes = append(axes, fmt.Sprintf("quick_of(&check, %d, %d)", i, axis))
			}
			e.line("const quick_test quick%d[] = {%s};", i, strings.Join(axes, ", "))
		}
	}
}
