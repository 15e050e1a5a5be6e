#include "twins.h"
#include <string.h>

void csr(long n, const int32_t *starts, const int32_t *columns, const double *values, const double *x, double *restrict y) {
	FOR(i, 0, n) {
		double sum = 0;
		FOR(at, starts[i], starts[i + 1]) sum += values[at] * x[columns[at]];
		y[i] = sum;
	}
}

void faces(long n, const int32_t neighbours[][4], const double areas[][4], const double *u, double *restrict change) {
	FOR(cell, 0, n) {
		double sum = 0;
		FOR(face, 0, 4) sum += areas[cell][face] * (u[neighbours[cell][face]] - u[cell]);
		change[cell] = sum;
	}
}

typedef struct { double x, y, z; } vec3;

void lennard_jones(long n, const vec3 *atoms, const int32_t *counts, const int32_t lists[][64], vec3 *restrict forces) {
	FOR(i, 0, n) {
		vec3 force = {0}, a = atoms[i];
		FOR(at, 0, counts[i]) {
			const vec3 b = atoms[lists[i][at]], d = {a.x - b.x, a.y - b.y, a.z - b.z};
			const double r2 = d.x * d.x + d.y * d.y + d.z * d.z;
			if (r2 < 6.25) {
				const double inverse = 1 / r2, sixth = inverse * inverse * inverse, f = 48 * sixth * (sixth - 0.5) * inverse;
				force.x += f * d.x, force.y += f * d.y, force.z += f * d.z;
			}
		}
		forces[i] = force;
	}
}

void histogram(long n, const float *samples, int64_t *restrict counts) {
	memset(counts, 0, 256 * sizeof *counts);
	FOR(i, 0, n) counts[(int)(samples[i] * 256)]++;
}

void lookup(long n, const double *xs, const double *table, double *restrict y) {
	FOR(i, 0, n) {
		const double positive = MAX(xs[i] * 1100, 0), x = MIN(positive, 998);
		const int below = x;
		const double weight = x - below;
		y[i] = (1 - weight) * table[below] + weight * table[below + 1];
	}
}

void advect(long n, const float u[][n], const float v[][n], const float from[][n], float to[restrict][n]) {
	const float last = n - 1.5f;
	FOR(i, 0, n) FOR(j, 0, n) {
		float y = MAX(i - 2.5f * v[i][j], 0.5f), x = MAX((int)j - 2.5f * u[i][j], 0.5f);
		y = MIN(y, last), x = MIN(x, last);
		const int i0 = y, j0 = x;
		const float s = y - i0, t = x - j0;
		to[i][j] = (1 - s) * ((1 - t) * from[i0][j0] + t * from[i0][j0 + 1]) + s * ((1 - t) * from[i0 + 1][j0] + t * from[i0 + 1][j0 + 1]);
	}
}
