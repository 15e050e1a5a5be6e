#include "twins.h"

static const double r = 0.25;

void columns(long n, const double rhs[][n], double upper[restrict][n], double x[restrict][n]) {
	FOR(j, 0, n) upper[0][j] = -r * (1 / (1 + 2 * r)), x[0][j] = rhs[0][j] * (1 / (1 + 2 * r));
	FOR(i, 1, n) FOR(j, 0, n) {
		const double pivot = 1 / (1 + 2 * r + r * upper[i - 1][j]);
		upper[i][j] = -r * pivot, x[i][j] = (rhs[i][j] + r * x[i - 1][j]) * pivot;
	}
	for (long i = n - 2; i >= 0; i--) FOR(j, 0, n) x[i][j] -= upper[i][j] * x[i + 1][j];
}

void rows(long n, const double rhs[][n], double upper[restrict][n], double x[restrict][n]) {
	FOR(i, 0, n) {
		double u = 0, last = 0;
		FOR(j, 0, n) {
			const double pivot = 1 / (1 + 2 * r + r * u);
			upper[i][j] = u = -r * pivot, x[i][j] = last = (rhs[i][j] + r * last) * pivot;
		}
		for (long j = n - 2; j >= 0; j--) x[i][j] -= upper[i][j] * x[i][j + 1];
	}
}

void matvec(long n, const double a[][n], const double *x, double *restrict y) {
	FOR(i, 0, n) {
		double sum = 0;
		FOR(j, 0, n) sum += a[i][j] * x[j];
		y[i] = sum;
	}
}

void vecmat(long n, const double a[][n], const double *x, double *restrict y) {
	FOR(j, 0, n) y[j] = 0;
	FOR(i, 0, n) FOR(j, 0, n) y[j] += x[i] * a[i][j];
}

void matmul(long n, const double a[][n], const double b[][n], double c[restrict][n]) {
	FOR(i, 0, n) {
		FOR(j, 0, n) c[i][j] = 0;
		FOR(l, 0, n) FOR(j, 0, n) c[i][j] += a[i][l] * b[l][j];
	}
}

void filter(long n, const float *taps, const float *in, float *restrict out) {
	for (long block = 0; block < n; block += 1024) {
		const long end = MIN(block + 1024, n);
		FOR(i, block, end) out[i] = 0;
		FOR(tap, 0, 32) FOR(i, block, end) out[i] += taps[tap] * in[i + tap];
	}
}

void mandelbrot(long n, int32_t counts[][n]) {
	const double step = 3.0 / n;
	FOR(i, 0, n) FOR(j, 0, n) {
		const double cx = j * step - 2, cy = i * step - 1.5;
		double x = 0, y = 0;
		int32_t count = 0;
		for (; count < 200 && x * x + y * y < 4; count++) {
			const double next = x * x - y * y + cx;
			y = 2 * x * y + cy, x = next;
		}
		counts[i][j] = count;
	}
}
