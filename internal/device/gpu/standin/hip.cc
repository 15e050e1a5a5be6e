// libamdhip64 and libhiprtc. Compiling against AMD's headers checks the signatures.

#include <cstdio>
#include <cstring>

#include "standin.h"

#define __HIP_PLATFORM_AMD__
#pragma GCC visibility push(default)
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
#pragma GCC visibility pop

using namespace standin;

const Vendor standin::vendor = {
	64, 1024, UINT32_MAX, {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"}, "-ffp-contract=off",
	"-D__HIP__ -D__HIPCC__ -D__HIPCC_RTC__ -D__HIP_DEVICE_COMPILE__ -D__AMDGCN_WAVEFRONT_SIZE=64",
};

#define RESULTS(X) \
	X(success, hipSuccess) X(out_of_memory, hipErrorOutOfMemory) X(no_device, hipErrorNoDevice) \
	X(bad_image, hipErrorInvalidImage) X(peer_unsupported, hipErrorPeerAccessUnsupported) \
	X(not_found, hipErrorNotFound) X(not_ready, hipErrorNotReady) X(illegal_address, hipErrorIllegalAddress) \
	X(peer_already_enabled, hipErrorPeerAccessAlreadyEnabled) X(launch_failed, hipErrorLaunchFailure) X(unknown, hipErrorUnknown)

#define CALL(name, ...) return hipError_t(call(#name, [&]() -> int { __VA_ARGS__; return success; }))
#define CLEANUP(name, ...) return hipError_t(cleanup(#name, [&]() -> int { __VA_ARGS__; return success; }))

static Stream *from(hipStream_t s) { return reinterpret_cast<Stream *>(s); }
static Event *from(hipEvent_t e) { return reinterpret_cast<Event *>(e); }
static Module *from(hipModule_t m) { return reinterpret_cast<Module *>(m); }

static void describe(hipDeviceProp_t &p, int device) {
	p = {};
	snprintf(p.name, sizeof p.name, "%s", model(device).c_str());
	strcpy(p.gcnArchName, "gfx90a:sramecc+:xnack-");
	p.totalGlobalMem = settings.memory;
	p.memPitch = settings.max_pitch;
	p.warpSize = vendor.lanes;
	p.multiProcessorCount = multiprocessors;
	p.maxThreadsPerBlock = 1024;
	for (int axis = 0; axis < 3; axis++) p.maxGridSize[axis] = max_grid[axis];
}

// Not every ROCm 5 infers the direction of a strided copy.
static int copy_box(hipStream_t s, Side dst, Side src, hipExtent box, hipMemcpyKind kind) {
	if (kind != hipMemcpyDefault) {
		dst.device = kind == hipMemcpyHostToDevice || kind == hipMemcpyDeviceToDevice ? any_device : host;
		src.device = kind == hipMemcpyDeviceToHost || kind == hipMemcpyDeviceToDevice ? any_device : host;
	} else if (box.height > 1 || box.depth > 1) {
		violation("a strided copy does not state its direction");
	}
	return copy(from(s), dst, src, box.width, box.height, box.depth);
}

static Side side(const hipPitchedPtr &p, const hipPos &at) {
	if (at.x || at.y || at.z) violation("the stand-in has no offsets in copies");
	return {p.ptr, p.pitch, p.ysize, anywhere};
}

const char *hipGetErrorName(hipError_t error) {
#define NAME(ours, theirs) \
	static_assert(int(ours) == int(theirs)); \
	if (error == theirs) return #theirs;
	RESULTS(NAME)
	return "hipErrorUnknown";
}
hipError_t hipGetLastError() { return hipSuccess; }

hipError_t hipInit(unsigned) {
	int result = initialise();
	CALL(hipInit, return result);
}
hipError_t hipGetDeviceCount(int *n) { CALL(hipGetDeviceCount, *n = settings.visible.size()); }
hipError_t hipGetDeviceProperties(hipDeviceProp_t *p, int device) { CALL(hipGetDeviceProperties, describe(*p, device)); }
hipError_t hipSetDevice(int device) { CALL(hipSetDevice, make_current(check_ordinal(device))); }
hipError_t hipGetDevice(int *device) { CALL(hipGetDevice, *device = current()); }
hipError_t hipDeviceCanAccessPeer(int *can, int device, int peer) { CALL(hipDeviceCanAccessPeer, *can = can_reach(device, peer)); }
hipError_t hipDeviceEnablePeerAccess(int peer, unsigned) { CALL(hipDeviceEnablePeerAccess, return enable_peer(peer)); }
hipError_t hipDeviceGetStreamPriorityRange(int *least, int *greatest) { CALL(hipDeviceGetStreamPriorityRange, *least = 1; *greatest = -1); }

hipError_t hipMalloc(void **p, size_t bytes) { CALL(hipMalloc, return allocate(p, bytes, false)); }
hipError_t hipFree(void *p) { CLEANUP(hipFree, return deallocate(p, false)); }
hipError_t hipHostMalloc(void **p, size_t bytes, unsigned flags) {
	CALL(hipHostMalloc, if (!(flags & hipHostMallocPortable)) violation("memory is pinned for one device only"); return allocate(p, bytes, true));
}
hipError_t hipHostFree(void *p) { CLEANUP(hipHostFree, return deallocate(p, true)); }

hipError_t hipMemcpyAsync(void *dst, const void *src, size_t n, hipMemcpyKind kind, hipStream_t s) {
	CALL(hipMemcpyAsync, return copy_box(s, {dst, n, 1, anywhere}, {const_cast<void *>(src), n, 1, anywhere}, {n, 1, 1}, kind));
}
hipError_t hipMemcpy2DAsync(void *dst, size_t dst_pitch, const void *src, size_t src_pitch, size_t width, size_t rows, hipMemcpyKind kind, hipStream_t s) {
	CALL(hipMemcpy2DAsync, return copy_box(s, {dst, dst_pitch, rows, anywhere}, {const_cast<void *>(src), src_pitch, rows, anywhere}, {width, rows, 1}, kind));
}
hipError_t hipMemcpy3DAsync(const hipMemcpy3DParms *b, hipStream_t s) {
	CALL(hipMemcpy3DAsync, return copy_box(s, side(b->dstPtr, b->dstPos), side(b->srcPtr, b->srcPos), b->extent, b->kind));
}
hipError_t hipMemsetD8Async(hipDeviceptr_t p, unsigned char value, size_t n, hipStream_t s) { CALL(hipMemsetD8Async, return set(from(s), p, value, 1, n)); }
hipError_t hipMemsetD32Async(hipDeviceptr_t p, int value, size_t n, hipStream_t s) { CALL(hipMemsetD32Async, return set(from(s), p, value, 4, n)); }

hipError_t hipStreamCreateWithPriority(hipStream_t *s, unsigned flags, int) {
	CALL(hipStreamCreateWithPriority, return create_stream(reinterpret_cast<Stream **>(s), flags & hipStreamNonBlocking));
}
hipError_t hipStreamDestroy(hipStream_t s) { CLEANUP(hipStreamDestroy, return destroy_stream(from(s))); }
hipError_t hipStreamSynchronize(hipStream_t s) { CLEANUP(hipStreamSynchronize, return synchronize(from(s))); }
hipError_t hipStreamWaitEvent(hipStream_t s, hipEvent_t e, unsigned) { CALL(hipStreamWaitEvent, return wait(from(s), from(e))); }
hipError_t hipEventCreateWithFlags(hipEvent_t *e, unsigned flags) { CALL(hipEventCreateWithFlags, return create_event(reinterpret_cast<Event **>(e), !(flags & hipEventDisableTiming))); }
hipError_t hipEventDestroy(hipEvent_t e) { CLEANUP(hipEventDestroy, return destroy_event(from(e))); }
hipError_t hipEventRecord(hipEvent_t e, hipStream_t s) { CALL(hipEventRecord, return record(from(e), from(s))); }
hipError_t hipEventElapsedTime(float *ms, hipEvent_t a, hipEvent_t b) { CALL(hipEventElapsedTime, return elapsed(ms, from(a), from(b))); }
hipError_t hipEventQuery(hipEvent_t e) { CALL(hipEventQuery, return query(from(e))); }

hipError_t hipModuleLoadData(hipModule_t *m, const void *image) { CALL(hipModuleLoadData, return load(reinterpret_cast<Module **>(m), image)); }
hipError_t hipModuleUnload(hipModule_t m) { CLEANUP(hipModuleUnload, return unload(from(m))); }
hipError_t hipModuleGetFunction(hipFunction_t *f, hipModule_t m, const char *name) {
	CALL(hipModuleGetFunction, return find_function(reinterpret_cast<Function **>(f), from(m), name));
}
hipError_t hipModuleLaunchKernel(hipFunction_t f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                                 unsigned shared_bytes, hipStream_t s, void **, void **extra) {
	void *const keys[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, HIP_LAUNCH_PARAM_BUFFER_SIZE, HIP_LAUNCH_PARAM_END};
	CALL(hipModuleLaunchKernel, return launch(from(s), reinterpret_cast<Function *>(f), {{gx, gy, gz}, {bx, by, bz}}, shared_bytes, extra, keys));
}

#define RTC(name) hiprtc##name
#define RTC_RESULT(name) HIPRTC_##name
#if HIP_VERSION < 60400000
#define RTC_STRINGS const char **
#else
#define RTC_STRINGS const char *const *
#endif
#include "rtc.inc"

hiprtcResult hiprtcGetCodeSize(hiprtcProgram p, size_t *size) { return size_of(from(p).image, size); }
hiprtcResult hiprtcGetCode(hiprtcProgram p, char *out) { return fetch(from(p).image, out); }
