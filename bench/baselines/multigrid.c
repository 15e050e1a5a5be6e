// STEPS V-cycles on SIZE² cells and one rank, to set beside examples/multigrid. It has the
// same passes, with a norm that rounds, and its time includes the set-up, as that of the
// example does. The probe is the last norm of the residual.
#include "job.h"
#include <math.h>

#define INSIDE(i, n) for (long i = 1; i < (n); i++)
#define NEIGHBOURS(u) (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1])

typedef struct level { long n; void *u, *f, *r; struct level *coarser; } level;

static level *new_level(long n) {
	// Arrays that start at the same place in a page would compete for the cache's sets.
	const long room = ((n + 1) * (n + 1) + 511) / 512 * 512 + 40;
	double *all = zeros(3 * room * sizeof(double));
	level *l = malloc(sizeof *l);
	*l = (level){n, all, all + room, all + 2 * room, n > 2 ? new_level(n / 2) : NULL};
	return l;
}

static void sweep(long n, double u[restrict][n + 1], const double f[][n + 1]) {
	const double h2 = 1.0 / n / n;
	for (long colour = 0; colour < 2; colour++) INSIDE(i, n)
		for (long j = 1 + (i + 1 + colour) % 2; j < n; j += 2) u[i][j] = (NEIGHBOURS(u) + h2 * f[i][j]) / 4;
}

static void find_residual(long n, const double u[][n + 1], const double f[][n + 1], double r[restrict][n + 1]) {
	INSIDE(i, n) INSIDE(j, n) r[i][j] = f[i][j] + (double)(n * n) * (NEIGHBOURS(u) - 4 * u[i][j]);
}

static void weigh(long n, const double fine[][2 * n + 1], double f[restrict][n + 1], double u[restrict][n + 1]) {
#define ROW(i) (fine[i][2 * j - 1] + 2 * fine[i][2 * j] + fine[i][2 * j + 1])
	INSIDE(i, n) INSIDE(j, n) f[i][j] = (ROW(2 * i - 1) + 2 * ROW(2 * i) + ROW(2 * i + 1)) / 16, u[i][j] = 0;
}

static void interpolate(long n, const double coarse[][n / 2 + 1], double u[restrict][n + 1]) {
	INSIDE(i, n) {
		const double *up = coarse[i / 2], *down = coarse[(i + 1) / 2];
		u[i][1] += (up[0] + up[1] + (down[0] + down[1])) / 4;
		INSIDE(j, n / 2) {
			u[i][2 * j] += (up[j] + up[j] + (down[j] + down[j])) / 4;
			u[i][2 * j + 1] += (up[j] + up[j + 1] + (down[j] + down[j + 1])) / 4;
		}
	}
}

static void cycle(const level *l) {
	sweep(l->n, l->u, l->f);
	if (!l->coarser) return;
	sweep(l->n, l->u, l->f);
	find_residual(l->n, l->u, l->f, l->r);
	weigh(l->n / 2, l->r, l->coarser->f, l->coarser->u);
	cycle(l->coarser);
	interpolate(l->n, l->coarser->u, l->u);
	sweep(l->n, l->u, l->f);
}

static double norm(long n, const double r[][n + 1]) {
	double sum = 0;
	INSIDE(i, n) {
#pragma omp simd reduction(+ : sum)
		INSIDE(j, n) sum += r[i][j] * r[i][j];
	}
	return sqrt(sum) / n;
}

int main(int argc, char **argv) {
	const job run = job_start(argc, argv);
	const long n = run.size;
	if (run.ranks != 1 || n < 2 || n & (n - 1)) fail("this runs on one rank, and SIZE is a power of two");
	const double start = clock_after_barrier();
	const level *l = new_level(n);
	double (*f)[n + 1] = l->f, residual = 0;
	INSIDE(i, n) INSIDE(j, n) f[i][j] = 5 * M_PI * M_PI * (sin(M_PI * i / n) * sin(2 * M_PI * j / n));
	for (long s = 0; s < run.steps; s++) {
		cycle(l);
		find_residual(n, l->u, l->f, l->r);
		residual = norm(n, l->r);
	}
	return job_end(run, clock_after_barrier() - start, residual);
}
