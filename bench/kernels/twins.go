//go:build cgo && unix

package main

/*
#cgo linux LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

// A twin takes only addresses and sizes, and ignores those that it has no parameter for.
typedef uintptr_t word;
typedef void twin(word, word, word, word, word, word, word, word, word, word);
static void call(void *f, word *a) { ((twin *)f)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9]); }
*/
import "C"

import (
	"cmp"
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"
)

//go:embed twins
var sources embed.FS

// A library is the twins, compiled and loaded.
type library struct{ handle unsafe.Pointer }

func compileTwins(flags string) (library, error) {
	dir, err := os.MkdirTemp("", "celerity-twins-")
	if err != nil {
		return library{}, err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, sources); err != nil {
		return library{}, err
	}
	files, _ := filepath.Glob(filepath.Join(dir, "twins", "*.c"))
	built := filepath.Join(dir, "twins.so")
	// Fused products would give other bits, and errno would keep square roots out of vectors.
	always := []string{"-ffp-contract=off", "-fno-math-errno", "-shared", "-fPIC", "-o", built}
	cmd := exec.Command(cmp.Or(os.Getenv("CC"), "cc"), slices.Concat(strings.Fields(flags), always, files, []string{"-lm"})...)
	if out, err := cmd.CombinedOutput(); err != nil {
		return library{}, fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	path := C.CString(built)
	defer C.free(unsafe.Pointer(path))
	if handle := C.dlopen(path, C.RTLD_NOW); handle != nil {
		return library{handle}, nil
	}
	return library{}, fmt.Errorf("loading the twins: %s", C.GoString(C.dlerror()))
}

// find returns a function that calls a twin with some arguments.
func (l library) find(name string, args []uintptr) (func(), error) {
	symbol := C.CString(strings.ReplaceAll(name, "-", "_"))
	defer C.free(unsafe.Pointer(symbol))
	twin := C.dlsym(l.handle, symbol)
	if twin == nil {
		return nil, fmt.Errorf("there is no twin: %s", C.GoString(C.dlerror()))
	}
	var words [10]C.word
	for i, arg := range args {
		words[i] = C.word(arg)
	}
	return func() { C.call(twin, &words[0]) }, nil
}
