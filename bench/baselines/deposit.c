// A plain cloud-in-cell deposit of four particles a cell on a periodic grid of
// SIZE³ doubles, STEPS times over, to set beside bench/deposit. It rounds at every
// addition. With -DSORTED=1 the particles are in the order of their cells. The
// probe is the mass on the grid.
#include "job.h"

#ifndef SORTED
#define SORTED 0
#endif

enum { PARTICLES_PER_CELL = 4, PARTS = 32 };

typedef struct { double x, y, z; } position;

static __attribute__((noinline)) void deposit(double *restrict density, long side, const position *particles, long n) {
	for (long i = 0; i < n; i++) {
		const position p = particles[i];
		const long x0 = p.x, y0 = p.y, z0 = p.z;
		const long x1 = x0 + 1 == side ? 0 : x0 + 1, y1 = y0 + 1 == side ? 0 : y0 + 1, z1 = z0 + 1 == side ? 0 : z0 + 1;
		const double x = p.x - x0, y = p.y - y0, z = p.z - z0;
#define ROW(i, j, weight) density[(i * side + j) * side + z0] += weight * (1 - z), density[(i * side + j) * side + z1] += weight * z
		ROW(x0, y0, (1 - x) * (1 - y));
		ROW(x0, y1, (1 - x) * y);
		ROW(x1, y0, x * (1 - y));
		ROW(x1, y1, x * y);
	}
}

static double weigh(const double *density, long n) {
	double parts[PARTS] = {0}, mass = 0;
	long i = 0;
	for (; i + PARTS <= n; i += PARTS)
		for (int p = 0; p < PARTS; p++) parts[p] += density[i + p];
	for (; i < n; i++) mass += density[i];
	for (int p = 0; p < PARTS; p++) mass += parts[p];
	return mass;
}

int main(int argc, char **argv) {
	const job j = job_start(argc, argv);
	const long side = j.size, cells = side * side * side, share = cells / j.ranks, n = PARTICLES_PER_CELL * share;
	if (side % j.ranks) fail("the ranks must divide SIZE");
	position *particles = zeros(n * sizeof(position));
	double *density = zeros(cells * sizeof(double)), mass = 0;
	srand48(j.rank);
	for (long i = 0; i < n; i++) {
		const long cell = SORTED ? j.rank * share + i / PARTICLES_PER_CELL : drand48() * cells;
		particles[i] = (position){cell / side / side + lrand48() * 0x1p-31, cell / side % side + lrand48() * 0x1p-31, cell % side + lrand48() * 0x1p-31};
	}

	const double start = clock_after_barrier();
	for (long s = 0; s < j.steps; s++) {
		memset(density, 0, cells * sizeof(double));
		deposit(density, side, particles, n);
		if (j.ranks > 1) MPI_Reduce_scatter_block(MPI_IN_PLACE, density, share, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
		mass = weigh(density, share);
		MPI_Allreduce(MPI_IN_PLACE, &mass, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	}
	return job_end(j, clock_after_barrier() - start, mass);
}
