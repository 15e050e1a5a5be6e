package gpucode

import (
	"fmt"
	"strings"

	"github.com/celerity-go/celerity/internal/compiler/ir"
)

// functionText returns a function for the prelude, which every section may call.
// It serves fastmath kernels too, since the compiler's options relax their arithmetic.
func functionText(f *ir.Function) (string, error) {
	k := &ir.Kernel{Dims: 1, Body: f.Body}
	e := plainEmitter(k)
	e.tiling = untiled(k)
	declared := func(v *ir.Var) string {
		e.vars[v] = e.fresh("w")
		return fmt.Sprintf("%s %s", v.Type, e.vars[v])
	}
	var params []string
	for _, param := range f.Params {
		params = append(params, declared(param))
	}
	e.line("DEVICE %s %s(%s) {", f.Result.Type, f.Name, strings.Join(params, ", "))
	e.line("%s;", declared(f.Result))
	e.locals(f.Body)
	e.block(f.Body)
	e.line("return %s;", e.vars[f.Result])
	e.line("}")
	return e.out.String(), e.err
}
