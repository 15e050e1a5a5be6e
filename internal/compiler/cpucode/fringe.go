package cpucode

import (
	"fmt"
	"slices"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// A fringe is the items at one end of a run for which a stream's index is clamped or wrapped.
// They stay in the run and are loaded apart, so that a stencil's row is one run of whole,
// aligned vectors. A short kernel mends its first and last vector, in the copies HEAD and
// TAIL. In a wide stencil that takes longer than to run those few items one at a time.
type fringe struct {
	*term
	how    string // CLAMP or WRAP
	stream *stream
}

// A side is the end of a run that has a fringe.
type side string

const low, high side = "low", "high"

// sideOf returns the end of its axis that an index is expected to pass.
func sideOf(index *ir.Value) side {
	inner, _ := unmoved(index)
	switch form, ok := ir.AffineOf(inner); {
	case !ok || inner == index || form.Const == 0 || form.Const <= -maxSlope || form.Const >= maxSlope:
		return ""
	case form.Const < 0:
		return low
	}
	return high
}

// shift returns how many bytes lie between the place of the item t in its stream, and its element.
func (f *fringe) shift() string {
	shift := fmt.Sprintf("%d * %sf.shift", f.stream.field.ElemSize, f.name)
	if f.how == "CLAMP" {
		shift += fmt.Sprintf(" - t * step * %ss", f.stream.name)
	}
	return shift
}

// arguments returns the last ones of the prelude's load_fringed.
func (f *fringe) arguments() string {
	own, lanes := "HEAD", fmt.Sprintf("lanes_below(%sf.at - t)", f.name)
	if f.side == high {
		own, lanes = "TAIL", "~"+lanes
	}
	return fmt.Sprintf("plain && copy != %s, %s, plain ? %sm : %s, %s", own, f.how, f.name, lanes, f.shift())
}

// ofItem returns the shift of a single item, which may lie outside the fringe.
func (f *fringe) ofItem() string {
	return fmt.Sprintf("(t %s %sf.at ? %s : 0)", map[side]string{low: "<", high: ">="}[f.side], f.name, f.shift())
}

func (e *emitter) hasFringes() bool { return e.anyTerm(func(t *term) bool { return t.side != "" }) }

// suitsFringeCopy reports whether a body has fringes, and nothing that is kept as vectors from item to item.
func (e *emitter) suitsFringeCopy(body ir.Block) bool {
	reduces := slices.ContainsFunc(e.kernel.Fields, func(f *ir.Field) bool { return f.Kind > ir.ReadWrite })
	return e.hasFringes() && !reduces && !body.Contains(func(s ir.Stmt) bool {
		touch, _ := s.(*ir.Touch)
		v, _ := s.(*ir.Value)
		return touch != nil && e.testsInLine(touch) || v != nil && (v.Op == ir.Near || v.Op == ir.Call) || ir.VarOf(s) != nil && ir.VarOf(s).Class == ir.Local && ir.VarOf(s).Len > 0
	})
}

// singly returns the constant that says whether fringes run one item at a time. With AVX-512
// masks cost little, so HEAD and TAIL are better where there are any.
func (e *emitter) singly() string {
	if e.fringeCopy && e.edgeCopies {
		return "(LEVEL < 2)"
	}
	return fmt.Sprint(cBool(e.fringeCopy))
}

// writeFringeCopy writes the macro for one item of a plain run.
func (e *emitter) writeFringeCopy(body ir.Block) {
	lanes, sharings := e.analysis, e.sharings
	e.analysis, e.sharings, e.labelSuffix = withoutLanes(), nil, "_FRINGE"
	e.macro("FRINGE()", func() {
		e.line("enum { plain = 1, step = 1 };")
		e.line("const u64 first = start + t;")
		e.declare(body, ir.Local)
		e.block(body)
	})
	e.analysis, e.sharings = lanes, sharings
}

// inFringeCopy reports whether that macro is being written.
func (e *emitter) inFringeCopy() bool { return e.fringeCopy && e.single }

// rowWithFringeCopy covers n items: vectors between the fringes, and then those.
func (e *emitter) rowWithFringeCopy() {
	e.open("", func() {
		e.line("const u64 n = cut.end;")
		e.vectorsOfRow()
	})
	e.line("for (u64 t = cut.begin ? 0 : cut.end; t < n; t = t + 1 == cut.begin ? cut.end : t + 1) FRINGE()")
}
