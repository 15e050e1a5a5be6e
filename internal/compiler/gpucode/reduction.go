package gpucode

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/celerity-go/celerity/internal/compiler/ir"
	"github.com/celerity-go/celerity/internal/device/abi"
)

func (e *emitter) folded() []*ir.Field {
	return slices.DeleteFunc(slices.Clone(e.k.Fields), func(f *ir.Field) bool { return f.Kind != ir.Folded })
}

// A member is one scalar of the struct Partial.
type member struct {
	ir.FoldPart
	name  string
	state string // where it lies in the reduction's state
}

// partial writes the struct that holds a thread's share of all folded reductions.
func (e *emitter) partial() {
	own := [...]string{0: "partial", byColumn: "partials[c]", byColumn | byRow: "partials[r * C + c]"}[e.tiling.axes]
	var members []member
	for _, f := range e.folded() {
		for _, part := range f.Fold.Parts {
			name := e.fresh("part")
			e.vars[part.Partial], e.vars[part.Left], e.vars[part.Right] = own+"."+name, name, "right."+name
			members = append(members, member{part, name, fmt.Sprintf("*(%s *)(p.view[%d].base + %d)", memoryType(part.Mem), f.Index, part.Offset)})
		}
	}
	slices.SortStableFunc(members, func(a, b member) int { return cmp.Compare(b.Mem.Wide().Size(), a.Mem.Wide().Size()) })
	each := func(heading string, text func(member) string) {
		e.line("DEVICE void %s {", heading)
		for _, m := range members {
			e.line("%s;", text(m))
		}
		e.line("}")
	}
	e.line("struct alignas(8) Partial {")
	for _, m := range members {
		e.line("%s %s;", m.Mem.Wide(), m.name)
		e.device.Partial += m.Mem.Wide().Size()
	}
	e.device.Partial = max((e.device.Partial+7)&^7, 8)
	each("reset()", func(m member) string { return m.name + " = " + e.ref(m.Identity) })
	each("load(const Params &p)", func(m member) string { return m.name + " = " + m.state })
	each("store(const Params &p)", func(m member) string { return m.state + " = " + m.name })
	e.line("DEVICE void merge(const Params &p, const Partial &right) {")
	for _, f := range e.folded() {
		e.locals(f.Fold.Merge)
		e.block(f.Fold.Merge)
	}
	e.line("}")
	e.line("};\n")
}

// foldingTile writes a body that gives each item of a tile a partial result of its
// own. The first carries on the thread's.
func (e *emitter) foldingTile(body ir.Block) {
	e.line("Partial partials[R * C];")
	e.line("EACH(i, R * C) partials[i].reset();")
	e.line("partials[0] = partial;")
	e.block(body)
	e.line("partial = partials[0];")
	e.line("EACH(i, R * C - 1) partial.merge(p, partials[i + 1]);")
}

// blockBins is how many Bins a block has for all its sums. At 8 KiB, shared memory does
// not limit the blocks of an NVIDIA multiprocessor.
const blockBins = 2048

// shareBins divides the bins among the integer array sums. A block must then run many
// items, so that few sums go on to global memory. Work groups keep shared memory to themselves.
func (e *emitter) shareBins() {
	binned := slices.DeleteFunc(slices.Clone(e.k.Fields), func(f *ir.Field) bool {
		return hasGroups(e.k) || !e.k.Body.Contains(func(s ir.Stmt) bool {
			store, ok := s.(*ir.Store)
			return ok && store.Field == f && store.Add && !store.Mem.Float()
		})
	})
	for _, f := range binned {
		e.device.Fields[f.Index].Bins, e.device.Sweeps = blockBins/len(binned), true
	}
}

// sumName names a thread's ExactSum for one part of a field.
func sumName(f *ir.Field, part int) string { return fmt.Sprintf("sum%d_%d", f.Index, part) }

func (e *emitter) startReductions() {
	if has(e.k, ir.Folded) {
		e.line("thread.partial.reset();")
	}
	for _, f := range e.k.Fields {
		for part := range f.Parts {
			e.line("__shared__ u64 shared_%s[ACCUMULATOR];", sumName(f, part))
			e.line("thread.%s.start(shared_%[1]s);", sumName(f, part))
		}
		if bins := e.device.Fields[f.Index].Bins; bins > 0 {
			e.line("__shared__ u32 shared_bins%d[%d];", f.Index, bins)
			e.line("thread.bins%d.start(shared_bins%[1]d, p.binned%[1]d);", f.Index)
		}
	}
}

func (e *emitter) finishReductions() {
	if has(e.k, ir.Folded) {
		e.line("leave_partial(thread.partial, p);")
	}
	for _, f := range e.k.Fields {
		for part := range f.Parts {
			e.line("thread.%s.finish((u64 *)(p.view[%d].base + %d), (int)p.h.lanes);", sumName(f, part), f.Index, f.PartOffset(part))
		}
		if e.device.Fields[f.Index].Bins > 0 {
			e.line("thread.bins%d.finish();", f.Index)
		}
	}
}

// reductionEntries writes the dispatches that come before and after the items.
func (e *emitter) reductionEntries() {
	entry := func(suffix string, lines []string) {
		if len(lines) == 0 {
			return
		}
		e.line("\nENTRY %s%s(const Params p) {", e.device.Entry, suffix)
		for _, text := range lines {
			e.line("%s", text)
		}
		e.line("}")
	}
	var clears, settles []string
	for i, f := range e.device.Fields {
		if f.Slots > 0 {
			clears = append(clears, fmt.Sprintf("clear_cells(p.h.scratch, p.cells%d);", i))
			settles = append(settles, fmt.Sprintf("settle_cells<f%d>(p.h.scratch, p.cells%d);", 8*f.Size, i))
		}
	}
	entry(abi.ClearSuffix, clears)
	entry(abi.SettleSuffix, settles)
	if has(e.k, ir.Folded) {
		entry(abi.FinishSuffix, []string{"finish_partials<Partial>(p);"})
	}
}
