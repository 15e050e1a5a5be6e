package main

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdint.h>

static int call(void *entry, int kernel, void *block, void *items) {
	return ((int (*)(int, char *, const int64_t *))entry)(kernel, block, items);
}
*/
import "C"

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device/abi"
	"github.com/celerity-go/celerity/internal/test/launchtest"
)

// entry is that of the library being tried. Libraries stand in for cgo, so that
// the Go is built only once for all compilers and levels.
var entry unsafe.Pointer

func registerPart(part int) {
	abi.RegisterHost(fmt.Sprint("github.com/celerity-go/celerity/batch/part", part), func(kernel, _ int, block *byte, items [9]int) int {
		return int(C.call(entry, C.int(kernel), unsafe.Pointer(block), unsafe.Pointer(&items)))
	})
}

func compareOnCPU(compiler string, part int, trials []*trial) error {
	libraries, _ := filepath.Glob(fmt.Sprintf("part%d-%s-*.so", part, compiler))
	if libraries == nil {
		return errNothing
	}
	for _, name := range libraries {
		library := C.dlopen(C.CString("./"+name), C.RTLD_NOW)
		if library == nil {
			return fmt.Errorf("%s", C.GoString(C.dlerror()))
		}
		entry = C.dlsym(library, C.CString("entry"))
		for _, t := range trials {
			if err := t.compare(launchtest.OnHost(abi.BestLevel())); err != nil {
				return fmt.Errorf("in %s, %w", name, err)
			}
		}
	}
	return nil
}

// guarded has memory for each field, between two pages that cannot be touched.
var guarded [][]byte

// besideGuard allocates at one end of such memory, so that a stray access crashes.
func (t *trial) besideGuard(field, size int) []byte {
	const room = 32 << 20
	for page := os.Getpagesize(); len(guarded) <= field; {
		all, err := syscall.Mmap(-1, 0, room+2*page, syscall.PROT_NONE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
		if err == nil {
			err = syscall.Mprotect(all[page:][:room], syscall.PROT_READ|syscall.PROT_WRITE)
		}
		if err != nil {
			panic(err)
		}
		guarded = append(guarded, all[page:][:room])
	}
	if t.aligned {
		return guarded[field][:size]
	}
	return guarded[field][room-size:]
}
