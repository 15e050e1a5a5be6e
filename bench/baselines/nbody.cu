// The step of examples/nbody with -integrator euler -softening 0.01, on one GPU.
// A thread has one body, and adds up the pulls in the example's order. The bodies
// pass through shared memory, and only a body's own tile tests for the body itself.
// For -fastmath, build with -DFASTMATH --use_fast_math in place of --fmad=false.
// The probe is the x of the first body's velocity.
#ifndef BLOCK
#define BLOCK 128
#endif
#ifndef TILE
#define TILE 512
#endif
#ifndef UNROLL
#define UNROLL 8
#endif

__device__ __forceinline__ void attract(float3 &a, const float4 p, const float4 o, float softening2) {
	const float dx = o.x - p.x, dy = o.y - p.y, dz = o.z - p.z;
	const float r2 = softening2 + dx * dx + dy * dy + dz * dz;
#ifdef FASTMATH
	const float inv = rsqrtf(r2);
#else
	const float inv = 1 / sqrtf(r2);
#endif
	const float pull = o.w * inv * inv * inv;
	a.x += dx * pull, a.y += dy * pull, a.z += dz * pull;
}

extern "C" __global__ void __launch_bounds__(BLOCK)
	step(const float4 *__restrict__ pos, float3 *__restrict__ vel, float4 *__restrict__ next, int n, float dt, float softening2) {
	constexpr int unroll = UNROLL;
	__shared__ float4 tile[TILE];
	const int i = blockIdx.x * BLOCK + threadIdx.x;
	const float4 p = pos[i];
	float3 a = {0, 0, 0};
	for (int first = 0; first < n; first += TILE) {
		__syncthreads();
#pragma unroll
		for (int j = 0; j < TILE; j += BLOCK) tile[j + threadIdx.x] = pos[first + j + threadIdx.x];
		__syncthreads();
		if (i < first || i >= first + TILE) {
#pragma unroll unroll
			for (int j = 0; j < TILE; j++) attract(a, p, tile[j], softening2);
		} else {
#pragma unroll 4
			for (int j = 0; j < TILE; j++)
				if (first + j != i) attract(a, p, tile[j], softening2);
		}
	}
	const float3 v = {vel[i].x + a.x * dt, vel[i].y + a.y * dt, vel[i].z + a.z * dt};
	vel[i] = v;
	next[i] = make_float4(p.x + v.x * dt, p.y + v.y * dt, p.z + v.z * dt, p.w);
}

#ifndef __CUDACC_RTC__
#include "gpu.h"

int main(int argc, char **argv) {
	const Job job = job_start(argc, argv, TILE);
	const int n = job.size;
	std::vector<float4> start(n);
	for (int i = 0; i < n; i++) start[i] = {(float)sin(i), (float)sin(2.3 * i + 1), (float)sin(3.7 * i + 2), 1.f / n};
	float4 *pos[2] = {upload(start), upload(start)};
	float3 *vel = upload(std::vector<float3>(n));
	step<<<n / BLOCK, BLOCK>>>(pos[0], vel, pos[1], n, 0, 0.01f * 0.01f); // loads the kernel, and moves nothing
	const double seconds = timed(job, [&](long s) { step<<<n / BLOCK, BLOCK>>>(pos[s % 2], vel, pos[(s + 1) % 2], n, 0.005f, 0.01f * 0.01f); });
	return job_end("nbody", job, seconds, download(vel).x);
}
#endif
