// NCCL is a client of the virtual CUDA runtime, and these are the functions that it calls.
#pragma once

#include "../cudart/cudart.h"

EXPORT const char *cudaGetErrorString(cudaError_t error);
RUNTIME cudaGetDeviceCount(int *count);
RUNTIME cudaGetDevice(int *device);
RUNTIME cudaSetDevice(int device);
RUNTIME cudaMalloc(void **address, size_t bytes);
RUNTIME cudaFree(void *address);
RUNTIME cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags);
RUNTIME cudaEventDestroy(cudaEvent_t event);
RUNTIME cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags);
RUNTIME cudaEventSynchronize(cudaEvent_t event);
RUNTIME cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags);
