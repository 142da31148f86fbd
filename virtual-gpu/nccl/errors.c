// Error codes and their messages.
#include "errors.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static __thread char last_error[NCCL_MESSAGE_BYTES];

ncclResult_t nccl_error(ncclResult_t result, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(last_error, sizeof last_error, format, arguments);
  va_end(arguments);
  return result;
}

ncclResult_t nccl_system_error(const char *call) {
  return nccl_error(ncclSystemError, "%s failed: %s", call, strerror(errno));
}

ncclResult_t nccl_cuda_error(const char *call, int code) {
  return nccl_error(ncclUnhandledCudaError, "%.*s failed: %s", (int)strcspn(call, "("), call,
                    cudaGetErrorString((cudaError_t)code));
}

const char *nccl_last_error(void) { return last_error; }

static void *require_memory(void *memory) {
  if (memory) return memory;
  fputs("weir: the virtual NCCL ran out of host memory\n", stderr);
  abort();
}

void *nccl_allocate(size_t count, size_t bytes) { return require_memory(calloc(count, bytes)); }

void *nccl_reallocate(void *array, size_t count, size_t bytes) {
  return require_memory(realloc(array, count * bytes));
}

EXPORT const char *ncclGetLastError(ncclComm_t comm) {
  (void)comm;
  return last_error;
}

EXPORT const char *ncclGetErrorString(ncclResult_t result) {
  static const char *const descriptions[] = {
      [ncclSuccess] = "no error",
      [ncclUnhandledCudaError] = "a CUDA call failed",
      [ncclSystemError] = "a system call failed",
      [ncclInternalError] = "internal error",
      [ncclInvalidArgument] = "invalid argument",
      [ncclInvalidUsage] = "invalid usage",
      [ncclRemoteError] = "another rank has exited or failed",
      [ncclInProgress] = "operation in progress",
  };
  return (unsigned)result <= ncclInProgress ? descriptions[result] : "unknown result code";
}
