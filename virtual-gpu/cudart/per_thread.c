// The functions that a program calls if it was compiled with `--default-stream per-thread`. In
// them, the null stream means the calling thread's default stream.
#include "cudart.h"

// The headers declare these only in such a program, and then under their plain names.
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

static Stream *own_stream_of(cudaStream_t handle) {
  return stream_of(handle ?: (cudaStream_t)PER_THREAD_HANDLE);
}

RUNTIME cudaMemcpy_ptds(void *to, const void *from, size_t bytes, CopyKind kind) {
  (void)kind;
  RUNTIME_API(NEEDS_CONTEXT, copy_sync(linear_transfer(to, from, bytes), own_stream_of(NULL)));
}

RUNTIME cudaMemcpyAsync_ptsz(void *to, const void *from, size_t bytes, CopyKind kind,
                             cudaStream_t stream) {
  (void)kind;
  RUNTIME_API(NEEDS_CONTEXT, copy_async(linear_transfer(to, from, bytes), own_stream_of(stream)));
}

RUNTIME cudaMemset_ptds(void *to, int value, size_t bytes) {
  RUNTIME_API(NEEDS_CONTEXT, fill_sync(to, (uint8_t)value, 1, bytes, own_stream_of(NULL)));
}

RUNTIME cudaMemsetAsync_ptsz(void *to, int value, size_t bytes, cudaStream_t stream) {
  RUNTIME_API(NEEDS_CONTEXT, fill_async(to, (uint8_t)value, 1, bytes, own_stream_of(stream)));
}

RUNTIME cudaEventRecord_ptsz(cudaEvent_t event, cudaStream_t stream) {
  RUNTIME_API(NEEDS_CONTEXT, record_event((Event *)event, own_stream_of(stream)));
}

RUNTIME cudaStreamWaitEvent_ptsz(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  RUNTIME_API(NEEDS_CONTEXT, wait_with_flags(own_stream_of(stream), (Event *)event, flags));
}

RUNTIME cudaStreamQuery_ptsz(cudaStream_t stream) {
  RUNTIME_API(NEEDS_CONTEXT, query_stream(own_stream_of(stream)));
}

RUNTIME cudaStreamSynchronize_ptsz(cudaStream_t stream) {
  RUNTIME_API(NEEDS_CONTEXT, synchronize_stream(own_stream_of(stream)));
}

RUNTIME cudaLaunchKernel_ptsz(const void *function, dim3 blocks, dim3 threads) {
  return launch_kernel(function, blocks, threads);
}

RUNTIME __cudaLaunchKernel_ptsz(const void *kernel, dim3 blocks, dim3 threads) {
  return launch_kernel(kernel, blocks, threads);
}
