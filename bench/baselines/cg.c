// Conjugate gradients on the five-point matrix of SIZE² unknowns, in compressed rows, for
// STEPS iterations on one rank, to set beside examples/cg. It has the same three passes, with
// dot products that round. The probe is the factor by which the residual has shrunk.
#include "job.h"
#include <math.h>

static __attribute__((noinline)) double multiply(long n, const int *starts, const int *columns, const double *values, const double *x, double *restrict y) {
	double dot = 0;
	for (long i = 0; i < n; i++) {
		double sum = 0;
		for (long at = starts[i]; at < starts[i + 1]; at++) sum += values[at] * x[columns[at]];
		y[i] = sum, dot += x[i] * sum;
	}
	return dot;
}

static __attribute__((noinline)) double descend(long n, double alpha, double *restrict r, const double *ap) {
	double rr = 0;
#pragma omp simd reduction(+ : rr)
	for (long i = 0; i < n; i++) r[i] -= alpha * ap[i], rr += r[i] * r[i];
	return rr;
}

static __attribute__((noinline)) void turn(long n, double alpha, double beta, double *restrict x, double *restrict p, const double *r) {
	for (long i = 0; i < n; i++) x[i] += alpha * p[i], p[i] = r[i] + beta * p[i];
}

static double dome(long side, long i) {
	const double s = (i / side + 1.0) / (side + 1), t = (i % side + 1.0) / (side + 1);
	return 16 * s * (1 - s) * t * (1 - t);
}

int main(int argc, char **argv) {
	const job j = job_start(argc, argv);
	if (j.ranks != 1) fail("this runs on one rank");
	const long side = j.size, n = side * side;
	int *starts = zeros((n + 1) * sizeof(int)), *columns = zeros(5 * n * sizeof(int)), count = 0;
	double *values = zeros(5 * n * sizeof(double));
	// Arrays that start at the same place in a page would compete for the cache's sets.
	double *x = zeros(4 * (n + 40) * sizeof(double)), *r = x + n + 40, *p = r + n + 40, *ap = p + n + 40, rr = 0;
	for (long i = 0; i < n; i++) {
		if (i >= side) columns[count] = i - side, values[count++] = -1;
		if (i % side > 0) columns[count] = i - 1, values[count++] = -1;
		columns[count] = i, values[count++] = 4;
		if (i % side < side - 1) columns[count] = i + 1, values[count++] = -1;
		if (i < n - side) columns[count] = i + side, values[count++] = -1;
		starts[i + 1] = count;
		for (long at = starts[i]; at < count; at++) r[i] += values[at] * dome(side, columns[at]);
		p[i] = r[i], rr += r[i] * r[i];
	}

	const double initial = rr, start = clock_after_barrier();
	for (long s = 0; s < j.steps; s++) {
		const double old = rr, alpha = old / multiply(n, starts, columns, values, p, ap);
		rr = descend(n, alpha, r, ap);
		turn(n, alpha, rr / old, x, p, r);
	}
	return job_end(j, clock_after_barrier() - start, sqrt(rr / initial));
}
