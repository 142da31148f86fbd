// The driver API's streams, events and graphs.
#include "virtual_cuda.h"

static __thread Stream *per_thread_streams[MAX_DEVICES];

static Status require_at_most(unsigned flags, unsigned known) {
  return flags > known ? report_misuse(BAD_VALUE, "the virtual device lacks that flag") : OK;
}

// Returns NULL, which is no valid handle, if the stream cannot be created.
static Stream *ensure_stream(Stream **stream, Device *device, StreamKind kind) {
  Device *outer = current_device;
  current_device = device;
  if (!*stream && create_stream(0, 0, stream) == OK) (*stream)->kind = kind;
  current_device = outer;
  return *stream;
}

Stream *default_stream_of(Device *device) {
  return ensure_stream(&device->legacy_stream, device, LEGACY);
}

// A strict build has no default streams, since Weir's driver must never use one.
Stream *stream_of(const void *handle) {
  if (strict || (uintptr_t)handle > PER_THREAD_HANDLE) return (Stream *)handle;
  if ((uintptr_t)handle <= LEGACY_HANDLE) return default_stream_of(current_device);
  return ensure_stream(&per_thread_streams[current_device - devices], current_device, BLOCKING);
}

Status create_cuda_stream(unsigned flags, int priority, void *result) {
  TRY(require_at_most(flags, CU_STREAM_NON_BLOCKING));
  TRY(create_stream(flags, priority, result));
  (*(Stream **)result)->kind = flags & CU_STREAM_NON_BLOCKING ? NON_BLOCKING : BLOCKING;
  return OK;
}

static Status capture_external(CommandType type, Event *event, Stream *stream) {
  TRY(check_handle(event, EVENT));
  return capture(stream, (Command){.type = type, .event = event, .external = true});
}

Status record_with_flags(Event *event, Stream *stream, unsigned flags) {
  TRY(require_at_most(flags, CU_EVENT_RECORD_EXTERNAL));
  TRY(check_own_handle(stream, STREAM));
  return flags && stream->capture ? capture_external(RECORD, event, stream)
                                  : record_event(event, stream);
}

Status wait_with_flags(Stream *stream, Event *event, unsigned flags) {
  TRY(require_at_most(flags, CU_EVENT_WAIT_EXTERNAL));
  TRY(check_own_handle(stream, STREAM));
  return flags && stream->capture ? capture_external(WAIT, event, stream)
                                  : wait_for_event(stream, event);
}

Status time_events(float *millis, Event *start, Event *stop) {
  TRY(time_between(millis, start, stop));
  bool untimed = (start->flags | stop->flags) & CU_EVENT_DISABLE_TIMING;
  return untimed ? report_misuse(BAD_HANDLE, "that event has no timing") : OK;
}

Status launch_host_function(Stream *stream, void (*function)(void *), void *argument) {
  if (!start_callback_thread()) return NO_MEMORY;
  return submit(stream, (Command){.type = HOST_CALLBACK, .function = function, .to = argument});
}

Status get_capture_status(Stream *stream, unsigned *status) {
  TRY(check_handle(stream, STREAM));
  *status = !stream->capture               ? CU_STREAM_CAPTURE_STATUS_NONE
            : stream->capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                           : CU_STREAM_CAPTURE_STATUS_ACTIVE;
  return OK;
}

static Status wait_for_value(Stream *stream, CUdeviceptr address, uint32_t value, unsigned flags) {
  TRY(require_at_most(flags, CU_STREAM_WAIT_VALUE_GEQ));
  Command command = {.type = WAIT_FOR_VALUE, .to = (char *)address, .value = value};
  command.bytes = command.width = sizeof value;
  return submit(stream, command);
}

DRIVER cuStreamCreate(CUstream *stream, unsigned flags) {
  API(NEEDS_CONTEXT, create_cuda_stream(flags, 0, stream));
}

DRIVER cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority) {
  API(NEEDS_CONTEXT, create_cuda_stream(flags, priority, stream));
}

DRIVER cuStreamGetCtx(CUstream handle, CUcontext *context) {
  API(NEEDS_CONTEXT, check_handle(stream_of(handle), STREAM)
                         ?: (*context = (CUcontext)stream_of(handle)->object.device, OK));
}

DRIVER cuStreamGetId(CUstream handle, unsigned long long *id) {
  API(NEEDS_CONTEXT,
      check_handle(stream_of(handle), STREAM) ?: (*id = (unsigned)stream_of(handle)->id, OK));
}

DRIVER cuStreamGetFlags(CUstream handle, unsigned *flags) {
  API(NEEDS_CONTEXT,
      check_handle(stream_of(handle), STREAM) ?: (*flags = stream_of(handle)->flags, OK));
}

DRIVER cuStreamQuery(CUstream stream) { API(NEEDS_CONTEXT, query_stream(stream_of(stream))); }

DRIVER cuStreamSynchronize(CUstream stream) {
  // Waits even when it fails, since after a real failure none of the work would still be running.
  API(NEEDS_CONTEXT | ALWAYS_RUNS, synchronize_stream(stream_of(stream)));
}

DRIVER cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  API(NEEDS_CONTEXT, wait_with_flags(stream_of(stream), (Event *)event, flags));
}

DRIVER cuStreamWaitValue32_v2(CUstream stream, CUdeviceptr address, cuuint32_t value,
                              unsigned flags) {
  API(NEEDS_CONTEXT, wait_for_value(stream_of(stream), address, value, flags));
}

DRIVER cuStreamWriteValue32_v2(CUstream stream, CUdeviceptr address, cuuint32_t value,
                               unsigned flags) {
  (void)flags;
  API(NEEDS_CONTEXT, fill_async((void *)address, value, sizeof value, 1, stream_of(stream)));
}

DRIVER cuLaunchHostFunc(CUstream stream, CUhostFn function, void *argument) {
  API(NEEDS_CONTEXT, launch_host_function(stream_of(stream), function, argument));
}

DRIVER cuStreamDestroy_v2(CUstream stream) {
  API(NEEDS_CONTEXT | ALWAYS_RUNS, destroy_stream((Stream *)stream, false));
}

DRIVER cuEventCreate(CUevent *event, unsigned flags) {
  API(NEEDS_CONTEXT, create_event(flags, event));
}

DRIVER cuEventRecord(CUevent event, CUstream stream) {
  API(NEEDS_CONTEXT, record_event((Event *)event, stream_of(stream)));
}

DRIVER cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
  API(NEEDS_CONTEXT, record_with_flags((Event *)event, stream_of(stream), flags));
}

DRIVER cuEventQuery(CUevent event) { API(NEEDS_CONTEXT, query_event((Event *)event)); }

DRIVER cuEventSynchronize(CUevent event) { API(NEEDS_CONTEXT, synchronize_event((Event *)event)); }

DRIVER cuEventElapsedTime_v2(float *millis, CUevent start, CUevent stop) {
  API(NEEDS_CONTEXT, time_events(millis, (Event *)start, (Event *)stop));
}

#if DECLARED_IN_CUDA(12)
// The name that drivers before 12.8 have.
DRIVER cuEventElapsedTime(float *millis, CUevent start, CUevent stop) {
  API(NEEDS_CONTEXT, time_events(millis, (Event *)start, (Event *)stop));
}
#endif

DRIVER cuEventDestroy_v2(CUevent event) {
  API(NEEDS_CONTEXT | ALWAYS_RUNS, destroy_event((Event *)event));
}

DRIVER cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode) {
  API(NEEDS_CONTEXT,
      require_at_most(mode, CU_STREAM_CAPTURE_MODE_RELAXED) ?: begin_capture(stream_of(stream)));
}

DRIVER cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
  API(NEEDS_CONTEXT, get_capture_status(stream_of(stream), status));
}

DRIVER cuStreamEndCapture(CUstream stream, CUgraph *graph) {
  API(NEEDS_CONTEXT | ALWAYS_RUNS, end_capture(stream_of(stream), entered == OK ? graph : NULL));
}

DRIVER cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                   unsigned long long flags) {
  unsigned others = (unsigned)flags & ~(unsigned)CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;
  API(NEEDS_CONTEXT,
      require_at_most(strict ? others : 0, 0) ?: copy_graph((Graph *)graph, executable));
}

DRIVER cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  API(NEEDS_CONTEXT, replay((Graph *)executable, stream_of(stream)));
}

DRIVER cuGraphDestroy(CUgraph graph) {
  API(NEEDS_CONTEXT | ALWAYS_RUNS, destroy_graph((Graph *)graph));
}

DRIVER cuGraphExecDestroy(CUgraphExec executable) {
  API(NEEDS_CONTEXT | ALWAYS_RUNS, destroy_graph((Graph *)executable));
}
