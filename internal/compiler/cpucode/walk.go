package cpucode

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// A work group often fills its local memory, or empties it, in a loop whose strides are known
// only at run time. No submit proves such an access valid. But if it is evenly spaced both across
// the lanes and from turn to turn, it is a walk: its corners are tested before the loop, and the
// loop only moves an address on. Whatever else may happen, such as a gap, is left to a function.

//go:embed prelude/walks.h
var walksPrelude string

// A walk is an access that stands directly in a counted loop, and moves a whole element.
type walk struct {
	loop  *ir.Loop
	touch *ir.Touch
	moves ir.Block    // the Loads or Stores that follow the Touch
	steps []*ir.Value // those of the loop's body that lead to the indices, in order
}

// findWalks notes the walks of a kernel with groups.
func (e *emitter) findWalks(body ir.Block) {
	e.walks = map[*ir.Touch]*walk{}
	body.Walk(func(s ir.Stmt) {
		loop, ok := s.(*ir.Loop)
		// The same lanes must be active in every turn.
		if !ok || loop.Items || loop.Counter == nil || e.splits[loop] || len(ir.Escapes(&ir.Scope{Body: loop.Body})) > 0 {
			return
		}
		for i, s := range loop.Body {
			touch, ok := s.(*ir.Touch)
			if !ok || !e.testsInLine(touch) || e.widest(touch.Index...) != linear {
				continue
			}
			if w := (&walk{loop: loop, touch: touch}); w.findMoves(loop.Body[i+1:]) && w.findSteps() {
				e.walks[touch] = w
			}
		}
	})
}

// findMoves reports whether a block begins by moving the element as one or two numbers of 32 or 64 bits.
func (w *walk) findMoves(rest ir.Block) bool {
	if len(rest) == 0 {
		return false
	}
	first, count := sideBySide(rest)
	if count == 0 || count > 2 || first.store != w.touch.Writes || first.field != w.touch.Field || !slices.Equal(first.index, w.touch.Index) {
		return false
	}
	w.moves = rest[:count]
	return first.mem.Size() >= 4 && count*first.mem.Size() == first.field.ElemSize
}

// findSteps reports whether each index is affine in the loop's counter.
func (w *walk) findSteps() bool {
	const tangled = 2
	degrees := map[*ir.Value]int{w.loop.Counter: 1}
	for _, s := range w.loop.Body {
		v, ok := s.(*ir.Value)
		if !ok {
			continue
		}
		most, sum := 0, 0
		for _, arg := range v.Args {
			most, sum = max(most, degrees[arg]), sum+degrees[arg]
		}
		switch {
		case v.Op == ir.Load || v.Var != nil || !v.Harmless():
			degrees[v] = tangled
		case most == 0:
		case v.Type == ir.I64 && (v.Op == ir.Add || v.Op == ir.Sub || v.Op == ir.Neg):
			degrees[v] = most
		case v.Type == ir.I64 && v.Op == ir.Mul:
			degrees[v] = min(sum, tangled)
		default:
			degrees[v] = tangled
		}
	}
	wanted := slices.Clone(w.touch.Index)
	for _, s := range slices.Backward(w.loop.Body) {
		if v, ok := s.(*ir.Value); ok && slices.Contains(wanted, v) {
			w.steps, wanted = slices.Insert(w.steps, 0, v), append(wanted, v.Args...)
		}
	}
	return !slices.ContainsFunc(w.touch.Index, func(i *ir.Value) bool { return degrees[i] == tangled })
}

// parts says how an element moves: as one number of 32 or 64 bits, or as two of 64.
func (w *walk) parts() (count, bytes int) {
	bytes = min(w.touch.Field.ElemSize, 8)
	return w.touch.Field.ElemSize / bytes, bytes
}

// groupLanes returns the C of how many lanes of a vector a group has.
func (e *emitter) groupLanes() string {
	return fmt.Sprintf("(%d < W ? %[1]d : W)", e.kernel.Group.Columns)
}

// startWalks comes before a loop.
func (e *emitter) startWalks(loop *ir.Loop) {
	for _, s := range loop.Body {
		if touch, ok := s.(*ir.Touch); ok && e.walks[touch] != nil {
			e.startWalk(e.walks[touch])
		}
	}
}

func (e *emitter) startWalk(w *walk) {
	f, name, from := w.touch.Field, e.names.of("walk", w), e.scalar(w.loop.From)
	parts, bytes := w.parts()
	e.line("static const site %sat = {%d, %d, %d, %d, %d, %s, %d, %d};",
		name, w.touch.Site, f.Index, f.Dims, parts, bytes, e.groupLanes(), cBool(w.touch.Writes), cBool(f.Kind == ir.Write))
	e.line("walk %s;", name)
	e.open("for (int turn = 0; turn < 2; turn++) ", func() {
		e.line("const u64 %s = %s + turn;", e.scalar(w.loop.Counter), from)
		for _, v := range w.steps {
			e.value(v)
		}
		for axis, i := range w.touch.Index {
			e.line("%s.index[turn][%d] = %s, %[1]s.index[turn][%[4]d] = %s;", name, 2*axis, e.scalar(i), 2*axis+1, e.step(i))
		}
	})
	item, _, _ := e.lanes()
	e.line("const u64 %sturns = %[1]s.turns = %s - %s;", name, e.scalar(w.loop.To), from)
	e.line("const int %sgait = start_walk(&%[1]s, &%[1]sat, &check, views, m, %s);", name, item)
	e.line("char *const %sstart = %[1]s.start;", name)
	e.line("const u64 %sstride = %[1]s.stride, %[1]space = %[1]s.pace;", name)
}

// takeStep writes the access of a walk, in one turn of its loop.
func (e *emitter) takeStep(w *walk) {
	name, values, stores := e.names.of("walk", w), e.names.of("parts", w), w.touch.Writes
	parts, bytes := w.parts()
	t, n := fmt.Sprint("u", 8*bytes), e.groupLanes()
	if stores {
		list := strings.Join(apply(func(s ir.Stmt) string { return toMemory(s.(*ir.Store).Mem, e.vector(s.(*ir.Store).Value)) }, w.moves), ", ")
		if len(w.moves) > parts {
			list = "both_halves(" + list + ")"
		}
		e.line("v%s %s[] = {%s};", t, values, list)
	} else {
		e.line("v%s %s[%d];", t, values, parts)
	}
	turn := fmt.Sprintf("(%s - %s)", e.scalar(w.loop.Counter), e.scalar(w.loop.From))
	at := fmt.Sprintf("%sstart + %s * %[1]space", name, turn)
	e.open(fmt.Sprintf("if (!RARELY(%sgait < NEAR)) ", name), func() {
		spaced, streamed := fmt.Sprintf("%s[0] = load_%s(%s, %sstride, m, %s)", values, t, at, name, e.full()), ""
		switch {
		case parts == 2 && stores:
			spaced, streamed = fmt.Sprintf("give_spaced(%s, %sstride, %s, 0, %s)", at, name, n, values), fmt.Sprintf("give_spaced(%s, 16, %s, 1, %s)", at, n, values)
		case parts == 2:
			spaced = fmt.Sprintf("take_spaced(%s, %sstride, %s, %s)", at, name, n, values)
		case stores:
			spaced = fmt.Sprintf("store_%s(%s, %sstride, m, %s, %s[0])", t, at, name, e.full(), values)
			if bytes == 8 {
				streamed = fmt.Sprintf("stream_u64(%s, %s, %s[0])", at, n, values)
			}
		}
		ordinary := fmt.Sprintf("if (%sgait == FAR) look_ahead(%s, %[1]sstride, %[1]space, %[3]s, %[1]sturns, %[4]s); %s;", name, at, turn, n, spaced)
		if streamed != "" {
			ordinary = fmt.Sprintf("if (LEVEL > 0 && %sgait == STREAMED) %s; else { %s }", name, streamed, ordinary)
		}
		e.line("%s", ordinary)
	})
	// The function gets a copy, so that the vectors of the usual case can stay in registers.
	e.open("else ", func() {
		item, _, _ := e.lanes()
		e.line("v%s copy[%d] = {0};", t, parts)
		for part := 0; stores && part < parts; part++ {
			e.line("copy[%d] = %s[%[1]d];", part, values)
		}
		e.line("if (move_singly(&%s, %[1]sgait, %s, &%[1]sat, &check, views, m, %[3]s, (char *)copy)) return -1;", name, turn, item)
		for part := 0; !stores && part < parts; part++ {
			e.line("%s[%d] = copy[%[2]d];", values, part)
		}
	})
	for i := 0; !stores && i < len(w.moves); i++ {
		loaded := fmt.Sprintf("%s[%d]", values, i)
		if len(w.moves) > parts {
			loaded = fmt.Sprintf("%s(%s[0])", []string{"u64_to_u32", "upper_halves"}[i], values)
		}
		v := w.moves[i].(*ir.Value)
		e.define(v, fromMemory(v.Type, loaded))
	}
}
