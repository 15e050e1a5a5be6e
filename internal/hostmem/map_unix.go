//go:build unix

package hostmem

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

func reserve(bytes int) (unsafe.Pointer, error) {
	return unix.MmapPtr(-1, 0, nil, uintptr(bytes), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
}

func release(p unsafe.Pointer, bytes int) error { return unix.MunmapPtr(p, uintptr(bytes)) }
