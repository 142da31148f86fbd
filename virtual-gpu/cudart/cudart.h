// What the files of the virtual CUDA runtime share, and what they offer to NCCL and to operators.
#pragma once

#include "../preload/preload.h"
#include "runtime_api.h"

#define RUNTIME EXPORT cudaError_t

// Like enter_call, but it initializes CUDA, and makes a context current if the call needs one.
Status enter_runtime_call(const char *call, int flags);
// Like leave_call, but it keeps a failure for cudaGetLastError.
cudaError_t leave_runtime_call(Status status);
// Keeps a failure for cudaGetLastError, and returns it. Needs no lock.
cudaError_t set_last_error(cudaError_t error);

// Checks a launch, and does no work. Needs no lock.
cudaError_t launch_kernel(const void *host_function, dim3 blocks, dim3 threads);

// The body of an exported function.
#define RUNTIME_API(flags, step)                        \
  Status entered = enter_runtime_call(__func__, flags); \
  return leave_runtime_call(entered != OK ? entered : (step))

// The following take the lock themselves.

// Enqueues a task, and takes it over even if that fails. `stream` is a cudaStream_t, and a default
// stream is that of `device`. Returns a cudaError_t.
int enqueue_task(void *stream, int device, Task *task);
// Makes every later call on a device fail, as after a kernel's crash.
void fail_device(int device);
