// A block counts in shared memory, and then adds its counts to those in global memory.
// A thread loads four samples at a time, so their number must be a multiple of four.
struct alignas(16) Four {
	float of[4];
};

struct Params {
	long long samples;
	const Four *fours;
	unsigned long long *counts;
};

extern "C" __global__ void __launch_bounds__(256) entry(const Params p) {
	__shared__ unsigned bins[256];
	bins[threadIdx.x] = 0;
	__syncthreads();
	for (int i = blockIdx.x * 256 + threadIdx.x; i < (int)(p.samples / 4); i += gridDim.x * 256) {
		const Four four = p.fours[i];
#pragma unroll
		for (int k = 0; k < 4; k++) atomicAdd(bins + (int)(four.of[k] * 256), 1u);
	}
	__syncthreads();
	if (bins[threadIdx.x] != 0) atomicAdd(p.counts + threadIdx.x, (unsigned long long)bins[threadIdx.x]);
}
