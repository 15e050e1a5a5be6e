// A plain vectorised sum of SIZE values of type REAL, STEPS times over, to set
// beside bench/sum. It rounds at every addition. The probe is the sum.
#include "job.h"

enum { PARTS = 256 / sizeof(REAL) }; // four vectors of the widest kind, to hide an addition's latency

static __attribute__((noinline)) REAL sum(const REAL *values, long n) {
	REAL parts[PARTS] = {0}, total = 0;
	long i = 0;
	for (; i + PARTS <= n; i += PARTS)
		for (int p = 0; p < PARTS; p++) parts[p] += values[i + p];
	for (; i < n; i++) total += values[i];
	for (int p = 0; p < PARTS; p++) total += parts[p];
	return total;
}

int main(int argc, char **argv) {
	const job j = job_start(argc, argv);
	const long n = j.size * (j.rank + 1) / j.ranks - j.size * j.rank / j.ranks;
	REAL *values = zeros(n * sizeof(REAL));
	for (long i = 0; i < n; i++) values[i] = drand48();

	double total = 0;
	const double start = clock_after_barrier();
	for (long s = 0; s < j.steps; s++) {
		total = sum(values, n);
		MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	}
	return job_end(j, clock_after_barrier() - start, total);
}
