//go:build !linux

package cpu

import (
	"unsafe"

	"github.com/celerity-go/celerity/internal/device/hostmem"
)

// An arena maps each allocation by itself, where there are no huge pages to ask for.
type arena struct{}

func (arena) cut(bytes int) (p unsafe.Pointer, size int, err error) {
	p, err = hostmem.Alloc(bytes)
	return p, bytes, err
}

func (arena) close() error { return nil }
