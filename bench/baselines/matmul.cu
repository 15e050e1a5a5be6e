// The product of examples/matmul on one GPU, summed in the example's order. A
// block makes 128 by 128 elements, a thread 8 by 8. Slices of the factors pass
// through shared memory, and the next is fetched while one is used.
// The probe is the last element, which should be 2·SIZE.
enum { SIDE = 128, DEPTH = 8 };

extern "C" __global__ void __launch_bounds__(256, 2)
	product(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c, int n) {
	__shared__ __align__(16) float as[2][DEPTH][SIDE + 4], bs[2][DEPTH][SIDE];
	const int t = threadIdx.x, x = t % 16 * 4, y = t / 16 * 4;
	a += (size_t)(blockIdx.y * SIDE + t / 2) * n + t % 2 * 4;
	b += (size_t)(t / 32) * n + blockIdx.x * SIDE + t % 32 * 4;
	float4 next_a = *(const float4 *)a, next_b = *(const float4 *)b;
	float sum[8][8] = {};
	for (int first = 0, s = 0; first < n; first += DEPTH, s ^= 1) {
		float(*column)[SIDE + 4] = as[s] + t % 2 * 4;
		column[0][t / 2] = next_a.x, column[1][t / 2] = next_a.y, column[2][t / 2] = next_a.z, column[3][t / 2] = next_a.w;
		*(float4 *)&bs[s][t / 32][t % 32 * 4] = next_b;
		__syncthreads();
		if (first + DEPTH < n) next_a = *(const float4 *)(a += DEPTH), next_b = *(const float4 *)(b += (size_t)DEPTH * n);
#pragma unroll
		for (int l = 0; l < DEPTH; l++) {
			const float4 a0 = *(float4 *)&as[s][l][y], a1 = *(float4 *)&as[s][l][y + 64];
			const float4 b0 = *(float4 *)&bs[s][l][x], b1 = *(float4 *)&bs[s][l][x + 64];
			const float left[8] = {a0.x, a0.y, a0.z, a0.w, a1.x, a1.y, a1.z, a1.w};
			const float right[8] = {b0.x, b0.y, b0.z, b0.w, b1.x, b1.y, b1.z, b1.w};
#pragma unroll
			for (int i = 0; i < 64; i++) sum[i / 8][i % 8] += left[i / 8] * right[i % 8];
		}
	}
#pragma unroll
	for (int i = 0; i < 8; i++) {
		float *row = c + (size_t)(blockIdx.y * SIDE + y + i % 4 + i / 4 * 64) * n + blockIdx.x * SIDE + x;
		*(float4 *)row = make_float4(sum[i][0], sum[i][1], sum[i][2], sum[i][3]);
		*(float4 *)(row + 64) = make_float4(sum[i][4], sum[i][5], sum[i][6], sum[i][7]);
	}
}

#ifndef __CUDACC_RTC__
#include "gpu.h"

int main(int argc, char **argv) {
	const Job job = job_start(argc, argv, SIDE);
	const long n = job.size;
	std::vector<float> lower(n * n), upper(n * n);
	for (long i = 0; i < n * n; i++) lower[i] = i % n <= i / n ? 1 : 0, upper[i] = i % n >= i / n ? 2 : 0;
	float *a = upload(lower), *b = upload(upper), *c = upload(lower);
	const auto step = [&](long) { product<<<dim3(n / SIDE, n / SIDE), 256>>>(a, b, c, n); };
	step(0);
	const double seconds = timed(job, step);
	return job_end("matmul", job, seconds, download(c + n * n - 1));
}
#endif
