//go:build cgo && linux

package rtc

/*
#cgo LDFLAGS: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

// dlerror is per thread, so the call that fails must also fetch it.
static void *load(const char *name, char **why) {
	void *handle = dlopen(name, RTLD_NOW | RTLD_LOCAL);
	if (!handle) *why = strdup(dlerror());
	return handle;
}

static const char *file_of(void *symbol) {
	Dl_info info;
	return dladdr(symbol, &info) ? info.dli_fname : "";
}

static int version(void *f, int *major, int *minor) { return ((int (*)(int *, int *))f)(major, minor); }
static const char *explain(void *f, int status) { return ((const char *(*)(int))f)(status); }
static int create(void *f, void **program, const char *source) {
	return ((int (*)(void **, const char *, const char *, int, const char **, const char **))f)(program, source, "kernel.cu", 0, NULL, NULL);
}
static int compile(void *f, void *program, int n, char **options) { return ((int (*)(void *, int, char **))f)(program, n, options); }
static int size_of(void *f, void *program, size_t *size) { return ((int (*)(void *, size_t *))f)(program, size); }
static int fetch(void *f, void *program, void *data) { return ((int (*)(void *, void *))f)(program, data); }
static int destroy(void *f, void *program) { return ((int (*)(void **))f)(&program); }
*/
import "C"

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unsafe"
)

// A library stays loaded for good: neither compiler survives being unloaded.
type library struct {
	prefix    Vendor
	image     string // what the vendor calls machine code in its functions' names
	functions map[string]unsafe.Pointer
}

func open(v Vendor, name string) (library, error) {
	cname := C.CString(name)
	defer C.free(unsafe.Pointer(cname))
	var why *C.char
	handle := C.load(cname, &why)
	if handle == nil {
		defer C.free(unsafe.Pointer(why))
		return library{}, errors.New(C.GoString(why))
	}

	l := library{prefix: v, image: "Code", functions: map[string]unsafe.Pointer{}}
	needed := []string{"Version", "GetErrorString", "CreateProgram", "CompileProgram", "DestroyProgram", "GetProgramLog", "GetProgramLogSize"}
	if v == NVIDIA {
		l.image = "CUBIN"
		needed = append(needed, "GetPTX", "GetPTXSize")
	}
	for _, function := range append(needed, "Get"+l.image, "Get"+l.image+"Size") {
		symbol := C.CString(string(v) + function)
		l.functions[function] = C.dlsym(handle, symbol)
		C.free(unsafe.Pointer(symbol))
		if l.functions[function] == nil {
			return library{}, fmt.Errorf("%s has no %s%s", name, v, function)
		}
	}
	if v == NVIDIA {
		l.loadBuiltins()
	}
	return l, nil
}

// loadBuiltins loads the part of NVRTC that it opens by bare name when it first
// compiles, and so may miss in a toolkit that is not on the loader's path. If
// the part is elsewhere, NVRTC is left to find it.
func (l library) loadBuiltins() {
	major, minor, file := l.describe()
	name := C.CString(filepath.Join(filepath.Dir(file), fmt.Sprintf("libnvrtc-builtins.so.%d.%d", major, minor)))
	defer C.free(unsafe.Pointer(name))
	C.dlopen(name, C.RTLD_NOW|C.RTLD_LOCAL)
}

func (l library) describe() (major, minor C.int, file string) {
	C.version(l.functions["Version"], &major, &minor)
	return major, minor, C.GoString(C.file_of(l.functions["Version"]))
}

// identity includes the library's file, because the version that it reports
// stays the same across patch releases.
func (l library) identity() string {
	major, minor, file := l.describe()
	var size int64
	if info, err := os.Stat(file); err == nil {
		size = info.Size()
	}
	return fmt.Sprintf("%s %d.%d %s %d", l.prefix, major, minor, file, size)
}

func (l library) check(function string, status C.int) error {
	if status == 0 {
		return nil
	}
	return fmt.Errorf("%s%s: %s", l.prefix, function, C.GoString(C.explain(l.functions["GetErrorString"], status)))
}

func (l library) compile(source string, options []string) (out Output, err error) {
	var texts []*C.char
	for _, text := range append([]string{source}, options...) {
		texts = append(texts, C.CString(text))
		defer C.free(unsafe.Pointer(texts[len(texts)-1]))
	}
	var program unsafe.Pointer
	if err := l.check("CreateProgram", C.create(l.functions["CreateProgram"], &program, texts[0])); err != nil {
		return out, err
	}
	defer C.destroy(l.functions["DestroyProgram"], program)

	failure := l.check("CompileProgram", C.compile(l.functions["CompileProgram"], program, C.int(len(options)), &texts[1]))
	out.Log, err = l.text(program, "ProgramLog")
	if failure != nil {
		return out, fmt.Errorf("%w\n%s", failure, out.Log)
	}
	if err == nil && l.prefix == NVIDIA {
		out.PTX, err = l.text(program, "PTX")
	}
	if err == nil {
		out.Image, err = l.product(program, l.image)
	}
	return out, err
}

// product fetches one of the things that compiling a program made.
func (l library) product(program unsafe.Pointer, name string) ([]byte, error) {
	var size C.size_t
	get := "Get" + name
	if err := l.check(get+"Size", C.size_of(l.functions[get+"Size"], program, &size)); err != nil || size == 0 {
		return nil, err
	}
	data := make([]byte, size+1) // some hipRTC versions do not count a log's final NUL
	return data[:size], l.check(get, C.fetch(l.functions[get], program, unsafe.Pointer(&data[0])))
}

func (l library) text(program unsafe.Pointer, name string) (string, error) {
	data, err := l.product(program, name)
	return strings.TrimRight(string(data), "\x00"), err
}
