//go:build cuda && cgo && linux

// Defines every driver function that gorgonia.org/cu or this package calls, and
// forwards it to libcuda.so.1, which is loaded on first use. A program that was
// linked to the driver could not start on a machine without one.

#define _GNU_SOURCE
#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

#include "forward.h"

static void *driver;
static const char *why_not;

static void load_once(void) {
	driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
	if (!driver) why_not = strdup(dlerror());
}

const char *celerity_cuda_load(void) {
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, load_once);
	return why_not;
}

// A library of the program comes before the driver, as if that were linked. MPICH
// wraps cuMemFree, and would otherwise go on using its mappings of freed memory.
static void *find(const char *name) {
	if (celerity_cuda_load()) return NULL;
	void *wrapper = dlsym(RTLD_DEFAULT, name);
	return wrapper ? wrapper : dlsym(driver, name);
}

static atomic_bool started;

CUresult celerity_cuda_start(void) {
	CUresult (*init)(unsigned) = find("cuInit");
	started = 1;
	return init ? init(0) : CUDA_ERROR_NO_DEVICE;
}

// gorgonia.org/cu calls cuInit as the program starts, and exits if it fails. So
// that is put off until another function is called.
__attribute__((visibility("hidden"))) CUresult cuInit(unsigned flags) { return CUDA_SUCCESS; }

// No function here takes more than twelve integers or pointers, or two floats.
// Passing on that many, whatever the caller set, preserves its arguments under
// the calling conventions of amd64 and arm64.
#define PARAMETERS \
	uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g, \
	uintptr_t h, uintptr_t i, uintptr_t j, uintptr_t k, uintptr_t l, double x, double y
typedef CUresult (*function)(PARAMETERS);

static function resolve(const char *name) {
	if (!started) celerity_cuda_start();
	return find(name);
}

// The header's macros turn a name into that of its current version, as they do
// for the callers. EXACTLY is for names that must not be turned.
#define QUOTE(name) #name
#define FORWARD(name) DEFINE(forward_##name, QUOTE_EXPANDED(name))
#define EXACTLY(name) DEFINE(forward_##name, #name)
#define QUOTE_EXPANDED(name) QUOTE(name)
#define DEFINE(local, symbol) \
	__attribute__((visibility("hidden"))) CUresult local(PARAMETERS) __asm__(symbol); \
	CUresult local(PARAMETERS) { \
		static _Atomic function target; \
		if (!target) target = resolve(symbol); \
		return target ? target(a, b, c, d, e, f, g, h, i, j, k, l, x, y) : CUDA_ERROR_NOT_INITIALIZED; \
	}

// The five that compat/cuda.h keeps at their CUDA 12 versions.
EXACTLY(cuCtxCreate_v2) EXACTLY(cuGraphAddDependencies) EXACTLY(cuGraphGetEdges)
EXACTLY(cuMemAdvise) EXACTLY(cuMemPrefetchAsync)

FORWARD(cuArray3DCreate) FORWARD(cuArray3DGetDescriptor) FORWARD(cuArrayCreate) FORWARD(cuArrayDestroy)
FORWARD(cuArrayGetDescriptor) FORWARD(cuCtxDestroy) FORWARD(cuCtxDisablePeerAccess) FORWARD(cuCtxEnablePeerAccess)
FORWARD(cuCtxGetApiVersion) FORWARD(cuCtxGetCacheConfig) FORWARD(cuCtxGetCurrent) FORWARD(cuCtxGetDevice)
FORWARD(cuCtxGetFlags) FORWARD(cuCtxGetLimit) FORWARD(cuCtxGetSharedMemConfig) FORWARD(cuCtxGetStreamPriorityRange)
FORWARD(cuCtxPopCurrent) FORWARD(cuCtxPushCurrent) FORWARD(cuCtxResetPersistingL2Cache)
FORWARD(cuCtxSetCacheConfig) FORWARD(cuCtxSetCurrent) FORWARD(cuCtxSetLimit) FORWARD(cuCtxSetSharedMemConfig)
FORWARD(cuCtxSynchronize) FORWARD(cuDeviceCanAccessPeer) FORWARD(cuDeviceGet) FORWARD(cuDeviceGetAttribute)
FORWARD(cuDeviceGetCount) FORWARD(cuDeviceGetName) FORWARD(cuDeviceGetP2PAttribute) FORWARD(cuDeviceGetUuid)
FORWARD(cuDevicePrimaryCtxGetState) FORWARD(cuDevicePrimaryCtxRelease) FORWARD(cuDevicePrimaryCtxReset)
FORWARD(cuDevicePrimaryCtxRetain) FORWARD(cuDevicePrimaryCtxSetFlags) FORWARD(cuDeviceTotalMem)
FORWARD(cuDriverGetVersion) FORWARD(cuEventCreate) FORWARD(cuEventDestroy) FORWARD(cuEventElapsedTime)
FORWARD(cuEventQuery) FORWARD(cuEventRecord) FORWARD(cuEventSynchronize) FORWARD(cuFuncGetAttribute)
FORWARD(cuFuncSetCacheConfig) FORWARD(cuFuncSetSharedMemConfig) FORWARD(cuGetErrorName) FORWARD(cuGetErrorString)
FORWARD(cuGraphAddChildGraphNode) FORWARD(cuGraphAddEmptyNode) FORWARD(cuGraphAddHostNode)
FORWARD(cuGraphAddKernelNode) FORWARD(cuGraphAddMemcpyNode) FORWARD(cuGraphAddMemsetNode) FORWARD(cuGraphClone)
FORWARD(cuGraphCreate) FORWARD(cuGraphDestroy) FORWARD(cuGraphDestroyNode) FORWARD(cuGraphExecDestroy)
FORWARD(cuLaunchKernel) FORWARD(cuLinkAddData) FORWARD(cuLinkAddFile) FORWARD(cuLinkComplete) FORWARD(cuLinkCreate)
FORWARD(cuLinkDestroy) FORWARD(cuMemAlloc) FORWARD(cuMemAllocManaged) FORWARD(cuMemAllocPitch) FORWARD(cuMemFree)
FORWARD(cuMemFreeHost) FORWARD(cuMemGetAddressRange) FORWARD(cuMemGetInfo) FORWARD(cuMemHostAlloc)
FORWARD(cuMemcpy) FORWARD(cuMemcpy2D) FORWARD(cuMemcpy2DAsync) FORWARD(cuMemcpy2DUnaligned) FORWARD(cuMemcpy3D)
FORWARD(cuMemcpy3DAsync) FORWARD(cuMemcpy3DPeer) FORWARD(cuMemcpy3DPeerAsync) FORWARD(cuMemcpyAsync)
FORWARD(cuMemcpyAtoA) FORWARD(cuMemcpyAtoD) FORWARD(cuMemcpyAtoH) FORWARD(cuMemcpyAtoHAsync) FORWARD(cuMemcpyDtoA)
FORWARD(cuMemcpyDtoD) FORWARD(cuMemcpyDtoDAsync) FORWARD(cuMemcpyDtoH) FORWARD(cuMemcpyDtoHAsync)
FORWARD(cuMemcpyHtoA) FORWARD(cuMemcpyHtoAAsync) FORWARD(cuMemcpyHtoD) FORWARD(cuMemcpyHtoDAsync)
FORWARD(cuMemcpyPeer) FORWARD(cuMemcpyPeerAsync) FORWARD(cuMemsetD16) FORWARD(cuMemsetD16Async)
FORWARD(cuMemsetD2D16) FORWARD(cuMemsetD2D16Async) FORWARD(cuMemsetD2D32) FORWARD(cuMemsetD2D32Async)
FORWARD(cuMemsetD2D8) FORWARD(cuMemsetD2D8Async) FORWARD(cuMemsetD32) FORWARD(cuMemsetD32Async) FORWARD(cuMemsetD8)
FORWARD(cuMemsetD8Async) FORWARD(cuModuleGetFunction) FORWARD(cuModuleGetGlobal) FORWARD(cuModuleGetSurfRef)
FORWARD(cuModuleGetTexRef) FORWARD(cuModuleLoad) FORWARD(cuModuleLoadData) FORWARD(cuModuleLoadDataEx)
FORWARD(cuModuleLoadFatBinary) FORWARD(cuModuleUnload) FORWARD(cuOccupancyMaxActiveBlocksPerMultiprocessor)
FORWARD(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags) FORWARD(cuPointerGetAttribute)
FORWARD(cuPointerSetAttribute) FORWARD(cuStreamAttachMemAsync) FORWARD(cuStreamCreate)
FORWARD(cuStreamCreateWithPriority) FORWARD(cuStreamDestroy) FORWARD(cuStreamGetFlags) FORWARD(cuStreamGetPriority)
FORWARD(cuStreamQuery) FORWARD(cuStreamSynchronize) FORWARD(cuStreamWaitEvent) FORWARD(cuStreamWaitValue32)
FORWARD(cuStreamWriteValue32) FORWARD(cuSurfRefGetArray) FORWARD(cuSurfRefSetArray) FORWARD(cuTexRefGetAddress)
FORWARD(cuTexRefGetAddressMode) FORWARD(cuTexRefGetArray) FORWARD(cuTexRefGetBorderColor)
FORWARD(cuTexRefGetFilterMode) FORWARD(cuTexRefGetFlags) FORWARD(cuTexRefGetFormat)
FORWARD(cuTexRefGetMaxAnisotropy) FORWARD(cuTexRefSetAddress) FORWARD(cuTexRefSetAddress2D)
FORWARD(cuTexRefSetAddressMode) FORWARD(cuTexRefSetArray) FORWARD(cuTexRefSetBorderColor)
FORWARD(cuTexRefSetFilterMode) FORWARD(cuTexRefSetFlags) FORWARD(cuTexRefSetFormat)
FORWARD(cuTexRefSetMaxAnisotropy) FORWARD(cuTexRefSetMipmapFilterMode) FORWARD(cuTexRefSetMipmapLevelBias)
FORWARD(cuTexRefSetMipmapLevelClamp)
