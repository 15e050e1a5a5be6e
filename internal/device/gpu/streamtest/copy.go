//go:build cgo && linux

package streamtest

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stddef.h>

static void *find(const char *library, const char *name) {
	void *loaded = dlopen(library, RTLD_NOW | RTLD_NOLOAD);
	return loaded ? dlsym(loaded, name) : NULL;
}

static int cuda_copy(void *stream, void *dst, void *src, size_t bytes) {
	int (*copy)(void *, void *, size_t, void *) = find("libcuda.so.1", "cuMemcpyAsync");
	return copy ? copy(dst, src, bytes, stream) : -1;
}

static int hip_copy(void *stream, void *dst, void *src, size_t bytes) {
	enum { any_direction = 4 };
	int (*copy)(void *, void *, size_t, int, void *) = find("libamdhip64.so.6", "hipMemcpyAsync");
	if (!copy) copy = find("libamdhip64.so.5", "hipMemcpyAsync");
	return copy ? copy(dst, src, bytes, any_direction, stream) : -1;
}
*/
import "C"

import (
	"fmt"
	"unsafe"
)

func enqueueCopy(backend string, stream, dst, src unsafe.Pointer, bytes int) error {
	var result C.int
	if backend == "hip" {
		result = C.hip_copy(stream, dst, src, C.size_t(bytes))
	} else {
		result = C.cuda_copy(stream, dst, src, C.size_t(bytes))
	}
	if result != 0 {
		return fmt.Errorf("the %s driver's copy returned %d", backend, result)
	}
	return nil
}
