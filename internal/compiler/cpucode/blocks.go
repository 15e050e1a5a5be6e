package cpucode

import (
	"iter"
	"maps"
	"slices"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// An item that loops down a column, as in a tridiagonal solve or a matrix product, would take
// its vector through memory against the grain, one cache line from each row. So the loops are
// exchanged: a block of several hundred items takes each turn together.
//
// The control flow that all items share stays outside. Each stretch of statements between it
// becomes an ir.Loop with Items set, which goes through the vectors of the block. A variable
// that several stretches use has a place for each vector.

// exchangePays reports whether all items share a loop in which neighbours move neighbouring
// elements, and those are other elements in each turn.
func (e *emitter) exchangePays(body ir.Block) (pays bool) {
	const most = 500 // statements: a longer body would take too long to compile twice
	hinders := func(s ir.Stmt) bool {
		v, _ := s.(*ir.Value)
		return v != nil && v.Op == ir.Near || ir.VarOf(s) != nil && ir.VarOf(s).Class == ir.Local && ir.VarOf(s).Len > 0
	}
	walkNested(body, nil, func(s ir.Stmt, around []nest) {
		p, moves := partOf(s)
		inShared := slices.IndexFunc(around, func(n nest) bool { _, loop := n.owner.(*ir.Loop); return loop })
		if !moves || inShared < 0 || e.anySplits(around[:inShared+1]) || len(p.index) != p.field.Dims || len(p.index) == 0 {
			return
		}
		last, _ := unmoved(p.index[len(p.index)-1])
		changes := slices.ContainsFunc(p.index, func(index *ir.Value) bool { return !isOfItem(index, 0) })
		pays = pays || changes && e.shape(last) == linear && e.widest(p.index[:len(p.index)-1]...) == uniform
	})
	return pays && body.Size() <= most && !body.Contains(hinders)
}

// jam makes each turn of a short inner loop do the work of several, so that the block's
// variables go to memory and back less often.
func (e *emitter) jam(body ir.Block) ir.Block {
	const turns, short = 4, 12
	var r ir.Rewriter
	r.CopyLoop = func(loop *ir.Loop) bool {
		isControl := func(s ir.Stmt) bool { return ir.Blocks(s) != nil }
		if loop.Counter == nil || e.splits[loop] || loop.Body.Size() > short || slices.ContainsFunc(loop.Body, isControl) || loop.Body.Ends() {
			return false
		}
		count := func(from, to *ir.Value, inside func(counter *ir.Value)) {
			counter := &ir.Value{Op: ir.Counter, Type: ir.I64}
			r.Forget(loop.Body)
			r.Append(&ir.Loop{Label: new(*loop.Label), Counter: counter, From: from, To: to, Body: r.Apart(loop.Body, func() { inside(counter) })})
		}
		once := func(counter *ir.Value) {
			r.Bind(loop.Counter, counter)
			r.Copy(loop.Body)
		}
		from, to := r.Of(loop.From), r.Of(loop.To)
		rounds := r.Convert(ir.I64, r.Op(ir.Div, r.Convert(ir.U64, r.Op(ir.Sub, to, from)), r.Const(ir.U64, turns)))
		rounds = r.Op(ir.Select, r.Op(ir.Lt, from, to), rounds, r.Int(0))
		after := func(rounds *ir.Value) *ir.Value { return r.Op(ir.Add, from, r.Op(ir.Mul, rounds, r.Int(turns))) }
		count(r.Int(0), rounds, func(round *ir.Value) {
			for turn := range turns {
				once(r.Op(ir.Add, after(round), r.Int(turn)))
			}
		})
		count(after(rounds), to, once)
		return true
	}
	return ir.Optimise(r.Rewrite(body))
}

// An exchanger moves the statements of a body into loops over the vectors of a block.
type exchanger struct {
	*analysis
	home    map[*ir.Value]*stretch // of the values that stand in one, and not outside
	carried map[*ir.Value]*ir.Var  // takes a value from its stretch to later ones
}

// A stretch is the statements between two pieces of shared control flow.
type stretch struct {
	loop   ir.Loop
	copies map[*ir.Value]*ir.Value // what it has in place of the values of other stretches
}

// exchange changes a body in place, and returns it.
func exchange(body ir.Block, a *analysis) ir.Block {
	x := &exchanger{a, map[*ir.Value]*stretch{}, map[*ir.Value]*ir.Var{}}
	return x.shared(body)
}

// shared exchanges a block that all items run.
func (x *exchanger) shared(block ir.Block) (out ir.Block) {
	var open *stretch
	var sets ir.Block // of uniform variables: they happen once, after the open stretch
	outside := func(s ir.Stmt) {
		x.bringIn(s, &out, nil, map[*ir.Value]*ir.Value{})
		out = append(out, s)
	}
	end := func() {
		if open != nil {
			out = append(out, &open.loop)
		}
		for _, set := range sets {
			outside(set)
		}
		open, sets = nil, nil
	}
	for _, s := range block {
		if (ir.Block{s}).Contains(func(s ir.Stmt) bool { return ir.VarOf(s) != nil && slices.Contains(sets.Vars(), ir.VarOf(s)) }) {
			end()
		}
		v, isValue := s.(*ir.Value)
		set, isSet := s.(*ir.Set)
		_, isBreak := s.(*ir.Break)
		switch {
		case isValue && x.shape(v) == uniform && v.Op != ir.Load && (v.Op == ir.Quotient || !slices.ContainsFunc(v.Args, x.inStretch)):
			out = append(out, s)
		case isSet && !x.isVector(set.Var):
			sets = append(sets, s)
		case isBreak, ir.IsFault(s), ir.Blocks(s) != nil && !x.splits[s]:
			end()
			outside(s)
			for _, inner := range ir.Blocks(s) {
				*inner = x.shared(*inner)
			}
		default:
			if open == nil {
				open = &stretch{ir.Loop{Label: &ir.Label{Name: "vectors"}, Items: true}, map[*ir.Value]*ir.Value{}}
			}
			ir.Block{s}.Walk(func(s ir.Stmt) { x.bringIn(s, &open.loop.Body, open, open.copies) })
			open.loop.Body = append(open.loop.Body, s)
			if isValue {
				x.home[v] = open
			}
		}
	}
	end()
	return out
}

func (x *exchanger) inStretch(v *ir.Value) bool { return x.home[v] != nil }

// bringIn makes the operands of a statement visible at the end of a block, which is that of
// the stretch here, or outside all stretches if that is nil.
func (x *exchanger) bringIn(s ir.Stmt, block *ir.Block, here *stretch, copies map[*ir.Value]*ir.Value) {
	var visible func(v *ir.Value) *ir.Value
	visible = func(v *ir.Value) *ir.Value {
		from := x.home[v]
		switch {
		case from == nil || from == here:
			return v
		case copies[v] != nil:
			return copies[v]
		case x.shape(v) == linear || x.shape(v) == varying && (v.Op == ir.Clamp || v.Op == ir.Wrap):
			// In a variable it would no longer be known to be evenly spaced.
			copies[v] = new(*v)
			ir.MapOperands(copies[v], visible)
		default:
			if x.carried[v] == nil {
				x.carried[v] = &ir.Var{Name: "carried", Type: v.Type}
				from.loop.Body = append(from.loop.Body, &ir.Set{Var: x.carried[v], Value: v})
			}
			copies[v] = &ir.Value{Op: ir.Get, Type: v.Type, Var: x.carried[v]}
		}
		x.shapes[copies[v]], x.home[copies[v]] = x.shape(v), here
		*block = append(*block, copies[v])
		return copies[v]
	}
	ir.MapOperands(s, visible)
}

// splitsReduction reports whether several stretches use one partial result. All vectors of a block
// share that, so each must be done with it before the next one reads it.
func splitsReduction(exchanged ir.Block) bool {
	for v := range usedAcrossStretches(exchanged) {
		if v.Class == ir.Partial {
			return true
		}
	}
	return false
}

// usedAcrossStretches yields, once, each variable that several stretches use.
func usedAcrossStretches(exchanged ir.Block) iter.Seq[*ir.Var] {
	uses := map[*ir.Var]int{}
	exchanged.Walk(func(s ir.Stmt) {
		if stretch := ir.ItemLoop(s); stretch != nil {
			for _, v := range stretch.Body.Vars() {
				uses[v]++
			}
		}
	})
	maps.DeleteFunc(uses, func(_ *ir.Var, stretches int) bool { return stretches == 1 })
	return maps.Keys(uses)
}

// planBlocks finds the variables of an exchanged body that need a place for each vector, and
// makes the block as long as lets them stay in the cache.
func (e *emitter) planBlocks(body ir.Block) {
	const cache, least, most = 16 << 10, 64, 512
	bytes := 1
	e.perVector = map[*ir.Var]bool{}
	for v := range usedAcrossStretches(body) {
		if v.Class == ir.Local && e.isVector(v) {
			e.perVector[v], bytes = true, bytes+max(v.Type.Size(), 4)
		}
	}
	e.blockItems = min(max(cache/bytes/least, 1)*least, most)
}

// eachVector writes a stretch.
func (e *emitter) eachVector(stretch *ir.Loop) {
	e.open("for (u64 vector = 0, t0 = t; vector < vectors; vector++) ", func() {
		e.line("const u64 t = t0 + vector * W, first = start + t * step;")
		e.line("vbool m = active;")
		e.moveSpans(stretch.Body)
		e.block(stretch.Body)
	})
}

// breadth returns how many items a call needs for its blocks or strips to pay.
func (e *emitter) breadth() int {
	const strips = 1 << 17 // several rows of a large grid
	if e.inStrips() {
		return strips
	}
	if e.kernel.LongItems && e.way == oneByOne {
		return 1
	}
	return e.blockItems
}
