// The types and constants of CUDA's runtime API. ../cuda/declarations.h says how they are checked.
#pragma once

#include "../cuda/errors.h"

#ifdef VIRTUAL_GPU_REAL_HEADERS
#pragma GCC visibility push(default)
#include <cuda_runtime_api.h>
#pragma GCC visibility pop
typedef enum cudaDeviceAttr DeviceAttribute;
typedef enum cudaDriverEntryPointQueryResult EntryPointResult;
typedef enum cudaLimit Limit;
typedef enum cudaMemcpyKind CopyKind;
typedef enum cudaMemPoolAttr PoolAttribute;
typedef enum cudaStreamCaptureMode CaptureMode;
typedef enum cudaStreamCaptureStatus CaptureStatus;
#else
typedef unsigned cudaError_t, DeviceAttribute, EntryPointResult, Limit, CopyKind, PoolAttribute,
    CaptureMode, CaptureStatus;
typedef struct CUevent_st *cudaEvent_t;
typedef struct CUgraph_st *cudaGraph_t;
typedef struct CUgraphExec_st *cudaGraphExec_t;
typedef struct CUgraphNode_st *cudaGraphNode_t;
typedef struct CUmemPoolHandle_st *cudaMemPool_t;
typedef struct CUstream_st *cudaStream_t;
typedef struct cudaGraphEdgeData_st cudaGraphEdgeData;
typedef struct cudaLaunchConfig_st cudaLaunchConfig_t;
typedef void (*cudaHostFn_t)(void *);
typedef void (*cudaStreamCallback_t)(cudaStream_t, cudaError_t, void *);
typedef struct {
  unsigned x, y, z;
} dim3;
struct cudaDeviceProp;
struct cudaFuncAttributes;
struct cudaPointerAttributes;
#endif

CONSTANT(cudaSuccess, 0);
CONSTANT(cudaErrorInvalidConfiguration, INVALID_CONFIGURATION);
#define DECLARE_RUNTIME_ERROR(code, driver, runtime, text) CONSTANT(cudaError##runtime, code);
FOR_EACH_ERROR(DECLARE_RUNTIME_ERROR)

CONSTANT(cudaMemoryTypeUnregistered, 0);
CONSTANT(cudaMemoryTypeHost, 1);
CONSTANT(cudaMemoryTypeDevice, 2);
CONSTANT(cudaMemoryTypeManaged, 3);
CONSTANT(cudaInvalidDeviceId, -2);
CONSTANT(cudaMemPoolAttrReleaseThreshold, 4);
CONSTANT(cudaDriverEntryPointSuccess, 0);
CONSTANT(cudaDriverEntryPointSymbolNotFound, 1);

// The runtime's functions pass these on to code that takes the driver's.
CONSTANT(cudaStreamNonBlocking, CU_STREAM_NON_BLOCKING);
CONSTANT(cudaEventDisableTiming, CU_EVENT_DISABLE_TIMING);
CONSTANT(cudaEventRecordExternal, CU_EVENT_RECORD_EXTERNAL);
CONSTANT(cudaEventWaitExternal, CU_EVENT_WAIT_EXTERNAL);
CONSTANT(cudaStreamCaptureModeGlobal, CU_STREAM_CAPTURE_MODE_GLOBAL);
CONSTANT(cudaStreamCaptureStatusNone, CU_STREAM_CAPTURE_STATUS_NONE);
CONSTANT(cudaStreamCaptureStatusActive, CU_STREAM_CAPTURE_STATUS_ACTIVE);
CONSTANT(cudaStreamCaptureStatusInvalidated, CU_STREAM_CAPTURE_STATUS_INVALIDATED);
