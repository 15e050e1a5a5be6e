// Conjugate gradients on the five-point matrix of SIZE² unknowns, in compressed rows, for
// STEPS iterations on one rank, to set beside examples/cg. It has the same three passes, with
// dot products that round. The probe is the factor by which the residual has shrunk.
#include "job.h"
#include <math.h>

typedef struct { long column; double value; } entry;

static __attribute__((noinline)) double multiply(long n, const long *starts, const entry *entries, const double *x, double *restrict y) {
	double dot = 0;
	for (long i = 0; i < n; i++) {
		double sum = 0;
		for (long at = starts[i]; at < starts[i + 1]; at++) sum += entries[at].value * x[entries[at].column];
		y[i] = sum, dot += x[i] * sum;
	}
	return dot;
}

static __attribute__((noinline)) double descend(long n, double alpha, double *restrict x, double *restrict r, const double *p, const double *ap) {
	double rr = 0;
#pragma omp simd reduction(+ : rr)
	for (long i = 0; i < n; i++) x[i] += alpha * p[i], r[i] -= alpha * ap[i], rr += r[i] * r[i];
	return rr;
}

static __attribute__((noinline)) void turn(long n, double beta, double *restrict p, const double *r) {
	for (long i = 0; i < n; i++) p[i] = r[i] + beta * p[i];
}

static double dome(long side, long i) {
	const double s = (i / side + 1.0) / (side + 1), t = (i % side + 1.0) / (side + 1);
	return 16 * s * (1 - s) * t * (1 - t);
}

int main(int argc, char **argv) {
	const job j = job_start(argc, argv);
	if (j.ranks != 1) fail("this runs on one rank");
	const long side = j.size, n = side * side;
	long *starts = zeros((n + 1) * sizeof(long)), count = 0;
	entry *entries = zeros(5 * n * sizeof(entry));
	// Arrays that start at the same place in a page would compete for the cache's sets.
	double *x = zeros(4 * (n + 40) * sizeof(double)), *r = x + n + 40, *p = r + n + 40, *ap = p + n + 40, rr = 0;
	for (long i = 0; i < n; i++) {
		if (i >= side) entries[count++] = (entry){i - side, -1};
		if (i % side > 0) entries[count++] = (entry){i - 1, -1};
		entries[count++] = (entry){i, 4};
		if (i % side < side - 1) entries[count++] = (entry){i + 1, -1};
		if (i < n - side) entries[count++] = (entry){i + side, -1};
		starts[i + 1] = count;
		for (long at = starts[i]; at < count; at++) r[i] += entries[at].value * dome(side, entries[at].column);
		p[i] = r[i], rr += r[i] * r[i];
	}

	const double initial = rr, start = clock_after_barrier();
	for (long s = 0; s < j.steps; s++) {
		const double old = rr;
		rr = descend(n, old / multiply(n, starts, entries, p, ap), x, r, p, ap);
		turn(n, rr / old, p, r);
	}
	return job_end(j, clock_after_barrier() - start, sqrt(rr / initial));
}
