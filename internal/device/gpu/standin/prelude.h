// What device source may use without a header, for g++. Only one block runs at a
// time in a process, and its threads take turns, so statics do for shared memory
// and plain arithmetic does for atomics.

#include "block.h"

// compiler.cc finds the kernels by these two attributes, which g++ ignores.
#define __global__ __attribute__((standin_kernel))
#define __launch_bounds__(threads, ...) __attribute__((standin_bounds(threads)))
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __shared__ static __thread
#define __align__(n) __attribute__((aligned(n)))

// Shared memory is the module's thread-local segment, which the stand-in poisons
// before each block. This starts it, as nothing else there has an initial value.
extern "C" {
__thread char standin_shared = 1;
}

typedef __SIZE_TYPE__ size_t;
extern "C" void *memcpy(void *, const void *, size_t);
constexpr int warpSize = STANDIN_LANES;
static standin_index threadIdx, blockIdx, blockDim, gridDim;
static standin_block *standin_current;
static unsigned standin_thread;

static inline void standin_become(unsigned thread) { threadIdx = standin_current->threads[standin_thread = thread]; }

template <class Params> Params standin_parameter(void (*)(Params));

template <auto kernel> static void standin_run(standin_block *b) {
	decltype(standin_parameter(kernel)) params;
	__builtin_memcpy(&params, b->params, sizeof params);
	standin_current = b;
	blockIdx = b->index, blockDim = b->size, gridDim = b->grid;
	while (b->started < b->count) {
		unsigned thread = b->backwards ? b->count - ++b->started : b->started++;
		standin_become(thread);
		kernel(params);
		if (b->synchronised) b->leave(thread);
	}
}

#define STANDIN_ENTRY(kernel, bounds) \
	extern "C" { standin_entry standin_entry_##kernel = {standin_run<kernel>, sizeof(standin_parameter(kernel)), bounds}; }

static inline void __syncthreads() {
	unsigned thread = standin_thread;
	standin_current->barrier(thread);
	standin_become(thread);
}

static inline void __threadfence() {}
static inline void __threadfence_block() {}
static inline void __threadfence_system() {}

// A lane that asks for one past the warp's end gets its own value.
template <class T> static T standin_shuffle(T value, unsigned lane) {
	unsigned thread = standin_thread;
	unsigned long long bits = 0;
	__builtin_memcpy(&bits, &value, sizeof value);
	bits = standin_current->shuffle(thread, bits, lane < warpSize ? thread - thread % warpSize + lane : thread);
	standin_become(thread);
	__builtin_memcpy(&value, &bits, sizeof value);
	return value;
}

#ifdef __CUDACC_RTC__
// Every lane that is still running takes part, whatever the mask.
template <class T> static T __shfl_sync(unsigned, T value, int lane) { return standin_shuffle(value, lane % warpSize); }
template <class T> static T __shfl_down_sync(unsigned, T value, unsigned by) { return standin_shuffle(value, standin_thread % warpSize + by); }
template <class T> static T __shfl_xor_sync(unsigned, T value, int bits) { return standin_shuffle(value, standin_thread % warpSize ^ bits); }
#else
template <class T> static T __shfl(T value, int lane) { return standin_shuffle(value, lane % warpSize); }
template <class T> static T __shfl_down(T value, unsigned by) { return standin_shuffle(value, standin_thread % warpSize + by); }
template <class T> static T __shfl_xor(T value, int bits) { return standin_shuffle(value, standin_thread % warpSize ^ bits); }
#endif

#define STANDIN_ATOMIC(T, name, result) \
	static inline T name(T *p, T v) { T old = *p; *p = result; return old; }
#define STANDIN_INTEGER_ATOMICS(T) \
	STANDIN_ATOMIC(T, atomicAdd, old + v) STANDIN_ATOMIC(T, atomicExch, v) \
	STANDIN_ATOMIC(T, atomicMin, v < old ? v : old) STANDIN_ATOMIC(T, atomicMax, v > old ? v : old) \
	STANDIN_ATOMIC(T, atomicAnd, old & v) STANDIN_ATOMIC(T, atomicOr, old | v) STANDIN_ATOMIC(T, atomicXor, old ^ v) \
	static inline T atomicCAS(T *p, T expected, T v) { return atomicExch(p, *p == expected ? v : *p); }
STANDIN_INTEGER_ATOMICS(int)
STANDIN_INTEGER_ATOMICS(unsigned)
STANDIN_INTEGER_ATOMICS(unsigned long long)
STANDIN_ATOMIC(long long, atomicMin, v < old ? v : old)
STANDIN_ATOMIC(long long, atomicMax, v > old ? v : old)
STANDIN_ATOMIC(float, atomicAdd, old + v)
STANDIN_ATOMIC(double, atomicAdd, old + v)

#define STANDIN_CAST(name, To, From) \
	static inline To name(From x) { To y; __builtin_memcpy(&y, &x, sizeof y); return y; }
STANDIN_CAST(__float_as_uint, unsigned, float)
STANDIN_CAST(__uint_as_float, float, unsigned)
STANDIN_CAST(__float_as_int, int, float)
STANDIN_CAST(__int_as_float, float, int)
STANDIN_CAST(__double_as_longlong, long long, double)
STANDIN_CAST(__longlong_as_double, double, long long)

template <class T> static T __ldg(const T *p) { return *p; }

static inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
static inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
static inline int __ffs(int x) { return __builtin_ffs(x); }
static inline int __ffsll(long long x) { return __builtin_ffsll(x); }
static inline int __popc(unsigned x) { return __builtin_popcount(x); }
static inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
static inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
static inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return (unsigned __int128)a * b >> 64; }

#define STANDIN_MATH(name) \
	template <class... More> static inline float name##f(float x, More... more) { return __builtin_##name##f(x, more...); } \
	template <class... More> static inline float name(float x, More... more) { return __builtin_##name##f(x, more...); } \
	template <class... More> static inline double name(double x, More... more) { return __builtin_##name(x, more...); }
STANDIN_MATH(sqrt) STANDIN_MATH(fabs) STANDIN_MATH(floor) STANDIN_MATH(ceil) STANDIN_MATH(trunc)
STANDIN_MATH(rint) STANDIN_MATH(round) STANDIN_MATH(fma) STANDIN_MATH(copysign) STANDIN_MATH(fmin) STANDIN_MATH(fmax)
STANDIN_MATH(exp) STANDIN_MATH(log) STANDIN_MATH(sin) STANDIN_MATH(cos) STANDIN_MATH(pow)
static inline float rsqrtf(float x) { return 1 / __builtin_sqrtf(x); }
static inline double rsqrt(double x) { return 1 / __builtin_sqrt(x); }
