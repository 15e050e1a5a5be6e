package gpucode

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/compiler/ir"
	"github.com/celerity-go/celerity/internal/device/abi"
	"github.com/celerity-go/celerity/internal/model/reduce"
)

var notIdentifier = regexp.MustCompile(`[^A-Za-z0-9]+`)

// describe fills in what the planner must know of the kernel's shape.
func (e *emitter) describe() {
	k, d := e.k, &e.device
	d.Entry = "kernel_" + strings.Trim(notIdentifier.ReplaceAllString(k.Name, "_"), "_")
	d.Rows, d.Columns, d.Sweeps = e.tiling.rows, e.tiling.columns, reducesToScalar(k)
	d.Group = blockSize(k)
	for _, f := range k.Fields {
		d.Fields = append(d.Fields, abi.DeviceField{Dims: f.Dims, Size: f.ElemSize})
	}
	k.Body.Walk(func(s ir.Stmt) {
		if store, ok := s.(*ir.Store); ok && store.Add && store.Mem.Float() && !store.Field.Windows {
			d.Fields[store.Field.Index].Slots = reduce.WindowSize / 8
		}
	})
	e.shareBins()
}

// alignment returns what every element of an allocation is aligned to.
func alignment(size int) int { return max(min(size&-size, 16), 1) }

func (e *emitter) section() {
	e.params()
	e.tables()
	for _, f := range e.k.Fields {
		if f.Dims > 0 {
			e.addressFunction(f)
		}
	}
	if has(e.k, ir.Folded) {
		e.partial()
	}
	e.thread()
	e.entries()
}

// allVars returns the variables of the body and of the reductions' operators.
func (e *emitter) allVars(class ir.Class) []*ir.Var {
	all := slices.Clone(e.k.Body)
	for _, f := range e.folded() {
		all = append(all, f.Fold.Merge...)
	}
	return slices.DeleteFunc(all.Vars(), func(v *ir.Var) bool { return v.Class != class })
}

// params writes the struct that abi's planner fills in.
func (e *emitter) params() {
	e.line("struct Params {")
	e.line("Header h;")
	if len(e.k.Fields) > 0 {
		e.line("View view[%d];", len(e.k.Fields))
	}
	for i, f := range e.device.Fields {
		if f.Slots > 0 {
			e.line("Cells cells%d;", i)
		} else if f.Bins > 0 {
			e.line("Binned binned%d;", i)
		}
	}
	params, size := e.allVars(ir.Param), 0
	slices.SortStableFunc(params, func(a, b *ir.Var) int { return cmp.Compare(b.Type.Size(), a.Type.Size()) })
	for _, v := range params {
		name := e.fresh("arg")
		e.vars[v] = "p." + name
		e.line("%s %s%s;", v.Type, name, arrayShape(v))
		for _, from := range v.Offsets {
			e.copyParam(abi.Param{From: from, To: size, Size: v.Type.Size()})
			size += v.Type.Size()
		}
		if e.small.params[v] {
			e.device.SmallParams = append(e.device.SmallParams, v.Offsets[0])
		}
	}
	if len(e.k.Fields) > 0 {
		e.line("#if GAPS")
		e.line("Gaps gaps[%d];", len(e.k.Fields))
		e.line("#endif")
	}
	if e.checked {
		e.checksInParams(size)
	}
	e.line("};\n")
}

func (e *emitter) copyParam(p abi.Param) {
	runs := e.device.Params
	if n := len(runs); n > 0 && runs[n-1].From+runs[n-1].Size == p.From {
		runs[n-1].Size += p.Size
		return
	}
	e.device.Params = append(runs, p)
}

func arrayShape(v *ir.Var) string {
	if v.Len == 0 {
		return ""
	}
	return fmt.Sprintf("[%d]", v.Len)
}

func (e *emitter) tables() {
	for _, v := range e.allVars(ir.Table) {
		t := v.Type
		if t.Float() {
			t = unsigned(t)
		}
		e.vars[v] = e.fresh("table")
		e.line("static __device__ const %s %s[] = {", t, e.vars[v])
		for row := range slices.Chunk(v.Bits, 8) {
			var texts []string
			for _, bits := range row {
				texts = append(texts, constant(t.Wide(), bits))
			}
			e.line("%s,", strings.Join(texts, ", "))
		}
		e.line("};\n")
	}
}

func pointerType(f *ir.Field) string {
	if f.Kind == ir.Read {
		return "const char *"
	}
	return "char *"
}

func (e *emitter) addressFunction(f *ir.Field) {
	described, size := e.device.Fields[f.Index], f.ElemSize
	if described.Slots > 0 {
		size = 8 * described.Slots
	}
	indices, row, field := []string{"i", "j", "k"}[:f.Dims], "0", fmt.Sprint(f.Index)
	if e.mayHaveOwner(f) {
		e.line("DEVICE const char *at%d(const Params &p, const Checker &check, const char *base, idx %s) {", f.Index, strings.Join(indices, ", idx "))
		e.line("const int field = source(check, %d, %d, %s);", f.Index, f.Dims, strings.Join(indices, ", "))
		e.line("if (field != %d) base = p.view[field].base;", f.Index)
		field = "field"
	} else {
		e.line("DEVICE %sat%d(const Params &p, %[1]sbase, idx %[3]s) {", pointerType(f), f.Index, strings.Join(indices, ", idx "))
	}
	if f.Dims > 1 {
		row = fmt.Sprintf("row_of(p, %s, %s)", field, strings.Join(indices[:f.Dims-1], ", "))
	}
	e.line("return element<%d>(p, %s, base, %s, %d, %s);", size, field, row, f.Dims-1, indices[f.Dims-1])
	e.line("}\n")
}

func (e *emitter) mayHaveOwner(f *ir.Field) bool { return e.checked && f.Kind == ir.Read }

// thread writes the type that the prelude's visit and sweep drive.
func (e *emitter) thread() {
	e.line("struct Thread {")
	e.line("enum { DIMS = %d, ROWS = %d, COLUMNS = %d, STAGES = %d };", e.k.Dims, e.tiling.rows, e.tiling.columns, len(e.stages))
	if has(e.k, ir.Folded) {
		e.line("Partial partial;")
	}
	var pointers, bases string
	for _, f := range e.k.Fields {
		base := fmt.Sprintf("p.view[%d].base", f.Index)
		switch {
		case f.Kind == ir.ExactSum:
			for part := range f.Parts {
				e.line("ExactSum %s;", sumName(f, part))
			}
			continue
		case f.Kind == ir.Folded:
			continue
		case e.device.Fields[f.Index].Slots > 0:
			base = "p.h.scratch + (i64)" + base
		case e.device.Fields[f.Index].Bins > 0:
			e.line("Bins<u%d> bins%d;", 8*f.ElemSize, f.Index)
		}
		// A restricted pointer would let accesses move across a barrier.
		restrict := map[bool]string{true: "RESTRICT "}[f.Kind == ir.Read || f.Kind != ir.ArraySum && !hasGroups(e.k)]
		pointers, bases = fmt.Sprintf("%s, %s%sfield%d", pointers, pointerType(f), restrict, f.Index), bases+", "+base
	}
	const heading = "template <int R, int C> DEVICE void %s(const Params &p, idx x, idx y, idx z, bool live%s) {"
	e.line("")
	e.line(heading, "items", pointers)
	if e.checked {
		e.beginChecks()
	}
	e.locals(e.k.Body)
	switch {
	case hasGroups(e.k):
		e.groupBody(e.k.Body)
	case len(e.stages) > 0:
		e.stagedBody(e.k.Body)
	case e.tiling.axes != 0 && has(e.k, ir.Folded):
		e.foldingTile(e.k.Body)
	default:
		e.block(e.k.Body)
	}
	e.line("}\n")
	e.line(heading, "tile", "")
	e.line("items<R, C>(p, x, y, z, live%s);", bases)
	e.line("}")
	e.line("};\n")
}

func (e *emitter) locals(body ir.Block) {
	for _, v := range body.Vars() {
		if v.Class == ir.Local {
			name, by := e.fresh("w"), e.tiling.vars[v]
			e.vars[v] = name + by.subscript()
			e.line("%s %s%s%s;", v.Type, name, by.shape(), arrayShape(v))
		}
	}
}

func (e *emitter) entries() {
	if hasGroups(e.k) {
		e.groupEntry()
		return
	}
	roomy := reducesToScalar(e.k) || e.k.Body.Contains(func(s ir.Stmt) bool { loop, ok := s.(*ir.Loop); return ok && e.runsInBatches(loop) })
	e.line("%sENTRY %s(%s) {", map[bool]string{true: "ROOMY_"}[roomy], e.device.Entry, e.parameter())
	e.line("Thread thread;")
	e.startReductions()
	e.line("%s(thread, p);", map[bool]string{true: "sweep", false: "visit"}[e.device.Sweeps])
	e.finishReductions()
	e.line("}")
	e.reductionEntries()
}
