// The virtual libacl_rt: streams, callbacks, events and captured models.
#include "virtual_acl.h"

enum {
  KNOWN_STREAM_FLAGS = 3,
  LOWEST_PRIORITY = 7,
  STOP_ON_FAILURE = 1,
  BLOCKING_CALLBACK = 1,
  EVENT_FOR_WAITS = 1,
  EVENT_WITH_TIME = 8,
  CAPTURE_MODES = 3,
  TIME_REVERSED = 107007,
  REPORT_TIMEOUT = 507012,
};

static Status require(bool holds, const char *otherwise) {
  return holds ? OK : report_misuse(BAD_VALUE, otherwise);
}

static Status require_no_capture(void) {
  return current_device->captures ? report_misuse(CAPTURING, "a capture is under way") : OK;
}

// A query succeeds even if the work is not complete, and says so in an out-parameter.
static Status query_result(Status status, int *result, int complete) {
  *result = status == OK ? complete : !complete;
  return status == NOT_READY ? OK : status;
}

static Status set_failure_mode(Stream *stream, uint64_t mode) {
  TRY(check_own_handle(stream, STREAM));
  TRY(require(!stream->has_failure_mode, "that stream has a failure mode already"));
  stream->has_failure_mode = true;
  current_device->stops_on_failure |= mode == STOP_ON_FAILURE;
  return OK;
}

static Status subscribe(Stream *stream, uint64_t expected, uint64_t thread) {
  TRY(check_own_handle(stream, STREAM));
  TRY(require(stream->subscriber == expected, "that stream has another subscriber"));
  stream->subscriber = thread;
  return OK;
}

static Status launch_callback(void (*function)(void *), void *argument, int kind, Stream *stream) {
  TRY(check_own_handle(stream, STREAM));
  TRY(require(stream->subscriber, "no thread subscribes to that stream"));
  TRY(require(kind == BLOCKING_CALLBACK, "the virtual device has only blocking callbacks"));
  return submit(stream, (Command){.type = HOST_CALLBACK, .function = function, .to = argument});
}

static Status destroy_when_done(Stream *stream) {
  TRY(check_own_handle(stream, STREAM));
  while (stream->first && !current_device->lost) await_progress();
  return destroy_stream(stream, false);
}

static Status enqueue_wait(Stream *stream, Event *event) {
  TRY(check_own_handle(event, EVENT));
  TRY(require(event->flags & EVENT_FOR_WAITS, "that event is not for waits"));
  return wait_for_event(stream, event);
}

static Status time_events(float *millis, Event *start, Event *stop) {
  TRY(time_between(millis, start, stop));
  return require(start->flags & stop->flags & EVENT_WITH_TIME, "that event has no timing");
}

static Status destroy_unused(Event *event) {
  TRY(check_handle(event, EVENT));
  TRY(require(!event->graphs, "a model still uses that event"));
  return destroy_event(event);
}

static Status set_destroy_callback(Graph *model, void (*function)(void *), void *argument) {
  TRY(check_own_handle(model, GRAPH));
  TRY(require(!model->on_destroy, "that model has a callback already"));
  model->on_destroy = function;
  model->on_destroy_argument = argument;
  return OK;
}

static Status destroy_model(Graph *model) {
  TRY(check_own_handle(model, GRAPH));
  while (model->last_replay && !model->last_replay->done && !current_device->lost) await_progress();
  TRY(destroy_graph(model));
  if (model->on_destroy) {
    pthread_mutex_unlock(&global_lock);
    model->on_destroy(model->on_destroy_argument);
    pthread_mutex_lock(&global_lock);
  }
  return OK;
}

ACL aclrtCreateStreamWithConfig(Stream **stream, uint32_t priority, uint32_t flags) {
  API(NEEDS_CONTEXT, require(priority <= LOWEST_PRIORITY && flags <= KNOWN_STREAM_FLAGS,
                             "no such priority or flag")
                         ?: create_stream(flags, (int)priority, stream));
}

ACL aclrtSetStreamFailureMode(Stream *stream, uint64_t mode) {
  API(NEEDS_CONTEXT, set_failure_mode(stream, mode));
}

ACL aclrtStreamGetId(Stream *stream, int32_t *id) {
  API(NEEDS_CONTEXT, check_own_handle(stream, STREAM) ?: (*id = stream->id, OK));
}

ACL aclrtStreamQuery(Stream *stream, int *result) {
  API(NEEDS_CONTEXT, require_no_capture() ?: query_result(query_stream(stream), result, 0));
}

ACL aclrtSynchronizeStream(Stream *stream) {
  API(NEEDS_CONTEXT, require_no_capture() ?: synchronize_stream(stream));
}

ACL aclrtDestroyStream(Stream *stream) {
  API(NEEDS_CONTEXT | ALWAYS_RUNS, destroy_when_done(stream));
}

ACL aclrtDestroyStreamForce(Stream *stream) {
  API(NEEDS_CONTEXT | ALWAYS_RUNS, destroy_stream(stream, true));
}

ACL aclrtSubscribeReport(uint64_t thread, Stream *stream) {
  API(NEEDS_CONTEXT, subscribe(stream, 0, thread));
}

ACL aclrtUnSubscribeReport(uint64_t thread, Stream *stream) {
  API(NEEDS_CONTEXT | ALWAYS_RUNS, subscribe(stream, thread, 0));
}

ACL aclrtLaunchCallback(void (*function)(void *), void *argument, int kind, Stream *stream) {
  API(NEEDS_CONTEXT, launch_callback(function, argument, kind, stream));
}

ACL aclrtProcessReport(int32_t millis) {
  Status status = enter_call(__func__, NEEDS_CONTEXT);
  bool served = status == OK && run_host_callback(pthread_self(), millis);
  return leave_call(status) != OK ? vendor_code[status] : served ? 0 : REPORT_TIMEOUT;
}

ACL aclrtCreateEventExWithFlag(Event **event, uint32_t flags) {
  API(NEEDS_CONTEXT, create_event(flags, event));
}

ACL aclrtRecordEvent(Event *event, Stream *stream) {
  API(NEEDS_CONTEXT, record_event(event, stream));
}

ACL aclrtStreamWaitEvent(Stream *stream, Event *event) {
  API(NEEDS_CONTEXT, enqueue_wait(stream, event));
}

ACL aclrtQueryEventStatus(Event *event, int *result) {
  API(NEEDS_CONTEXT, require_no_capture() ?: query_result(query_event(event), result, 1));
}

ACL aclrtEventElapsedTime(float *millis, Event *start, Event *stop) {
  Status status =
      leave_call(enter_call(__func__, NEEDS_CONTEXT) ?: time_events(millis, start, stop));
  return status == OK && *millis < 0 ? TIME_REVERSED : vendor_code[status];
}

ACL aclrtDestroyEvent(Event *event) { API(NEEDS_CONTEXT | ALWAYS_RUNS, destroy_unused(event)); }

ACL aclmdlRICaptureBegin(Stream *stream, unsigned mode) {
  API(NEEDS_CONTEXT, require(mode < CAPTURE_MODES, "no such mode") ?: begin_capture(stream));
}

ACL aclmdlRICaptureEnd(Stream *stream, Graph **model) {
  API(NEEDS_CONTEXT | ALWAYS_RUNS, end_capture(stream, entered == OK ? model : NULL));
}

ACL aclmdlRIDestroyRegisterCallback(Graph *model, void (*function)(void *), void *argument) {
  API(NEEDS_CONTEXT, set_destroy_callback(model, function, argument));
}

ACL aclmdlRIExecuteAsync(Graph *model, Stream *stream) {
  API(NEEDS_CONTEXT, replay(model, stream));
}

ACL aclmdlRIDestroy(Graph *model) { API(NEEDS_CONTEXT | ALWAYS_RUNS, destroy_model(model)); }
