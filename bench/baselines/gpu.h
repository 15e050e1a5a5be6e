// What the CUDA baselines share. Each takes the arguments SIZE and STEPS, and
// rounds as the strict kernels do if it is built with
//
//	nvcc -O3 -arch=native --fmad=false wavesim.cu
//
// NVRTC sees only their kernels, so that tests can compare machine code.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

struct Job {
	long size, steps;
};

static void fail(const char *why) {
	fprintf(stderr, "%s\n", why);
	exit(1);
}

static void check(cudaError_t status) {
	if (status != cudaSuccess) fail(cudaGetErrorString(status));
}

static Job job_start(int argc, char **argv, long multiple) {
	const Job job = {argc == 3 ? atol(argv[1]) : 0, argc == 3 ? atol(argv[2]) : 0};
	if (job.size < 1 || job.steps < 1 || job.size % multiple != 0) {
		fprintf(stderr, "the arguments are SIZE, a multiple of %ld, and STEPS\n", multiple);
		exit(1);
	}
	return job;
}

template <class T> static T *upload(const std::vector<T> &values) {
	T *p;
	check(cudaMalloc(&p, values.size() * sizeof(T)));
	check(cudaMemcpy(p, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
	return p;
}

template <class T> static T download(const T *p) {
	T value;
	check(cudaMemcpy(&value, p, sizeof(T), cudaMemcpyDeviceToHost));
	return value;
}

// Returns the seconds that step(0), step(1), … take.
template <class F> static double timed(Job job, F step) {
	check(cudaDeviceSynchronize());
	const auto start = std::chrono::steady_clock::now();
	for (long s = 0; s < job.steps; s++) step(s);
	check(cudaGetLastError());
	check(cudaDeviceSynchronize());
	return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// The probe is a number of the result, which shows that the work was done.
static int job_end(const char *app, Job job, double seconds, double probe) {
	printf("{\"app\":\"%s\",\"ranks\":1,\"devices\":1,\"backend\":\"cuda\",\"steps\":%ld,\"seconds\":%.9f,\"probe\":%.17g}\n", app,
	       job.steps, seconds, probe);
	return 0;
}
