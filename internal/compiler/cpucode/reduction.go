package cpucode

import (
	"fmt"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// begin declares a field's view, and the partial results of a scalar reduction.
func (e *emitter) begin(f *ir.Field) {
	e.line("view %s = views[%d]; // %s", viewOf(f), f.Index, f.Path)
	switch {
	case f.Dims > 0:
		e.line("from_zero(&%s, %d, %d);", viewOf(f), f.Dims, f.ElemSize)
	case f.Kind == ir.ExactSum:
		for part := range f.Parts {
			if id, _ := sumPart(f, part); e.single {
				e.line("staged sum%s;", id)
				e.line("u64 terms%s = start_staged(&sum%[1]s);", id)
			} else {
				e.line("exact sum%s = {splat_f64(0), splat_f64(0)};", id)
			}
		}
	case f.Kind == ir.Folded:
		for _, part := range f.Fold.Parts {
			identity := e.vector(part.Identity)
			if e.single {
				identity = e.scalar(part.Identity)
			}
			e.line("%s %s = %s;", e.typeOf(part.Partial), e.variable(part.Partial), identity)
		}
	}
}

// sumPart returns how the names of the variables of one part of an exact sum end,
// and the address of that part's accumulator.
func sumPart(f *ir.Field, part int) (id, state string) {
	if part == 0 {
		return fmt.Sprint(f.Index), viewOf(f) + ".data"
	}
	return fmt.Sprintf("%d_%d", f.Index, part), fmt.Sprintf("%s.data + %d", viewOf(f), f.PartOffset(part))
}

func (e *emitter) accumulate(s *ir.Accumulate) {
	id, state := sumPart(s.Field, s.Part)
	if e.single {
		e.line("terms%s = stage(&sum%[1]s, terms%[1]s, %s, %s);", id, state, e.scalar(s.Value))
		return
	}
	t := s.Value.Type
	e.line("sum%s = accumulate_%s(sum%[1]s, %[3]s, %s);", id, t, state, e.masked(s.Value, fmt.Sprintf("splat_%s(0)", t)))
}

// finish adds the partial results of a scalar reduction to its state.
func (e *emitter) finish(f *ir.Field) {
	for part := range f.Parts {
		if id, state := sumPart(f, part); e.single {
			e.line("finish_staged(&sum%s, terms%[1]s, %s);", id, state)
		} else {
			e.line("finish(sum%s, %s);", id, state)
		}
	}
	if f.Kind == ir.Folded {
		e.merge(f)
	}
}

func (e *emitter) merge(f *ir.Field) {
	body, head := e.analysis, "EACH(l) "
	if body.single {
		head = ""
	}
	e.analysis, e.labelSuffix = analyse(f.Fold.Merge, noAxis), ""
	defer func() { e.analysis = body }()
	e.findNeeded(f.Fold.Merge)
	state := func(part ir.FoldPart) string {
		return fmt.Sprintf("AT(%s, %s.data + %d)", stored(part.Mem), viewOf(f), part.Offset)
	}
	e.open(head, func() {
		for _, part := range f.Fold.Parts {
			t, partial := held(part.Mem), e.variable(part.Partial)
			switch {
			case body.single:
			case part.Mem == ir.Bool:
				partial = fmt.Sprintf("bits(%s) >> l & 1", partial)
			default:
				partial = fmt.Sprintf("({ v%s copy = %s; LANE(%[1]s, copy, l); })", t, partial)
			}
			e.line("%s %s = %s, %s = %s;", t, e.variable(part.Left), state(part), e.variable(part.Right), partial)
		}
		e.declare(f.Fold.Merge, ir.Table)
		e.declare(f.Fold.Merge, ir.Local)
		e.block(f.Fold.Merge)
		for _, part := range f.Fold.Parts {
			e.line("%s = %s;", state(part), e.variable(part.Left))
		}
	})
}
