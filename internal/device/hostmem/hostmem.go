// Package hostmem allocates zeroed memory outside the Go heap, which C, MPI and
// device drivers may keep using after a call returns. Pages cost nothing until
// they are touched.
//
// No other host memory may reach MPI, NCCL or a GPU driver, but for C's heap.
// RDMA libraries keep the pages of a message registered with the network card
// for the next one, and learn from libc when those pages go away. Go unmaps and
// drops pages by raw system calls, after which the card would go on reading and
// writing the old ones. So this package gives memory back only through libc.
package hostmem

import (
	"fmt"
	"os"
	"unsafe"
)

// Alloc returns bytes of zeroed memory, aligned to a page.
func Alloc(bytes int) (unsafe.Pointer, error) {
	p, err := reserve(max(bytes, 1))
	if err != nil {
		return nil, fmt.Errorf("cannot allocate %d bytes of host memory: %w", bytes, err)
	}
	return p, nil
}

// Free returns what Alloc gave for the same number of bytes.
func Free(p unsafe.Pointer, bytes int) error { return release(p, max(bytes, 1)) }

// Bytes views n bytes of host memory as a slice.
func Bytes(p unsafe.Pointer, n int) []byte { return unsafe.Slice((*byte)(p), n) }

// Forget gives the system the whole pages among some bytes of an allocation, whose
// contents are then undefined.
func Forget(p unsafe.Pointer, bytes int) {
	page := os.Getpagesize()
	skipped := int(-uintptr(p) % uintptr(page))
	if whole := (bytes - skipped) / page * page; whole > 0 {
		dropPages(unsafe.Add(p, skipped), whole)
	}
}
