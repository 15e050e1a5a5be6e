// HIP's runtime, bound with dlopen: its soname and its exports differ between
// versions of ROCm, and a program must start on a machine without it.
#pragma once

#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>

// celerity_hip_load returns why the runtime cannot be loaded, or NULL if it is.
const char *celerity_hip_load(void);
// celerity_hip_file returns the path of the runtime that was loaded.
const char *celerity_hip_file(void);

const char *celerity_hipGetErrorName(hipError_t error);

// Each of these is declared below as celerity_NAME.
#define HIP_FUNCTIONS(X) \
	X(hipInit, (unsigned flags), (flags)) \
	X(hipGetLastError, (void), ()) \
	X(hipGetDeviceCount, (int *count), (count)) \
	X(hipGetDeviceProperties, (hipDeviceProp_t *properties, int device), (properties, device)) \
	X(hipSetDevice, (int device), (device)) \
	X(hipDeviceCanAccessPeer, (int *can, int device, int peer), (can, device, peer)) \
	X(hipDeviceEnablePeerAccess, (int peer, unsigned flags), (peer, flags)) \
	X(hipDeviceGetStreamPriorityRange, (int *least, int *greatest), (least, greatest)) \
	X(hipMalloc, (void **p, size_t bytes), (p, bytes)) \
	X(hipFree, (void *p), (p)) \
	X(hipHostMalloc, (void **p, size_t bytes, unsigned flags), (p, bytes, flags)) \
	X(hipHostFree, (void *p), (p)) \
	X(hipMemcpyAsync, (void *dst, const void *src, size_t bytes, hipMemcpyKind kind, hipStream_t s), (dst, src, bytes, kind, s)) \
	X(hipMemcpy2DAsync, (void *dst, size_t dst_pitch, const void *src, size_t src_pitch, size_t width, size_t rows, hipMemcpyKind kind, hipStream_t s), \
		(dst, dst_pitch, src, src_pitch, width, rows, kind, s)) \
	X(hipMemcpy3DAsync, (const hipMemcpy3DParms *box, hipStream_t s), (box, s)) \
	X(hipMemsetD8Async, (void *p, unsigned char value, size_t count, hipStream_t s), (p, value, count, s)) \
	X(hipMemsetD32Async, (void *p, int value, size_t count, hipStream_t s), (p, value, count, s)) \
	X(hipStreamCreateWithPriority, (hipStream_t *s, unsigned flags, int priority), (s, flags, priority)) \
	X(hipStreamDestroy, (hipStream_t s), (s)) \
	X(hipStreamSynchronize, (hipStream_t s), (s)) \
	X(hipStreamWaitEvent, (hipStream_t s, hipEvent_t e, unsigned flags), (s, e, flags)) \
	X(hipEventCreateWithFlags, (hipEvent_t *e, unsigned flags), (e, flags)) \
	X(hipEventDestroy, (hipEvent_t e), (e)) \
	X(hipEventRecord, (hipEvent_t e, hipStream_t s), (e, s)) \
	X(hipEventQuery, (hipEvent_t e), (e)) \
	X(hipEventElapsedTime, (float *milliseconds, hipEvent_t from, hipEvent_t to), (milliseconds, from, to)) \
	X(hipModuleLoadData, (hipModule_t *m, const void *image), (m, image)) \
	X(hipModuleUnload, (hipModule_t m), (m)) \
	X(hipModuleGetFunction, (hipFunction_t *f, hipModule_t m, const char *name), (f, m, name)) \
	X(hipModuleLaunchKernel, \
		(hipFunction_t f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, unsigned shared, hipStream_t s, void **params, void **extra), \
		(f, gx, gy, gz, bx, by, bz, shared, s, params, extra))

#define DECLARE(name, parameters, arguments) hipError_t celerity_##name parameters;
HIP_FUNCTIONS(DECLARE)
#undef DECLARE
