#include "twins.h"

void life(long n, const uint8_t from[restrict][n], uint8_t to[restrict][n]) {
	FOR(i, 1, n - 1) FOR(j, 1, n - 1) {
		const uint8_t neighbours = from[i - 1][j - 1] + from[i - 1][j] + from[i - 1][j + 1] + from[i][j - 1] + from[i][j + 1] +
			from[i + 1][j - 1] + from[i + 1][j] + from[i + 1][j + 1];
		to[i][j] = (neighbours == 3) | ((neighbours == 2) & (from[i][j] == 1));
	}
}

void blur(long n, const uint8_t from[restrict][n], uint8_t to[restrict][n]) {
	static const int binomial[3][3] = {{1, 2, 1}, {2, 4, 2}, {1, 2, 1}};
	FOR(i, 1, n - 1) FOR(j, 1, n - 1) {
		int sum = 0;
		FOR(di, 0, 3) FOR(dj, 0, 3) sum += binomial[di][dj] * from[i + di - 1][j + dj - 1];
		to[i][j] = (sum + 8) / 16;
	}
}

static inline int16_t rippled(int16_t around, int16_t before) {
	const int16_t next = (around >> 1) - before;
	return next - (next >> 5);
}

void ripple(long n, const int16_t now[restrict][n], int16_t before[restrict][n]) {
	FOR(i, 0, n) {
		const int16_t *up = now[MAX(i - 1, 0)], *row = now[i], *down = now[MIN(i + 1, n - 1)];
		before[i][0] = rippled(up[0] + down[0] + row[0] + row[1], before[i][0]);
		FOR(j, 1, n - 1) before[i][j] = rippled(up[j] + down[j] + row[j - 1] + row[j + 1], before[i][j]);
		before[i][n - 1] = rippled(up[n - 1] + down[n - 1] + row[n - 2] + row[n - 1], before[i][n - 1]);
	}
}

void edges(long n, const uint8_t from[restrict][n], uint8_t to[restrict][n]) {
#define AT(di, dj) (float)from[i + di][j + dj]
	FOR(i, 1, n - 1) FOR(j, 1, n - 1) {
		const float x = AT(-1, 1) + 2 * AT(0, 1) + AT(1, 1) - AT(-1, -1) - 2 * AT(0, -1) - AT(1, -1);
		const float y = AT(1, -1) + 2 * AT(1, 0) + AT(1, 1) - AT(-1, -1) - 2 * AT(-1, 0) - AT(-1, 1);
		const int length = sqrtf(x * x + y * y);
		to[i][j] = MIN(length, 255);
	}
}

typedef struct { uint8_t r, g, b; } pixel;

void grey(long n, const pixel *restrict from, uint8_t *restrict to) {
	FOR(i, 0, n) to[i] = (77 * from[i].r + 150 * from[i].g + 29 * from[i].b) >> 8;
}
