// Preloaded over a real MPI, this answers the queries for GPU support as the
// library that a macro names would, and ends the process where that one would.
// Like MPICH it learns of GPU memory by wrapping the driver's functions.
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void refuse(const char *why) {
	fprintf(stderr, "mock: %s\n", why);
	abort();
}

#if defined CRAY
#define VERSION "MPI VERSION    : CRAY MPICH version 8.1.28.29 (ANL base 3.4a2)"
static int capable(void) { return getenv("MPICH_GPU_SUPPORT_ENABLED") && atoi(getenv("MPICH_GPU_SUPPORT_ENABLED")); }
int MPIX_GPU_query_support(int kind, int *yes) { return *yes = kind == (HIP ? 2 : 0), MPI_SUCCESS; }
int MPIX_Query_cuda_support(void) { return refuse("an assertion has failed"), 0; }
#elif defined MPICH_3
#define VERSION "MPICH Version:\t3.4.3"
static int capable(void) { return 0; }
int MPIX_GPU_query_support(int kind, int *yes) { return kind > 1 ? refuse("no such kind of GPU") : (void)0, *yes = 0, MPI_SUCCESS; }
int MPIX_Query_cuda_support(void) { return refuse("an assertion has failed"), 0; }
#elif defined OPEN_MPI_4
#define VERSION "Open MPI v4.1.6, package: Open MPI"
static int capable(void) { return dlopen("libuct_cuda.so.0", RTLD_LAZY | RTLD_NOLOAD) && !getenv("UCX_TLS"); }
int MPIX_Query_cuda_support(void) { return 1; }
#else
#define VERSION "Open MPI v5.0.5, package: Open MPI"
static int capable(void) { return 1; }
int MPIX_Query_cuda_support(void) { return !HIP; }
int MPIX_Query_rocm_support(void) { return HIP; }
#endif

// Open MPI lacks this query, but that of an MPICH underneath would show through.
#if defined MPICH && !defined CRAY && !defined MPICH_3
int MPIX_GPU_query_support(int kind, int *yes) { return *yes = capable(), MPI_SUCCESS; }
#endif

int MPI_Get_library_version(char *text, int *length) { return *length = sprintf(text, VERSION), MPI_SUCCESS; }

int MPI_Init_thread(int *argc, char ***argv, int wanted, int *provided) {
	if (wanted == MPI_THREAD_SERIALIZED) fputs("mock: serialized\n", stderr);
	return PMPI_Init_thread(argc, argv, wanted, provided);
}

#if HIP
#define DRIVER "libamdhip64.so.7"
#define ALLOCATE hipMalloc
#define FREE hipFree
#else
#define DRIVER "libcuda.so.1"
#define ALLOCATE cuMemAlloc_v2
#define FREE cuMemFree_v2
#endif
#define QUOTE(name) #name
#define REAL(name) ((__typeof__(&name))dlsym(dlopen(DRIVER, RTLD_NOW), QUOTE(name)))

enum { most = 1000 };
static struct {
	const char *start, *end;
	int sent;
} blocks[most];
static int count;

int ALLOCATE(char **p, size_t bytes) {
	int result = REAL(ALLOCATE)(p, bytes);
	if (count == most) refuse("too many allocations");
	blocks[count].start = *p, blocks[count++].end = *p + bytes;
	return result;
}

int FREE(char *p) {
	for (int i = 0; i < count; i++) {
		if (blocks[i].start == p && blocks[i].sent) fputs("mock: GPU memory that held a message was freed\n", stderr);
	}
	return REAL(FREE)(p);
}

static void note(const char *data) {
	for (int i = 0; i < count; i++) {
		if (data >= blocks[i].start && data < blocks[i].end && !(blocks[i].sent = capable())) refuse("a message lies in GPU memory");
	}
}

int MPI_Isend(const void *data, int n, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request) {
	return note(data), PMPI_Isend(data, n, type, peer, tag, comm, request);
}

int MPI_Irecv(void *data, int n, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request) {
	return note(data), PMPI_Irecv(data, n, type, peer, tag, comm, request);
}
