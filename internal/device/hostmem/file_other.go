//go:build !linux

package hostmem

import (
	"errors"
	"os"
)

// A FileName leads to shared memory on Linux. Elsewhere there is none.
type FileName struct{}

// CreateFile returns nils.
func CreateFile() (*os.File, *FileName) { return nil, nil }

// Map fails.
func (*FileName) Map(int, int) ([]byte, error) { return nil, errors.ErrUnsupported }

// Unmap does nothing.
func Unmap([]byte) {}
