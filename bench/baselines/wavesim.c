// The scheme of examples/wavesim in C and MPI. Each rank has a band of rows, and
// updates the inner ones while its two ghost rows are on their way.
// The probe is u[SIZE/4][SIZE/4].
#include "job.h"
#include <math.h>

#define DT2 (0.25f * 0.25f)

static inline float spread(float up, float left, float m, float right, float down) {
	return DT2 * ((down - m) - (m - up)) + DT2 * ((right - m) - (m - left));
}

static inline float update(int from_rest, float old, float m, float l) { return from_rest ? m + 0.5f * l : (2 * m - old) + l; }

// The loop covers the whole row, so that its vectors are aligned and it has no
// remainder. That gets the two ends wrong, so they are computed apart.
static inline void update_row(int from_rest, long n, float *restrict out, const float *up, const float *u, const float *down) {
	const float first = update(from_rest, out[0], u[0], spread(up[0], u[0], u[0], u[n > 1], down[0]));
	const long z = n - 1;
	const float last = update(from_rest, out[z], u[z], spread(up[z], u[z - (n > 1)], u[z], u[z], down[z]));
#pragma omp simd
	for (long x = 0; x < n; x++) out[x] = update(from_rest, out[x], u[x], spread(up[x], u[x - 1], u[x], u[x + 1], down[x]));
	out[0] = first, out[z] = last;
}

// A field points at its first own row; the ghosts are rows -1 and `rows`.
typedef struct {
	float *cells;
	MPI_Request exchange[4];
} field;

typedef struct {
	long n, top, rows;
	int north, south; // neighbouring ranks
} band;

static field new_field(band b, int stagger) {
	// Staggering keeps the same cell of the two fields out of the same cache set.
	field f = {(float *)zeros(((b.rows + 2) * b.n + stagger) * sizeof(float)) + stagger + b.n, {0}};
	MPI_Recv_init(f.cells - b.n, b.n, MPI_FLOAT, b.north, 0, MPI_COMM_WORLD, f.exchange);
	MPI_Recv_init(f.cells + b.rows * b.n, b.n, MPI_FLOAT, b.south, 0, MPI_COMM_WORLD, f.exchange + 1);
	MPI_Send_init(f.cells, b.n, MPI_FLOAT, b.north, 0, MPI_COMM_WORLD, f.exchange + 2);
	MPI_Send_init(f.cells + (b.rows - 1) * b.n, b.n, MPI_FLOAT, b.south, 0, MPI_COMM_WORLD, f.exchange + 3);
	return f;
}

static inline __attribute__((always_inline)) void update_rows(int from_rest, band b, float *out, const float *u, long lo, long hi) {
	for (long y = lo; y < hi; y++) {
		const float *row = u + y * b.n;
		update_row(from_rest, b.n, out + y * b.n, b.top + y > 0 ? row - b.n : row, row, b.top + y < b.n - 1 ? row + b.n : row);
	}
}

static inline __attribute__((always_inline)) void advance(int from_rest, band b, field *out, field *u) {
	MPI_Startall(4, u->exchange);
	update_rows(from_rest, b, out->cells, u->cells, 1, b.rows - 1);
	MPI_Waitall(4, u->exchange, MPI_STATUSES_IGNORE);
	update_rows(from_rest, b, out->cells, u->cells, 0, 1);
	if (b.rows > 1) update_rows(from_rest, b, out->cells, u->cells, b.rows - 1, b.rows);
}

int main(int argc, char **argv) {
	const job j = job_start(argc, argv);
	const long n = j.size, top = n * j.rank / j.ranks;
	const band b = {n, top, n * (j.rank + 1) / j.ranks - top, j.rank ? j.rank - 1 : MPI_PROC_NULL,
	                j.rank + 1 < j.ranks ? j.rank + 1 : MPI_PROC_NULL};
	field f[2] = {new_field(b, 0), new_field(b, 512)};
	for (long i = 0; i < b.rows * n; i++) {
		const float dy = top + i / n - n / 4.f, dx = i % n - n / 4.f;
		f[0].cells[i] = expf(-(dx * dx + dy * dy) / (2 * (n / 8.f) * (n / 8.f)));
	}
	advance(1, b, f + 1, f);

	const double start = clock_after_barrier();
	for (long s = 0; s < j.steps; s++) advance(0, b, f + (s + 1) % 2, f + s % 2);
	const double seconds = clock_after_barrier() - start;

	const long y = n / 4 - top;
	double probe = y >= 0 && y < b.rows ? f[j.steps % 2].cells[y * n + n / 4] : 0;
	MPI_Allreduce(MPI_IN_PLACE, &probe, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	return job_end(j, seconds, probe);
}
