// The types and constants of NCCL's API. ../cuda/declarations.h says how they are checked.
#pragma once

#include "runtime_calls.h"

#ifdef VIRTUAL_GPU_REAL_HEADERS
#pragma GCC visibility push(default)
#include <nccl.h>
#pragma GCC visibility pop
#else
typedef unsigned ncclResult_t, ncclRedOp_t, ncclDataType_t, ncclScalarResidence_t;
typedef struct ncclComm *ncclComm_t;
typedef struct ncclWindow *ncclWindow_t;
typedef struct ncclConfig ncclConfig_t;
typedef struct ncclSimInfo ncclSimInfo_t;
typedef struct {
  char internal[128];
} ncclUniqueId;
#endif

_Static_assert(sizeof(ncclUniqueId) == 128 && _Alignof(ncclUniqueId) == 1, "ncclUniqueId");

CONSTANT(ncclSuccess, 0);
CONSTANT(ncclUnhandledCudaError, 1);
CONSTANT(ncclSystemError, 2);
CONSTANT(ncclInternalError, 3);
CONSTANT(ncclInvalidArgument, 4);
CONSTANT(ncclInvalidUsage, 5);
CONSTANT(ncclRemoteError, 6);
CONSTANT(ncclInProgress, 7);

CONSTANT(ncclSum, 0);
CONSTANT(ncclProd, 1);
CONSTANT(ncclMax, 2);
CONSTANT(ncclMin, 3);
CONSTANT(ncclAvg, 4);
CONSTANT(ncclNumOps, 5);

CONSTANT(ncclInt8, 0);
CONSTANT(ncclUint8, 1);
CONSTANT(ncclInt32, 2);
CONSTANT(ncclUint32, 3);
CONSTANT(ncclInt64, 4);
CONSTANT(ncclUint64, 5);
CONSTANT(ncclFloat16, 6);
CONSTANT(ncclFloat32, 7);
CONSTANT(ncclFloat64, 8);
CONSTANT(ncclBfloat16, 9);
CONSTANT(ncclFloat8e4m3, 10);
CONSTANT(ncclFloat8e5m2, 11);
CONSTANT(ncclNumTypes, 12);

CONSTANT(ncclScalarHostImmediate, 1);
CONSTANT(NCCL_SPLIT_NOCOLOR, -1);
CONSTANT(NCCL_SHRINK_ABORT, 1);
