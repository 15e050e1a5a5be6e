#include "twins.h"

typedef struct { double x, y, z; } vec3;
typedef struct { vec3 at, velocity; } particle;

void push(long n, particle *particles) {
	const double dt = 0.01;
	const vec3 b = {0.02, 0.01, 0.03};
	FOR(i, 0, n) {
		const vec3 at = particles[i].at, u = particles[i].velocity;
		const vec3 v = {u.x + dt * (u.y * b.z - u.z * b.y), u.y + dt * (u.z * b.x - u.x * b.z), u.z + dt * (u.x * b.y - u.y * b.x)};
		particles[i] = (particle){{at.x + dt * v.x, at.y + dt * v.y, at.z + dt * v.z}, v};
	}
}

typedef struct { double of[5]; } gas;

static inline double flux(const double *g, double *f) {
	const double u = g[1] / g[0], pressure = 0.4 * (g[4] - 0.5 * (g[1] * g[1] + g[2] * g[2] + g[3] * g[3]) / g[0]);
	f[0] = g[1], f[1] = g[1] * u + pressure, f[2] = g[2] * u, f[3] = g[3] * u, f[4] = (g[4] + pressure) * u;
	return fabs(u) + sqrt(1.4 * pressure / g[0]);
}

void euler(long n, const gas *cells, gas *restrict fluxes) {
	FOR(i, 0, n - 1) {
		double f[5], g[5];
		const double *l = cells[i].of, *r = cells[i + 1].of, left = flux(l, f), right = flux(r, g), speed = MAX(left, right);
		FOR(c, 0, 5) fluxes[i].of[c] = 0.5 * (f[c] + g[c] - speed * (r[c] - l[c]));
	}
}

void boltzmann(long n, const float from[][n][9], float to[restrict][n][9]) {
	static const int cx[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, cy[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
	static const float weights[9] = {4. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 36, 1. / 36, 1. / 36, 1. / 36};
	FOR(y, 1, n - 1) FOR(x, 1, n - 1) {
		float f[9], density = 0, u = 0, v = 0;
		FOR(d, 0, 9) f[d] = from[y - cy[d]][x - cx[d]][d], density += f[d], u += cx[d] * f[d], v += cy[d] * f[d];
		u /= density, v /= density;
		FOR(d, 0, 9) {
			const float along = 3 * (cx[d] * u + cy[d] * v);
			to[y][x][d] = f[d] + 1.25f * (weights[d] * density * (1 + along + 0.5f * along * along - 1.5f * (u * u + v * v)) - f[d]);
		}
	}
}

// gcc 12 fuses these products even when it is told not to, so the last bit may differ.
void phases(long n, const double a[][2], const double b[][2], double c[restrict][2]) {
	FOR(i, 0, n) c[i][0] = a[i][0] * b[i][0] - a[i][1] * b[i][1], c[i][1] = a[i][0] * b[i][1] + a[i][1] * b[i][0];
}
