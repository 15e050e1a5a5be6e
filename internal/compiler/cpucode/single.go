package cpucode

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// A kernel that runs one item at a time has the loop that one would write in C. All its
// values are uniform, so the rest of the emitter writes them as scalars.

//go:embed prelude/singles.h
var singlesPrelude string

// itemByItem covers the n items of a row.
func (e *emitter) itemByItem() {
	conditions := []string{"run_is_plain"}
	for _, v := range e.early {
		s := e.stream(v.Field, v.Args)
		conditions = append(conditions, fmt.Sprintf("holds(&%s, %d, %d, %s, %[4]s + (n - 1) * %[5]ss)", viewOf(v.Field), v.Field.Dims, v.Field.ElemSize, s.first(), s.name))
	}
	if e.colour != nil {
		conditions = append(conditions, fmt.Sprintf("(%s | n << 16) >> 62 == 0", e.atRunStart(e.colour.dividend)))
	}
	e.open(fmt.Sprintf("if (%s) ", strings.Join(conditions, " && ")), func() {
		switch {
		case e.colour != nil:
			e.eachOfColour()
		case e.byCompiler:
			// The compiler would run the last items singly, so the last 64 are repeated if they may be.
			e.open(fmt.Sprintf("for (u64 from = 0, to = n >= 64 && %s ? n / 64 * 64 : n;; from = n - 64, to = n) ", e.repeatable()), func() {
				e.line("INDEPENDENT for (u64 t = from; t < to; t++) STRAIGHT()")
				e.line("if (to == n) break;")
			})
		default:
			e.eachItem()
		}
	})
	e.line("else for (u64 t = 0; t < n; t++) ITEMS(ANY, )")
}

// eachItem writes the plain loop over a row. Tests in line weigh on a scalar loop, so there are
// copies for the launches that can do with less of them.
func (e *emitter) eachItem() {
	var unproved, moving []string
	for f, checks := range e.checks {
		for axis := 0; checks.inLine && axis < e.kernel.Fields[f].Dims; axis++ {
			moving = append(moving, fmt.Sprintf("slide%d_%d.moving", f, axis))
		}
		if checks.inLine {
			unproved = append(unproved, fmt.Sprint("unproved", f))
		}
	}
	loop := func(head, copy string) {
		e.open(head, func() { e.line("for (u64 t = 0; t < n; t++) ITEMS(%s, )", copy) })
	}
	if e.twinsIf != nil {
		still := strings.Join(slices.Concat(e.twinsIf, apply(func(m string) string { return "!" + m }, moving)), " && ")
		e.open(fmt.Sprintf("if (%s) ", still), func() {
			e.line("enum { twins = 1 };")
			e.line("for (u64 t = 0; t < n; t++) ITEMS(STILL, )")
		})
		loop("else ", "INNER")
		return
	}
	if moving == nil {
		loop("", "INNER")
		return
	}
	loop(fmt.Sprintf("if (%s) ", strings.Join(moving, " || ")), "INNER")
	if e.tiny {
		loop(fmt.Sprintf("else if (!(%s)) ", strings.Join(unproved, " | ")), "PROVED")
	}
	loop("else ", "STILL")
}

func (e *emitter) attributes() string {
	if e.byCompiler {
		return "VECTORISED "
	}
	if e.testedBefore != nil {
		return "WALKING "
	}
	return ""
}

// suitsCompiler reports whether a body is one that the C compiler vectorises, with more lanes
// than ours have: straight integer arithmetic on arrays of 8 or 16 bits. Floats are left out,
// since compilers have changed their bits when they vectorised them.
func (e *emitter) suitsCompiler(body ir.Block) (early []*ir.Value, ok bool) {
	narrow, wide, stored := 0, 0, false
	ok = true
	walkNested(body, nil, func(s ir.Stmt, around []nest) {
		switch s := s.(type) {
		case *ir.Value:
			divides := (s.Op == ir.Div || s.Op == ir.Rem) && !s.Harmless()
			ok = ok && !s.Type.Float() && !divides && s.Op != ir.Call && (s.Op != ir.Get || len(s.Args) == 0)
		case *ir.Touch:
			ok = ok && !e.testsInLine(s)
		case *ir.If:
		case *ir.Set:
			ok = ok && s.Index == nil && !s.Var.Type.Float()
		case *ir.Store:
			ok, stored = ok && !s.Add && len(around) == 0, true
		default:
			ok = false
		}
		p, moves := partOf(s)
		if !moves || !ok {
			return
		}
		stream := e.stream(p.field, p.index)
		switch {
		case stream == nil:
			ok = len(around) == 0 && e.widest(p.index...) == uniform && !p.store
		case stream.spacing == 0 || stream.spacing > 4*p.mem.Size() || len(around) > 0 && stored:
			ok = false
		case len(around) > 0:
			early = append(early, s.(*ir.Value))
		}
		if p.mem.Size() <= 2 {
			narrow++
		} else {
			wide++
		}
	})
	return early, ok && narrow > 2*wide && !e.mayBeReordered(body)
}

// mayBeReordered reports whether an access follows a store that may be to the same memory, and
// either of them is interleaved with others. A compiler that is told that the items are independent
// moves such accesses together, whatever lies between them.
func (e *emitter) mayBeReordered(body ir.Block) (may bool) {
	var stores []part
	body.Walk(func(s ir.Stmt) {
		later, moves := partOf(s)
		if !moves {
			return
		}
		for _, store := range stores {
			a, b := e.stream(store.field, store.index), e.stream(later.field, later.index)
			switch {
			case store.field.ElemSize != later.field.ElemSize:
			case b == nil:
				may = true
			case a.spacing > store.mem.Size() || b.spacing > later.mem.Size():
				may = may || a.row != b.row // within one row, the compiler sees the distance
			}
		}
		if later.store {
			stores = append(stores, later)
		}
	})
	return may
}

// straighten writes the macro for the C compiler to vectorise. It has no checks and no branches,
// so it also makes the early loads: those that an item might have skipped.
func (e *emitter) straighten(body ir.Block) {
	body = ir.Optimise((&ir.Rewriter{DropTouches: true, Flatten: true}).Rewrite(body))
	e.findNeeded(body)
	e.macro("STRAIGHT()", func() {
		e.line("enum { plain = 1, step = 1 };")
		e.line("const u64 first = start + t;")
		e.declare(body, ir.Local)
		e.block(body)
	})
}

// defineNarrowly writes a value that is cut down to 8 or 16 bits, or a comparison of two that
// fit them, in a type of that size. That is how the C compiler learns that narrow lanes will do.
func (e *emitter) defineNarrowly(v *ir.Value) bool {
	if x, t := uncut(v); x != nil {
		e.line("const %s %sn = %s;", t, e.scalar(v), e.inType(t, x, 0))
		e.define(v, e.scalar(v)+"n")
		return true
	}
	if (v.Op < ir.Eq || v.Op > ir.Le) && v.Op != ir.Lesser && v.Op != ir.Greater {
		return false
	}
	known := bounds{}
	for _, t := range narrowTypes {
		if known.of(v.Args[0]).within(allOf(t)) && known.of(v.Args[1]).within(allOf(t)) {
			compared := ir.Value{Op: v.Op, Args: []*ir.Value{{Type: ir.U32}}} // so that no cast is added
			e.define(v, scalarOp(&compared, []string{e.inType(t, v.Args[0], 0), e.inType(t, v.Args[1], 0)}))
			return true
		}
	}
	return false
}

// inType spells out the low bits of a scalar in a narrow type, as far as they depend only on
// the low bits of its operands.
func (e *emitter) inType(t ir.Type, v *ir.Value, depth int) string {
	const maxDepth = 32
	switch {
	case !e.byCompiler || !t.Integer() || t.Size() > 2:
		return e.scalar(v)
	case depth > maxDepth:
		return fmt.Sprintf("(%s)%s", t, e.scalar(v))
	}
	// Only one operand is followed far, or shared terms would make the text grow beyond measure.
	far, near := func(v *ir.Value) string { return e.inType(t, v, depth+1) }, func(v *ir.Value) string { return e.inType(t, v, max(depth+1, maxDepth-3)) }
	if inner, cutTo := uncut(v); inner != nil && cutTo.Size() >= t.Size() {
		return fmt.Sprintf("(%s)%sn", t, e.scalar(v))
	}
	switch v.Op {
	case ir.Add, ir.Sub, ir.Mul, ir.And, ir.Or, ir.Xor:
		return fmt.Sprintf("(%s)((u32)%s %s %s)", t, far(v.Args[0]), symbols[v.Op], near(v.Args[1]))
	case ir.Select:
		return fmt.Sprintf("(%s ? %s : %s)", e.scalar(v.Args[0]), far(v.Args[1]), near(v.Args[2]))
	case ir.Convert:
		return far(v.Args[0])
	}
	return fmt.Sprintf("(%s)%s", t, e.scalar(v))
}

// A colour is a test such as (i+j)%2 == k.Colour, which repeats along a row, and lets only some
// items do anything. The others need not be visited.
type colour struct {
	test     *ir.Value
	dividend *ir.Value
	period   uint64
	passes   int // the test's result for the items that work: 0 or 1
}

const maxPeriod = 8

// findColour returns the colour of a body, or nil.
func (e *emitter) findColour(body ir.Block) (found *colour) {
	body.Walk(func(s ir.Stmt) {
		test, ok := s.(*ir.Value)
		if !ok || test.Op != ir.Eq || found != nil {
			return
		}
		for i, side := range test.Args {
			c := e.periodic(side, test.Args[1-i])
			for passes := 0; c != nil && passes < 2; passes++ {
				if len(assuming(body, test, passes == 0)) == 0 {
					found, c.test, c.passes = c, test, passes
				}
			}
		}
	})
	return found
}

// periodic matches a remainder that repeats along a row, and another value that stays the same.
func (e *emitter) periodic(remainder, other *ir.Value) *colour {
	if remainder.Op != ir.Rem && remainder.Op != ir.And || remainder.Args[1].Op != ir.Const || remainder.Type.Size() < 8 {
		return nil
	}
	c := &colour{dividend: remainder.Args[0], period: remainder.Args[1].Bits}
	if remainder.Op == ir.And {
		c.period++
	}
	slope := func(v *ir.Value) int64 {
		if slope, ok := slopeOf(v, e.rowAxis); ok {
			return slope
		}
		return -1
	}
	if c.period < 2 || c.period > maxPeriod || remainder.Op == ir.And && c.period&(c.period-1) != 0 || slope(c.dividend) <= 0 || slope(other) != 0 {
		return nil
	}
	return c
}

// assuming returns what is left of a body if a test has a certain result.
func assuming(body ir.Block, test *ir.Value, result bool) ir.Block {
	var r ir.Rewriter
	r.Replace = func(v ir.Value) *ir.Value {
		if v.Op == test.Op && slices.Equal(v.Args, []*ir.Value{r.Of(test.Args[0]), r.Of(test.Args[1])}) {
			return r.Bool(result)
		}
		return nil
	}
	return ir.Optimise(r.Rewrite(body))
}

// eachOfColour tests the first few items of a row, and steps on from each that passes.
func (e *emitter) eachOfColour() {
	c := e.colour
	test := e.atRunStart(c.test)
	e.open(fmt.Sprintf("for (u64 from = start, skipped = 0; skipped < %d; skipped++) ", c.period), func() {
		e.line("if (({ const u64 start = from + skipped; %s; }) == %d) for (u64 t = skipped; t < n; t += %d) ITEMS(INNER, )", test, c.passes, c.period)
	})
}
