// The part of NCCL's interface that is used, which RCCL shares. It is declared
// here so that a build needs neither's headers. testdata/check.c compares it with
// the real nccl.h, and defines the types from there.
#include <stddef.h>

#ifndef CEL_NCCL_TYPES
typedef int cel_nccl_result, cel_nccl_type, cel_nccl_op;
typedef void *cel_nccl_comm, *cel_nccl_stream;
typedef struct { char bytes[128]; } cel_nccl_id;
typedef struct cel_nccl_options cel_nccl_config;
#endif

enum { CEL_NCCL_SUCCESS = 0, CEL_NCCL_IN_PROGRESS = 7, CEL_NCCL_SUM = 0 };
enum { CEL_NCCL_UINT8 = 1, CEL_NCCL_UINT32 = 3, CEL_NCCL_UINT64 = 5, CEL_NCCL_FLOAT32 = 7, CEL_NCCL_FLOAT64 = 8 };

// The options of NCCL 2.26. Other releases go by the size and the version.
struct cel_nccl_options {
	size_t size;
	unsigned magic, version;
	int blocking, cluster_size, min_blocks, max_blocks;
	const char *network;
	int split_share, traffic_class;
};
#define CEL_NCCL_UNSET (-2147483647 - 1)
#define CEL_NCCL_NON_BLOCKING \
	{ sizeof(struct cel_nccl_options), 0xcafebeef, 22602, 0, CEL_NCCL_UNSET, CEL_NCCL_UNSET, CEL_NCCL_UNSET, NULL, CEL_NCCL_UNSET, CEL_NCCL_UNSET }

#define CEL_NCCL_FUNCTIONS(X) \
	X(const char *, ncclGetErrorString, (cel_nccl_result)) \
	X(const char *, ncclGetLastError, (cel_nccl_comm)) \
	X(cel_nccl_result, ncclGetUniqueId, (cel_nccl_id *)) \
	X(cel_nccl_result, ncclCommInitRankConfig, (cel_nccl_comm *, int, cel_nccl_id, int, cel_nccl_config *)) \
	X(cel_nccl_result, ncclCommGetAsyncError, (cel_nccl_comm, cel_nccl_result *)) \
	X(cel_nccl_result, ncclCommFinalize, (cel_nccl_comm)) \
	X(cel_nccl_result, ncclCommDestroy, (cel_nccl_comm)) \
	X(cel_nccl_result, ncclCommAbort, (cel_nccl_comm)) \
	X(cel_nccl_result, ncclGroupStart, (void)) \
	X(cel_nccl_result, ncclGroupEnd, (void)) \
	X(cel_nccl_result, ncclAllGather, (const void *, void *, size_t, cel_nccl_type, cel_nccl_comm, cel_nccl_stream)) \
	X(cel_nccl_result, ncclBroadcast, (const void *, void *, size_t, cel_nccl_type, int, cel_nccl_comm, cel_nccl_stream)) \
	X(cel_nccl_result, ncclAllReduce, (const void *, void *, size_t, cel_nccl_type, cel_nccl_op, cel_nccl_comm, cel_nccl_stream)) \
	X(cel_nccl_result, ncclReduceScatter, (const void *, void *, size_t, cel_nccl_type, cel_nccl_op, cel_nccl_comm, cel_nccl_stream)) \
	X(cel_nccl_result, ncclReduce, (const void *, void *, size_t, cel_nccl_type, cel_nccl_op, int, cel_nccl_comm, cel_nccl_stream))
