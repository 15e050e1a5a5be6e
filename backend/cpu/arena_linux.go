package cpu

import (
	"os"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device/hostmem"
)

const arenaBytes = 4 * hugePage

// An arena cuts allocations that are smaller than a huge page from huge pages,
// one after another. Buffers that together just fit into a cache then do fit,
// whereas scattered pages would crowd into some of its sets.
//
// Linux can unmap a part of a mapping, so each piece is freed by itself.
type arena struct {
	next unsafe.Pointer
	left int
}

// cut returns at least the given bytes, and the size to free them with.
func (a *arena) cut(bytes int) (p unsafe.Pointer, size int, err error) {
	size = roundUp(bytes, os.Getpagesize())
	if size >= a.left {
		if err := a.refill(); err != nil {
			return nil, 0, err
		}
	}
	return a.take(size), size, nil
}

func (a *arena) take(bytes int) unsafe.Pointer {
	p := a.next
	a.next, a.left = unsafe.Add(p, bytes), a.left-bytes
	return p
}

func (a *arena) refill() (err error) {
	err = a.close()
	if err == nil {
		a.next, err = hostmem.Alloc(arenaBytes)
	}
	if err != nil {
		return err
	}
	a.left = arenaBytes
	if unaligned := int(-uintptr(a.next) % hugePage); unaligned > 0 {
		err = hostmem.Free(a.take(unaligned), unaligned)
	}
	preferHugePages(hostmem.Bytes(a.next, a.left))
	return err
}

// close frees what has not been cut.
func (a *arena) close() error {
	rest := *a
	*a = (arena{})
	if rest.left == 0 {
		return nil
	}
	return hostmem.Free(rest.next, rest.left)
}
