package kernel

import (
	"io/fs"

	"github.com/celerity-go/celerity/internal/device/abi"
)

// Register is for generated code alone. It records the files that kernels come
// from in the package with the import path, the descriptions of its kernels, whose
// format has the given version, and the names that it does not declare. It has a
// result so that it can initialise a variable.
func Register(version int, path string, files fs.FS, absent ...string) struct{} {
	abi.Register(version, path, files, absent...)
	return struct{}{}
}

// RegisterTable is for generated code alone. It records a variable that kernels
// take for a constant.
func RegisterTable[T any](path, name string, variable *T) struct{} {
	abi.RegisterTable(path, name, variable)
	return struct{}{}
}

// RegisterHost is for generated code alone. It records the entry point of the
// package's vectorised C.
func RegisterHost(path string, run func(kernel, level int, block *byte, items [9]int) (fault int)) {
	abi.RegisterHost(path, run)
}
