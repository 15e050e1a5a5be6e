package cpucode

import (
	"fmt"
	"strings"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// A library holds the C of the functions that a package's kernels call. A function has
// a version for each way in which it is called, so that what the lanes share stays scalar:
// Pow_f32_vs takes a vector and a scalar.
type library struct {
	text
	written map[string]bool
}

// call returns the C of a Call, and adds the version that it needs to the library.
func (e *emitter) call(v *ir.Value) string {
	name := v.Function.Name + "_"
	var args []string
	var vectors []*ir.Var
	for i, arg := range v.Args {
		if e.shape(arg) == uniform {
			name, args = name+"s", append(args, e.scalar(arg))
		} else {
			name, args, vectors = name+"v", append(args, e.vector(arg)), append(vectors, v.Function.Params[i])
		}
	}
	if vectors != nil {
		args, vectors = append(args, "m"), append(vectors, v.Function.Result)
	}
	if e.kernel.FastMath {
		name += "_fast"
	}
	if !e.library.written[name] {
		e.library.written[name] = true
		e.library.add(name, v.Function, vectors, e.kernel.FastMath)
	}
	return fmt.Sprintf("%s(%s)", name, strings.Join(args, ", "))
}

// add writes a version of a function, of whose parameters and result some are vectors.
func (lib *library) add(name string, f *ir.Function, vectors []*ir.Var, fastMath bool) {
	e := newEmitter(&ir.Kernel{FastMath: fastMath, Body: f.Body}, lib)
	body := prepare(e.kernel)
	e.analysis = analyse(body, noAxis, vectors...)
	e.findNeeded(body)
	declared := func(v *ir.Var) string { return e.typeOf(v) + " " + e.variable(v) }
	params := apply(declared, f.Params)
	if vectors != nil {
		params = append(params, "vbool m")
	}
	e.open(fmt.Sprintf("INLINE %s %s(%s) ", e.typeOf(f.Result), name, strings.Join(params, ", ")), func() {
		e.line("%s;", declared(f.Result))
		e.declare(body, ir.Local)
		e.block(body)
		e.line("return %s;", e.variable(f.Result))
	})
	lib.lines = append(append(lib.lines, e.lines...), "")
}
