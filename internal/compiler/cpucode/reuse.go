package cpucode

import (
	"fmt"
	"slices"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// The C compiler must assume that any store changes all memory, and so loads a value again and again.
// This file spares it two kinds of load that are known to give nothing new.

// readsScalar reports whether a value is loaded from a scalar that the launch cannot change.
func (e *emitter) readsScalar(v *ir.Value) bool {
	return v.Op == ir.Load && len(v.Args) == 0 && v.Field.Kind == ir.Read && !slices.ContainsFunc(e.kernel.Fields, func(f *ir.Field) bool {
		return f.Dims == 0 && (f.Kind == ir.Write || f.Kind == ir.ReadWrite)
	})
}

// A steadiness says what a value depends on. The greater of two holds for what is made of both.
type steadiness uint8

const (
	ofParams  steadiness = iota + 1 // only constants, lengths and plain fields
	ofScalars                       // also scalars that the kernel reads
	ofItems
)

func (e *emitter) steadiness(v *ir.Value) steadiness {
	if known := e.steady[v]; known != 0 {
		return known
	}
	s := ofParams
	switch {
	case e.readsScalar(v):
		s = ofScalars
	case v.Free() && v.Op != ir.Index:
	case len(v.Args) == 0 || !v.Harmless() || v.Op == ir.Get || v.Op == ir.Near || v.Op == ir.Quotient:
		s = ofItems
	default:
		for _, arg := range v.Args {
			s = max(s, e.steadiness(arg))
		}
	}
	e.steady[v] = s
	return s
}

// hoist works a value out once for the launch if it follows from scalars, as the step length of a
// solver does, and reports whether it has.
func (e *emitter) hoist(v *ir.Value) bool {
	if e.rowAxis == noAxis || e.byCompiler || e.steadiness(v) != ofScalars {
		return false
	}
	e.defineOnce(v)
	return true
}

func (e *emitter) defineOnce(v *ir.Value) {
	if v.Free() || slices.Contains(e.hoisted, v) {
		return
	}
	for _, arg := range v.Args {
		e.defineOnce(arg)
	}
	e.hoisted = append(e.hoisted, v)
	expression := ""
	if v.Op == ir.Load {
		expression = e.load(v)
	} else {
		expression = scalarOp(v, apply(e.scalar, v.Args))
	}
	e.once.line("const %s %s = %s;", held(v.Type), e.scalar(v), expression)
}

// orTwin returns the C of a load. A kernel on the blocks of a mesh has a table for each field that it
// reaches through a map, and often these are all one. Then a copy of its body reads each entry only once.
func (e *emitter) orTwin(v *ir.Value, load string) string {
	if f := v.Field; !e.kernel.LongItems || !e.single || f.Kind != ir.Read || f.Dims != 2 || v.Mem != ir.I32 || f.ElemSize != v.Mem.Size() {
		return load
	}
	for _, earlier := range e.entries {
		if earlier.Field == v.Field || !slices.Equal(earlier.Args, v.Args) {
			continue
		}
		same := fmt.Sprintf("%s.data == %s.data && %[1]s.axes[0].stride == %[2]s.axes[0].stride", viewOf(earlier.Field), viewOf(v.Field))
		if !slices.Contains(e.twinsIf, same) {
			e.twinsIf = append(e.twinsIf, same)
		}
		return fmt.Sprintf("twins ? %s : %s", e.scalar(earlier), load)
	}
	e.entries = append(e.entries, v)
	return load
}
