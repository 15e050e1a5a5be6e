// What the MPI library can do. No query for that is standard, so each is looked up
// at run time. The probe of `celerity doctor` starts with this text too.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// library_version may be called before MPI starts.
static const char *library_version(void) {
	static char version[MPI_MAX_LIBRARY_VERSION_STRING + 1];
	int length;
	MPI_Get_library_version(version, &length);
	return version;
}

// open_mpi_release returns 0 for any other MPI.
static int open_mpi_release(void) {
	int major = 0;
	sscanf(library_version(), "Open MPI v%d", &major);
	return major;
}

// allows reports whether a variable of Open MPI or UCX permits a component, which may
// have a second name. Its value lists components, or after a ^ those to leave out.
static int allows(const char *variable, const char *name, const char *alias) {
	const char *list = getenv(variable);
	if (!list || !*list || !strcmp(list, "all")) return 1;
	int excludes = *list == '^', listed = 0;
	for (const char *item = list + excludes; *item; item += *item == ',') {
		size_t n = strcspn(item, ",");
		listed |= (n == strlen(name) && !strncmp(item, name, n)) || (n == strlen(alias) && !strncmp(item, alias, n));
		item += n;
	}
	return listed != excludes;
}

// ucx_function finds a function of the UCX that Open MPI is going to use. Unless that is
// linked in, it comes with a plug-in: one found by its own name might be another UCX.
static void *ucx_function(const char *name) {
	void *function = dlsym(RTLD_DEFAULT, name), *inside_mpi = dlsym(RTLD_DEFAULT, "PMPI_Init");
	Dl_info mpi;
	if (function || !inside_mpi || !dladdr(inside_mpi, &mpi) || !strrchr(mpi.dli_fname, '/')) return function;
	char path[4096];
	snprintf(path, sizeof path, "%.*s/openmpi/mca_pml_ucx.so", (int)(strrchr(mpi.dli_fname, '/') - mpi.dli_fname), mpi.dli_fname);
	void *plugin = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
	return plugin ? dlsym(plugin, name) : NULL;
}

// best_thread_level is the level to start MPI with. Asked for MPI_THREAD_MULTIPLE, Open MPI
// drops a UCX that was built without threads, and falls back to TCP or does not start.
static int best_thread_level(void) {
	enum { UCP_MAX_THREAD_LEVEL = 1, UCS_THREAD_MODE_MULTI = 2 };
	struct {
		uint64_t wanted;
		int level;
	} attributes = {UCP_MAX_THREAD_LEVEL, UCS_THREAD_MODE_MULTI};
	signed char (*query)(void *) = open_mpi_release() && allows("OMPI_MCA_pml", "ucx", "ucx") ? (signed char (*)(void *))ucx_function("ucp_lib_query") : NULL;
	return query && query(&attributes) == 0 && attributes.level != UCS_THREAD_MODE_MULTI ? MPI_THREAD_SERIALIZED : MPI_THREAD_MULTIPLE;
}

static int says_yes(const char *query) {
	int (*ask)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, query);
	return ask && ask() == 1;
}

static const char unsupported[] = "MPI does not report support for this GPU";

// uses_ucx reports whether a running Open MPI has chosen UCX. That UCX is loaded proves
// nothing: it may have lost to libfabric, as on Omni-Path and Slingshot.
static int uses_ucx(void) {
	enum { NAME_AT = 84 }; // mca_component_name, in version 2.1 of mca_base_component_t
	const char *chosen = dlsym(RTLD_DEFAULT, "mca_pml_base_selected_component");
	return chosen && !strcmp(chosen + NAME_AT, "ucx");
}

// Open MPI's yes is about Open MPI alone, and before release 5 only about how it was
// built. If UCX carries the messages, that must know GPU memory too.
static const char *open_mpi_obstacle(int hip) {
	if (!says_yes(hip ? "MPIX_Query_rocm_support" : "MPIX_Query_cuda_support")) return unsupported;
	if (!uses_ucx()) return open_mpi_release() < 5 ? "Open MPI 4 does not tell whether its transports take GPU memory, unless UCX is one" : NULL;
	if (!dlopen(hip ? "libuct_rocm.so.0" : "libuct_cuda.so.0", RTLD_LAZY | RTLD_NOLOAD)) return "UCX has not loaded its transports for this GPU";
	if (!allows("UCX_TLS", hip ? "rocm" : "cuda", hip ? "rocm_copy" : "cuda_copy")) return "UCX_TLS leaves out the transports for this GPU";
	return NULL;
}

// gpu_memory_obstacle returns why MPI must not be given HIP's memory, or else CUDA's.
// It returns NULL if MPI takes that memory. MPI must be running.
static const char *gpu_memory_obstacle(int hip) {
	if (open_mpi_release()) return open_mpi_obstacle(hip);
	const char *enabled = getenv("MPICH_GPU_SUPPORT_ENABLED");
	int cray = strstr(library_version(), "CRAY MPICH") != NULL, yes = 0;
	if (cray && !(enabled && !strcmp(enabled, "1"))) return "Cray MPICH needs MPICH_GPU_SUPPORT_ENABLED=1";

	// Before MPICH 4 the query that is named after CUDA can fail an assertion, and
	// this one knows HIP only in Cray's version, which has no other query for it.
	enum { MPICH_CUDA = 0, MPICH_HIP = 2 };
	int (*supports)(int, int *) = (int (*)(int, int *))dlsym(RTLD_DEFAULT, "MPIX_GPU_query_support");
	if (supports && (cray || !hip)) return supports(hip ? MPICH_HIP : MPICH_CUDA, &yes) == MPI_SUCCESS && yes ? NULL : unsupported;
	yes = hip ? says_yes("MPIX_Query_rocm_support") || says_yes("MPIX_Query_hip_support") : says_yes("MPIX_Query_cuda_support");
	return yes ? NULL : unsupported;
}
