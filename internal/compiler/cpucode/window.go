package cpucode

import (
	_ "embed"
	"fmt"
	"slices"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// A kernel does not add floats to the windows of an array where it stands. It
// notes them, and the prelude adds a few hundred at a time, in a tight loop that
// fetches their windows ahead.

//go:embed prelude/windows.h
var windows string

func hasWindows(k *ir.Kernel) bool {
	return slices.ContainsFunc(k.Fields, func(f *ir.Field) bool { return f.Windows })
}

func windowPrelude(kernels []*ir.Kernel) string {
	if slices.ContainsFunc(kernels, hasWindows) {
		return windows
	}
	return ""
}

// withTerms writes the loops over a kernel's items, and the list of terms that they need.
func (e *emitter) withTerms(loops func()) {
	if !hasWindows(e.kernel) {
		loops()
		return
	}
	e.line("terms noted;")
	e.line("start_terms(&noted, FLAG(THREADS_SHARE));")
	loops()
	e.line("finish_terms(&noted);")
}

func (e *emitter) noteTerms(s *ir.Store, at location) {
	if e.single {
		e.line("note_term(&noted, (u64)(%s), %s);", at.base, e.scalar(s.Value))
		return
	}
	addresses := fmt.Sprintf("ramp((u64)(%s), %s)", at.base, at.stride)
	if at.offsets != "" {
		addresses = fmt.Sprintf("add_u64(splat_u64((u64)(%s)), %s)", at.origin, at.offsets)
	}
	values := e.vector(s.Value)
	if s.Mem == ir.F32 {
		values = "f32_to_f64(" + values + ")"
	}
	e.line("note_terms(&noted, %s, %s, m, %s);", addresses, values, e.full())
}
