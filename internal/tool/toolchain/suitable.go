package toolchain

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// suitableSource does not build with the compilers that cgo cannot drive. Nor does it with
// Intel's icx, whose default arithmetic would change the results of kernels.
const suitableSource = `#if defined __NVCOMPILER || defined __PGI || defined __INTEL_COMPILER || defined __INTEL_LLVM_COMPILER
#error Celerity needs gcc or clang
#endif
`

// replaceUnsuitable puts gcc in the place of a compiler that a module has put into CC, or
// behind a wrapper that CC names. One that is merely broken stays, so that its error shows.
func (p Prober) replaceUnsuitable(r *Recipe) {
	const empty = "int main(void) { return 0; }\n"
	name := filepath.Base(r.Compiler.Command[0])
	if name == "gcc" {
		return
	}
	if slices.Contains([]string{"nvc", "pgcc", "icc", "icx"}, name) || p.try(r.Compiler, suitableSource+empty) != nil && p.try(r.Compiler, empty) == nil {
		r.Compiler.Command = []string{"gcc"}
		r.Notes = append(r.Notes, "Celerity cannot be built with "+name+", so gcc takes its place")
	}
}

// unfusedSource forbids a fused multiply-add in the way that generated code does.
const unfusedSource = `#ifdef __clang__
#pragma clang fp contract(off)
#ifdef __x86_64__
__attribute__((target("avx2,fma")))
#endif
double probe(double a, double b, double c) { return a * b + c; }
#endif
`

// keepRounding makes clang obey the pragma of unfusedSource. Under -ffp-contract=fast, which
// a site's wrapper or CGO_CFLAGS may hold, it does not, and kernels would give other bits.
func (p Prober) keepRounding(r *Recipe) {
	c, file := r.Compiler, filepath.Join(p.Folder, "unfused.c")
	if os.WriteFile(file, []byte(unfusedSource), 0o666) != nil {
		return
	}
	assembly, _ := p.run(slices.Concat(c.Command, c.CPPFlags, c.CFlags, []string{"-O2", "-S", "-o", "-", file})...) // go build reports a broken compiler
	if strings.Contains(assembly, "fmadd") {
		r.Compiler.CFlags = slices.Concat(c.CFlags, []string{"-ffp-contract=on"})
		r.Notes = append(r.Notes, "the compiler would fuse the arithmetic of kernels, so it gets -ffp-contract=on")
	}
}
