package gpucode

import (
	"slices"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// A spread says along which axes of a tile something differs.
type spread uint8

const (
	byColumn spread = 1 << iota // the kernel's last axis
	byRow                       // the one before
)

// A tiling says how the items of a tile run side by side. They run each
// statement together, except one whose control flow differs between them: that
// is divergent, and they run it in turn.
type tiling struct {
	dims          int
	axes          spread // none for a thread with one item
	rows, columns int
	product       *ir.Loop // the loop that pairs rows with columns, if any

	values    map[*ir.Value]spread
	vars      map[*ir.Var]spread
	divergent map[ir.Stmt]bool
}

// Limits that keep a tile in registers.
const (
	maxStreamStatements  = 160
	maxStreamLoads       = 24
	maxProductStatements = 16
	productUnroll        = 4
)

// chooseTiling picks a shape: a tall tile if a loop pairs rows with columns, one
// of 16 bytes if the kernel streams through memory, and otherwise a single item.
func chooseTiling(k *ir.Kernel) *tiling {
	single := untiled(k)
	if hasGroups(k) || has(k, ir.ArraySum) || k.Body.Contains(isTouch) || slices.ContainsFunc(k.Body.Vars(), isLocalArray) || k.Body.Contains(indexesElement) {
		return single
	}
	if size := k.Body.Size(); size > maxStreamStatements || count(k.Body, isLoad) > maxStreamLoads {
		return single
	}
	t := analyse(k, byColumn)
	if k.Body.Contains(isLoop) {
		t = analyse(k, byColumn|byRow)
		if k.Dims == 1 || !t.isProduct(k.Body) {
			return single
		}
		t.rows, t.product = 8, k.Body[slices.IndexFunc(k.Body, isLoop)].(*ir.Loop)
	} else if tall := analyse(k, byColumn|byRow); k.Dims > 1 && len(tall.divergent) == len(t.divergent) {
		t, tall.rows = tall, 2
	}
	narrowest := 16
	t.together(k.Body, func(s ir.Stmt) {
		field, indices := accessOf(s)
		if _, along := t.alongRow(indices); along {
			narrowest = min(narrowest, max(field.ElemSize, 1))
		}
	})
	t.columns = min(16/narrowest, 4) &^ 1
	if t.columns == 0 {
		return single
	}
	return t
}

func untiled(k *ir.Kernel) *tiling { return &tiling{dims: k.Dims, rows: 1, columns: 1} }

func isLocalArray(v *ir.Var) bool { return v.Class == ir.Local && v.Len > 0 }

func isLoop(s ir.Stmt) bool {
	_, ok := s.(*ir.Loop)
	return ok
}

func isLoad(s ir.Stmt) bool {
	v, ok := s.(*ir.Value)
	return ok && v.Op == ir.Load
}

func count(b ir.Block, match func(ir.Stmt) bool) (n int) {
	b.Walk(func(s ir.Stmt) {
		if match(s) {
			n++
		}
	})
	return n
}

// isProduct reports whether the body is one short loop, with loads that the rows
// of a tile share and loads that its columns share.
func (t *tiling) isProduct(body ir.Block) bool {
	at := slices.IndexFunc(body, isLoop)
	if at < 0 || count(body, isLoop) > 1 || t.divergent[body[at]] {
		return false
	}
	inner := body[at].(*ir.Loop).Body
	loads := func(by spread) bool {
		return inner.Contains(func(s ir.Stmt) bool { return isLoad(s) && t.of(s.(*ir.Value)) == by })
	}
	carried := slices.DeleteFunc(inner.Vars(), func(v *ir.Var) bool { return t.vars[v] != t.axes })
	return loads(byRow) && loads(byColumn) && len(carried) <= 2 && inner.Size() <= maxProductStatements
}

// together visits the statements that the items run side by side.
func (t *tiling) together(b ir.Block, visit func(ir.Stmt)) {
	for _, s := range b {
		if t.divergent[s] {
			continue
		}
		visit(s)
		for _, inner := range ir.Blocks(s) {
			t.together(*inner, visit)
		}
	}
}

// alongRow reports whether the columns of a tile access consecutive elements, and
// how far those are from the items.
func (t *tiling) alongRow(indices []*ir.Value) (distance int, ok bool) {
	if len(indices) == 0 || t.axes == 0 {
		return 0, false
	}
	outer, last := indices[:len(indices)-1], indices[len(indices)-1]
	if last.Op == ir.Clamp || last.Op == ir.Wrap {
		last = last.Args[0]
	}
	axis, distance, ok := neighbour(last)
	return distance, ok && axis == t.dims-1 && !slices.ContainsFunc(outer, func(v *ir.Value) bool { return t.of(v)&byColumn != 0 })
}

// neighbour recognises the item's index on an axis plus a small distance.
func neighbour(v *ir.Value) (axis, distance int, ok bool) {
	const farthest = 64
	form, ok := ir.AffineOf(v)
	axis = slices.Index(form.Factors[:], 1)
	if !ok || axis < 0 || form.Const < -farthest || form.Const > farthest {
		return 0, 0, false
	}
	form.Factors[axis] = 0
	return axis, int(form.Const), form.Factors == [3]int64{}
}

func analyse(k *ir.Kernel, axes spread) *tiling {
	t := &tiling{
		dims: k.Dims, axes: axes, rows: 1, columns: 1,
		values: map[*ir.Value]spread{}, vars: map[*ir.Var]spread{}, divergent: map[ir.Stmt]bool{},
	}
	for _, v := range k.Body.Vars() {
		if v.Class == ir.Partial {
			t.vars[v] = axes
		}
	}
	for t.widen(k.Body, 0, map[*ir.Label]ir.Stmt{}) {
	}
	return t
}

// widen makes one pass towards the fixed point, and reports whether it changed
// anything. Everything in the block differs at least by floor.
func (t *tiling) widen(b ir.Block, floor spread, targets map[*ir.Label]ir.Stmt) (changed bool) {
	diverge := func(s ir.Stmt) {
		changed = changed || !t.divergent[s]
		t.divergent[s] = true
	}
	for _, s := range b {
		operands := spread(0)
		for _, v := range ir.Operands(s) {
			operands |= t.of(v)
		}
		switch s := s.(type) {
		case *ir.Value:
			t.values[s] = floor | operands | t.vars[s.Var]
		case *ir.Set:
			changed = changed || (floor|operands)&^t.vars[s.Var] != 0
			t.vars[s.Var] |= floor | operands
		case *ir.Loop:
			targets[s.Label] = s
		case *ir.Scope:
			targets[s.Label] = s
		case *ir.Break:
			if floor != 0 {
				diverge(targets[s.Label])
			}
		}
		for _, inner := range ir.Blocks(s) {
			if operands != 0 {
				diverge(s)
			}
			inside := floor
			if t.divergent[s] {
				inside = t.axes
			}
			changed = t.widen(*inner, inside, targets) || changed
		}
	}
	return changed
}

func (t *tiling) of(v *ir.Value) spread {
	if v.Op == ir.Index {
		return t.ofAxis(v.Axis)
	}
	return t.values[v]
}

func (t *tiling) ofAxis(axis int) spread { return t.axes & (1 << (t.dims - 1 - axis)) }

// The text that declares, selects and visits the copies of something.
func (s spread) shape() string     { return [...]string{"", "[C]", "[R]", "[R][C]"}[s] }
func (s spread) subscript() string { return [...]string{"", "[c]", "[r]", "[r][c]"}[s] }
func (s spread) each() string {
	return [...]string{"", "EACH(c, C)", "EACH(r, R)", "EACH(r, R) EACH(c, C)"}[s]
}
