// Package cpucode turns kernels into C.
//
// Most kernels are vectorised here, and not by the C compiler. Neighbouring items on the
// last axis are the lanes of a vector; values that are the same in all lanes stay scalar
// (shape.go), and branches that are not become masks (control.go). A cost model (way.go)
// may choose instead to run many vectors through each turn of a loop (blocks.go), or one
// item at a time (single.go). In every way the items are cut into patches over which each
// simple access is evenly spaced (stream.go, sweep.go), so edges, wrap-around and gaps cost
// nothing in between.
//
// A kernel's body is a macro with several copies. ANY takes any mask, step and
// view. The others are "plain", for neighbouring items: a short kernel has INNER,
// and a very short one also TAIL and perhaps HEAD, for the last and first vector of a row.
// A wide stencil has FRINGE, for single items at the ends of a row (fringe.go).
// INNER and HEAD are "quick", since all their lanes are active. A copy is "hot" if
// most items are expected to run in it, so that it is worth long code.
package cpucode

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/compiler/csource"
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
	//go:embed prelude/lanes.h
	lanes string
)

// A Compiled says what the C of one kernel needs from the runtime, and how it was made.
type Compiled struct {
	Params []abi.Param // what it needs in its argument block
	// Breadth is how many items a call should get at least, or 0 if a few vectors will do.
	Breadth int
	Notes   []Note
}

// Emit returns the C of some kernels. Compiled with LEVEL set to an abi.Level, it defines the function
//
//	int <symbol><level>(int kernel, char *block, const int64_t items[9])
func Emit(symbol string, kernels []*ir.Kernel) (source string, compiled []Compiled) {
	var all text
	functions, singles, walks := &library{written: map[string]bool{}}, "", ""
	for i, k := range kernels {
		e := newEmitter(k, functions)
		params := e.layOutParams()
		all.lines = append(all.lines, e.emit(i)...)
		compiled = append(compiled, Compiled{Params: params, Breadth: e.breadth(), Notes: e.notes})
		if e.way == oneByOne {
			singles = singlesPrelude
		}
		if len(e.walks) > 0 {
			walks = walksPrelude
		}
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
	prelude := vectors + memory + lanes + "#define SHARED INLINE\n" + abi.RulesSource + checks + singles + groupPrelude(kernels) + walks + windowPrelude(kernels)
	return csource.WithoutComments(prelude) + "\n" + strings.Join(slices.Concat(functions.lines, all.lines), "\n") + "\n", compiled
}

// An emitter writes one kernel.
type emitter struct {
	text
	*analysis
	kernel      *ir.Kernel
	library     *library
	names       names
	needed      map[*ir.Value]need
	gathered    []*ir.Value // the indices of loads from an array inside an element
	onHeap      []*ir.Var   // see placeArrays
	waits       []string    // the labels at which inactive lanes wait, innermost last
	labelSuffix string
	loopDepth   int // of the statement that is being written
	undefine    []string
	notes       []Note

	plan
	rowAxis int // along which the sweep runs: the last, or noAxis with work groups

	params                            map[*ir.Var]int // where each lies after the views
	paramsSize                        int
	paramsRead                        map[string]bool
	prologue                          text
	streams                           []*stream
	terms                             []*term
	wrapped                           map[string]bool        // the axes with a Wrap
	innerCopy, edgeCopies, fringeCopy bool                   // which plain copies there are
	plainIf                           []string               // when those may run
	checks                            []fieldChecks          // by field
	tested                            []quickTest            // in the blocks that are being written
	testedBefore                      []*ir.Touch            // see testEnds
	ofData                            map[*ir.Value]bool     // see fromData
	loops                             map[*ir.Value]*ir.Loop // by their counters
	walks                             map[*ir.Touch]*walk

	steady  map[*ir.Value]steadiness
	hoisted []*ir.Value
	once    text        // their definitions
	entries []*ir.Value // the loads from tables, in the blocks that are being written
	twinsIf []string    // when those tables are one
}

func newEmitter(k *ir.Kernel, functions *library) *emitter {
	return &emitter{
		kernel: k, library: functions, names: names{}, needed: map[*ir.Value]need{}, wrapped: map[string]bool{}, paramsRead: map[string]bool{},
		checks: make([]fieldChecks, len(k.Fields)), ofData: map[*ir.Value]bool{}, loops: map[*ir.Value]*ir.Loop{}, rowAxis: noAxis,
		steady: map[*ir.Value]steadiness{}, once: text{depth: 1},
	}
}

// planCopies gives plain copies to a body that does so little for each access that
// masks would slow it down. A long one takes long to compile, and gains nothing.
func (e *emitter) planCopies(body ir.Block) {
	const short, perAccess, wide = 150, 12, 10
	size, accesses := body.Size(), 0
	body.Walk(func(s ir.Stmt) {
		if v, ok := s.(*ir.Value); ok && v.Op == ir.Load {
			accesses++
		}
	})
	if e.way != inVectors {
		e.innerCopy = true
		return
	}
	e.sharings = e.findSharings(body)
	e.innerCopy = size <= short+perAccess*min(accesses, 40) || e.sharings != nil && size <= 8*short
	e.edgeCopies = size <= short
	e.fringeCopy = e.innerCopy && e.suitsFringeCopy(body) && (!e.edgeCopies || accesses >= wide && e.repeatable() != "0")
	if !e.innerCopy {
		e.sharings = nil
	}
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
	body := e.choose()
	e.labelSuffix, e.prologue.depth = "_##copy", 1
	e.planCopies(body)
	e.placeArrays(body)
	e.line("// %s", e.kernel.Name)
	e.macro("ITEMS(copy, active)", func() {
		e.line("enum { plain = copy != ANY, quick = copy == INNER || copy == HEAD, hot = plain || %d };", cBool(!e.innerCopy))
		e.line("const u64 step = plain ? 1 : stride, first = start + t * step;")
		if !e.single {
			e.line("vbool m = active;")
		}
		if e.way != inBlocks {
			e.moveSpans(body)
		}
		e.declare(body, ir.Local)
		e.block(body)
	})
	if e.byCompiler {
		e.straighten(body)
	}
	if e.sharings != nil {
		e.writeSharings(body)
	}
	if e.fringeCopy {
		e.writeFringeCopy(body)
	}
	e.function(number, body, e.sweep)
	e.explain(body)
	return append(append(e.lines, e.undefine...), "")
}

// macro defines one for the kernel's function alone.
func (e *emitter) macro(head string, inside func()) {
	before := len(e.lines)
	e.open("#define "+head+" ", inside)
	name, _, _ := strings.Cut(head, "(")
	e.lines, e.undefine = append(e.lines[:before], strings.Join(e.lines[before:], " \\\n")), append(e.undefine, "#undef "+name)
}

// function writes the kernel's function around the loops that run its items.
func (e *emitter) function(number int, body ir.Block, loops func()) {
	inside := func() {
		e.line("const view *views = (const view *)block;")
		e.line("const char *params = block + %d * sizeof(view);", len(e.kernel.Fields))
		e.lines = append(e.lines, e.prologue.lines...)
		e.declare(body, ir.Table)
		for _, f := range e.kernel.Fields {
			e.begin(f)
		}
		e.lines = append(e.lines, e.once.lines...)
		if e.twinsIf != nil {
			e.line("enum { twins = 0 };")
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
		e.open(e.attributes()+signature(number), inside)
	}
}

func signature(number int) string {
	return fmt.Sprintf("APART int kernel%d(char *block, items range) ", number)
}
