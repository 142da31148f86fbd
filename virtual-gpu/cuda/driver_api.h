// The types and constants of CUDA's driver API. declarations.h says how they are checked.
#pragma once

#include <stdint.h>

#include "declarations.h"

#ifndef VIRTUAL_GPU_REAL_HEADERS
typedef unsigned CUresult, CUdevice_attribute, CUfunction_attribute, CUfunc_cache, CUjit_option,
    CUlimit, CUpointer_attribute, CUstreamCaptureMode, CUstreamCaptureStatus,
    CUdriverProcAddressQueryResult, CUmemAllocationGranularity_flags;
typedef int CUdevice;
typedef uint32_t cuuint32_t;
typedef uint64_t cuuint64_t;
typedef unsigned long long CUdeviceptr, CUmemGenericAllocationHandle;
typedef struct CUctx_st *CUcontext;
typedef struct CUevent_st *CUevent;
typedef struct CUfunc_st *CUfunction;
typedef struct CUgraph_st *CUgraph;
typedef struct CUgraphExec_st *CUgraphExec;
typedef struct CUmod_st *CUmodule;
typedef struct CUstream_st *CUstream;
typedef struct CUuuid_st CUuuid;
typedef struct CUDA_MEMCPY2D_st CUDA_MEMCPY2D;
typedef struct CUlaunchConfig_st CUlaunchConfig;
typedef struct CUmemAccessDesc_st CUmemAccessDesc;
typedef struct CUmemAllocationProp_st CUmemAllocationProp;
typedef void (*CUhostFn)(void *);
#endif

CONSTANT(CUDA_SUCCESS, 0);

CONSTANT(CU_STREAM_NON_BLOCKING, 1);
CONSTANT(CU_STREAM_WAIT_VALUE_GEQ, 0);
CONSTANT(CU_STREAM_CAPTURE_MODE_GLOBAL, 0);
CONSTANT(CU_STREAM_CAPTURE_MODE_RELAXED, 2);
CONSTANT(CU_STREAM_CAPTURE_STATUS_NONE, 0);
CONSTANT(CU_STREAM_CAPTURE_STATUS_ACTIVE, 1);
CONSTANT(CU_STREAM_CAPTURE_STATUS_INVALIDATED, 2);
CONSTANT(CU_EVENT_DISABLE_TIMING, 2);
CONSTANT(CU_EVENT_RECORD_EXTERNAL, 1);
CONSTANT(CU_EVENT_WAIT_EXTERNAL, 1);
CONSTANT(CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY, 8);

CONSTANT(CU_MEMHOSTALLOC_DEVICEMAP, 2);
CONSTANT(CU_MEMORYTYPE_HOST, 1);
CONSTANT(CU_MEMORYTYPE_DEVICE, 2);
CONSTANT(CU_MEMORYTYPE_ARRAY, 3);
CONSTANT(CU_POINTER_ATTRIBUTE_CONTEXT, 1);
CONSTANT(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2);
CONSTANT(CU_POINTER_ATTRIBUTE_DEVICE_POINTER, 3);
CONSTANT(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9);
CONSTANT(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11);
CONSTANT(CU_POINTER_ATTRIBUTE_RANGE_SIZE, 12);

CONSTANT(CU_JIT_ERROR_LOG_BUFFER, 5);
CONSTANT(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6);
CONSTANT(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0);
CONSTANT(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1);
CONSTANT(CU_FUNC_ATTRIBUTE_NUM_REGS, 4);
CONSTANT(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8);

CONSTANT(CU_GET_PROC_ADDRESS_SUCCESS, 0);
CONSTANT(CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND, 1);
