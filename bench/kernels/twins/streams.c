#include "twins.h"

void triad(long n, const double *b, const double *c, double *restrict a) { FOR(i, 0, n) a[i] = b[i] + 3 * c[i]; }

void transpose(long n, const double from[][n], double to[restrict][n]) {
	enum { TILE = 32 };
	for (long top = 0; top < n; top += TILE) for (long left = 0; left < n; left += TILE)
		FOR(i, top, MIN(top + TILE, n)) FOR(j, left, MIN(left + TILE, n)) to[i][j] = from[j][i];
}

void min_dot(long n, const double *x, const double *y, double *least, double *dot) {
	double low = INFINITY, sum = 0;
	FOR(i, 0, n) low = MIN(low, x[i]), sum += x[i] * y[i];
	*least = low, *dot = sum;
}

void floyd(long n, int32_t paths[][n]) {
	const long via = 7;
	FOR(i, 0, n) if (i != via) {
		int32_t *restrict row = paths[i], first = row[via];
		FOR(j, 0, n) row[j] = MIN(row[j], first + paths[via][j]);
	}
}

void roots(long n, const double *b, const double *c, double *restrict low, double *restrict high) {
	FOR(i, 0, n) {
		const double d = b[i] * b[i] - 4 * c[i];
		low[i] = d >= 0 ? (-b[i] - sqrt(d)) / 2 : 0, high[i] = d >= 0 ? (-b[i] + sqrt(d)) / 2 : 0;
	}
}

void rates(long n, const double *heat, double *restrict rate) { FOR(i, 0, n) rate[i] = exp(0.7 * log(heat[i]) - 2.5 / heat[i]); }

void hash(long n, const uint64_t *keys, int32_t *restrict buckets) {
	FOR(i, 0, n) {
		uint64_t x = keys[i];
		x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
		x = (x ^ x >> 27) * 0x94d049bb133111eb;
		buckets[i] = (x ^ x >> 31) % 1009;
	}
}
