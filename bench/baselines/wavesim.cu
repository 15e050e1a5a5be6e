// The scheme of examples/wavesim on one GPU. A thread updates four cells of each
// of ROWS rows, with 16-byte accesses. The probe is u[SIZE/4][SIZE/4].
#ifndef ROWS
#define ROWS 1
#endif
#ifndef BLOCK_X
#define BLOCK_X 64
#define BLOCK_Y 4
#endif

template <bool FROM_REST>
__device__ __forceinline__ float update(float old, float up, float left, float m, float right, float down, float c) {
	const float l = c * ((down - m) - (m - up)) + c * ((right - m) - (m - left));
	return FROM_REST ? m + 0.5f * l : (2 * m - old) + l;
}

template <bool FROM_REST> __device__ __forceinline__ void advance(const float *__restrict__ u, float *__restrict__ prev, int n, float c) {
	const int x = 4 * (blockIdx.x * BLOCK_X + threadIdx.x), top = ROWS * (blockIdx.y * BLOCK_Y + threadIdx.y);
	if (x >= n || top >= n) return;
	float4 rows[ROWS + 2], old[ROWS];
	float left[ROWS], right[ROWS];
	rows[0] = *(const float4 *)(u + (max(top - 1, 0) * n + x));
	rows[ROWS + 1] = *(const float4 *)(u + (min(top + ROWS, n - 1) * n + x));
#pragma unroll
	for (int r = 0; r < ROWS; r++) {
		const int row = (top + r) * n;
		rows[r + 1] = *(const float4 *)(u + (row + x));
		old[r] = *(const float4 *)(prev + (row + x));
		left[r] = u[row + max(x - 1, 0)];
		right[r] = u[row + min(x + 4, n - 1)];
	}
#pragma unroll
	for (int r = 0; r < ROWS; r++) {
		const float4 up = rows[r], m = rows[r + 1], down = rows[r + 2];
		*(float4 *)(prev + ((top + r) * n + x)) = make_float4(
			update<FROM_REST>(old[r].x, up.x, left[r], m.x, m.y, down.x, c), update<FROM_REST>(old[r].y, up.y, m.x, m.y, m.z, down.y, c),
			update<FROM_REST>(old[r].z, up.z, m.y, m.z, m.w, down.z, c), update<FROM_REST>(old[r].w, up.w, m.z, m.w, right[r], down.w, c));
	}
}

extern "C" __global__ void __launch_bounds__(BLOCK_X *BLOCK_Y) step(const float *__restrict__ u, float *__restrict__ prev, int n, float c) {
	advance<false>(u, prev, n, c);
}

#ifndef __CUDACC_RTC__
#include "gpu.h"

__global__ void release(const float *u, float *prev, int n, float c) { advance<true>(u, prev, n, c); }

int main(int argc, char **argv) {
	const Job job = job_start(argc, argv, 4);
	if (job.size > 46340) fail("SIZE is too large for 32-bit offsets");
	const int n = job.size;
	std::vector<float> start(job.size * n);
	for (int i = 0; i < n * n; i++) {
		const float dy = i / n - n / 4.f, dx = i % n - n / 4.f;
		start[i] = exp((double)(-(dx * dx + dy * dy) / (2 * (n / 8.f) * (n / 8.f))));
	}
	float *field[2] = {upload(start), upload(start)};
	const dim3 block(BLOCK_X, BLOCK_Y), grid((n / 4 + BLOCK_X - 1) / BLOCK_X, (n / ROWS + BLOCK_Y - 1) / BLOCK_Y);
	const float c = 0.25f * 0.25f;
	step<<<grid, block>>>(field[0], field[1], n, c); // loads the kernel; release overwrites its result
	release<<<grid, block>>>(field[0], field[1], n, c);
	const double seconds = timed(job, [&](long s) { step<<<grid, block>>>(field[s % 2], field[(s + 1) % 2], n, c); });
	return job_end("wavesim", job, seconds, download(field[job.steps % 2] + n / 4 * n + n / 4));
}
#endif
