// What the C baselines share: start-up, aligned memory, and the clock.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

typedef struct {
	int rank, ranks;
	long size, steps;
} job;

static void fail(const char *why) {
	fprintf(stderr, "%s\n", why);
	MPI_Abort(MPI_COMM_WORLD, 1);
	exit(1);
}

// Every baseline takes the arguments SIZE and STEPS.
static job job_start(int argc, char **argv) {
	job j = {0};
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &j.rank);
	MPI_Comm_size(MPI_COMM_WORLD, &j.ranks);
	if (argc == 3) j.size = atol(argv[1]), j.steps = atol(argv[2]);
	if (j.size < j.ranks || j.steps < 1) fail("the arguments are SIZE, at least the number of ranks, and STEPS");
	return j;
}

// Returns zeros that are already paged in, on huge pages where the system has them.
static void *zeros(size_t bytes) {
	void *p;
	if (posix_memalign(&p, 2 << 20, bytes)) fail("out of memory");
#ifdef MADV_HUGEPAGE
	madvise(p, bytes, MADV_HUGEPAGE);
#endif
	return memset(p, 0, bytes);
}

static double clock_after_barrier(void) {
	MPI_Barrier(MPI_COMM_WORLD);
	return MPI_Wtime();
}

// The probe is a number of the result, by which a test knows that the work was done.
static int job_end(job j, double seconds, double probe) {
	if (j.rank == 0) printf("{\"ranks\":%d,\"steps\":%ld,\"seconds\":%.9f,\"probe\":%.17g}\n", j.ranks, j.steps, seconds, probe);
	return MPI_Finalize();
}
