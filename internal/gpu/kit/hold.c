// Preloaded into tests that call Run hundreds of times. It keeps CUDA's contexts
// alive between the calls, since making one takes far longer than a test.

#include <dlfcn.h>

__attribute__((constructor)) static void hold_contexts(void) {
	void *driver = dlopen("libcuda.so.1", RTLD_NOW), *context;
	if (!driver) return;
	int (*init)(unsigned) = dlsym(driver, "cuInit");
	int (*get)(int *, int) = dlsym(driver, "cuDeviceGet");
	int (*retain)(void **, int) = dlsym(driver, "cuDevicePrimaryCtxRetain");
	if (init(0) != 0) return;
	for (int ordinal = 0, device; get(&device, ordinal) == 0; ordinal++) retain(&context, device);
}
