#include "twins.h"
#include <string.h>

void running(long n, const int32_t from[][n], int32_t to[restrict][n]) {
	FOR(i, 0, n) {
		int32_t sum = 0;
		FOR(j, 0, n) to[i][j] = sum += from[i][j];
	}
}

void curve(long n, const uint8_t *table, const uint8_t *from, uint8_t *restrict to) { FOR(i, 0, n) to[i] = table[from[i]]; }

void halve(long n, const uint8_t from[][2 * n], uint8_t to[restrict][n]) {
	FOR(i, 0, n) FOR(j, 0, n) to[i][j] = (from[2 * i][2 * j] + from[2 * i][2 * j + 1] + from[2 * i + 1][2 * j] + from[2 * i + 1][2 * j + 1] + 2) / 4;
}

void census(long n, const uint8_t cells[][n], long *alive) {
	long sum = 0;
	FOR(i, 0, n) FOR(j, 0, n) sum += cells[i][j];
	*alive = sum;
}

void torus(long n, const uint8_t from[][n], uint8_t to[restrict][n]) {
#define THREE(j) (up[j] + row[j] + down[j])
#define LIVE(left, right) { const int sum = THREE(left) + THREE(j) + THREE(right); const uint8_t old = row[j]; to[i][j] = sum == 3 ? 1 : sum == 4 ? old : 0; }
	FOR(i, 0, n) {
		const uint8_t *up = from[i ? i - 1 : n - 1], *row = from[i], *down = from[i + 1 < n ? i + 1 : 0];
		FOR(j, 0, 1) LIVE(n - 1, 1)
		FOR(j, 1, n - 1) LIVE(j - 1, j + 1)
		FOR(j, n - 1, n) LIVE(j - 1, 0)
	}
}

void sharpen(long n, const uint8_t from[][n], uint8_t to[restrict][n], const int32_t weights[5][5]) {
	FOR(i, 2, n - 2) FOR(j, 2, n - 2) {
		int sum = 0;
		FOR(di, 0, 5) FOR(dj, 0, 5) sum += weights[di][dj] * from[i + di - 2][j + dj - 2];
		sum = MAX(sum >> 7, 0);
		to[i][j] = MIN(sum, 255);
	}
}

void tally(long n, const uint8_t image[][n], int32_t *restrict counts) {
	memset(counts, 0, 256 * sizeof *counts);
	FOR(i, 0, n) FOR(j, 0, n) counts[image[i][j]]++;
}
