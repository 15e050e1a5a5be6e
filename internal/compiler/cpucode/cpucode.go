// Package cpucode turns kernels into vectorised C.
//
// It does not leave vectorising to the C compiler. Neighbouring items on the last
// axis are the lanes of a vector; values that are the same in all lanes stay
// scalar (shape.go), and branches that are not become masks (control.go). The
// items are cut into patches over which every simple access is evenly spaced
// (stream.go, sweep.go), so edges, wrap-around and gaps cost nothing in between.
//
// A kernel's body is a macro with several copies. ANY takes any mask, step and
// view. The others are "plain", for neighbouring items: a short kernel has INNER,
// and a short stencil also HEAD and TAIL for the first and last vector of a row.
// INNER and HEAD are "quick", since all their lanes are active.
package cpucode

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/compiler/ir"
	"github.com/celerity-go/celerity/internal/device/abi"
)

var (
	//go:embed prelude/vectors.h
	vectors string
	//go:embed prelude/memory.h
	memory string
	//go:embed prelude/checks.h
	checks string
)

// Emit returns the C of some kernels, and what each needs in its argument block.
// Compiled with LEVEL set to an abi.Level, it defines the function
//
//	int <symbol><level>(int kernel, char *block, const int64_t items[9])
func Emit(symbol string, kernels []*ir.Kernel) (source string, params [][]abi.Param) {
	var all text
	functions := &library{written: map[string]bool{}}
	for i, k := range kernels {
		e := newEmitter(k, functions)
		params = append(params, e.layOutParams())
		all.lines = append(all.lines, e.emit(i)...)
	}
	all.line("#define JOINED(a, b) a##b")
	all.line("#define ENTRY(level) JOINED(%s, level)", symbol)
	all.open("int ENTRY(LEVEL)(int kernel, char *block, const int64_t *range) ", func() {
		for i := range kernels {
			all.line("if (kernel == %d) return kernel%[1]d(block, *(const items *)range);", i)
		}
		all.line("return 0;")
	})
	all.line("\n#if LEVEL > 0 && defined(__clang__)\n#pragma clang attribute pop\n#endif")
	prelude := vectors + memory + "\n#define SHARED INLINE\n" + abi.RulesSource + "\n" + checks + groupPrelude(kernels) + windowPrelude(kernels)
	return prelude + "\n" + strings.Join(slices.Concat(functions.lines, all.lines), "\n") + "\n", params
}

// An emitter writes one kernel.
type emitter struct {
	text
	*analysis
	kernel      *ir.Kernel
	library     *library
	names       names
	needed      map[*ir.Value]bool
	gathered    []*ir.Value // the indices of loads from an array inside an element
	onHeap      []*ir.Var   // see placeArrays
	waits       []string    // the labels at which inactive lanes wait, innermost last
	labelSuffix string

	params                map[*ir.Var]int // where each lies after the views
	paramsSize            int
	paramsRead            map[string]bool
	prologue              text
	streams               []*stream
	terms                 []*term
	wrapped               map[string]bool    // the axes with a Wrap
	innerCopy, edgeCopies bool               // which plain copies there are
	plainIf               []string           // when those may run
	checks                []fieldChecks      // by field
	ofData                map[*ir.Value]bool // see fromData
}

func newEmitter(k *ir.Kernel, functions *library) *emitter {
	return &emitter{
		kernel: k, library: functions, names: names{}, needed: map[*ir.Value]bool{}, wrapped: map[string]bool{}, paramsRead: map[string]bool{},
		checks: make([]fieldChecks, len(k.Fields)), ofData: map[*ir.Value]bool{},
	}
}

// planCopies gives plain copies to a body that does so little for each access that
// masks would slow it down. A long one takes long to compile, and gains nothing.
func (e *emitter) planCopies(body ir.Block) {
	const short, perAccess = 150, 12
	size, accesses := body.Size(), 0
	body.Walk(func(s ir.Stmt) {
		if v, ok := s.(*ir.Value); ok && v.Op == ir.Load {
			accesses++
		}
	})
	e.innerCopy = size <= short+perAccess*min(accesses, 40)
	e.edgeCopies = size <= short && slices.ContainsFunc(e.terms, func(t *term) bool { return t.side != "" })
}

func (e *emitter) layOutParams() (runs []abi.Param) {
	e.params = map[*ir.Var]int{}
	size := 0
	for _, v := range e.kernel.Params() {
		e.params[v] = size
		for _, offset := range v.Offsets {
			if last := len(runs) - 1; last < 0 || runs[last].From+runs[last].Size != offset {
				runs = append(runs, abi.Param{From: offset, To: size})
			}
			runs[len(runs)-1].Size += v.Type.Size()
			size += v.Type.Size()
		}
	}
	e.paramsSize = size
	return runs
}

// emit returns the lines of the kernel's macro and function.
func (e *emitter) emit(number int) []string {
	if e.kernel.Group.Size() > 0 {
		return e.emitGroups(number)
	}
	body := prepare(e.kernel)
	e.analysis, e.labelSuffix, e.prologue.depth = analyse(body, e.kernel.Dims-1), "_##copy", 1
	e.findNeeded(body)
	e.planCopies(body)
	e.placeArrays(body)
	e.open("#define ITEMS(copy, active) ", func() {
		e.line("enum { plain = copy != ANY, quick = copy == INNER || copy == HEAD };")
		e.line("const u64 step = plain ? 1 : stride, first = start + t * step;")
		e.line("vbool m = active;")
		e.moveSpans(body)
		e.declare(body, ir.Local)
		e.block(body)
	})
	macro := strings.Join(e.lines, " \\\n")
	e.lines = []string{"// " + e.kernel.Name, macro}
	e.function(number, body, e.sweep)
	return append(e.lines, "#undef ITEMS", "")
}

// function writes the kernel's function around the loops that run its items.
func (e *emitter) function(number int, body ir.Block, loops func()) {
	inside := func() {
		e.line("const char *params = block + %d * sizeof(view);", len(e.kernel.Fields))
		e.lines = append(e.lines, e.prologue.lines...)
		e.declare(body, ir.Table)
		for _, f := range e.kernel.Fields {
			e.begin(f)
		}
		e.beginChecks()
		e.withTerms(loops)
		for _, f := range e.kernel.Fields {
			e.finish(f)
		}
		e.line("return 0;")
	}
	if e.onHeap != nil {
		e.withHeap(number, inside)
	} else {
		e.open(signature(number), inside)
	}
}

func signature(number int) string {
	return fmt.Sprintf("APART int kernel%d(char *block, items range) ", number)
}

func (e *emitter) begin(f *ir.Field) {
	e.line("view %s = ((const view *)block)[%d]; // %s", viewOf(f), f.Index, f.Path)
	switch {
	case f.Dims > 0:
		e.line("%s.stride = 1;", axisOf(f, f.Dims-1))
	case f.Kind == ir.ExactSum:
		e.line("exact sum%d = {splat_f64(0), splat_f64(0)};", f.Index)
	case f.Kind == ir.Folded:
		for _, part := range f.Fold.Parts {
			e.line("v%s %s = %s;", lanesOf(part.Mem), e.variable(part.Partial), e.vector(part.Identity))
		}
	}
}

// finish adds the lanes of a scalar reduction to its state.
func (e *emitter) finish(f *ir.Field) {
	if f.Kind == ir.ExactSum {
		e.line("finish(sum%d, %s.data);", f.Index, viewOf(f))
	}
	if f.Kind != ir.Folded {
		return
	}
	e.analysis, e.labelSuffix = analyse(f.Fold.Merge, noAxis), ""
	e.findNeeded(f.Fold.Merge)
	state := func(part ir.FoldPart) string {
		return fmt.Sprintf("AT(%s, %s.data + %d)", stored(part.Mem), viewOf(f), part.Offset)
	}
	e.open("EACH(l) ", func() {
		for _, part := range f.Fold.Parts {
			t, partial := held(part.Mem), e.variable(part.Partial)
			lane := fmt.Sprintf("({ v%s copy = %s; LANE(%[1]s, copy, l); })", t, partial)
			if part.Mem == ir.Bool {
				lane = fmt.Sprintf("bits(%s) >> l & 1", partial)
			}
			e.line("%s %s = %s, %s = %s;", t, e.variable(part.Left), state(part), e.variable(part.Right), lane)
		}
		e.declare(f.Fold.Merge, ir.Table)
		e.declare(f.Fold.Merge, ir.Local)
		e.block(f.Fold.Merge)
		for _, part := range f.Fold.Parts {
			e.line("%s = %s;", state(part), e.variable(part.Left))
		}
	})
}
