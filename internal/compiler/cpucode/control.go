package cpucode

import (
	"fmt"
	"slices"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// The mask m holds the active lanes. Code runs only while it has one, so a
// scalar load, division or fault happens only if some item would do it. When the
// last lane leaves, control goes to the innermost place where others wait.

func (e *emitter) block(block ir.Block) {
	defer func(tests, entries int) { e.tested, e.entries = e.tested[:tests], e.entries[:entries] }(len(e.tested), len(e.entries))
	for i := 0; i < len(block); i++ {
		if written := e.moveTogether(block[i:]); written > 0 {
			i += written - 1
			continue
		}
		switch s := block[i].(type) {
		case *ir.Value:
			e.value(s)
		case *ir.Set:
			e.set(s)
		case *ir.Touch:
			if w := e.walks[s]; w != nil {
				e.takeStep(w)
				i += len(w.moves)
			} else {
				e.touch(s)
			}
		case *ir.Store:
			e.store(s)
		case *ir.Accumulate:
			e.accumulate(s)
		case *ir.If:
			e.branch(s)
		case *ir.Loop:
			e.loopDepth++
			e.labelled(s, func() { e.loop(s) })
			e.loopDepth--
			e.parkResults(s)
		case *ir.Scope:
			e.labelled(s, func() { e.braced("", s.Body) })
		case *ir.Break:
			if e.partial[s] {
				e.line("%s |= m, m = NONE;", e.names.of("left", s.Label))
				e.line("goto %s;", e.waits[len(e.waits)-1])
			} else {
				e.line("goto %s;", e.label(s.Label))
			}
		case *ir.Fault:
			e.line("return %d;", s.Site+1)
		}
	}
}

// parkResults passes what an outermost loop has computed through memory, in the general copy.
// That copy may call a test next. gcc would keep a vector that lives across a call on the stack
// during the loop too, which made a loop of one multiply-add over three times as slow.
func (e *emitter) parkResults(loop *ir.Loop) {
	if e.loopDepth > 0 || e.rowAxis == noAxis || e.single || e.way == inBlocks {
		return
	}
	var parked []*ir.Var
	loop.Body.Walk(func(s ir.Stmt) {
		set, ok := s.(*ir.Set)
		if ok && set.Var.Class == ir.Local && set.Var.Len == 0 && e.isVector(set.Var) && !slices.Contains(parked, set.Var) {
			parked = append(parked, set.Var)
			e.line(`if (!plain) { %s parked = %s; __asm__("" : "+m"(parked)); %[2]s = parked; }`, e.typeOf(set.Var), e.variable(set.Var))
		}
	})
}

func (e *emitter) label(key any) string { return e.names.of("end", key) + e.labelSuffix }

func (e *emitter) braced(head string, block ir.Block) { e.open(head, func() { e.block(block) }) }

// waiting emits code after which other lanes wait, and the label there.
func (e *emitter) waiting(label string, emit func()) {
	e.waits = append(e.waits, label)
	emit()
	e.waits = e.waits[:len(e.waits)-1]
	e.line("%s:;", label)
}

// rejoin sets the mask after a statement that split the lanes. Unless some may
// have broken out of it, that is the mask from before.
func (e *emitter) rejoin(s ir.Stmt, before, others string) {
	if len(ir.Escapes(s)) == 0 {
		e.line("m = %s;", before)
		return
	}
	e.line("m |= %s;", others)
	e.skipIfIdle()
}

func (e *emitter) skipIfIdle() { e.line("if (!any(m)) goto %s;", e.waits[len(e.waits)-1]) }

func (e *emitter) branch(s *ir.If) {
	if !e.splits[s] {
		cond := e.scalar(s.Cond)
		if s.Cond.Op == ir.Near {
			cond = "RARELY(" + cond + ")"
		}
		e.braced("if ("+cond+") ", s.Then)
		if len(s.Else) > 0 {
			e.braced("else ", s.Else)
		}
		return
	}
	conds, arms := []string{e.vector(s.Cond), "~" + e.vector(s.Cond)}, []ir.Block{s.Then, s.Else}
	for i, arm := range arms {
		if len(arm) == 1 && len(arms[1-i]) == 0 {
			if leave, ok := arm[0].(*ir.Break); ok {
				e.leave(leave.Label, conds[i], conds[1-i])
				return
			}
		}
	}
	before, done := e.names.of("before", s), e.names.of("done", s)
	e.line("vbool %s = m, %s = NONE;", before, done)
	for i, arm := range arms {
		if i == 1 {
			e.line("%s = m;", done)
		}
		e.line("m = %s & %s;", before, conds[i])
		if len(arm) > 0 {
			head := map[bool]string{false: "if (any(m)) "}[isCheap(arm)]
			e.waiting(e.label(ir.Blocks(s)[i]), func() { e.braced(head, arm) })
		}
	}
	e.rejoin(s, before, done)
}

// leave lets some lanes break, without a branch for them.
func (e *emitter) leave(label *ir.Label, leaving, staying string) {
	e.line("%s |= m & %s, m &= %s;", e.names.of("left", label), leaving, staying)
	e.skipIfIdle()
}

// isCheap reports whether it is safe, and quicker, to run an arm with no lanes
// than to test for that.
func isCheap(arm ir.Block) bool {
	const few = 6
	return len(arm) <= few && !slices.ContainsFunc(arm, func(s ir.Stmt) bool {
		switch s := s.(type) {
		case *ir.Value:
			return !s.Harmless()
		case *ir.Set:
			return s.Index != nil
		}
		_, accumulates := s.(*ir.Accumulate)
		return !accumulates
	})
}

func (e *emitter) labelled(s ir.Stmt, emit func()) {
	label := labelOf(s)
	if !e.splits[s] {
		emit()
		e.line("%s:;", e.label(label))
		return
	}
	before, left := e.names.of("before", s), e.names.of("left", label)
	e.line("vbool %s = m, %s = NONE;", before, left)
	e.waiting(e.label(label), emit)
	e.rejoin(s, before, left)
}

func (e *emitter) loop(s *ir.Loop) {
	if s.Items && e.way == inBlocks {
		e.eachVector(s)
		return
	}
	if s.Items {
		e.itemLoop(s)
		return
	}
	if s.Counter == nil {
		e.braced("for (;;) ", s.Body)
		return
	}
	counter := e.scalar(s.Counter)
	if e.single {
		e.testEnds(s)
	}
	if e.widest(s.From, s.To) == uniform {
		e.startWalks(s)
		e.braced(fmt.Sprintf("for (u64 %s = %s; (i64)%[1]s < (i64)%[3]s; %[1]s++) ", counter, e.scalar(s.From), e.scalar(s.To)), s.Body)
		return
	}
	head := fmt.Sprintf("for (u64 %s = %s;; %[1]s++) ", counter, e.scalar(s.From))
	switch e.shape(s.From) {
	case linear:
		e.line("u64 %s = %s;", e.step(s.Counter), e.step(s.From))
	case varying:
		head = fmt.Sprintf("for (vu64 %s = %s;; %[1]s = add_u64(%[1]s, splat_u64(1))) ", counter, e.vector(s.From))
	}
	e.open(head, func() {
		more := e.names.of("more", s)
		e.line("vbool %s = lt_i64(%s, %s);", more, e.vector(s.Counter), e.vector(s.To))
		e.leave(s.Label, "~"+more, more)
		e.block(s.Body)
	})
}
