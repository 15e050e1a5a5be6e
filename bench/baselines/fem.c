// Poisson's equation by linear finite elements on a disk of SIZE rings, for STEPS iterations of
// conjugate gradients, to set beside examples/fem. It has the same passes, with sums that round.
// Each rank has a sector of the triangles, and ghost lists. Nodes and triangles go ring by ring,
// which the hardware prefetches well. The probe is the factor by which the residual has shrunk.
#include "job.h"
#include <math.h>

typedef struct { int node[3]; } triangle;
typedef struct { double weight[3]; } weights;

// A peer has ghosts of this rank's nodes, which are listed, and owns a run of this rank's ghosts.
typedef struct { int *listed, count, first_ghost, ghosts; double *values; } peer;

static int first_of(int ring) { return 3 * ring * (ring - 1) + (ring > 0); }
static int node_at(int ring, int i) { return first_of(ring) + (ring ? i % (6 * ring) : 0); }

static __attribute__((noinline)) void stiffness(long count, const triangle *cells, const weights *w, const double *x, double *restrict y) {
	for (long e = 0; e < count; e++) {
		const int *n = cells[e].node;
		const double a = x[n[0]], b = x[n[1]], c = x[n[2]];
		const double bc = w[e].weight[0] * (b - c), ca = w[e].weight[1] * (c - a), ab = w[e].weight[2] * (a - b);
		y[n[0]] += ab - ca, y[n[1]] += bc - ab, y[n[2]] += ca - bc;
	}
}

static __attribute__((noinline)) double dot(long n, const double *x, const double *y) {
	double sum = 0;
#pragma omp simd reduction(+ : sum)
	for (long i = 0; i < n; i++) sum += x[i] * y[i];
	return sum;
}

static __attribute__((noinline)) double descend(long n, double alpha, double *restrict r, const double *ap) {
	double rr = 0;
#pragma omp simd reduction(+ : rr)
	for (long i = 0; i < n; i++) r[i] -= alpha * ap[i], rr += r[i] * r[i];
	return rr;
}

static __attribute__((noinline)) void turn(long n, double alpha, double beta, double *restrict x, double *restrict p, const double *r) {
	for (long i = 0; i < n; i++) x[i] += alpha * p[i], p[i] = r[i] + beta * p[i];
}

static double total(double own) {
	MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	return own;
}

// Fills the ghosts from their owners, or else adds them to their owners.
static void exchange(job j, peer *peers, double *v, int back) {
	MPI_Request requests[2 * j.ranks];
	int posted = 0;
	for (int r = 0; r < j.ranks; r++) {
		peer *p = peers + r;
		for (int i = 0; !back && i < p->count; i++) p->values[i] = v[p->listed[i]];
		if (p->ghosts && back) MPI_Isend(v + p->first_ghost, p->ghosts, MPI_DOUBLE, r, 0, MPI_COMM_WORLD, requests + posted++);
		if (p->ghosts && !back) MPI_Irecv(v + p->first_ghost, p->ghosts, MPI_DOUBLE, r, 0, MPI_COMM_WORLD, requests + posted++);
		if (p->count && back) MPI_Irecv(p->values, p->count, MPI_DOUBLE, r, 0, MPI_COMM_WORLD, requests + posted++);
		if (p->count && !back) MPI_Isend(p->values, p->count, MPI_DOUBLE, r, 0, MPI_COMM_WORLD, requests + posted++);
	}
	MPI_Waitall(posted, requests, MPI_STATUSES_IGNORE);
	for (int r = 0; back && r < j.ranks; r++)
		for (int i = 0; i < peers[r].count; i++) v[peers[r].listed[i]] += peers[r].values[i];
}

int main(int argc, char **argv) {
	const job j = job_start(argc, argv);
	if (j.ranks > 64) fail("this runs on up to 64 ranks");
	const int rings = j.size, nodes = first_of(rings + 1);
	double(*points)[2] = zeros(nodes * sizeof *points);
	unsigned long long *users = zeros(nodes * sizeof *users); // a bit for each rank, of which the lowest owns the node
	triangle *cells = zeros(6L * rings * rings * sizeof *cells);
	long count = 0;
	for (int k = 0; k < rings; k++) {
		for (int i = 0; i < 6 * (k + 1); i++) {
			const double radius = (k + 1.0) / rings, angle = 2 * M_PI * i / (6 * (k + 1));
			points[node_at(k + 1, i)][0] = radius * cos(angle), points[node_at(k + 1, i)][1] = radius * sin(angle);
		}
		for (int t = 0; t < 6 * (2 * k + 1); t++) {
			const int sector = t / (2 * k + 1), at = t % (2 * k + 1), inner = sector * k + at / 2, outer = inner + sector, rank = (long)t * j.ranks / (6 * (2 * k + 1));
			const triangle cell = at % 2 ? (triangle){{node_at(k, inner), node_at(k + 1, outer + 1), node_at(k, inner + 1)}}
			                             : (triangle){{node_at(k, inner), node_at(k + 1, outer), node_at(k + 1, outer + 1)}};
			for (int c = 0; c < 3; c++) users[cell.node[c]] |= 1ull << rank;
			if (rank == j.rank) cells[count++] = cell;
		}
	}

	int *local = zeros(nodes * sizeof(int)), *rim = zeros(6 * rings * sizeof(int)), own = 0, on_rim = 0;
	for (int n = 0; n < nodes; n++) {
		if (__builtin_ctzll(users[n]) != j.rank) continue;
		if (n >= first_of(rings)) rim[on_rim++] = own;
		local[n] = own++;
	}
	int held = own;
	peer *peers = zeros(j.ranks * sizeof(peer));
	for (int r = 0; r < j.ranks; r++) {
		peer *p = peers + r;
		*p = (peer){.listed = calloc(own, sizeof(int)), .first_ghost = held, .values = calloc(own, sizeof(double))};
		for (int n = 0; n < nodes && r != j.rank; n++) {
			if (!(users[n] >> r & users[n] >> j.rank & 1)) continue;
			if (__builtin_ctzll(users[n]) == j.rank) p->listed[p->count++] = local[n];
			if (__builtin_ctzll(users[n]) == r) local[n] = held++, p->ghosts++;
		}
	}

	// Arrays that start at the same place in a page would compete for the cache's sets.
	double *x = zeros(4 * (held + 40L) * sizeof(double)), *r = x + held + 40, *p = r + held + 40, *ap = p + held + 40;
	weights *w = zeros(count * sizeof *w);
	for (long e = 0; e < count; e++) {
		int *n = cells[e].node;
		double side[3][2]; // opposite each corner
		for (int c = 0; c < 3; c++)
			for (int a = 0; a < 2; a++) side[c][a] = points[n[(c + 2) % 3]][a] - points[n[(c + 1) % 3]][a];
		const double area = fabs(side[0][0] * side[1][1] - side[0][1] * side[1][0]) / 2;
		for (int c = 0; c < 3; c++) {
			const double *u = side[(c + 1) % 3], *v = side[(c + 2) % 3];
			w[e].weight[c] = -(u[0] * v[0] + u[1] * v[1]) / (4 * area);
			n[c] = local[n[c]], r[n[c]] += area / 3;
		}
	}
	exchange(j, peers, r, 1);
	for (int i = 0; i < on_rim; i++) r[rim[i]] = 0;
	memcpy(p, r, own * sizeof(double));

	double rr = total(dot(own, r, r));
	const double initial = rr, start = clock_after_barrier();
	for (long s = 0; s < j.steps; s++) {
		exchange(j, peers, p, 0);
		memset(ap, 0, held * sizeof(double));
		stiffness(count, cells, w, p, ap);
		exchange(j, peers, ap, 1);
		for (int i = 0; i < on_rim; i++) ap[rim[i]] = 0;
		const double old = rr, alpha = old / total(dot(own, p, ap));
		rr = total(descend(own, alpha, r, ap));
		turn(own, alpha, rr / old, x, p, r);
	}
	return job_end(j, clock_after_barrier() - start, sqrt(rr / initial));
}
