package lower

import (
	"math"
	"math/bits"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

const (
	// maxShared leaves room for reductions in the 48 KiB that any GPU gives a block.
	maxShared = 40 << 10
	// maxPrivate is all the registers of a multiprocessor.
	maxPrivate = 256 << 10
)

// maxElements returns how many scalars a variable may have here.
func (l *lowerer) maxElements() int64 {
	if l.atGroupLevel() {
		return maxPrivate
	}
	return maxScalars
}

// A subscript is a variable with the index of one of its scalars.
type subscript struct {
	v     *ir.Var
	index *ir.Value
}

// An ownPath is the way to a place, if that starts with the item's own indices.
type ownPath struct {
	axes     int       // of the group that it has passed
	elements int       // of the arrays that it has passed, multiplied; 0 for any other way
	inner    *ir.Value // the index through the arrays inside the item's part
}

// complete reports whether the way has reached an item's own part of an array. That
// may lie in registers, so its scalars must be taken one by one.
func (o ownPath) complete() bool { return o.elements > 0 && o.axes == 2 }

// follow returns the way to an element of an array. Its index in the vars is whole.
func (l *lowerer) follow(array place, length int, index, whole *ir.Value) ownPath {
	if !l.inItem() {
		return ownPath{}
	}
	own := array.own
	if array.index == nil {
		own = ownPath{axes: 2 - l.group.dims, elements: 1, inner: l.Int(0)}
	}
	switch {
	case own.elements == 0:
		return ownPath{}
	case own.axes == 2:
		own.inner = l.Op(ir.Add, l.Op(ir.Mul, own.inner, l.Int(length)), index)
	case index == l.item(own.axes) && length == l.kernel.Group.Len(own.axes):
		own.axes++
	default:
		return ownPath{}
	}
	own.elements *= length
	for _, v := range array.vars {
		if own.axes == 2 && own.elements == v.Len {
			l.group.own[subscript{v, whole}] = own.inner
		}
	}
	return own
}

// clearLater zeroes an array of the group by a loop that placeMemory may replace.
func (l *lowerer) clearLater(v *ir.Var) {
	counter := &ir.Value{Op: ir.Counter, Type: ir.I64}
	clear := &ir.Set{Var: v, Index: counter, Value: l.Const(v.Type, 0)}
	loop := &ir.Loop{Label: &ir.Label{}, Counter: counter, From: l.Int(0), To: l.Int(v.Len), Body: ir.Block{clear}}
	l.group.clears[loop] = v
	l.Append(loop)
}

// placeMemory makes each variable that items change Private or Shared, and hands
// the group's own writes to such variables over to items.
func (l *lowerer) placeMemory(body ir.Block) ir.Block {
	if l.group == nil {
		return body
	}
	g, uses := l.group, map[*ir.Var][]ir.Stmt{}
	body.Walk(func(s ir.Stmt) {
		if loop, ok := s.(*ir.Loop); ok && g.written[g.clears[loop]] {
			loop.Body = nil
		} else if v := ir.VarOf(s); g.written[v] {
			uses[v] = append(uses[v], s)
		}
	})
	shared, private := 0, 0
	lanes := l.kernel.Group.Rows * ((l.kernel.Group.Columns + 15) &^ 15) // a CPU keeps whole vectors
	for _, v := range body.Vars() {
		l.pos = g.declared[v]
		switch size := max(v.Len, 1) * v.Type.Size(); {
		case !g.written[v] && v.Class == ir.Local && v.Len > maxScalars:
			l.refuse("%s has more than %d elements: let the items fill it, or put it in a buffer", v.Name, maxScalars)
		case !g.written[v]:
		case l.makePrivate(v, uses[v]):
			private += v.Len * max(v.Type.Size(), 4) * lanes
			if private > maxPrivate {
				l.refuse("with %s, the items' own arrays take more than %d KiB together: use smaller tiles", v.Name, maxPrivate>>10)
			}
		default:
			l.makeShared(v, uses[v])
			shared += (size + 15) &^ 15
			if shared > maxShared {
				l.refuse("with %s, the group has more than %d KiB of local memory: use smaller tiles", v.Name, maxShared>>10)
			}
		}
	}
	return l.delegate(body)
}

func (l *lowerer) makePrivate(v *ir.Var, uses []ir.Stmt) bool {
	own := func(s ir.Stmt) *ir.Value { return l.group.own[subscript{v, ir.Operands(s)[0]}] }
	for _, s := range uses {
		if value, ok := s.(*ir.Value); v.Len == 0 || ok && value.Op.Atomic() || own(s) == nil {
			return false
		}
	}
	for _, s := range uses {
		setIndex(s, own(s))
	}
	v.Class, v.Len = ir.Private, v.Len/l.kernel.Group.Size()
	return true
}

func (l *lowerer) makeShared(v *ir.Var, uses []ir.Stmt) {
	v.Class = ir.Shared
	if v.Len == 0 {
		v.Len = 1
		for _, s := range uses {
			setIndex(s, l.Int(0))
		}
	}
}

func setIndex(s ir.Stmt, index *ir.Value) {
	switch s := s.(type) {
	case *ir.Set:
		s.Index = index
	case *ir.Value:
		s.Args = append([]*ir.Value{index}, s.Args[min(len(s.Args), 1):]...)
	}
}

// delegate returns group-level code in which items do all writing to local memory.
func (l *lowerer) delegate(block ir.Block) ir.Block {
	setsShared := func(s ir.Stmt) bool {
		set, ok := s.(*ir.Set)
		return ok && set.Var.Class == ir.Shared
	}
	return l.Nested(func() {
		for i := 0; i < len(block); i++ {
			s := block[i]
			switch loop, _ := s.(*ir.Loop); {
			case setsShared(s):
				l.eachItem(1, func() {
					for l.Append(s); i+1 < len(block) && setsShared(block[i+1]); i++ {
						l.Append(block[i+1])
					}
				})
			case l.group.written[l.group.clears[loop]]:
				l.eachItem(l.kernel.Group.Size(), func() { l.clearTogether(l.group.clears[loop]) })
			case loop != nil && loop.Items:
				l.Append(s)
			default:
				for _, inner := range ir.Blocks(s) {
					*inner = l.delegate(*inner)
				}
				l.Append(s)
			}
		}
	})
}

// clearTogether zeroes an item's share of an array.
func (l *lowerer) clearTogether(v *ir.Var) {
	clear := func(index *ir.Value) { l.Append(&ir.Set{Var: v, Index: index, Value: l.Const(v.Type, 0)}) }
	const maxRegisters = 255
	switch {
	case v.Class != ir.Private:
		l.clearShared(v, clear)
	case v.Len > maxRegisters:
		l.countedLoop(&ir.Label{}, l.Int(0), l.Int(v.Len), clear)
	default:
		for i := range v.Len {
			clear(l.Int(i))
		}
	}
}

func (l *lowerer) clearShared(v *ir.Var, clear func(index *ir.Value)) {
	items := l.kernel.Group.Size()
	first := l.Op(ir.Add, l.Op(ir.Mul, l.item(0), l.Int(l.kernel.Group.Columns)), l.item(1))
	l.countedLoop(&ir.Label{}, l.Int(0), l.Int(v.Len/items), func(round *ir.Value) {
		clear(l.Op(ir.Add, l.Op(ir.Mul, round, l.Int(items)), first))
	})
	if rest := v.Len % items; rest > 0 {
		l.If(l.Op(ir.Lt, first, l.Int(rest)), func() { clear(l.Op(ir.Add, first, l.Int(v.Len-rest))) }, nil)
	}
}

// provedBelow reports whether an index of a group's kernel needs no check.
func (l *lowerer) provedBelow(index, length *ir.Value) bool {
	return l.group != nil && l.most(index, 0) < length.Bits
}

// most returns a bound on an I64 that is read as unsigned.
func (l *lowerer) most(v *ir.Value, depth int) uint64 {
	const unknown, maxDepth = math.MaxUint64, 10
	arg := func(i int) uint64 { return l.most(v.Args[i], depth+1) }
	switch {
	case v.Type != ir.I64 || depth > maxDepth:
	case v.Op == ir.Const:
		return v.Bits
	case v.Op == ir.Item:
		return uint64(l.kernel.Group.Len(v.Axis) - 1)
	case v.Op == ir.Counter:
		if bounds, ok := l.group.counted[v]; ok && l.most(bounds[0], depth+1) <= math.MaxInt64 {
			return max(min(l.most(bounds[1], depth+1), math.MaxInt64), 1) - 1
		}
	case v.Op == ir.Add:
		if sum, carry := bits.Add64(arg(0), arg(1), 0); carry == 0 {
			return sum
		}
	case v.Op == ir.Mul:
		if high, product := bits.Mul64(arg(0), arg(1)); high == 0 {
			return product
		}
	case v.Op == ir.And:
		return min(arg(0), arg(1))
	case v.Op == ir.Or || v.Op == ir.Xor:
		return 1<<bits.Len64(arg(0)|arg(1)) - 1
	case (v.Op == ir.Div || v.Op == ir.Rem) && v.Args[1].Op == ir.Const && int64(arg(1)) > 0 && arg(0) <= math.MaxInt64:
		if v.Op == ir.Rem {
			return arg(1) - 1
		}
		return arg(0) / arg(1)
	}
	return unknown
}
