// Compiles, and exits with 0, only if api.h agrees with the real nccl.h.
#include <nccl.h>
#include <string.h>

#define CEL_NCCL_TYPES
typedef ncclResult_t cel_nccl_result;
typedef ncclDataType_t cel_nccl_type;
typedef ncclRedOp_t cel_nccl_op;
typedef ncclComm_t cel_nccl_comm;
typedef cudaStream_t cel_nccl_stream;
typedef ncclUniqueId cel_nccl_id;
typedef ncclConfig_t cel_nccl_config;
#include "../api.h"

#define REDECLARE(result, name, parameters) result name parameters;
CEL_NCCL_FUNCTIONS(REDECLARE)

#define SAME(ours, theirs) _Static_assert((size_t)(ours) == (size_t)(theirs), #theirs);
SAME(sizeof(int), sizeof(ncclResult_t)) SAME(sizeof(int), sizeof(ncclDataType_t)) SAME(sizeof(int), sizeof(ncclRedOp_t))
SAME(128, sizeof(ncclUniqueId)) SAME(1, _Alignof(ncclUniqueId)) SAME(sizeof(struct cel_nccl_options), sizeof(ncclConfig_t))
SAME(CEL_NCCL_SUCCESS, ncclSuccess) SAME(CEL_NCCL_IN_PROGRESS, ncclInProgress) SAME(CEL_NCCL_SUM, ncclSum)
SAME(CEL_NCCL_UINT8, ncclUint8) SAME(CEL_NCCL_UINT32, ncclUint32) SAME(CEL_NCCL_UINT64, ncclUint64)
SAME(CEL_NCCL_FLOAT32, ncclFloat32) SAME(CEL_NCCL_FLOAT64, ncclFloat64)

int main(void) {
	static const struct cel_nccl_options ours = CEL_NCCL_NON_BLOCKING;
	static ncclConfig_t theirs = NCCL_CONFIG_INITIALIZER;
	theirs.blocking = 0;
	return memcmp(&ours, &theirs, sizeof ours) != 0;
}
