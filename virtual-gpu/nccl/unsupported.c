// Functions that always fail. Left to the real NCCL, they would misread a virtual communicator.
#include "errors.h"

static ncclResult_t refuse_nccl(const char *function) {
  refuse(function);
  return nccl_error(ncclInvalidUsage, "%s does not work on virtual GPUs", function);
}

#define UNSUPPORTED_NCCL(name) IGNORING_ARGUMENTS(name, refuse_nccl(#name))

// Changing a communicator's membership or state.
UNSUPPORTED_NCCL(ncclCommGetUniqueId)
UNSUPPORTED_NCCL(ncclCommGrow)
UNSUPPORTED_NCCL(ncclCommRevoke)
UNSUPPORTED_NCCL(ncclCommSuspend)
UNSUPPORTED_NCCL(ncclCommResume)
UNSUPPORTED_NCCL(ncclCommMemStats)
UNSUPPORTED_NCCL(ncclCommQueryProperties)

// Collectives with a configuration of their own.
UNSUPPORTED_NCCL(ncclAllGatherConfig)
UNSUPPORTED_NCCL(ncclAllReduceConfig)
UNSUPPORTED_NCCL(ncclAlltoAllConfig)
UNSUPPORTED_NCCL(ncclBroadcastConfig)
UNSUPPORTED_NCCL(ncclGatherConfig)
UNSUPPORTED_NCCL(ncclReduceConfig)
UNSUPPORTED_NCCL(ncclReduceScatterConfig)
UNSUPPORTED_NCCL(ncclScatterConfig)

// One-sided communication.
UNSUPPORTED_NCCL(ncclPutSignal)
UNSUPPORTED_NCCL(ncclSignal)
UNSUPPORTED_NCCL(ncclWaitSignal)
UNSUPPORTED_NCCL(ncclWinGetUserPtr)

// Communication from inside kernels.
UNSUPPORTED_NCCL(ncclDevCommCreate)
UNSUPPORTED_NCCL(ncclDevCommDestroy)
UNSUPPORTED_NCCL(ncclGetLsaDevicePointer)
UNSUPPORTED_NCCL(ncclGetLsaMultimemDevicePointer)
UNSUPPORTED_NCCL(ncclGetMultimemDevicePointer)
UNSUPPORTED_NCCL(ncclGetPeerDevicePointer)
