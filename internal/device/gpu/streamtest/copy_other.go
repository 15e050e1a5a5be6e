//go:build !(cgo && linux)

package streamtest

import (
	"errors"
	"unsafe"
)

func enqueueCopy(string, unsafe.Pointer, unsafe.Pointer, unsafe.Pointer, int) error {
	return errors.New("GPUs need Linux and cgo")
}
