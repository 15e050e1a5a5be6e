package gpucode

import (
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// A stage is a loop in which every item reads the same elements in the same
// order, as in a sum over all pairs. The threads of a block fetch them together,
// a chunk at a time, into shared memory.
type stage struct {
	loop   *ir.Loop
	fields []*ir.Field
	chunk  int
}

const (
	stageBytes  = 8192
	maxStages   = 4
	stageUnroll = 8
)

// findStages looks only at outermost loops that no item leaves early, since
// every thread of a block must reach each barrier.
func findStages(k *ir.Kernel, small smallInts) map[*ir.Loop]*stage {
	stages := map[*ir.Loop]*stage{}
	if len(k.Faults) > 0 || has(k, ir.ArraySum) {
		return stages
	}
	shared := func(v *ir.Value) bool {
		b, ok := small.of(v)
		return ok && v.Free() && v.Op != ir.Index && b.size() < 1<<30
	}
	for _, s := range k.Body {
		loop, ok := s.(*ir.Loop)
		if !ok || loop.Counter == nil || !shared(loop.From) || !shared(loop.To) || loop.Body.Leaves(loop.Label) {
			continue
		}
		st, size := &stage{loop: loop}, 0
		loop.Body.Walk(func(s ir.Stmt) {
			if field, _ := accessOf(s); st.covers(s) && !slices.Contains(st.fields, field) {
				st.fields, size = append(st.fields, field), size+field.ElemSize
			}
		})
		if size > 0 && size <= stageBytes/stageUnroll/4 && len(stages) < maxStages {
			st.chunk = min(1<<(bits.Len(uint(stageBytes/size))-1), 512)
			stages[loop] = st
		}
	}
	return stages
}

func (st *stage) covers(s ir.Stmt) bool {
	field, indices := accessOf(s)
	return len(indices) == 1 && indices[0] == st.loop.Counter && field.Kind == ir.Read
}

// exceptions returns the comparisons of the counter with the item's index, such
// as the one that keeps a body from attracting itself. Most chunks hold no such case.
func (st *stage) exceptions() (found []*ir.Value) {
	st.loop.Body.Walk(func(s ir.Stmt) {
		if v, ok := s.(*ir.Value); ok && (v.Op == ir.Eq || v.Op == ir.Ne) && st.comparedIndex(v) != nil {
			found = append(found, v)
		}
	})
	return found
}

func (st *stage) comparedIndex(v *ir.Value) *ir.Value {
	for i, arg := range v.Args {
		if arg.Op == ir.Index && v.Args[1-i] == st.loop.Counter {
			return arg
		}
	}
	return nil
}

// stagedBody writes a body with stages. Threads without an item only help to fetch.
func (e *emitter) stagedBody(body ir.Block) {
	for len(body) > 0 {
		n := slices.IndexFunc(body, func(s ir.Stmt) bool {
			loop, _ := s.(*ir.Loop)
			return e.stages[loop] != nil
		})
		switch n {
		case 0:
			e.line("#if TILED")
			e.stagedLoop(e.stages[body[0].(*ir.Loop)])
			e.line("#else")
			e.statement(body[0])
			e.line("#endif")
			n = 1
		case -1:
			n = len(body)
			fallthrough
		default:
			e.run(body[:n], "if (live)", 0)
		}
		body = body[n:]
	}
}

func (e *emitter) stagedLoop(st *stage) {
	to := e.ref(st.loop.To)
	e.line("for (idx first = %s; first < %s; first += %d) {", e.ref(st.loop.From), to, st.chunk)
	e.line("const int n = %[1]s - first < %[2]d ? (int)(%[1]s - first) : %[2]d;", to, st.chunk)
	e.line("__syncthreads();")
	for _, f := range st.fields {
		align := alignment(f.ElemSize)
		word := map[int]string{1: "u8", 2: "u16", 4: "u32", 8: "u64", 16: "Element<u32, 4>"}[align]
		e.line("__shared__ %s chunk%d[%d];", word, f.Index, st.chunk*f.ElemSize/align)
		e.line("stage<%s, %d>((char *)chunk%d, field%[3]d, first, n, p.view[%[3]d].len[0]);", word, f.ElemSize/align, f.Index)
		e.device.Fields[f.Index].Staged = true
	}
	e.line("__syncthreads();")
	e.line("if (!live) continue;")
	usual, known := []string{fmt.Sprint("n == ", st.chunk)}, map[*ir.Value]string{}
	for _, v := range st.exceptions() {
		usual = append(usual, fmt.Sprintf("(%[1]s < first || %[1]s >= first + n)", e.ref(st.comparedIndex(v))))
		known[v] = fmt.Sprint(v.Op == ir.Ne)
	}
	e.line("if (%s) {", strings.Join(usual, " && "))
	e.chunkLoop(st, fmt.Sprint(st.chunk), stageUnroll, known)
	e.line("} else {")
	e.chunkLoop(st, "n", 2, nil)
	e.line("}")
	e.line("}")
}

func (e *emitter) chunkLoop(st *stage, n string, unroll int, known map[*ir.Value]string) {
	e.unroll(st.loop, unroll)
	e.line("for (int at = 0; at < %s; at++) {", n)
	e.staged, e.values[st.loop.Counter] = st, "(first + at)"
	maps.Copy(e.known, known)
	e.block(st.loop.Body)
	e.staged = nil
	e.line("}")
}
