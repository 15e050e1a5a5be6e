#include "twins.h"

void moments(long n, const double weights[][24], const double psi[][n], double phi[restrict][n]) {
	FOR(m, 0, 9) FOR(d, 0, 24) FOR(z, 0, n) phi[m][z] += weights[m][d] * psi[d][z];
}

void butterfly(long blocks, const double from[][2], const double roots[][2], double to[restrict][2]) {
	FOR(i, 0, 256 * blocks) {
		const double *root = roots[i % 128], *high = from[i | 128];
		const double re = root[0] * high[0] - root[1] * high[1], im = root[0] * high[1] + root[1] * high[0];
		if (i & 128) to[i][0] = from[i - 128][0] - re, to[i][1] = from[i - 128][1] - im;
		else to[i][0] = from[i][0] + re, to[i][1] = from[i][1] + im;
	}
}

void permute(long n, const int32_t *order, const double *from, double *restrict to) { FOR(i, 0, n) to[i] = from[order[i]]; }

static inline double next(uint64_t *state) { return ((*state = *state * 6364136223846793005 + 1442695040888963407) >> 11) * 0x1p-53; }

void darts(long n, long *total) {
	long hits = 0;
	FOR(i, 0, n) {
		uint64_t state = i * 0x9e3779b97f4a7c15 + 1;
		FOR(throw, 0, 50) {
			const double x = next(&state), y = next(&state);
			hits += x * x + y * y < 1;
		}
	}
	*total = hits;
}

void ellpack(long n, const int32_t columns[][n], const double values[][n], const double *x, double *restrict y) {
	FOR(i, 0, n) {
		double sum = 0;
		FOR(slot, 0, 7) sum += values[slot][i] * x[columns[slot][i]];
		y[i] = sum;
	}
}

void elements(long n, const double matrix[][8], const double from[][8], double to[restrict][8]) {
	FOR(e, 0, n) FOR(row, 0, 8) {
		double sum = 0;
		FOR(column, 0, 8) sum += matrix[row][column] * from[e][column];
		to[e][row] = sum;
	}
}

void search(long n, const double *table, const double *x, int32_t *restrict found) {
	FOR(i, 0, n) {
		long low = 0, high = 4000;
		while (high - low > 1) {
			const long mid = (low + high) / 2;
			if (table[mid] > x[i]) high = mid;
			else low = mid;
		}
		found[i] = low;
	}
}

void triangle(long n, const double a[][n], const double *x, double *restrict y) {
	FOR(i, 0, n) {
		double sum = 0;
		FOR(j, 0, i + 1) sum += a[i][j] * x[j];
		y[i] = sum;
	}
}
