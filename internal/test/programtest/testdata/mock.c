// A GPU-aware MPI over the stand-in driver. It is preloaded over a real MPI, which
// carries the bytes. It answers the queries for GPU support as the library that a macro
// names would, and ends the process where that one would fail.
//
//	CRAY      Cray MPICH 8; with GTL, its GPU transport library is linked
//	MPICH_IS  that release of MPICH, which has GPU support from 4 on
//	OMPI_IS   that release of Open MPI
//	UCX       its UCX is 1.UCX; with UCX_SERIAL, one built without threads, and
//	          with UCX_UNUSED, one that is loaded but has lost to libfabric
//	HIP       1 for AMD's GPUs, and 0 for NVIDIA's
//
// Like MPICH it learns of GPU memory by wrapping the driver's functions. Like a network
// card it reads and writes that memory as it is, and waits for no stream. The memory stays
// closed to all else, so a pointer that reaches a collective, which Open MPI's non-blocking
// ones cannot take, ends the process too.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <glob.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef UCX_SERIAL
#define UCX_SERIAL 0
#endif

static int refuse(const char *why) {
	fprintf(stderr, "mock: refused: %s\n", why);
	_exit(71);
}

static int is(const char *variable, const char *value) { return getenv(variable) && !strcmp(getenv(variable), value); }

#define QUOTE(text) #text
#define QUOTED(macro) QUOTE(macro)

// How each library answers, and what it can really do.

#if defined CRAY
#define VERSION "MPI VERSION    : CRAY MPICH version 8.1.28.29 (ANL base 3.4a2)"
static int capable(void) { return is("MPICH_GPU_SUPPORT_ENABLED", "1"); }
int MPIX_GPU_query_support(int kind, int *yes) { return *yes = kind == (HIP ? 2 : 0), MPI_SUCCESS; }
int MPIX_Query_cuda_support(void) { return refuse("an assertion has failed"); }
#elif MPICH_IS == 3
#define VERSION "MPICH Version:\t3.4.3"
static int capable(void) { return 0; }
int MPIX_GPU_query_support(int kind, int *yes) { return *yes = 0, kind > 1 ? refuse("no such kind of GPU") : MPI_SUCCESS; }
int MPIX_Query_cuda_support(void) { return refuse("an assertion has failed"); }
#elif MPICH_IS
#define VERSION "MPICH Version:\t" QUOTED(MPICH_IS) ".2.0"
static int capable(void) { return !is("MPIR_CVAR_ENABLE_GPU", "0"); }
int MPIX_GPU_query_support(int kind, int *yes) { return *yes = capable() && kind == (HIP ? 2 : 0), MPI_SUCCESS; }
int MPIX_Query_cuda_support(void) { return capable() && !HIP; }
int MPIX_Query_hip_support(void) { return capable() && HIP; }
#else
#define VERSION "Open MPI v" QUOTED(OMPI_IS) ".1.6, package: Open MPI"
int MPIX_Query_cuda_support(void) { return !HIP; }
#if OMPI_IS >= 5
int MPIX_Query_rocm_support(void) { return HIP; }
#endif
#if defined UCX && !defined UCX_UNUSED
#define PML "ucx"
// The test gives this library the name of UCX's module for GPUs, if UCX is to have that.
static int capable(void) {
	const char *list = getenv("UCX_TLS");
	return dlopen(HIP ? "libuct_rocm.so.0" : "libuct_cuda.so.0", RTLD_LAZY | RTLD_NOLOAD) && (!list || *list == '^' || strstr(list, "_copy"));
}
#else
#define PML "cm"
static int capable(void) { return OMPI_IS >= 5; }
#endif
#ifdef UCX
signed char ucp_lib_query(struct { uint64_t wanted; int level; } *attributes) { return attributes->level = UCX_SERIAL ? 1 : 2, 0; }
#endif
// A real Open MPI underneath keeps its own choice here too, and the mock renames it.
struct {
	int version[3];
	char project[16];
	int project_version[3];
	char type[32];
	int type_version[3];
	char name[64], rest[1024];
} mca_pml_base_selected_component;
#endif

int MPI_Get_library_version(char *text, int *length) { return *length = sprintf(text, VERSION), MPI_SUCCESS; }

// The driver.

#if HIP
#define DRIVER "libamdhip64.so.7"
#define ALLOCATE hipMalloc
#define FREE hipFree
#define SELECT hipSetDevice
#define SELECTED hipGetDevice
typedef int context;
#else
#define DRIVER "libcuda.so.1"
#define ALLOCATE cuMemAlloc_v2
#define FREE cuMemFree_v2
#define SELECT cuCtxSetCurrent
#define SELECTED cuCtxGetDevice
typedef void *context;
#endif
int SELECTED(int *gpu);
#define REAL(name) ((__typeof__(&name))dlsym(dlopen(DRIVER, RTLD_NOW), QUOTE(name)))

enum { none = -1, most = 1000 };
static __thread int current = none;

int SELECT(context c) {
	int result = REAL(SELECT)(c);
	return result ? result : REAL(SELECTED)(&current);
}

typedef struct {
	char *start, *end;
	int gpu, messages, in_flight;
} block;
static block blocks[most];
static int block_count;

static block *block_of(const char *p) {
	for (block *b = blocks; b < blocks + block_count; b++) {
		if (p >= b->start && p < b->end) return b;
	}
	return NULL;
}

int ALLOCATE(char **p, size_t bytes) {
	int result = REAL(ALLOCATE)(p, bytes);
	if (block_count == most) refuse("too many allocations");
	if (!result) blocks[block_count++] = (block){*p, *p + bytes, current};
	return result;
}

int FREE(char *p) {
	block *b = block_of(p);
	if (b->in_flight) refuse("GPU memory was freed under a message");
	if (b->messages) fputs("mock: GPU memory that held a message was freed\n", stderr);
	return REAL(FREE)(p);
}

// Starting.

static int gpu_at_start, gpu_of_messages = none;
static char *unreachable; // by rank of the world: whether it may open other GPUs than this one

// The program under test takes the folder dev, which each rank may have to itself, for /dev.
static void compare_device_files(void) {
	char mine[64] = "";
	glob_t files;
	if (glob("dev/nvidia[0-9]", 0, NULL, &files) == 0) {
		for (size_t i = 0; i < files.gl_pathc; i++) strcat(mine, files.gl_pathv[i]);
	}
	int ranks;
	PMPI_Comm_size(MPI_COMM_WORLD, &ranks);
	char all[ranks][sizeof mine];
	PMPI_Allgather(mine, sizeof mine, MPI_CHAR, all, sizeof mine, MPI_CHAR, MPI_COMM_WORLD);
	unreachable = malloc(ranks);
	for (int rank = 0; rank < ranks; rank++) unreachable[rank] = strcmp(all[rank], mine) != 0;
}

int MPI_Init_thread(int *argc, char ***argv, int wanted, int *provided) {
#if defined CRAY && !defined GTL
	if (capable()) refuse("GPU_SUPPORT_ENABLED is requested, but GTL library is not linked");
#endif
	if (UCX_SERIAL && wanted == MPI_THREAD_MULTIPLE) refuse("UCP worker does not support MPI_THREAD_MULTIPLE");
	if (wanted == MPI_THREAD_SERIALIZED) fputs("mock: serialized\n", stderr);
	gpu_at_start = current;
	int result = PMPI_Init_thread(argc, argv, wanted, provided);
#ifdef PML
	strcpy(mca_pml_base_selected_component.name, PML);
#endif
	compare_device_files();
	return result;
}

// Messages.

typedef struct {
	MPI_Request request;
	char *data, *copy; // in GPU memory, and what the real MPI is given
	int bytes, sends;
} message;
static message messages[most];
static int message_count;

static void protect(const message *m, int permissions) {
	uintptr_t first = (uintptr_t)m->data & -sysconf(_SC_PAGESIZE);
	mprotect((void *)first, (uintptr_t)m->data + m->bytes - first, permissions);
}

// begin returns NULL for a message in host memory. All the runtime's are of bytes.
static message *begin(const void *data, int bytes, int peer, int sends) {
	block *b = block_of(data);
	if (!b) return NULL;
	if (!capable()) refuse("a message lies in GPU memory");
	if ((char *)data + bytes > b->end) refuse("a message reaches past its allocation");
	if (unreachable[peer]) refuse("cuIpcOpenMemHandle: invalid argument");
	if (current == none) refuse("the calling thread has no context");
	if (gpu_of_messages == none) gpu_of_messages = b->gpu;
#if UCX < 19
	if (b->gpu != gpu_of_messages || b->gpu != current) refuse("messages lie on more than one GPU");
	if (b->gpu != gpu_at_start) refuse("MPI was started on another GPU, or on none");
#endif
	if (message_count == most) refuse("too many messages");
	b->messages++, b->in_flight++;

	message *m = &messages[message_count++];
	*m = (message){MPI_REQUEST_NULL, (char *)data, malloc(bytes), bytes, sends};
	protect(m, PROT_READ | PROT_WRITE);
	if (sends) memcpy(m->copy, data, bytes);
	else memset(m->data, 0xfb, bytes); // whatever was there may go at any time
	protect(m, PROT_NONE);
	return m;
}

static void end(message *m) {
	protect(m, PROT_READ | PROT_WRITE);
	if (!m->sends) memcpy(m->data, m->copy, m->bytes);
	else if (memcmp(m->data, m->copy, m->bytes)) refuse("a message changed while it was being sent");
	protect(m, PROT_NONE);
	block_of(m->data)->in_flight--;
	free(m->copy);
	*m = messages[--message_count];
}

// A send from a GPU waits for its receive, as a large one does in any MPI.
int MPI_Isend(const void *data, int n, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request) {
	message *m = begin(data, n, peer, 1);
	if (!m) return PMPI_Isend(data, n, type, peer, tag, comm, request);
	int result = PMPI_Issend(m->copy, n, type, peer, tag, comm, request);
	return m->request = *request, result;
}

int MPI_Irecv(void *data, int n, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request) {
	message *m = begin(data, n, peer, 0);
	if (!m) return PMPI_Irecv(data, n, type, peer, tag, comm, request);
	int result = PMPI_Irecv(m->copy, n, type, peer, tag, comm, request);
	return m->request = *request, result;
}

int MPI_Testsome(int n, MPI_Request requests[], int *done, int indices[], MPI_Status statuses[]) {
	if (message_count > 0 && current == none) refuse("the polling thread has no context");
	MPI_Request before[n];
	memcpy(before, requests, sizeof before);
	int result = PMPI_Testsome(n, requests, done, indices, statuses);
	for (int i = 0; i < *done; i++) {
		for (int m = message_count - 1; m >= 0; m--) {
			if (messages[m].request == before[indices[i]]) end(&messages[m]);
		}
	}
	return result;
}
