#pragma once

#include "api.h"

enum { NCCL_MESSAGE_BYTES = 512 };

// Sets the text that ncclGetLastError gives on this thread, and returns `result`.
ncclResult_t nccl_error(ncclResult_t result, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
// Both return an error that names the call which failed. The first reads errno.
ncclResult_t nccl_system_error(const char *call);
ncclResult_t nccl_cuda_error(const char *call, int code);
const char *nccl_last_error(void);

// calloc and realloc that end the process when memory runs out.
void *nccl_allocate(size_t count, size_t bytes);
void *nccl_reallocate(void *array, size_t count, size_t bytes);

#define NCCL_TRY(step)                          \
  do {                                          \
    ncclResult_t result_ = (step);              \
    if (result_ != ncclSuccess) return result_; \
  } while (0)

#define NCCL_TRY_CUDA(call)                               \
  do {                                                    \
    int code_ = (call);                                   \
    if (code_ != 0) return nccl_cuda_error(#call, code_); \
  } while (0)

#define NCCL_REQUIRE(condition, ...)                                       \
  do {                                                                     \
    if (!(condition)) return nccl_error(ncclInvalidArgument, __VA_ARGS__); \
  } while (0)

#define NCCL_REQUIRE_POINTER(pointer) NCCL_REQUIRE(pointer, "%s: %s is null", __func__, #pointer)
