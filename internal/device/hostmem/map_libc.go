//go:build unix && cgo

package hostmem

/*
#include <stddef.h>
#include <sys/mman.h>

static void *cel_map(size_t bytes) {
	void *p = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
	return p == MAP_FAILED ? NULL : p;
}
*/
import "C"

import "unsafe"

func reserve(bytes int) (unsafe.Pointer, error) {
	p, err := C.cel_map(C.size_t(bytes))
	if p == nil {
		return nil, err
	}
	return p, nil
}

func release(p unsafe.Pointer, bytes int) error {
	if failed, err := C.munmap(p, C.size_t(bytes)); failed != 0 {
		return err
	}
	return nil
}

func dropPages(p unsafe.Pointer, bytes int) { C.madvise(p, C.size_t(bytes), C.MADV_DONTNEED) }
