package cpucode

import (
	"fmt"
	"slices"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// Neighbouring items often work out the same thing. The flux through one cell's right face is that
// through the next cell's left face, and a sum over a column of a stencil serves three items. So a
// first pass over a strip of items puts such a value into an array, once for each place, and the
// copy INNER reads it from there. The operations are the same, and so are the bits.

const (
	sharedItems = 256 // in a strip
	maxSpread   = 4   // how far apart the items that share a value may be: no more than a vector
)

// A formula is a computation, without the place along the row at which it is made.
type formula struct {
	op     ir.Op
	t      ir.Type
	args   [3]*formula
	apart  [3]int64 // the places of the arguments, from that of the result
	called *ir.Function
	row    string    // of a Load; see stream
	offset int       // of a Load
	fixed  *ir.Value // a value that is the same all along the row
}

// A placed is a formula, and how far from the item it is applied.
type placed struct {
	*formula
	at int64
}

// A sharing is the values of a body that have one formula, from left to right.
type sharing struct {
	values []*ir.Value
	places []int64 // counted from that of the first
}

// findPlaces returns the formulas of the values that every item works out before it has any effect.
func (e *emitter) findPlaces(body ir.Block) map[*ir.Value]placed {
	found, formulas := map[*ir.Value]placed{}, map[formula]*formula{}
	unique := func(f formula) *formula {
		if formulas[f] == nil {
			formulas[f] = &f
		}
		return formulas[f]
	}
	apply := func(v *ir.Value) (p placed, ok bool) {
		f := formula{op: v.Op, t: v.Type, called: v.Function}
		for i, arg := range v.Args {
			switch of, moves := found[arg]; {
			case moves && !ok:
				f.args[i], p.at, ok = of.formula, of.at, true
			case moves:
				f.args[i], f.apart[i] = of.formula, of.at-p.at
			case e.shape(arg) == uniform && isOfItem(arg, 0):
				f.args[i] = unique(formula{fixed: arg})
			default:
				return p, false
			}
		}
		return placed{unique(f), p.at}, ok
	}
	for _, s := range body {
		v, isValue := s.(*ir.Value)
		switch {
		case len(ir.Escapes(s)) > 0 || ir.Block{s}.Contains(ir.IsStore) || ir.Block{s}.Contains(ir.IsFault):
			return found
		case !isValue || e.needed[v] != inEvery:
		case v.Op == ir.Load:
			// The first pass tests no index, so it takes only those that the plain copies need not test.
			s, tested := e.stream(v.Field, v.Args), slices.ContainsFunc(v.Args, e.fromData)
			if s != nil && s.spacing == v.Field.ElemSize && v.Field.Kind == ir.Read && !tested {
				found[v] = placed{unique(formula{row: s.row, offset: v.Offset, t: v.Mem}), s.column}
			}
		case v.Op != ir.Get && v.Op != ir.Clamp && v.Op != ir.Wrap && len(v.Args) > 0 && (v.Op == ir.Call || hasVectorOp(v)):
			if p, ok := apply(v); ok {
				found[v] = p
			}
		}
	}
	return found
}

// findSharings returns the largest computations of a body that are worth sharing.
func (e *emitter) findSharings(body ir.Block) (sharings []sharing) {
	places := e.findPlaces(body)
	alike, used := map[*formula][]*ir.Value{}, map[*ir.Value]bool{}
	body.Walk(func(s ir.Stmt) {
		v, _ := s.(*ir.Value)
		if p, ok := places[v]; ok {
			alike[p.formula] = append(alike[p.formula], v)
			return
		}
		for _, operand := range ir.Operands(s) {
			used[operand] = true
		}
	})
	// A formula is judged at its first value. Going backwards, all that use it have been judged by then.
	for _, s := range slices.Backward(body) {
		v, _ := s.(*ir.Value)
		p, ok := places[v]
		if !ok || alike[p.formula][0] != v {
			continue
		}
		var shared sharing
		shared.values = slices.DeleteFunc(slices.Clone(alike[p.formula]), func(v *ir.Value) bool { return !used[v] })
		slices.SortStableFunc(shared.values, func(a, b *ir.Value) int { return int(places[a].at - places[b].at) })
		for _, v := range shared.values {
			shared.places = append(shared.places, places[v].at-places[shared.values[0]].at)
		}
		if e.sharingPays(body, shared) {
			sharings = append(sharings, shared)
			continue
		}
		for _, v := range shared.values {
			for _, arg := range v.Args {
				used[arg] = true
			}
		}
	}
	return sharings
}

func (e *emitter) sharingPays(body ir.Block, s sharing) bool {
	const pass = 5 // what the store, and the pass itself, cost
	count := len(slices.Compact(slices.Clone(s.places)))
	if count < 2 || s.places[len(s.places)-1] > maxSpread || s.values[0].Type == ir.Bool {
		return false
	}
	// Much of the work for one value may serve another of the same item.
	saved := e.cost(e.leadingTo(body, s.values...)) - e.cost(e.leadingTo(body, s.values[0]))
	return saved >= float64(count+pass)*registers(s.values[0].Type)
}

// leadingTo returns the statements that work out some values which have formulas.
func (e *emitter) leadingTo(body ir.Block, values ...*ir.Value) (block ir.Block) {
	wanted := map[*ir.Value]bool{}
	for _, v := range values {
		wanted[v] = true
	}
	for _, s := range slices.Backward(body) {
		if v, _ := s.(*ir.Value); wanted[v] {
			block = append(block, v)
			for _, arg := range v.Args {
				wanted[arg] = wanted[arg] || v.Op != ir.Load && !e.isOfRun(v)
			}
		}
	}
	slices.Reverse(block)
	return block
}

// place returns the address of a shared value for the item t.
func (s sharing) place(number, value int) string {
	return fmt.Sprintf("(char *)(shared%d + (t - strip) + %d)", number, s.places[value])
}

// orShared returns the C of a value, given that which works it out.
func (e *emitter) orShared(v *ir.Value, computed string) string {
	for i, s := range e.sharings {
		if at := slices.Index(s.values, v); at >= 0 {
			return fmt.Sprintf("copy == INNER ? %s : %s", fromMemory(v.Type, fmt.Sprintf("whole_%s(%s)", moved(v.Type), s.place(i, at))), computed)
		}
	}
	return computed
}

// writeSharings writes the macros of the first pass. SHARE fills in the leftmost values of a vector
// of items. The strip's last vector also needs SHARE_LAST, for the rightmost.
func (e *emitter) writeSharings(body ir.Block) {
	sharings := e.sharings
	e.sharings = nil // these macros work the values out
	for _, name := range []string{"SHARE", "SHARE_LAST"} {
		which := func(s sharing) int { return map[string]int{"SHARE_LAST": len(s.values) - 1}[name] }
		var values []*ir.Value
		for _, s := range sharings {
			values = append(values, s.values[which(s)])
		}
		e.macro(name+"()", func() {
			e.line("enum { copy = INNER, plain = 1, quick = 1, hot = 1, step = 1 };")
			e.line("const u64 first = start + t;")
			e.line("const vbool m = ALL;")
			e.block(e.leadingTo(body, values...))
			for i, v := range values {
				e.line("fill_%s(%s, %s);", moved(v.Type), sharings[i].place(i, which(sharings[i])), toMemory(v.Type, e.vector(v)))
			}
		})
	}
	e.sharings = sharings
}

// declareSharings declares the arrays of the shared values, and the first item of the strip that they are for.
func (e *emitter) declareSharings() {
	for i, s := range e.sharings {
		e.line("%s shared%d[%d] __attribute__((aligned(64)));", held(s.values[0].Type), i, sharedItems+maxSpread)
	}
	if e.sharings != nil {
		e.line("u64 strip;")
	}
}

// sharingVectors runs the whole vectors of a strip, in two passes.
func (e *emitter) sharingVectors() {
	e.line("const u64 end = few ? 0 : least(cut.until, t + %d);", sharedItems)
	e.line("strip = t;")
	e.open("for (;; t += W) ", func() {
		e.open(fmt.Sprintf("if (is_large && (t - strip) %% %d == 0) ", e.prefetched()), e.prefetch)
		e.line("SHARE()")
		e.line("if (t + W >= end) break;")
	})
	e.line("SHARE_LAST()")
	e.line("t = strip;")
	e.wholeVectors()
}
