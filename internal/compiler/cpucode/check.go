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
	if e.laneAxis == noAxis {
		return strings.Join(indices, ", "), 0, "0"
	}
	return strings.Join(indices, ", "), e.laneAxis, "step"
}

// moveSpans starts a body with the quick tests that its sites will have in line.
func (e *emitter) moveSpans(body ir.Block) {
	item, laneAxis, step := e.lanes()
	moved := map[*ir.Field]bool{}
	body.Walk(func(s ir.Stmt) {
		touch, ok := s.(*ir.Touch)
		if !ok || moved[touch.Field] || !e.testsInLine(touch) || e.walks[touch] != nil {
			return
		}
		f := touch.Field.Index
		moved[touch.Field], e.checks[f].inLine = true, true
		for axis := range touch.Index {
			if e.single {
				e.line("if (copy < STILL) move_span1(&span%d_%d, &slide%[1]d_%d, %s);", f, axis, item)
			} else {
				e.line("move_span(&span%d_%d, &slide%[1]d_%d, %s, %d, %s);", f, axis, item, laneAxis, step)
			}
		}
	})
}

// testsInLine reports whether every copy of the kernel tests a site.
func (e *emitter) testsInLine(s *ir.Touch) bool { return slices.ContainsFunc(s.Index, e.fromData) }

func (e *emitter) touch(s *ir.Touch) {
	item, _, step := e.lanes()
	f, bit := s.Field.Index, uint64(1)<<(s.Site%64)
	needed := fmt.Sprintf("unproved%d & %#xull", f, bit)
	switch {
	case e.inFringeCopy(): // it is plain, and has no test in line
		return
	case e.testsInLine(s) && e.single:
		needed = fmt.Sprintf("copy != PROVED && RARELY(%s) && (plain || %s)", e.quickTests(s), needed)
		if slices.Contains(e.testedBefore, s) {
			needed = "!plain && " + needed
		}
	case e.testsInLine(s):
		needed = fmt.Sprintf("RARELY(%s) && %s", e.quickTests(s), needed)
	case e.rowAxis == noAxis:
		needed = fmt.Sprintf("RARELY(%s)", needed)
	default:
		e.checks[f].inAny, needed = e.checks[f].inAny|bit, fmt.Sprintf("!plain && RARELY(%s)", needed)
	}
	if e.single {
		index := strings.Join(append(apply(e.scalar, s.Index), "0", "0")[:3], ", ")
		e.line("if (%s) STRAYS1(%d, %d, %d, %s, %s);", needed, s.Site, f, len(s.Index), item, index)
		return
	}
	e.line("if (%s && strays(&check, %d, %d, %d, (const vu64[]){%s}, m, %s, %s)) return -1;",
		needed, s.Site, f, len(s.Index), strings.Join(apply(e.vector, s.Index), ", "), item, step)
}

// walkAhead is how many bytes beyond the ends of a walk are prefetched. The rows of a sparse
// matrix follow each other in memory.
const walkAhead = 1024

// testEnds comes before a loop of a single item. If the loop walks along a buffer and always
// comes to its end, the plain copy tests only the first and the last index of that walk.
func (e *emitter) testEnds(loop *ir.Loop) {
	if len(ir.Escapes(&ir.Scope{Body: loop.Body})) > 0 || loop.Body.Contains(ir.IsFault) {
		return
	}
	isInside := func(v *ir.Value) bool { return slices.Contains(loop.Body, ir.Stmt(v)) }
	for _, s := range loop.Body {
		touch, ok := s.(*ir.Touch)
		if !ok || !e.testsInLine(touch) || slices.ContainsFunc(touch.Index, isInside) {
			continue
		}
		from, to := e.scalar(loop.From), e.scalar(loop.To)
		for _, end := range []string{from, to + " - 1"} {
			e.open(fmt.Sprintf("if (plain && (i64)%s < (i64)%s) ", from, to), func() {
				e.line("const u64 %s = %s;", e.scalar(loop.Counter), end)
				e.touch(touch)
				if touch.Index[len(touch.Index)-1] == loop.Counter {
					e.line("prefetch(%s + %s, 1, 0);", e.locate(touch.Field, touch.Index).base, unlessSmall(touch.Field, walkAhead))
				}
			})
		}
		e.testedBefore = append(e.testedBefore, touch)
	}
}

// A quickTest is that of one index on one axis of a field.
type quickTest struct {
	field *ir.Field
	axis  int
	index *ir.Value
}

// quickTests returns the C that says whether any index of a site is in doubt. Neighbouring elements
// have indices in common, so a vector's test is made once, and serves for the rest of its block.
func (e *emitter) quickTests(s *ir.Touch) string {
	var doubts []string
	for axis, index := range s.Index {
		if e.single {
			doubts = append(doubts, fmt.Sprintf("doubtful1(span%d_%d, %s)", s.Field.Index, axis, e.scalar(index)))
			continue
		}
		test := quickTest{s.Field, axis, index}
		name := e.names.of("doubt", test)
		if !slices.Contains(e.tested, test) {
			e.tested = append(e.tested, test)
			e.line("const int %s = unproved%d && doubtful(&span%[2]d_%d, %s, m);", name, s.Field.Index, axis, e.vector(index))
		}
		doubts = append(doubts, name)
	}
	return strings.Join(doubts, " || ")
}

// fromData reports whether a value depends on memory or on a variable, or is as hard to foresee.
func (e *emitter) fromData(v *ir.Value) bool {
	from, known := e.ofData[v]
	if !known {
		from = !v.Free() && (v.Op == ir.Load || v.Var != nil || v.Type.Float() || isTangled(v) || slices.ContainsFunc(v.Args, e.fromData))
		if loop := e.loops[v]; loop != nil {
			from = e.fromData(loop.From) || e.fromData(loop.To)
		}
		e.ofData[v] = from
	}
	return from
}

// isTangled reports whether an operation mixes numbers in a way that a submit seldom sees through,
// as do i*(i+1) and i^k.Mask.
func isTangled(v *ir.Value) bool {
	switch {
	case !v.Type.Integer():
		return false
	case v.Op == ir.Or || v.Op == ir.Xor:
		return varies(v, 0)
	case v.Op == ir.Mul || v.Op == ir.And:
		return varies(v.Args[0], 0) && varies(v.Args[1], 0)
	case v.Op == ir.Div || v.Op == ir.Rem || v.Op == ir.Shl || v.Op == ir.Shr:
		return varies(v.Args[1], 0)
	}
	return v.Op == ir.Call || v.Op >= ir.MulHigh && v.Op <= ir.OnesCount
}

// varies reports whether a value may depend on the item or on a loop's counter.
func varies(v *ir.Value, depth int) bool {
	const maxDepth = 8
	return v.Op == ir.Index || v.Op == ir.Counter || depth > maxDepth || slices.ContainsFunc(v.Args, func(arg *ir.Value) bool { return varies(arg, depth+1) })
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
		if exact := "FLAG(QUICK_TESTS_SUFFICE)"; checks.inLine && e.single && !slices.Contains(e.plainIf, exact) {
			e.plainIf = append(e.plainIf, exact)
		}
		if checks.inAny != 0 {
			e.plainIf = append(e.plainIf, fmt.Sprintf("!(unproved%d & %#xull)", i, checks.inAny))
		}
		for axis := 0; checks.inLine && axis < e.kernel.Fields[i].Dims; axis++ {
			if e.single {
				e.line("span1 span%d_%d;", i, axis)
				e.line("const slide1 slide%d_%d = start_slide1(&span%[1]d_%d, &check, %[1]d, %d);", i, axis)
				continue
			}
			e.line("span span%d_%d;", i, axis)
			e.line("slide slide%d_%d;", i, axis)
			e.line("start_slide(&slide%d_%d, &span%[1]d_%d, &check, %[1]d, %d, %s);", i, axis, step)
		}
	}
}
