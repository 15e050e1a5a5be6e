#include "twins.h"

void jacobi(long n, const double from[][n], double to[restrict][n]) {
	FOR(i, 1, n - 1) FOR(j, 1, n - 1) to[i][j] = 0.2 * (from[i][j] + from[i][j - 1] + from[i][j + 1] + from[i - 1][j] + from[i + 1][j]);
}

void red_black(long n, double u[restrict][n], const double f[][n]) {
	FOR(colour, 0, 2) FOR(i, 1, n - 1) for (long j = 1 + (i + 1 + colour) % 2; j < n - 1; j += 2)
		u[i][j] = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1] + f[i][j]);
}

// It keeps the sums that neighbours share for a row, as the NAS benchmark does.
void residual(long n, const double u[][n][n], const double f[][n][n], double r[restrict][n][n]) {
	double room[3][n + 2], *middle = room[0] + 1, *sides = room[1] + 1, *corners = room[2] + 1;
	FOR(i, 0, n) FOR(j, 0, n) {
		const long up = i ? i - 1 : n - 1, down = i + 1 < n ? i + 1 : 0, left = j ? j - 1 : n - 1, right = j + 1 < n ? j + 1 : 0;
		FOR(l, 0, n) {
			middle[l] = u[i][j][l];
			sides[l] = u[i][left][l] + u[i][right][l] + u[up][j][l] + u[down][j][l];
			corners[l] = u[up][left][l] + u[up][right][l] + u[down][left][l] + u[down][right][l];
		}
		FOR(row, 0, 3) room[row][0] = room[row][n], room[row][n + 1] = room[row][1];
		FOR(l, 0, n) r[i][j][l] = f[i][j][l] + 2.5 * middle[l] - 0.25 * (middle[l - 1] + middle[l + 1] + sides[l]) -
			0.125 * (corners[l] + sides[l - 1] + sides[l + 1]) - 0.0625 * (corners[l - 1] + corners[l + 1]);
	}
}

void coarsen(long n, const double fine[][2 * n][2 * n], double coarse[restrict][n][n]) {
	FOR(i, 0, n) FOR(j, 0, n) FOR(l, 0, n) {
		double sum = 0;
		FOR(di, 0, 2) FOR(dj, 0, 2) sum += fine[2 * i + di][2 * j + dj][2 * l] + fine[2 * i + di][2 * j + dj][2 * l + 1];
		coarse[i][j][l] = sum / 8;
	}
}

void refine(long n, const double coarse[][n][n], double fine[restrict][2 * n][2 * n]) {
	FOR(i, 0, 2 * n) FOR(j, 0, 2 * n) FOR(l, 0, n) {
		fine[i][j][2 * l] += coarse[i / 2][j / 2][l];
		fine[i][j][2 * l + 1] += coarse[i / 2][j / 2][l];
	}
}

void seismic(long n, const float p[][n][n], const float speeds[][n][n], float before[restrict][n][n]) {
	static const float c[5] = {-8.5416667f, 1.6f, -0.2f, 0.0253968f, -0.0017857f};
	FOR(i, 4, n - 4) FOR(j, 4, n - 4) FOR(l, 4, n - 4) {
		float sum = c[0] * p[i][j][l];
		FOR(r, 1, 5) sum += c[r] * (p[i - r][j][l] + p[i + r][j][l] + p[i][j - r][l] + p[i][j + r][l] + p[i][j][l - r] + p[i][j][l + r]);
		before[i][j][l] = 2 * p[i][j][l] - before[i][j][l] + speeds[i][j][l] * sum;
	}
}

void maxwell(long n, const float ex[][n][n], const float ey[][n][n], const float ez[][n][n],
	float hx[restrict][n][n], float hy[restrict][n][n], float hz[restrict][n][n]) {
	FOR(i, 0, n - 1) FOR(j, 0, n - 1) FOR(l, 0, n - 1) {
		hx[i][j][l] -= 0.5f * (ez[i][j + 1][l] - ez[i][j][l] - ey[i][j][l + 1] + ey[i][j][l]);
		hy[i][j][l] -= 0.5f * (ex[i][j][l + 1] - ex[i][j][l] - ez[i + 1][j][l] + ez[i][j][l]);
		hz[i][j][l] -= 0.5f * (ey[i + 1][j][l] - ey[i][j][l] - ex[i][j + 1][l] + ex[i][j][l]);
	}
}

static inline double minmod(double a, double b) { return a * b <= 0 ? 0 : fabs(a) < fabs(b) ? a : b; }

static inline double advected(double c, double u0, double u1, double u2, double u3, double u4) {
	const double slope = minmod(u2 - u1, u3 - u2);
	return c > 0 ? u2 - c * (u2 - u1 + 0.5 * (slope - minmod(u1 - u0, u2 - u1))) : u2 - c * (u3 - u2 - 0.5 * (minmod(u3 - u2, u4 - u3) - slope));
}

void upwind(long n, const double *u, const double *wind, double *restrict to) {
	FOR(i, 2, n - 2) to[i] = advected(wind[i], u[i - 2], u[i - 1], u[i], u[i + 1], u[i + 2]);
	FOR(i, n - 2, n + 2) to[i % n] = advected(wind[i % n], u[(i - 2) % n], u[(i - 1) % n], u[i % n], u[(i + 1) % n], u[(i + 2) % n]);
}
