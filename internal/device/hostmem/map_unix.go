//go:build unix && !cgo

package hostmem

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// A build without cgo has no MPI and no GPU, so no library needs to see these calls.

func reserve(bytes int) (unsafe.Pointer, error) {
	return unix.MmapPtr(-1, 0, nil, uintptr(bytes), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
}

func release(p unsafe.Pointer, bytes int) error { return unix.MunmapPtr(p, uintptr(bytes)) }

func dropPages(p unsafe.Pointer, bytes int) {
	_ = unix.Madvise(Bytes(p, bytes), unix.MADV_DONTNEED) // if it fails, the pages go with the rest
}
