package kernel

import (
	"io/fs"

	"github.com/celerity-go/celerity/internal/abi"
)

// Register is for generated code alone. It records the Go files of the package
// with the import path, and the descriptions of its kernels, whose format has
// the given version.
func Register(version int, path string, files fs.FS) { abi.Register(version, path, files) }

// RegisterHost is for generated code alone. It records the entry point of the
// package's vectorised C.
func RegisterHost(path string, run func(kernel, level int, block *byte, items [9]int) (fault int)) {
	abi.RegisterHost(path, run)
}
