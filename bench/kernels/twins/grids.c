#include "twins.h"

void gray_scott(long n, const float u[][n], const float v[][n], float next_u[restrict][n], float next_v[restrict][n]) {
#define LAPLACIAN(f, left, right) (f[up][j] + f[down][j] + f[i][left] + f[i][right] - 4 * f[i][j])
#define REACT(left, right) { \
	const float a = u[i][j], b = v[i][j]; \
	next_u[i][j] = a + 0.2f * LAPLACIAN(u, left, right) - a * b * b + 0.04f * (1 - a); \
	next_v[i][j] = b + 0.1f * LAPLACIAN(v, left, right) + a * b * b - 0.1f * b; }
	FOR(i, 0, n) {
		const long up = i ? i - 1 : n - 1, down = i + 1 < n ? i + 1 : 0;
		FOR(j, 0, 1) REACT(n - 1, 1)
		FOR(j, 1, n - 1) REACT(j - 1, j + 1)
		FOR(j, n - 1, n) REACT(j - 1, 0)
	}
}

void species(long n, const double from[][n][5], double to[restrict][n][5]) {
	FOR(i, 1, n - 1) FOR(j, 1, n - 1) FOR(s, 0, 5)
		to[i][j][s] = from[i][j][s] + 0.1 * (from[i - 1][j][s] + from[i + 1][j][s] + from[i][j - 1][s] + from[i][j + 1][s] - 4 * from[i][j][s]);
}

void masked(long n, const _Bool solid[][n], const double from[][n], double to[restrict][n]) {
	FOR(i, 1, n - 1) FOR(j, 1, n - 1) if (!solid[i][j]) to[i][j] = 0.25 * (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]);
}

void flagged(long n, const _Bool solid[][n], const double from[][n], double to[restrict][n]) {
	FOR(i, 0, n) FOR(j, 0, n) if (!solid[i][j]) to[i][j] = 0.25 * (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]);
}

void mirror(long n, const float from[][n], float to[restrict][n]) { FOR(i, 0, n) FOR(j, 0, n) to[i][j] = (from[i][j] + from[i][n - 1 - j]) / 2; }

void flat(long n, const double *from, double *restrict to) {
	FOR(y, 1, n - 1) FOR(at, y * n + 1, y * n + n - 1) to[at] = 0.25 * (from[at - n] + from[at + n] + from[at - 1] + from[at + 1]);
}

void change(long n, const double from[][n], double to[restrict][n], double *result) {
	double most = 0;
	FOR(i, 1, n - 1) FOR(j, 1, n - 1) {
		to[i][j] = 0.25 * (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]);
		most = MAX(most, fabs(to[i][j] - from[i][j]));
	}
	*result = most;
}

static inline double square(double x) { return x * x; }

static inline double weno(double a, double b, double c, double d, double e) {
	const double w0 = 0.1 / square(1e-6 + 13.0 / 12 * square(a - 2 * b + c) + 0.25 * square(a - 4 * b + 3 * c));
	const double w1 = 0.6 / square(1e-6 + 13.0 / 12 * square(b - 2 * c + d) + 0.25 * square(b - d));
	const double w2 = 0.3 / square(1e-6 + 13.0 / 12 * square(c - 2 * d + e) + 0.25 * square(3 * c - 4 * d + e));
	return (w0 * (2 * a - 7 * b + 11 * c) + w1 * (5 * c - b + 2 * d) + w2 * (2 * c + 5 * d - e)) / (6 * (w0 + w1 + w2));
}

// It works out each face's flux once.
void burgers(long n, const double *u, double *restrict to) {
	enum { BLOCK = 512 };
	double flux[BLOCK + 1];
	for (long from = 3; from < n - 3; from += BLOCK) {
		const long end = MIN(from + BLOCK, n - 3);
		FOR(i, from - 1, end) flux[i - from + 1] = square(weno(u[i - 2], u[i - 1], u[i], u[i + 1], u[i + 2])) / 2;
		FOR(i, from, end) to[i] = u[i] - 0.1 * (flux[i - from + 1] - flux[i - from]);
	}
}

// This is not a constant, as it is not in the kernel.
long radius = 2;

void box(long n, const float from[][n], float to[restrict][n]) {
	const long r = radius;
	FOR(i, 0, n) {
		FOR(j, 0, n) to[i][j] = 0;
		FOR(di, -r, r + 1) FOR(dj, -r, r + 1) {
			const float *row = from[MIN(MAX(i + di, 0), n - 1)];
			FOR(j, 0, -dj) to[i][j] += row[0];
			FOR(j, MAX(-dj, 0), MIN(n - dj, n)) to[i][j] += row[j + dj];
			FOR(j, n - dj, n) to[i][j] += row[n - 1];
		}
		FOR(j, 0, n) to[i][j] /= (2 * r + 1) * (2 * r + 1);
	}
}

void cube(long n, const double from[][n][n], double to[restrict][n][n]) {
	static const double by_distance[4] = {-2.5, 0.25, 0.125, 0.0625};
#define SMOOTH(column) { \
	double sum = 0; \
	_Pragma("GCC unroll 3") FOR(a, -1, 2) _Pragma("GCC unroll 3") FOR(b, -1, 2) _Pragma("GCC unroll 3") FOR(c, -1, 2) sum += by_distance[a * a + b * b + c * c] * rows[a + 1][b + 1][column]; \
	to[i][j][l] = sum; }
	FOR(i, 0, n) FOR(j, 0, n) {
		const double *rows[3][3];
		FOR(a, 0, 3) FOR(b, 0, 3) rows[a][b] = from[i + a == 0 ? n - 1 : i + a > n ? 0 : i + a - 1][j + b == 0 ? n - 1 : j + b > n ? 0 : j + b - 1];
		FOR(l, 0, 1) SMOOTH(c < 0 ? n - 1 : c)
		FOR(l, 1, n - 1) SMOOTH(l + c)
		FOR(l, n - 1, n) SMOOTH(c > 0 ? 0 : l + c)
	}
}
