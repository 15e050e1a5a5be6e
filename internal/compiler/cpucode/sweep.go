package cpucode

import (
	"fmt"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// sweep writes the loops over a kernel's items: planes, bands of rows in a plane,
// runs of columns, and then the rows of one patch. A stencil has one run, and
// three bands in a plane. The loop over runs is outermost if it can be.
func (e *emitter) sweep() {
	e.line("const u64 stride = range.step[%d], count = items_on(&range, %[1]d);", e.rowAxis)
	e.line("const int is_plain = %s;", strings.Join(append([]string{"COPIES", "stride == 1"}, e.plainIf...), " && "))
	if len(e.streams) > 0 && e.way == inVectors {
		e.line("const int is_large = %s;", e.isLarge())
	}
	e.declareSharings()
	if e.kernel.Dims > 1 && (e.ordered() || e.anyTerm(func(t *term) bool { return t.mixed })) {
		e.bands(func() { e.runs(e.patch) })
	} else {
		e.runs(func() { e.bands(e.patch) })
	}
}

func (e *emitter) anyTerm(match func(*term) bool) bool { return slices.ContainsFunc(e.terms, match) }

// ordered reports whether the order of the items, or which lane each has, could
// change the result of a reduction.
func (e *emitter) ordered() bool {
	return slices.ContainsFunc(e.kernel.Fields, func(f *ir.Field) bool { return f.Kind == ir.Folded || f.Kind == ir.ArraySum })
}

func (e *emitter) bands(inside func()) {
	band := func() {
		for _, t := range e.terms {
			if !t.inRun {
				e.line("const u64 %s = %s;", t.name, t.value)
			}
		}
		inside()
	}
	plane := func() {
		axis, rows := e.rowAxis-1, "below"
		if e.anyTerm(func(t *term) bool { return t.endsBand }) {
			rows = "below > 0"
		}
		e.line("const u64 row_step = range.step[%d];", axis)
		head := "for (u64 top = range.lo[%d], below = items_on(&range, %[1]d), rows; (rows = %s); below -= rows, top += rows * row_step) "
		e.open(fmt.Sprintf(head, axis, rows), func() {
			e.line("u64 i%d = top;", axis)
			band()
		})
	}
	switch e.kernel.Dims {
	case 1:
		band()
	case 2:
		plane()
	default:
		e.open("for (u64 i0 = range.lo[0]; (i64)i0 < range.hi[0]; i0 += range.step[0]) ", plane)
	}
}

// stripItems is the length of the runs of a kernel that reads or writes down columns. The
// cache lines that one row of such a strip brings in are still there for the next.
const stripItems = 64

func (e *emitter) inStrips() bool {
	return !e.ordered() && slices.ContainsFunc(e.streams, func(s *stream) bool { return s.transposed })
}

// runs works out, for each run of n items, all that its rows have in common.
func (e *emitter) runs(inside func()) {
	most := "todo"
	if e.inStrips() {
		most = fmt.Sprintf("least(todo, %d)", stripItems)
	}
	e.open(fmt.Sprintf("for (u64 start = range.lo[%d], todo = count, n; (n = %s); todo -= n, start += n * stride) ", e.rowAxis, most), func() {
		from, to := "0", "n" // the items that are in no fringe
		for _, t := range e.terms {
			switch {
			case t.side != "":
				e.line("fringe %sf;", t.name)
				e.line("const u64 %s = along_%s%s, &%[1]sf);", t.name, t.side, strings.TrimSuffix(strings.TrimPrefix(t.value, "along"), ")"))
			case t.inRun:
				e.line("const u64 %s = %s;", t.name, t.value)
			}
			switch t.side {
			case low:
				from = fmt.Sprintf("most(%s, %sf.at)", from, t.name)
			case high:
				to = fmt.Sprintf("least(%s, %sf.at)", to, t.name)
			}
		}
		e.line("const int run_is_plain = %s;", e.runIsPlain())
		if !e.single && !e.mayJoinRows() {
			e.line("const cuts cut = cut_run(run_is_plain, %s, %s, n, %s, %s);", from, to, e.repeatable(), e.singly())
		}
		for _, t := range e.terms {
			switch t.side {
			case low:
				e.line("const vbool %sm = lanes_below(%[1]sf.at);", t.name)
			case high:
				e.line("const vbool %sm = ~lanes_below(%[1]sf.at - cut.tail);", t.name)
			}
		}
		inside()
	})
}

// runIsPlain returns the condition under which a run may use the plain copies: every stream
// keeps its usual distance from its leader.
func (e *emitter) runIsPlain() string {
	conditions := []string{"is_plain"}
	for _, s := range e.streams {
		if s.leader == nil {
			continue
		}
		if kept := fmt.Sprintf("%s - %s == (u64)%d", s.last, s.leader.last, s.column-s.leader.column); !slices.Contains(conditions, kept) {
			conditions = append(conditions, kept)
		}
	}
	return strings.Join(conditions, " && ")
}

// repeatable returns the condition under which an item that runs twice leaves the same result:
// it reduces nothing, and no memory that it writes is read.
func (e *emitter) repeatable() string {
	conditions := []string{"1"}
	for _, written := range e.kernel.Fields {
		if written.Kind != ir.Read && written.Kind != ir.Write || !e.innerCopy {
			return "0"
		}
		for _, read := range e.kernel.Fields {
			if written.Kind == ir.Write && read.Kind == ir.Read && read.ElemSize == written.ElemSize {
				conditions = append(conditions, fmt.Sprintf("views[%d].data != views[%d].data", read.Index, written.Index))
			}
		}
	}
	return strings.Join(conditions, " && ")
}

func (e *emitter) patch() {
	next := []string{fmt.Sprintf("i%d += row_step", e.rowAxis-1)}
	for _, s := range e.streams {
		if s.leader != nil {
			continue
		}
		e.line("char *%s = %s;", s.name, s.start)
		e.line("const u64 %ss = %s;", s.name, s.stride)
		if s.pitch != "" {
			next = append(next, fmt.Sprintf("%s += row_step * (%s)", s.name, s.pitch))
		}
	}
	if e.kernel.Dims == 1 {
		e.row()
		return
	}
	if e.ordered() {
		e.line("if (n < count) rows = 1;")
	}
	eachRow := func(rows string) {
		e.open(fmt.Sprintf("for (u64 i%d = top, left = %s; left; left--, %s) ", e.rowAxis-1, rows, strings.Join(next, ", ")), e.row)
	}
	if !e.mayJoinRows() {
		eachRow("rows")
		return
	}
	adjoin := []string{"run_is_plain"}
	for _, s := range e.streams {
		if s.leader == nil {
			adjoin = append(adjoin, fmt.Sprintf("row_step * (%s) == n * %ss", s.pitch, s.name))
		}
	}
	e.line("const u64 joined = %s ? rows : 1, in_all = n * joined;", strings.Join(adjoin, " && "))
	e.open("", func() {
		e.line("const u64 n = in_all;")
		if !e.single {
			e.line("const cuts cut = cut_run(run_is_plain, 0, n, n, %s, 0);", e.repeatable())
		}
		eachRow("rows - joined + 1")
	})
}

// mayJoinRows reports whether the rows of a patch can run as one long row, if they follow each other
// in memory. That is so if a plain copy learns of its row and column only through its streams.
func (e *emitter) mayJoinRows() bool {
	for v, where := range e.needed {
		if v.Op == ir.Index && v.Axis >= e.rowAxis-1 && where == inEvery {
			return false
		}
	}
	return e.kernel.Dims > 1 && len(e.streams) > 0 && !e.ordered() && e.colour == nil &&
		!e.hasFringes() &&
		!slices.ContainsFunc(e.checks, func(c fieldChecks) bool { return c.inLine }) &&
		!slices.ContainsFunc(e.streams, func(s *stream) bool { return s.pitch == "" })
}

func (e *emitter) row() {
	switch {
	case e.single:
		e.itemByItem()
	case e.fringeCopy:
		e.rowWithFringeCopy()
	default:
		e.vectorsOfRow()
	}
}

// vectorsOfRow covers the items up to n: a few to reach an aligned address, the vectors of the low
// fringes, whole vectors, and the rest.
func (e *emitter) vectorsOfRow() {
	if e.way == inBlocks {
		e.line("const u64 vectors = 1;")
	}
	e.line("u64 t = cut.begin, few = %s;", e.misalignment())
	edges := "!few"
	if e.fringeCopy {
		edges += " && !" + e.singly()
	}
	if e.edgeCopies && e.anyTerm(func(t *term) bool { return t.side == low }) {
		e.open("if (cut.head && "+edges+") ", func() {
			e.line("ITEMS(HEAD, ALL)")
			e.line("t = W;")
		})
	}
	e.open("for (; t < n; t += few, few = 0) ", func() {
		if e.innerCopy {
			e.open("if (cut.overlaps || (!few && t >= cut.from)) while (t < cut.until) ", func() {
				e.innerVectors()
				e.line("if (few) t = cut.begin + few, few = 0;")
				e.line("if (t >= cut.until && t < n && cut.overlaps) t = n - W;")
			})
		}
		if e.edgeCopies {
			e.open("if (t == cut.tail && "+edges+") ", func() {
				e.line("ITEMS(TAIL, cut.tail_lanes)")
				e.line("break;")
			})
		}
		e.line("if (t == n) break;")
		e.line("if (!few) few = least(n - t, W);")
		e.line("ITEMS(ANY, mask((1 << few) - 1))")
	})
}

// innerVectors runs whole vectors in a loop that does nothing else. In a large
// buffer it runs just a few, after a prefetch.
func (e *emitter) innerVectors() {
	if e.way == inBlocks {
		e.line("const u64 vectors = least((cut.until - t + W - 1) / W, %d / W);", e.blockItems)
		e.line("ITEMS(INNER, ALL)")
		e.line("t += vectors * W;")
		return
	}
	if e.sharings != nil {
		e.sharingVectors()
		return
	}
	e.line("u64 end = few ? 0 : cut.until;")
	if len(e.streams) > 0 {
		e.open("if (is_large) ", func() {
			e.prefetch()
			e.line("end = least(end, t + %d);", e.prefetched())
		})
	}
	e.wholeVectors()
}

func (e *emitter) wholeVectors() {
	e.open("do ", func() {
		e.line("ITEMS(INNER, ALL)")
		e.line("t += W;")
	})
	e.line("while (t < end);")
}

// misalignment returns how many items lie before the first aligned vector of the
// chief stream.
func (e *emitter) misalignment() string {
	if e.ordered() || len(e.streams) == 0 || e.way == inBlocks {
		return "0"
	}
	s := e.streams[max(slices.IndexFunc(e.streams, func(s *stream) bool { return s.stores }), 0)]
	if size := s.field.ElemSize; size != 4 && size != 8 {
		return "0"
	}
	return fmt.Sprintf("%ss == %d ? (-(uintptr_t)(%s + %[2]d * t) & cut.align) / %[2]d : 0", s.name, s.field.ElemSize, s.first())
}
