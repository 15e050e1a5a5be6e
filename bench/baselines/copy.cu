// Copies SIZE by SIZE floats within one GPU, by the driver and by a kernel, and
// reports the faster. The probe is the bandwidth in bytes read and written a
// second. A step of wavesim moves 12 bytes a cell.
#include "gpu.h"

__global__ void copy(const float4 *__restrict__ from, float4 *__restrict__ to, long n) {
	const long i = blockIdx.x * 256l + threadIdx.x;
	if (i < n) to[i] = from[i];
}

int main(int argc, char **argv) {
	const Job job = job_start(argc, argv, 2);
	const long n = job.size * job.size / 4;
	std::vector<float4> start(n);
	for (long i = 0; i < n; i++) start[i] = {1.f * i, 0.3f * i, 0.7f * i, -0.9f * i};
	float4 *field[2] = {upload(start), upload(start)};
	const auto by_kernel = [&](long s) { copy<<<(n + 255) / 256, 256>>>(field[s % 2], field[(s + 1) % 2], n); };
	const auto by_driver = [&](long s) { check(cudaMemcpyAsync(field[(s + 1) % 2], field[s % 2], 16 * n, cudaMemcpyDeviceToDevice)); };
	by_kernel(0), by_driver(0);
	const double seconds = fmin(timed(job, by_kernel), timed(job, by_driver));
	return job_end("copy", job, seconds, 32.0 * n * job.steps / seconds);
}
