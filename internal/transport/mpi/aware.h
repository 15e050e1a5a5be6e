// Whether the MPI library takes pointers to GPU memory. No query for that is
// standard, so they are looked up at run time. The probe of `celerity doctor`
// starts with this text too.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int says_yes(const char *query) {
	int (*ask)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, query);
	return ask && ask() == 1;
}

// ucx_has_cuda reports whether UCX has loaded its CUDA transports, and may use them.
static int ucx_has_cuda(void) {
	const char *list = getenv("UCX_TLS");
	int excludes = list && list[0] == '^', names_them = list && strstr(list, "cuda");
	int allowed = !list || !strcmp(list, "all") || excludes != names_them;
	return allowed && dlopen("libuct_cuda.so.0", RTLD_LAZY | RTLD_NOLOAD);
}

// takes_gpu_memory asks about HIP's memory, or else CUDA's. MPI must be running.
static int takes_gpu_memory(int hip) {
	char version[MPI_MAX_LIBRARY_VERSION_STRING + 1] = "";
	int length, major, yes = 0;
	MPI_Get_library_version(version, &length);

	int cray = strstr(version, "CRAY MPICH") != NULL;
	const char *enabled = getenv("MPICH_GPU_SUPPORT_ENABLED");
	if (cray && !(enabled && !strcmp(enabled, "1"))) return 0;

	// Before MPICH 4 the query that is named after CUDA can fail an assertion, and
	// this one knows HIP only in Cray's version, which has no other query for it.
	enum { MPICH_CUDA = 0, MPICH_HIP = 2 };
	int (*supports)(int, int *) = (int (*)(int, int *))dlsym(RTLD_DEFAULT, "MPIX_GPU_query_support");
	if (supports && (cray || !hip)) return supports(hip ? MPICH_HIP : MPICH_CUDA, &yes) == MPI_SUCCESS && yes;
	if (hip) return says_yes("MPIX_Query_rocm_support") || says_yes("MPIX_Query_hip_support");

	// Before Open MPI 5 the answer says how it was built, whatever carries its messages now.
	int unproved = sscanf(version, "Open MPI v%d", &major) == 1 && major < 5 && !ucx_has_cuda();
	return !unproved && says_yes("MPIX_Query_cuda_support");
}
