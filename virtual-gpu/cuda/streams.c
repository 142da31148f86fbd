// The virtual libcuda: streams, events and graphs. It has no NULL stream.
#include "virtual_cuda.h"

static Status require_at_most(unsigned flags, unsigned known) {
  return flags > known ? report_misuse(BAD_VALUE, "the virtual device lacks that flag") : OK;
}

static Status wait_for_value(Stream *stream, CUdeviceptr address, uint32_t value, unsigned flags) {
  TRY(require_at_most(flags, CU_STREAM_WAIT_VALUE_GEQ));
  Command command = {.type = WAIT_FOR_VALUE, .to = (char *)address, .value = value};
  command.bytes = command.width = sizeof value;
  return submit(stream, command);
}

static Status time_events(float *millis, Event *start, Event *stop) {
  TRY(time_between(millis, start, stop));
  bool untimed = (start->flags | stop->flags) & CU_EVENT_DISABLE_TIMING;
  return untimed ? report_misuse(BAD_HANDLE, "that event has no timing") : OK;
}

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority) {
  API(NEEDS_CONTEXT,
      require_at_most(flags, CU_STREAM_NON_BLOCKING) ?: create_stream(flags, priority, stream));
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
  API(NEEDS_CONTEXT,
      check_handle(stream, STREAM) ?: (*context = (CUcontext)((Object *)stream)->device, OK));
}

CUresult cuStreamGetId(CUstream stream, unsigned long long *id) {
  API(NEEDS_CONTEXT, check_handle(stream, STREAM) ?: (*id = (unsigned)((Stream *)stream)->id, OK));
}

CUresult cuStreamQuery(CUstream stream) { API(NEEDS_CONTEXT, query_stream((Stream *)stream)); }

CUresult cuStreamSynchronize(CUstream stream) {
  // Waits even when it fails, since after a real failure none of the work would still be running.
  API(NEEDS_CONTEXT | ALWAYS_RUNS, synchronize_stream((Stream *)stream));
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  API(NEEDS_CONTEXT, require_at_most(flags, 0) ?: wait_for_event((Stream *)stream, (Event *)event));
}

CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr address, cuuint32_t value,
                             unsigned flags) {
  API(NEEDS_CONTEXT, wait_for_value((Stream *)stream, address, value, flags));
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *argument) {
  API(NEEDS_CONTEXT,
      submit((Stream *)stream,
             (Command){.type = HOST_CALLBACK, .function = function, .to = argument}));
}

CUresult cuStreamDestroy(CUstream stream) {
  API(NEEDS_CONTEXT | ALWAYS_RUNS, destroy_stream((Stream *)stream, false));
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  API(NEEDS_CONTEXT, create_event(flags, event));
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  API(NEEDS_CONTEXT, record_event((Event *)event, (Stream *)stream));
}

CUresult cuEventQuery(CUevent event) { API(NEEDS_CONTEXT, query_event((Event *)event)); }

CUresult cuEventElapsedTime(float *millis, CUevent start, CUevent stop) {
  API(NEEDS_CONTEXT, time_events(millis, (Event *)start, (Event *)stop));
}

CUresult cuEventDestroy(CUevent event) {
  API(NEEDS_CONTEXT | ALWAYS_RUNS, destroy_event((Event *)event));
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  API(NEEDS_CONTEXT,
      require_at_most(mode, CU_STREAM_CAPTURE_MODE_RELAXED) ?: begin_capture((Stream *)stream));
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
  API(NEEDS_CONTEXT | ALWAYS_RUNS, end_capture((Stream *)stream, entered == OK ? graph : NULL));
}

CUresult cuGraphInstantiate(CUgraphExec *executable, CUgraph graph, unsigned long long flags) {
  unsigned others = (unsigned)flags & ~(unsigned)CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;
  API(NEEDS_CONTEXT, require_at_most(others, 0) ?: copy_graph((Graph *)graph, executable));
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  API(NEEDS_CONTEXT, replay((Graph *)executable, (Stream *)stream));
}

CUresult cuGraphDestroy(CUgraph graph) {
  API(NEEDS_CONTEXT | ALWAYS_RUNS, destroy_graph((Graph *)graph));
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  API(NEEDS_CONTEXT | ALWAYS_RUNS, destroy_graph((Graph *)executable));
}

// The name that drivers before 12.8 have.
#undef cuEventElapsedTime
EXPORT CUresult cuEventElapsedTime(float *millis, CUevent start, CUevent stop) {
  API(NEEDS_CONTEXT, time_events(millis, (Event *)start, (Event *)stop));
}
