// The runtime API's streams and events.
#include <stdlib.h>

#include "cudart.h"

typedef struct {
  cudaStreamCallback_t function;
  cudaStream_t stream;
  void *argument;
} StreamCallback;

static void run_callback(void *data) {
  StreamCallback callback = *(StreamCallback *)data;
  free(data);
  callback.function(callback.stream, cudaSuccess, callback.argument);
}

// Unlike a host function, a callback cannot be captured.
static Status add_callback(StreamCallback callback) {
  Stream *stream = stream_of(callback.stream);
  TRY(check_handle(stream, STREAM));
  TRY(require_not_captured(stream->capture));
  StreamCallback *copy = malloc(sizeof *copy);
  *copy = callback;
  Status status = launch_host_function(stream, run_callback, copy);
  if (status != OK) free(copy);
  return status;
}

// The body of a function that gives one property of a stream.
#define STREAM_PROPERTY(handle, result, property) \
  RUNTIME_API(NEEDS_CONTEXT,                      \
              check_handle(stream_of(handle), STREAM) ?: (*(result) = (property), OK))

RUNTIME cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority) {
  RUNTIME_API(NEEDS_CONTEXT, create_cuda_stream(flags, priority, stream));
}

RUNTIME cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
  return cudaStreamCreateWithPriority(stream, flags, 0);
}

RUNTIME cudaStreamCreate(cudaStream_t *stream) { return cudaStreamCreateWithFlags(stream, 0); }

RUNTIME cudaStreamDestroy(cudaStream_t stream) {
  RUNTIME_API(0, destroy_stream((Stream *)stream, false));
}

RUNTIME cudaStreamGetFlags(cudaStream_t stream, unsigned *flags) {
  STREAM_PROPERTY(stream, flags, stream_of(stream)->flags);
}

RUNTIME cudaStreamGetPriority(cudaStream_t stream, int *priority) {
  STREAM_PROPERTY(stream, priority, stream_of(stream)->priority);
}

RUNTIME cudaStreamGetId(cudaStream_t stream, unsigned long long *id) {
  STREAM_PROPERTY(stream, id, (unsigned)stream_of(stream)->id);
}

RUNTIME cudaStreamGetDevice(cudaStream_t stream, int *device) {
  STREAM_PROPERTY(stream, device, (int)(stream_of(stream)->object.device - devices));
}

RUNTIME cudaStreamQuery(cudaStream_t stream) {
  RUNTIME_API(NEEDS_CONTEXT, query_stream(stream_of(stream)));
}

RUNTIME cudaStreamSynchronize(cudaStream_t stream) {
  RUNTIME_API(NEEDS_CONTEXT, synchronize_stream(stream_of(stream)));
}

RUNTIME cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  RUNTIME_API(NEEDS_CONTEXT, wait_with_flags(stream_of(stream), (Event *)event, flags));
}

RUNTIME cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *argument) {
  RUNTIME_API(NEEDS_CONTEXT, launch_host_function(stream_of(stream), function, argument));
}

RUNTIME cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t function, void *argument,
                              unsigned flags) {
  RUNTIME_API(NEEDS_CONTEXT,
              flags ? BAD_VALUE : add_callback((StreamCallback){function, stream, argument}));
}

RUNTIME cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
  RUNTIME_API(NEEDS_CONTEXT, create_event(flags, event));
}

RUNTIME cudaEventCreate(cudaEvent_t *event) { return cudaEventCreateWithFlags(event, 0); }

RUNTIME cudaEventDestroy(cudaEvent_t event) { RUNTIME_API(0, destroy_event((Event *)event)); }

RUNTIME cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  RUNTIME_API(NEEDS_CONTEXT, record_with_flags((Event *)event, stream_of(stream), flags));
}

RUNTIME cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return cudaEventRecordWithFlags(event, stream, 0);
}

RUNTIME cudaEventQuery(cudaEvent_t event) { RUNTIME_API(0, query_event((Event *)event)); }

RUNTIME cudaEventSynchronize(cudaEvent_t event) {
  RUNTIME_API(0, synchronize_event((Event *)event));
}

RUNTIME cudaEventElapsedTime(float *millis, cudaEvent_t start, cudaEvent_t stop) {
  RUNTIME_API(0, time_events(millis, (Event *)start, (Event *)stop));
}

#if DECLARED_IN_CUDA(12)
RUNTIME cudaEventElapsedTime_v2(float *millis, cudaEvent_t start, cudaEvent_t stop) {
  return cudaEventElapsedTime(millis, start, stop);
}
#endif
