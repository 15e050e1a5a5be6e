#include "twins.h"

void covariance(long n, const double a[][n], double c[restrict][n]) {
	FOR(i, 0, n) FOR(j, 0, n) {
		double sum = 0;
		FOR(l, 0, n) sum += a[i][l] * a[j][l];
		c[i][j] = sum / (n - 1);
	}
}

void shallow(long n, const double h[][n], const double u[][n], const double v[][n], double next[restrict][n]) {
	FOR(j, 0, n) next[0][j] = h[0][j], next[n - 1][j] = h[n - 1][j];
	FOR(i, 1, n - 1) {
		next[i][0] = h[i][0], next[i][n - 1] = h[i][n - 1];
		FOR(j, 1, n - 1) {
			const double along_x = h[i][j + 1] * u[i][j + 1] - h[i][j - 1] * u[i][j - 1], along_y = h[i + 1][j] * v[i + 1][j] - h[i - 1][j] * v[i - 1][j];
			next[i][j] = h[i][j] - 0.1 * (along_x + along_y);
		}
	}
}

void nearest(long n, const float points[][3], const float centres[][3], int32_t *restrict labels) {
	FOR(i, 0, n) {
		int best = 0;
		float least = 1e30f;
		FOR(c, 0, 20) {
			float distance = 0;
			FOR(axis, 0, 3) distance += (points[i][axis] - centres[c][axis]) * (points[i][axis] - centres[c][axis]);
			if (distance < least) best = c, least = distance;
		}
		labels[i] = best;
	}
}

void ising(long half, int8_t spins[restrict][2 * half], const float dice[][2 * half]) {
	static const float odds[3] = {1, 0.17f, 0.03f};
	const long n = 2 * half;
	FOR(i, 0, n) {
		const long up = i ? i - 1 : n - 1, down = i + 1 < n ? i + 1 : 0;
		for (long j = (i + 1) % 2; j < n; j += 2) {
			const int cost = spins[i][j] * (spins[up][j] + spins[down][j] + spins[i][j ? j - 1 : n - 1] + spins[i][j + 1 < n ? j + 1 : 0]);
			if (cost <= 0 || dice[i][j] < odds[cost / 2]) spins[i][j] = -spins[i][j];
		}
	}
}

static inline double lerp(double a, double b, double weight) { return a + weight * (b - a); }

void trilinear(long count, const double at[][3], const double field[][33][33], double *restrict out) {
	FOR(n, 0, count) {
		const double x = at[n][0] * 32, y = at[n][1] * 32, z = at[n][2] * 32;
		const long i = floor(x), j = floor(y), l = floor(z);
#define LINE(i, j) lerp(field[i][j][l], field[i][j][l + 1], z - l)
#define PLANE(i) lerp(LINE(i, j), LINE(i, j + 1), y - j)
		out[n] = lerp(PLANE(i), PLANE(i + 1), x - i);
	}
}

void margins(long n, const int32_t counts[][n], int32_t *restrict sums) {
	FOR(i, 0, n) {
		int32_t sum = 0;
		FOR(j, 0, n) sum += counts[i][j];
		sums[i] = sum;
	}
}

void normalise(long n, const float from[][n], float to[restrict][n]) {
	FOR(i, 0, n) {
		float squares = 0;
		FOR(j, 0, n) squares += from[i][j] * from[i][j];
		const float scale = 1 / sqrtf(squares);
		FOR(j, 0, n) to[i][j] = scale * from[i][j];
	}
}

void conduction(long n, const float heat[][n][n], const float k[][n][n], float next[restrict][n][n]) {
#define FLOW(a, b, c) (k[i][j][l] + k[a][b][c]) * (heat[a][b][c] - heat[i][j][l])
#define CELL(before, after) next[i][j][l] = heat[i][j][l] + \
	0.05f * (FLOW(up, j, l) + FLOW(down, j, l) + FLOW(i, left, l) + FLOW(i, right, l) + FLOW(i, j, before) + FLOW(i, j, after))
	FOR(i, 0, n) FOR(j, 0, n) {
		const long up = MAX(i - 1, 0), down = MIN(i + 1, n - 1), left = MAX(j - 1, 0), right = MIN(j + 1, n - 1);
		FOR(l, 0, 1) CELL(l, l + 1);
		FOR(l, 1, n - 1) CELL(l - 1, l + 1);
		FOR(l, n - 1, n) CELL(l - 1, l);
	}
}

static inline uint16_t lesser(uint16_t a, uint16_t b) { return MIN(a, b); }
static inline uint16_t greater(uint16_t a, uint16_t b) { return MAX(a, b); }
static inline uint16_t middle(uint16_t a, uint16_t b, uint16_t c) { return greater(lesser(a, b), lesser(greater(a, b), c)); }

void median(long n, const uint16_t from[][n], uint16_t to[restrict][n]) {
	FOR(i, 1, n - 1) FOR(j, 1, n - 1) {
		uint16_t low[3], mid[3], high[3];
		FOR(row, 0, 3) {
			const uint16_t a = from[i + row - 1][j - 1], b = from[i + row - 1][j], c = from[i + row - 1][j + 1];
			low[row] = lesser(lesser(a, b), c), mid[row] = middle(a, b, c), high[row] = greater(greater(a, b), c);
		}
		to[i][j] = middle(greater(greater(low[0], low[1]), low[2]), middle(mid[0], mid[1], mid[2]), lesser(lesser(high[0], high[1]), high[2]));
	}
}

typedef struct { float value; long index; } indexed;

void extremes(long n, const float *x, long *count, indexed *peak) {
	indexed best = {x[0], 0};
	long above = 0;
	FOR(i, 0, n) {
		above += x[i] > 0.75f;
		if (x[i] > best.value) best = (indexed){x[i], i};
	}
	*count = above, *peak = best;
}
