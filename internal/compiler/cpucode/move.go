package cpucode

import (
	"fmt"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// Lanes whose elements lie side by side move as one vector. Any others move one lane at a
// time, by the prelude's take and give, which many processors do faster than a gather or a
// scatter. If an element has several numbers, each lane moves 16 bytes of it at once.

// moved returns the type that the prelude's loads and stores move mem as.
func moved(mem ir.Type) string {
	if mem.Size() >= 4 {
		return fmt.Sprint("u", 8*mem.Size())
	}
	return stored(mem)
}

func fromMemory(t ir.Type, loaded string) string {
	switch {
	case t == ir.Bool:
		return fmt.Sprintf("ne_u32(%s, splat_u32(0))", loaded)
	case t.Float():
		return fmt.Sprintf("bitcast_%s(%s)", t, loaded)
	}
	return loaded
}

func toMemory(t ir.Type, vector string) string {
	switch {
	case t == ir.Bool:
		return fmt.Sprintf("select_u32(%s, splat_u32(1), splat_u32(0))", vector)
	case t.Float():
		return fmt.Sprintf("bitcast_%s(%s)", moved(t), vector)
	}
	return vector
}

// full says whether every lane is known to be active.
func (e *emitter) full() string {
	if len(e.waits) == 0 {
		return "quick"
	}
	return "0"
}

// move returns the call that loads or stores at a location: one function of the prelude
// where the lanes lie evenly, and another where they do not.
func (e *emitter) move(evenly, anyhow string, mem ir.Type, at location, offset int, extra string) string {
	call := func(name, from, spread string) string {
		known := ", " + e.full()
		switch name {
		case "gather", "scatter":
			known = ""
		case "take", "give", "load_far", "store_far":
			known += ", hot"
		}
		return fmt.Sprintf("%s_%s(%s + %d, %s, m%s%s)", name, moved(mem), from, offset, spread, known, extra)
	}
	even, uneven := call(evenly, at.base, at.stride), call(anyhow, at.origin, at.offsets)
	switch {
	case at.fringe != nil:
		return fmt.Sprintf("load_fringed_%s(%s + %d, %s, m, %s, %s)", moved(mem), at.base, offset, at.stride, e.full(), at.fringe.arguments())
	case at.offsets == "":
		return even
	case at.base == "" || at.phase != "" && extra != "":
		return uneven
	case at.phase != "":
		return fmt.Sprintf("%s && readable(%s + %d, W / 2 * %s + %d, %s) ? halved_%s(%[2]s + %d, %s, %[8]s) : %s",
			at.even, at.base, offset, at.stride, mem.Size(), e.full(), moved(mem), at.phase, uneven)
	}
	return fmt.Sprintf("%s ? %s : %s", at.even, even, uneven)
}

// apart reports whether the lanes' numbers of a type are known not to lie side by side.
func (at location) apart(f *ir.Field, mem ir.Type) bool {
	return at.across || max(at.spacing, f.ElemSize) > mem.Size()
}

func (e *emitter) load(v *ir.Value) string {
	at := e.locate(v.Field, v.Args)
	if e.shape(v) != uniform {
		return fromMemory(v.Type, e.loadLanes(v.Field, v.Mem, at, v.Offset))
	}
	if at.fringe != nil {
		at.base += " + " + at.fringe.ofItem()
	}
	return fmt.Sprintf("AT(%s, %s + %d)", stored(v.Mem), at.base, v.Offset)
}

func (e *emitter) loadLanes(f *ir.Field, mem ir.Type, at location, offset int) string {
	evenly, anyhow := "load", "gather"
	if size := mem.Size(); size >= 4 && at.spacing == 2*size {
		evenly = "load_alternate"
	} else if at.apart(f, mem) {
		evenly = "load_far"
	}
	if at.base == "" {
		anyhow = "take"
	}
	return e.move(evenly, anyhow, mem, at, offset, "")
}

// A part is one number of an element, as a Load or a Store names it.
type part struct {
	store  bool
	field  *ir.Field
	index  []*ir.Value
	offset int
	mem    ir.Type
}

func partOf(s ir.Stmt) (p part, ok bool) {
	switch s := s.(type) {
	case *ir.Value:
		return part{false, s.Field, s.Args, s.Offset, s.Mem}, s.Op == ir.Load
	case *ir.Store:
		return part{true, s.Field, s.Index, s.Offset, s.Mem}, true
	}
	return p, false
}

// sideBySide returns how many statements at the start of a block move numbers of one size
// that follow each other in an element, and the first of those numbers.
func sideBySide(block ir.Block) (first part, count int) {
	first, ok := partOf(block[0])
	if !ok || first.field.Kind == ir.ArraySum {
		return first, 0
	}
	size := first.mem.Size()
	for count = 1; count < len(block); count++ {
		next, ok := partOf(block[count])
		if !ok || next.store != first.store || next.field != first.field || !slices.Equal(next.index, first.index) ||
			next.mem.Size() != size || next.offset != first.offset+count*size {
			break
		}
	}
	return first, count
}

// moveTogether writes the first statements of a block if they can move their numbers
// as one, and returns how many it has written.
func (e *emitter) moveTogether(block ir.Block) int {
	first, count := sideBySide(block)
	if count < 2 || first.mem.Size() < 4 || e.widest(first.index...) == uniform {
		return 0
	}
	at, name := e.locate(first.field, first.index), e.names.of("parts", block[0])
	if inPiece := 16 / first.mem.Size(); count >= inPiece && at.fringe == nil {
		e.movePieces(block[:inPiece], first, at, name)
		return inPiece
	}
	if first.store || first.mem.Size() != 4 || first.field.ElemSize == 12 { // three fields are quicker to pick apart
		return 0
	}
	e.line("vu64 %s = %s;", name, e.loadLanes(first.field, ir.U64, at, first.offset))
	for i, half := range []string{"u64_to_u32", "upper_halves"} {
		v := block[i].(*ir.Value)
		e.define(v, fromMemory(v.Type, fmt.Sprintf("%s(%s)", half, name)))
	}
	return 2
}

// movePieces writes the Loads or the Stores of 16 bytes of an element, through an array of vectors.
func (e *emitter) movePieces(moves ir.Block, first part, at location, array string) {
	from, offsets := at.origin, at.offsets
	if at.offsets == "" {
		from, offsets = at.base, fmt.Sprintf("ramp(0, %s)", at.stride)
	} else if at.base != "" && at.phase == "" {
		from, offsets = fmt.Sprintf("(%s ? %s : %s)", at.even, at.base, from), fmt.Sprintf("%s ? ramp(0, %s) : %s", at.even, at.stride, offsets)
	}
	t := moved(first.mem)
	arguments := fmt.Sprintf("%s + %d, %s, m, %s, hot, %s", from, first.offset, offsets, e.full(), array)
	if first.store {
		values := make([]string, len(moves))
		for i, s := range moves {
			values[i] = toMemory(s.(*ir.Store).Mem, e.vector(s.(*ir.Store).Value))
		}
		e.line("v%s %s[] = {%s};", t, array, strings.Join(values, ", "))
		e.line("give_pieces_%s(%s);", t, arguments)
		return
	}
	e.line("v%s %s[%d];", t, array, len(moves))
	e.line("take_pieces_%s(%s);", t, arguments)
	for i, s := range moves {
		v := s.(*ir.Value)
		e.define(v, fromMemory(v.Type, fmt.Sprintf("%s[%d]", array, i)))
	}
}

func (e *emitter) store(s *ir.Store) {
	at := e.locate(s.Field, s.Index)
	if at.stride == "" && at.offsets == "" {
		at.stride = "0"
	}
	switch {
	case s.Field.Windows:
		e.noteTerms(s, at)
	case s.Add:
		e.add(s, at)
	case e.single:
		e.line("AT(%s, %s + %d) = (%[1]s)%[4]s;", stored(s.Mem), at.base, s.Offset, e.inType(s.Mem, s.Value, 0))
	default:
		evenly, anyhow := "store", "scatter"
		if at.apart(s.Field, s.Mem) {
			evenly = "store_far"
		}
		if at.base == "" {
			anyhow = "give"
		}
		value := toMemory(s.Mem, e.vector(s.Value))
		store := e.move(evenly, anyhow, s.Mem, at, s.Offset, ", "+value)
		if size := s.Mem.Size(); e.edgeCopies && len(e.waits) == 0 && size >= 4 && at.spacing == size && at.fringe == nil {
			store = fmt.Sprintf("copy == TAIL && LEVEL == 1 ? store_first_%s(%s, n - t, %s) : %s", moved(s.Mem), at.base, value, store)
		}
		e.line("%s;", store)
	}
}

// add lets the lanes take turns, since several may add to one element.
func (e *emitter) add(s *ir.Store, at location) {
	t := strings.Replace(stored(s.Mem), "i", "u", 1)
	switch {
	case e.single:
		e.line("AT(%s, %s) += (%[1]s)%[3]s;", t, at.base, e.scalar(s.Value))
	case at.offsets == "":
		e.line("IN_TURN(l, m, %s, AT(%s, %s + l * (u64)(%s)) += %s)", e.full(), t, at.base, at.stride, e.lane(s.Value))
	default:
		offsets := e.names.of("x", s)
		e.line("vu64 %s = %s;", offsets, at.offsets)
		e.line("IN_TURN(l, m, %s, AT(%s, %s + LANE(u64, %s, l)) += %s)", e.full(), t, at.origin, offsets, e.lane(s.Value))
	}
}
