package cpucode

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// A work group often fills its local memory in a loop whose strides are known only at run
// time. No submit proves such an access valid, but its lanes are evenly spaced. So it needs
// no vector of indices: the first lane and the last are tested, and one address serves all.
// Whatever else may happen, such as idle lanes or a gap, is left to a function.

//go:embed prelude/spaced.h
var spacedPrelude string

// findSpaced notes each spaced access of a kernel with groups, with the Loads or Stores that follow its Touch.
func (e *emitter) findSpaced(body ir.Block) {
	e.spaced = map[*ir.Touch]ir.Block{}
	walkNested(body, nil, func(s ir.Stmt, around []nest) {
		touch, ok := s.(*ir.Touch)
		if !ok || !e.testsInLine(touch) || e.widest(touch.Index...) != linear {
			return
		}
		block := *around[len(around)-1].block
		rest := block[slices.Index(block, s)+1:]
		if len(rest) == 0 {
			return
		}
		first, count := sideBySide(rest)
		if count == 0 || count > 2 || first.store != touch.Writes || first.field != touch.Field || !slices.Equal(first.index, touch.Index) {
			return
		}
		if size := first.mem.Size(); size >= 4 && count*size == touch.Field.ElemSize {
			e.spaced[touch] = rest[:count]
		}
	})
}

// beginSpaced starts a group with what its spaced accesses have in common.
func (e *emitter) beginSpaced(body ir.Block) {
	item, _, _ := e.lanes()
	begun := map[*ir.Field]bool{}
	body.Walk(func(s ir.Stmt) {
		touch, _ := s.(*ir.Touch)
		if e.spaced[touch] == nil {
			return
		}
		if f := touch.Field; !begun[f] {
			begun[f] = true
			e.line("const clearing clear%d = clearing_of(&check, views, %[1]d, %d, %d, %s);", f.Index, f.Dims, f.ElemSize, item)
		}
		e.line("char *latest%d = 0;", touch.Site)
	})
}

// moveSpaced writes a spaced access. An element moves as one number of 32 or 64 bits, or as two of 64.
func (e *emitter) moveSpaced(touch *ir.Touch, moves ir.Block) {
	f, name := touch.Field, e.names.of("parts", touch)
	bytes := min(f.ElemSize, 8)
	t, parts := fmt.Sprint("u", 8*bytes), f.ElemSize/bytes
	if touch.Writes {
		values := apply(func(s ir.Stmt) string { return toMemory(s.(*ir.Store).Mem, e.vector(s.(*ir.Store).Value)) }, moves)
		list := strings.Join(values, ", ")
		if len(moves) > parts {
			list = "both_halves(" + list + ")"
		}
		e.line("v%s %s[] = {%s};", t, name, list)
	} else {
		e.line("v%s %s[%d];", t, name, parts)
	}

	n := fmt.Sprintf("(%d < W ? %[1]d : W)", e.kernel.Group.Columns)
	tests, address, strides := []string{"bits(m) == (1 << " + n + ") - 1"}, fmt.Sprintf("clear%d.data", f.Index), []string{}
	var indices []string
	for axis, i := range touch.Index {
		of := func(member string) string { return fmt.Sprintf("clear%d.%s[%d]", f.Index, member, axis) }
		tests = append(tests, fmt.Sprintf("within(%s, %s, %s, %s, %s)", of("lo"), of("width"), e.scalar(i), e.step(i), n))
		address += fmt.Sprintf(" + %s * %s", e.scalar(i), of("stride"))
		strides, indices = append(strides, e.step(i)+" * "+of("stride")), append(indices, e.scalar(i), e.step(i))
	}
	e.open(fmt.Sprintf("if (!RARELY(!(%s))) ", strings.Join(tests, " && ")), func() {
		e.line("char *p = %s;", address)
		e.line("const u64 stride = %s;", strings.Join(strides, " + "))
		e.line("look_ahead(&latest%d, p, stride, %s);", touch.Site, n)
		switch {
		case parts == 2 && touch.Writes:
			e.line("give_spaced(p, stride, %s, %s);", n, name)
		case parts == 2:
			e.line("take_spaced(p, stride, %s, %s);", n, name)
		case touch.Writes:
			e.line("store_%s(p, stride, m, %s == W, %s[0]);", t, n, name)
		default:
			e.line("%s[0] = load_%s(p, stride, m, %s == W);", name, t, n)
		}
	})
	// The function gets a copy, so that the vectors of the usual case can stay in registers.
	e.open("else ", func() {
		item, _, _ := e.lanes()
		e.line("static const site here = {%d, %d, %d, %d, %d, %d};", touch.Site, f.Index, f.Dims, parts, bytes, cBool(touch.Writes))
		e.line("v%s copy[%d] = {0};", t, parts)
		for part := 0; touch.Writes && part < parts; part++ {
			e.line("copy[%d] = %s[%[1]d];", part, name)
		}
		e.line("if (move_singly(&here, &check, views, (const u64[]){%s}, m, %s, (char *)copy)) return -1;", strings.Join(indices, ", "), item)
		for part := 0; !touch.Writes && part < parts; part++ {
			e.line("%s[%d] = copy[%[2]d];", name, part)
		}
	})

	for i := 0; !touch.Writes && i < len(moves); i++ {
		loaded := fmt.Sprintf("%s[%d]", name, i)
		if len(moves) > parts {
			loaded = fmt.Sprintf("%s(%s[0])", []string{"u64_to_u32", "upper_halves"}[i], name)
		}
		v := moves[i].(*ir.Value)
		e.define(v, fromMemory(v.Type, loaded))
	}
}
