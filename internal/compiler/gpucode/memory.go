package gpucode

import (
	"fmt"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// The IR loads and stores one scalar at a time, and the vendors' compilers do
// not merge such accesses. So this file does: across the scalars of an element,
// the columns of a tile, and the steps of a product loop.

func memoryType(t ir.Type) ir.Type {
	if t == ir.Bool {
		return ir.U8
	}
	return t
}

// address returns text for where an element lies.
func (e *emitter) address(f *ir.Field, indices []*ir.Value) string {
	switch {
	case len(indices) == 0:
		return fmt.Sprint("field", f.Index)
	case e.staged != nil && slices.Contains(e.staged.fields, f) && indices[0] == e.staged.loop.Counter:
		return fmt.Sprintf("((const char *)chunk%d + at * %d)", f.Index, f.ElemSize)
	case e.isConfined(f, indices):
		return e.addressAt(f, e.confined(f, indices))
	}
	return e.addressInRow(f, indices, e.ref(indices[len(indices)-1]))
}

// addressInRow is address with other text for the last index.
func (e *emitter) addressInRow(f *ir.Field, indices []*ir.Value, last string) string {
	return e.addressAt(f, append(e.refs(indices[:len(indices)-1]), last))
}

func (e *emitter) addressAt(f *ir.Field, texts []string) string {
	if e.mayHaveOwner(f) {
		return fmt.Sprintf("at%d(p, check, field%[1]d, %s)", f.Index, strings.Join(texts, ", "))
	}
	return fmt.Sprintf("at%d(p, field%[1]d, %s)", f.Index, strings.Join(texts, ", "))
}

func (e *emitter) scalarAddress(f *ir.Field, where []*ir.Value, offset int) string {
	indices, inside := f.Split(where)
	switch {
	case inside != nil:
		return fmt.Sprintf("(%s + %s + %d)", e.address(f, indices), e.ref(inside), offset)
	case offset == 0:
		return e.address(f, indices)
	}
	return fmt.Sprintf("(%s + %d)", e.address(f, indices), offset)
}

func (e *emitter) load(v *ir.Value) string {
	defer delete(e.nearby, v)
	return e.nearby[v] + fmt.Sprintf("*(const %s *)%s", memoryType(v.Mem), e.scalarAddress(v.Field, v.Args, v.Offset))
}

func (e *emitter) store(s *ir.Store) {
	address, value := e.scalarAddress(s.Field, s.Index, s.Offset), e.ref(s.Value)
	switch {
	case !s.Add:
		e.line("*(%s *)%s = (%[1]s)%[3]s;", memoryType(s.Mem), address, value)
	case s.Mem.Float():
		e.line("add_float(%s, %s);", address, value)
	case e.device.Fields[s.Field.Index].Bins > 0:
		e.line("bins%d.add(%s, (%s)%s);", s.Field.Index, address, s.Mem, value)
	default:
		e.line("add_integer(%s, (%s)%s);", address, s.Mem, value)
	}
}

// maxElement is the size in bytes of the largest element that moves as a whole.
const maxElement = 64

// In a longer kernel, such as a ray tracer, wide loads of elements have made NVRTC
// many times slower, and made it spill registers.
const maxWideLoadStatements = 400

// movesWhole reports whether an element is worth moving as scalars of one type.
func movesWhole(f *ir.Field, t ir.Type) bool {
	return f.Dims > 0 && f.ElemSize <= maxElement && alignment(f.ElemSize) > t.Size()
}

// loadElement merges the loads of one element with which a block starts.
func (e *emitter) loadElement(b ir.Block) {
	first, _ := b[0].(*ir.Value)
	if !isLoad(b[0]) || indexesElement(first) || e.known[first] != "" || e.nearby[first] != "" || !movesWhole(first.Field, first.Mem) {
		return
	}
	var loads []*ir.Value
	for _, s := range b {
		v, ok := s.(*ir.Value)
		if !ok {
			break
		}
		if v.Op == ir.Load && v.Field == first.Field && v.Mem == first.Mem && slices.Equal(v.Args, first.Args) {
			loads = append(loads, v)
		}
	}
	if len(loads) < 2 {
		return
	}
	name, size := e.fresh("element"), first.Mem.Size()
	t, address := memoryType(first.Mem), e.address(first.Field, first.Args)
	if e.k.Body.Size() <= maxWideLoadStatements {
		e.line("const auto %s = *(const Element<%s, %d> *)%s;", name, t, first.Field.ElemSize/size, address)
	} else {
		e.line("const struct { const %s *at; } %s = {(const %[1]s *)%[3]s};", t, name, address)
	}
	for _, v := range loads {
		e.known[v] = fmt.Sprintf("%s.at[%d]", name, v.Offset/size)
	}
}

// loadRows fetches the elements under a tile's rows for the loads that run along
// them. A load at a distance takes only its ends from memory.
func (e *emitter) loadRows(statements ir.Block) {
	rows := map[string]string{}
	for _, s := range statements {
		f, indices := accessOf(s)
		distance, along := e.tiling.alongRow(indices)
		if !along || !isLoad(s) || f.ElemSize > maxElement || max(distance, -distance) >= e.tiling.columns {
			continue
		}
		v, last := s.(*ir.Value), indices[len(indices)-1]
		scalars, word := f.ElemSize/v.Mem.Size(), v.Offset/v.Mem.Size()
		n, bytes := fmt.Sprint("C * ", scalars), f.ElemSize*e.tiling.columns
		switch {
		case distance == 0:
			from := "x"
			if last.Op == ir.Clamp || last.Op == ir.Wrap {
				from = fmt.Sprintf("%s_near(x, 0, C, %s)", last.Op, length(last.Field, last.Axis))
			}
			e.known[v] = fmt.Sprintf("%s.at[c * %d + %d]", e.fetchRow(rows, v, "", n, from), scalars, word)
		case alignment(bytes) == bytes:
			// Part of this row may be outside the region. That is safe only in one aligned access.
			row := e.fetchRow(rows, v, "if (ALIGNED && C > 1) ", n, "x")
			e.nearby[v] = fmt.Sprintf("ALIGNED && c%+d >= 0 && c%+[1]d < C ? %s.at[(c%+[1]d) * %[3]d + %d] : ", distance, row, scalars, word)
		}
	}
}

// loadSteps fetches, for the loads that a product loop's counter runs along, the
// elements of several steps.
func (e *emitter) loadSteps(loop *ir.Loop) {
	rows := map[string]string{}
	for _, s := range loop.Body {
		f, indices := accessOf(s)
		if !isLoad(s) || f.Kind != ir.Read || len(indices) == 0 || f.ElemSize > 16 || indices[len(indices)-1] != loop.Counter {
			continue
		}
		if v := s.(*ir.Value); e.tiling.of(v)&byColumn == 0 && !slices.ContainsFunc(indices[:len(indices)-1], func(i *ir.Value) bool { return !i.Free() }) {
			scalars := f.ElemSize / v.Mem.Size()
			row := e.fetchRow(rows, v, "", fmt.Sprint(productUnroll*scalars), "first")
			e.known[v] = fmt.Sprintf("%s.at[u * %d + %d]", row, scalars, v.Offset/v.Mem.Size())
		}
	}
}

// fetchRow loads a run of scalars from the row of a load, unless it is among
// those fetched already, and returns its name.
func (e *emitter) fetchRow(fetched map[string]string, v *ir.Value, guard, scalars, from string) string {
	row := fmt.Sprintf("Row<%s, %s>", memoryType(v.Mem), scalars)
	text := fmt.Sprintf("*(const %s *)%s", row, e.addressInRow(v.Field, v.Args, from))
	if fetched[guard+text] == "" {
		name, by := e.fresh("row"), e.tiling.of(v)&byRow
		e.line("%s %s%s;", row, name, by.shape())
		e.line("%s%s = %s;", guard, strings.TrimSpace(by.each()+" "+name+by.subscript()), text)
		fetched[guard+text] = name + by.subscript()
		e.device.Fields[v.Field.Index].Aligned = true
	}
	return fetched[guard+text]
}

// storeTogether merges the stores with which a block starts, if they set a whole
// element, and says how many they were.
func (e *emitter) storeTogether(b ir.Block) int {
	first, ok := b[0].(*ir.Store)
	if !ok || first.Add || indexesElement(first) || first.Field.ElemSize > maxElement {
		return 0
	}
	f, t, n := first.Field, memoryType(first.Mem), first.Field.ElemSize/first.Mem.Size()
	var values []string
	for i, s := range b[:min(n, len(b))] {
		if s, ok := s.(*ir.Store); ok && s.Field == f && s.Mem == first.Mem && s.Offset == i*t.Size() && slices.Equal(s.Index, first.Index) {
			values = append(values, fmt.Sprintf("(%s)%s", t, e.ref(s.Value)))
		}
	}
	distance, along := e.tiling.alongRow(first.Index)
	switch {
	case len(values) < n:
		return 0
	case along && distance == 0 && !e.oneItem:
		e.line("%s{", strings.TrimLeft((e.tiling.axes&byRow).each()+" ", " "))
		e.line("Row<%s, C * %d> row;", t, n)
		for i, value := range values {
			e.line("EACH(c, C) row.at[c * %d + %d] = %s;", n, i, value)
		}
		e.line("*(decltype(row) *)%s = row;", e.addressInRow(f, first.Index, "x"))
		e.line("}")
		e.device.Fields[f.Index].Aligned = true
	case movesWhole(f, t) && e.spreadOf(first) == 0:
		e.line("*(Element<%s, %d> *)%s = {{%s}};", t, n, e.address(f, first.Index), strings.Join(values, ", "))
	default:
		return 0
	}
	return n
}
