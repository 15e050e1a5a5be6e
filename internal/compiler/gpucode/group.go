package gpucode

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// In a kernel with work groups, every thread of a block runs the group's own code,
// with the same result, so all of them reach every barrier.

//go:embed groups.cu
var groupPrelude string

func hasGroups(k *ir.Kernel) bool { return k.Group.Size() > 0 }

// blockSize returns the threads of a group. Reductions need whole warps.
func blockSize(k *ir.Kernel) int {
	const widestWarp = 64
	if reducesToScalar(k) {
		return (k.Group.Size() + widestWarp - 1) &^ (widestWarp - 1)
	}
	return k.Group.Size()
}

func (e *emitter) groupEntry() {
	const maxPrivate, residentThreads = 320, 512
	private, blocks := 0, 1
	for _, v := range e.allVars(ir.Private) {
		private += v.Len * v.Type.Size()
	}
	if private <= maxPrivate {
		blocks = min(max(residentThreads/e.device.Group, 1), 8)
	}
	e.line("GROUP_ENTRY(%d, %d) %s(%s) {", e.device.Group, blocks, e.device.Entry, e.parameter())
	e.line("Thread thread;")
	e.startReductions()
	e.line("%s_groups(thread, p);", map[bool]string{true: "sweep", false: "visit"}[e.device.Sweeps])
	e.finishReductions()
	e.line("}")
	e.reductionEntries()
}

func mayFail(s ir.Stmt) bool {
	_, faults := s.(*ir.Fault)
	store, stores := s.(*ir.Store)
	return faults || isTouch(s) || stores && store.Add && store.Mem.Float()
}

func (e *emitter) groupBody(body ir.Block) {
	for _, v := range slices.Concat(e.allVars(ir.Shared), e.allVars(ir.Private)) {
		e.vars[v] = e.fresh("w")
		e.line("%s%s %s[%d];", map[ir.Class]string{ir.Shared: "alignas(16) __shared__ "}[v.Class], v.Type, e.vars[v], v.Len)
	}
	if body.Contains(func(s ir.Stmt) bool { return ir.ItemLoop(s) != nil && ir.ItemLoop(s).Body.Contains(mayFail) }) {
		// An item that fails leaves the number of its loop. A mere flag could stop a
		// thread that is slow to leave the barrier before.
		e.line("__shared__ volatile u64 failed;")
		e.line("u64 phase = 0;")
		e.line("if (threadIdx.x == 0) failed = 0;")
		e.line("__syncthreads();")
	}
	e.block(body)
}

// groupReads reports whether code outside item loops has a value that matches.
func groupReads(block ir.Block, match func(*ir.Value) bool) bool {
	return slices.ContainsFunc(block, func(s ir.Stmt) bool {
		if v, ok := s.(*ir.Value); ok {
			return match(v)
		}
		return ir.ItemLoop(s) == nil && slices.ContainsFunc(ir.Blocks(s), func(b *ir.Block) bool { return groupReads(*b, match) })
	})
}

func (e *emitter) itemLoop(loop *ir.Loop) {
	// No item may change what a slower thread has yet to read for the group.
	switch {
	case groupReads(e.k.Body, func(v *ir.Value) bool {
		return v.Op == ir.Get && v.Var.Class == ir.Shared || v.Op == ir.Load && v.Field.Kind != ir.Read
	}):
		e.line("__syncthreads();")
	case groupReads(e.k.Body, func(v *ir.Value) bool { return v.Op == ir.Load }):
		e.line("if (ALIASED) __syncthreads();")
	}
	fails := loop.Body.Contains(mayFail)
	e.itemEnd = e.fresh("barrier")
	if fails {
		e.line("phase++;")
	}
	if items := int(loop.To.Bits); items < e.device.Group {
		e.line("if (threadIdx.x < %d) {", items)
	} else {
		e.line("{")
	}
	e.block(loop.Body)
	e.line("}")
	if fails {
		e.line("%s:;", e.itemEnd)
	}
	e.line("__syncthreads();")
	e.itemEnd = ""
	if fails {
		e.line("if (failed == phase) return __syncthreads();")
	}
}

// failure returns the statement that ends an item with a fault.
func (e *emitter) failure(site int) string { return e.leave(fmt.Sprintf("fail(p.h, %d); ", site)) }

// leave returns the statement that ends a failed item, after some last ones.
func (e *emitter) leave(last string) string {
	if e.itemEnd != "" {
		return fmt.Sprintf("{ %sfailed = phase; goto %s; }", last, e.itemEnd)
	}
	return fmt.Sprintf("{ %sreturn; }", last)
}

func (e *emitter) groupExpression(v *ir.Value) string {
	switch g := e.k.Group; {
	case v.Op.Atomic():
		name := strings.Replace(v.Op.String(), "atomic", "atomic_", 1)
		return fmt.Sprintf("%s(&%s, (%s)%s)", name, e.variable(v.Var, v.Args[0]), v.Type, e.ref(v.Args[1]))
	case v.Axis == 0:
		return fmt.Sprintf("(idx)(threadIdx.x / %du)", g.Columns)
	default:
		return fmt.Sprintf("(idx)(threadIdx.x %% %du)", g.Columns)
	}
}

// sharedElement adds the terms of an index to the array's address one by one, with
// those last that are constants once loops are unrolled. From a plain index, the
// vendors' compilers would work out each address anew.
func (e *emitter) sharedElement(v *ir.Var, index *ir.Value) string {
	var steady, counted string
	var constant int64
	var add func(term *ir.Value, factor int64, depth int)
	add = func(term *ir.Value, factor int64, depth int) {
		const maxDepth, maxFactor = 8, 1 << 16
		bounds, small := e.small.of(term)
		splits := small && depth < maxDepth && bounds.size() < maxFactor && max(factor, -factor) < maxFactor
		switch {
		case term.Op == ir.Const:
			constant += factor * int64(term.Bits)
		case term.Op == ir.Add && splits:
			add(term.Args[0], factor, depth+1)
			add(term.Args[1], factor, depth+1)
		case term.Op == ir.Mul && splits && term.Args[1].Op == ir.Const:
			add(term.Args[0], factor*int64(term.Args[1].Bits), depth+1)
		case term.Op == ir.Counter:
			counted += fmt.Sprintf(" + %s * %d", e.ref(term), factor)
		default:
			steady += fmt.Sprintf(" + %s * %d", e.ref(term), factor)
		}
	}
	add(index, 1, 0)
	return fmt.Sprintf("(%s%s%s)[%d]", e.vars[v], steady, counted, constant)
}

// unrollInItem says how far to unroll an item's loop with constant bounds: wholly
// if it has to be for a Private array to stay in registers, and otherwise as far
// as suits the instruction cache.
func (e *emitter) unrollInItem(loop *ir.Loop) {
	const budget, maxTrips = 3000, 32
	trips := int(loop.To.Bits - loop.From.Bits)
	indexed := loop.Body.Contains(func(s ir.Stmt) bool {
		v := ir.VarOf(s)
		return v != nil && (v.Class == ir.Private || isLocalArray(v)) && v.Len > 0 && ir.Operands(s)[0].Op != ir.Const
	})
	times := 1
	for 2*times <= min(trips, maxTrips) && 2*times*loop.Body.Size() <= budget {
		times *= 2
	}
	if indexed && trips <= maxTrips {
		e.line("#pragma unroll")
	} else if !loop.Body.Contains(isLoop) {
		e.line("#pragma unroll %d", times)
	}
}

// deriveInGroup bounds the arithmetic by which items find their elements.
func (s smallInts) deriveInGroup(v *ir.Value, g ir.Group) {
	if v.Op == ir.Item {
		s.bounds[v] = interval{0, int64(g.Len(v.Axis) - 1)}
	}
	if v.Op == ir.Div && v.Args[1].Op == ir.Const && s.has(v) && int64(v.Args[1].Bits) > 0 {
		a, _ := s.of(v.Args[0])
		s.bounds[v] = interval{a.lo / int64(v.Args[1].Bits), a.hi / int64(v.Args[1].Bits)}
	}
}
