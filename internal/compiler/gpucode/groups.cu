// Work groups. A block runs a group, and a thread one of its items.

// The usual variant is held to 128 registers a thread, so that one block can
// compute while another waits at a barrier. HIP reads the hint in another way.
#if GAPS || defined(__HIP_DEVICE_COMPILE__) || defined(__HIPCC_RTC__)
#define GROUP_ENTRY(threads, blocks) extern "C" __global__ void __launch_bounds__(threads)
#else
#define GROUP_ENTRY(threads, blocks) extern "C" __global__ void __launch_bounds__(threads, blocks)
#endif

template <class T, class P> DEVICE void run_group(T &thread, const P &p, idx x, idx y, idx z) {
	const Header &h = p.h;
	thread.template tile<1, 1>(p, h.first[0] + x * h.step[0], h.first[1] + y * h.step[1], h.first[2] + z * h.step[2], true);
}

template <class T, class P> DEVICE void visit_groups(T &thread, const P &p) {
	run_group(thread, p, (idx)blockIdx.x, (idx)blockIdx.y, (idx)blockIdx.z);
}

template <class T, class P> DEVICE void sweep_groups(T &thread, const P &p) {
	for (idx z = blockIdx.z; z < p.h.threads[2]; z += gridDim.z)
		for (idx y = blockIdx.y; y < p.h.threads[1]; y += gridDim.y)
			for (idx x = blockIdx.x; x < p.h.threads[0]; x += gridDim.x) run_group(thread, p, x, y, z);
}

template <class T> DEVICE T atomic_add(T *to, T x) { return atomicAdd(to, x); }
template <class T> DEVICE T atomic_min(T *to, T x) { return atomicMin(to, x); }
template <class T> DEVICE T atomic_max(T *to, T x) { return atomicMax(to, x); }
DEVICE i64 atomic_add(i64 *to, i64 x) { return (i64)atomicAdd((u64 *)to, (u64)x); }
DEVICE i32 atomic_add(i32 *to, i32 x) { return (i32)atomicAdd((u32 *)to, (u32)x); }

// Not every HIP has these for signed 64-bit numbers.
template <bool MAX> DEVICE i64 atomic_extreme(i64 *to, i64 x) {
	i64 old = *(volatile i64 *)to;
	while (MAX ? x > old : x < old) {
		const i64 expected = old;
		if ((old = (i64)atomicCAS((u64 *)to, (u64)expected, (u64)x)) == expected) break;
	}
	return old;
}
DEVICE i64 atomic_min(i64 *to, i64 x) { return atomic_extreme<false>(to, x); }
DEVICE i64 atomic_max(i64 *to, i64 x) { return atomic_extreme<true>(to, x); }
