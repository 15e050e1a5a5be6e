// Package cpu runs kernels on the host's cores.
//
// A program need not import it. Package celerity uses it where there is no GPU, or if
// CELERITY_BACKEND says so: "cpu" runs each kernel's generated vector code, and "go"
// calls its Run method, where a debugger can follow. CELERITY_THREADS sets the
// threads of a rank. docs/kernels.md says what makes a kernel fast here.
//
// Import it to see which vector instructions kernels will use.
package cpu

import "github.com/celerity-go/celerity/internal/device/abi"

// Lanes returns how many items generated code handles at once on this processor:
// 16 with AVX-512, 8 with AVX2, and otherwise 4.
func Lanes() int { return 4 << abi.BestLevel() }
