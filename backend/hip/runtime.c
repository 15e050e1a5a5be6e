//go:build hip && cgo && linux

#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime.h"

// The pointers take their types from the header, which checks our signatures.
#define DEFINE(name, parameters, arguments) \
	static __typeof__(name) *found_##name; \
	hipError_t celerity_##name parameters { return found_##name arguments; }
HIP_FUNCTIONS(DEFINE)

static __typeof__(hipGetErrorName) *found_hipGetErrorName;
const char *celerity_hipGetErrorName(hipError_t error) { return found_hipGetErrorName(error); }

static char why_not[512];

static void *library;

// ROCm 6 and 7 keep ROCm 5's functions. Their own headers rename those whose
// structs have changed, and a program built with them cannot use ROCm 5.
enum { newest = HIP_VERSION_MAJOR > 7 ? HIP_VERSION_MAJOR : 7 };

// open_in tries the ROCm that the program was built with first. That is the one of a
// loaded module, where the loader's cache may hold a later one.
static void *open_in(const char *folder, int flags) {
	for (int major = HIP_VERSION_MAJOR; major <= newest; major++) {
		char name[4200];
		snprintf(name, sizeof name, "%slibamdhip64.so.%d", folder, major);
		void *opened = dlopen(name, RTLD_NOW | RTLD_LOCAL | flags);
		if (opened) return opened;
		const char *error = dlerror();
		if (error && !why_not[0]) snprintf(why_not, sizeof why_not, "%s", error);
	}
	return NULL;
}

// A library of the program comes before the runtime, as if that were linked. MPICH
// wraps hipFree, and would otherwise go on using its mappings of freed memory.
static void *find(const char *name) {
	void *function = dlsym(RTLD_DEFAULT, name);
	if (!function && !(function = dlsym(library, name))) snprintf(why_not, sizeof why_not, "%s", dlerror());
	return function;
}

static void load_once(void) {
	char root[4096];
	snprintf(root, sizeof root, "%s/lib/", getenv("ROCM_PATH") ? getenv("ROCM_PATH") : "/opt/rocm");
	// A runtime that MPI has loaded comes first: a second would not know the same memory.
	if (!(library = open_in("", RTLD_NOLOAD)) && !(library = open_in("", 0)) && !(library = open_in(root, 0))) return;
	why_not[0] = 0;
#define QUOTE(name) #name
#define FIND(name, ...) found_##name = find(QUOTE(name));
	HIP_FUNCTIONS(FIND)
	FIND(hipGetErrorName)
}

const char *celerity_hip_load(void) {
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, load_once);
	return why_not[0] ? why_not : NULL;
}

const char *celerity_hip_file(void) {
	Dl_info info;
	return dladdr(dlsym(library, "hipInit"), &info) ? info.dli_fname : "";
}
