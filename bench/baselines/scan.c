// A plain inclusive scan of SIZE values of type TERM, STEPS times over, to set
// beside bench/algorithms. It runs on one rank. The probe is the last sum.
#include "job.h"

static __attribute__((noinline)) void scan(TERM *restrict sums, const TERM *restrict terms, long n) {
	TERM sum = 0;
	for (long i = 0; i < n; i++) sums[i] = sum += terms[i];
}

int main(int argc, char **argv) {
	const job j = job_start(argc, argv);
	TERM *terms = zeros(j.size * sizeof(TERM)), *sums = zeros(j.size * sizeof(TERM));
	for (long i = 0; i < j.size; i++) terms[i] = (i & 3) - 1;
	scan(sums, terms, j.size);

	const double start = clock_after_barrier();
	for (long s = 0; s < j.steps; s++) scan(sums, terms, j.size);
	return job_end(j, clock_after_barrier() - start, sums[j.size - 1]);
}
