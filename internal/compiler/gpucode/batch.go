package gpucode

import (
	"fmt"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// No load can start before the test of an earlier access has had its chance to end the
// item. So in a loop such as that of a sparse product, a thread would wait for memory
// in every turn. Instead it runs batches of turns in which an index that fails is only
// replaced by one that passes. If any has failed, it starts again and goes turn by turn,
// which finds the very stray that Go finds. An index that only rises with the counter
// needs no test in the batches: it is tested at both ends before them.

const (
	batchTurns         = 4
	maxBatchStatements = 64
)

// runsInBatches reports whether a loop tests accesses, and has no effect that restoring
// its scalar variables would not undo.
func (e *emitter) runsInBatches(loop *ir.Loop) bool {
	lasting := func(s ir.Stmt) bool {
		switch s.(type) {
		case *ir.Store, *ir.Accumulate, *ir.Fault, *ir.Loop:
			return true
		}
		return false
	}
	return loop.Counter != nil && !hasGroups(e.k) && loop.Body.Contains(isTouch) && loop.Body.Size() <= maxBatchStatements &&
		!loop.Body.Contains(lasting) && !slices.ContainsFunc(loop.Body.Vars(), isLocalArray) &&
		!loop.Body.Leaves(loop.Label) && len(ir.Escapes(loop)) == 0
}

func (e *emitter) batchedLoop(loop *ir.Loop) {
	t, turn, to := e.typeOf(loop.Counter), e.fresh("i"), e.ref(loop.To)
	e.line("{")
	e.line("%s %s = %s;", t, turn, e.ref(loop.From))
	e.line("%s end = batches_end<%[1]s>(%s, %s, %d);", t, turn, to, batchTurns)
	e.testEnds(loop, turn)
	undo := fmt.Sprintf("%s = %s;", turn, e.ref(loop.From))
	for _, v := range loop.Body.Vars() {
		if loop.Body.Contains(sets(v)) {
			before := e.fresh("before")
			e.line("const %s %s = %s;", v.Type, before, e.variable(v))
			undo += fmt.Sprintf(" %s = %s;", e.variable(v), before)
		}
	}
	e.line("bool passed = true;")
	e.line("#pragma unroll 1")
	e.line("for (; passed & (%s < end); %[1]s += %d) {", turn, batchTurns)
	e.line("EACH(u, %d) {", batchTurns)
	e.batched, e.values[loop.Counter] = loop, fmt.Sprintf("(%s + u)", turn)
	e.block(loop.Body)
	e.batched, e.values[loop.Counter] = nil, turn
	e.line("}")
	e.line("}")
	e.line("if (!passed) { %s }", undo)
	e.line("#pragma unroll 1")
	e.line("for (; %s < %s; %[1]s++) {", turn, to)
	e.block(loop.Body)
	e.line("}")
	e.line("}")
}

// testEnds leaves the loop no batches if a rising index fails in their first or last turn,
// or if another could not be replaced. Nor has the variant with OWNERS any, as its loads are long.
func (e *emitter) testEnds(loop *ir.Loop, first string) {
	var tests []string
	loop.Body.Walk(func(s ir.Stmt) {
		f, indices := accessOf(s)
		if touch, ok := s.(*ir.Touch); ok {
			f, indices = touch.Field, touch.Index
		}
		if !e.quick[f] {
			return
		}
		for _, turn := range []string{first, "(end - 1)"} {
			test := fmt.Sprintf("quick%d.passes_any()", f.Index)
			if texts, rising := e.atTurn(loop, indices, turn); rising {
				test = fmt.Sprintf("quick%d.passes(%s)", f.Index, strings.Join(texts, ", "))
			}
			if !slices.Contains(tests, test) {
				tests = append(tests, test)
			}
		}
	})
	e.line("if (OWNERS || (%s < end && !(%s))) end = %[1]s;", first, strings.Join(tests, " && "))
}

// atTurn returns text for some values in one turn of a loop, if they are rising: each is
// the counter, or comes from outside the loop, or is a sum of such that cannot overflow.
func (e *emitter) atTurn(loop *ir.Loop, values []*ir.Value, turn string) (texts []string, rising bool) {
	for _, v := range values {
		switch {
		case v == loop.Counter:
			texts = append(texts, turn)
		case !loop.Body.Contains(func(s ir.Stmt) bool { return s == v }):
			texts = append(texts, e.ref(v))
		case v.Op == ir.Add && e.small.has(v):
			terms, rising := e.atTurn(loop, v.Args, turn)
			if !rising {
				return nil, false
			}
			texts = append(texts, fmt.Sprintf("(idx)((calc)%s + (calc)%s)", terms[0], terms[1]))
		default:
			return nil, false
		}
	}
	return texts, true
}

// isConfined reports whether an access stands in a batch, and is tested there.
func (e *emitter) isConfined(f *ir.Field, indices []*ir.Value) bool {
	if e.batched == nil || !e.quick[f] {
		return false
	}
	_, rising := e.atTurn(e.batched, indices, "")
	return !rising
}

func (e *emitter) confined(f *ir.Field, indices []*ir.Value) (texts []string) {
	for axis, index := range indices {
		texts = append(texts, fmt.Sprintf("quick%d.confine(passed, %d, %s)", f.Index, axis, e.ref(index)))
	}
	return texts
}

func sets(v *ir.Var) func(ir.Stmt) bool {
	return func(s ir.Stmt) bool {
		set, ok := s.(*ir.Set)
		return ok && set.Var == v
	}
}
