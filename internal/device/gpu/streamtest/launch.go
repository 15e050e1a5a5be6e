//go:build cgo && linux

package streamtest

/*
#include <dlfcn.h>
#include <stdlib.h>
#include <time.h>

static long long now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000ll + t.tv_nsec;
}

// run loads a module, times some launches of its function `entry`, and unloads it.
// The two vendors' calls differ only in their names, and in the key that ends a list.
static int run(const char *library, int hip, void *stream, void *image, unsigned blocks, unsigned threads, int times,
	void *params, size_t size, long long *nanoseconds) {
	void *driver = dlopen(library, RTLD_NOW | RTLD_NOLOAD), *module, *function;
	if (!driver) return -1;
	int (*load)(void **, void *) = dlsym(driver, hip ? "hipModuleLoadData" : "cuModuleLoadData");
	int (*get)(void **, void *, const char *) = dlsym(driver, hip ? "hipModuleGetFunction" : "cuModuleGetFunction");
	int (*launch)(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **, void **) =
		dlsym(driver, hip ? "hipModuleLaunchKernel" : "cuLaunchKernel");
	int (*wait)(void *) = dlsym(driver, hip ? "hipStreamSynchronize" : "cuStreamSynchronize");
	int (*unload)(void *) = dlsym(driver, hip ? "hipModuleUnload" : "cuModuleUnload");
	void *extra[] = {(void *)1, params, (void *)2, &size, hip ? (void *)3 : NULL};
	int result = load(&module, image);
	if (!result) result = get(&function, module, "entry");
	if (!result) result = wait(stream);
	const long long start = now();
	while (!result && times-- > 0) result = launch(function, blocks, 1, 1, threads, 1, 1, 0, stream, NULL, extra);
	if (!result) result = wait(stream);
	*nanoseconds = now() - start;
	return result ? result : unload(module);
}
*/
import "C"

import (
	"cmp"
	"fmt"
	"sync"
	"time"
	"unsafe"

	"github.com/celerity-go/celerity/internal/device/gpu/rtc"
)

// A Kernel is CUDA C with a function `entry` that takes one struct.
type Kernel struct {
	Source string

	once  sync.Once
	image []byte
	err   error
}

// Run runs the kernel on one block of threads, after the work on the stream. It
// waits for it, which spares it from keeping a module for each context.
func (k *Kernel) Run(backend string, stream unsafe.Pointer, threads int, params []byte) error {
	_, err := k.Time(backend, stream, 1, threads, 1, params)
	return err
}

// Time is Run on several blocks and several times over. It returns how long all that took on the GPU.
func (k *Kernel) Time(backend string, stream unsafe.Pointer, blocks, threads, times int, params []byte) (time.Duration, error) {
	vendor, arch, driver, compilers, hip := rtc.NVIDIA, "sm_80", "libcuda.so.1", []string{"libnvrtc.so.13", "libnvrtc.so.12", "/usr/local/cuda/lib64/libnvrtc.so"}, 0
	if backend == "hip" {
		vendor, arch, driver, compilers, hip = rtc.AMD, "gfx90a", "libamdhip64.so.6", []string{"libhiprtc.so.6", "libamdhip64.so.6"}, 1
	}
	k.once.Do(func() {
		var compiler *rtc.Compiler
		var out rtc.Output
		compiler, k.err = rtc.Load(vendor, compilers...)
		if k.err == nil {
			out, k.err = compiler.Compile(rtc.Request{Source: k.Source, Arch: arch})
			k.image = []byte(cmp.Or(out.PTX, string(out.Image)) + "\x00") // PTX suits any card
		}
	})
	if k.err != nil {
		return 0, k.err
	}
	library := C.CString(driver)
	defer C.free(unsafe.Pointer(library))
	var took C.longlong
	result := C.run(library, C.int(hip), stream, unsafe.Pointer(&k.image[0]), C.unsigned(blocks), C.unsigned(threads), C.int(times),
		unsafe.Pointer(&params[0]), C.size_t(len(params)), &took)
	if result != 0 {
		return 0, fmt.Errorf("the %s driver returned %d", backend, result)
	}
	return time.Duration(took), nil
}
