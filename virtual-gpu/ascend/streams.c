// A stand-in for libacl_rt: streams, callbacks, events and captured models.
#include "stand_in.h"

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

static Outcome require(bool holds, const char *otherwise) {
  return holds ? FINE : misuse(BAD_VALUE, otherwise);
}

static Outcome require_no_capture(void) {
  return current->captures ? misuse(CAPTURING, "a capture is under way") : FINE;
}

// A status is reported apart from the call's own success.
static Outcome report(Outcome outcome, int *status, int complete) {
  *status = outcome == FINE ? complete : !complete;
  return outcome == NOT_READY ? FINE : outcome;
}

static Outcome set_failure_mode(Stream *stream, uint64_t mode) {
  TRY(check_own(stream, STREAM));
  TRY(require(!stream->has_failure_mode, "that stream has a failure mode already"));
  stream->has_failure_mode = true;
  current->stops_on_failure |= mode == STOP_ON_FAILURE;
  return FINE;
}

static Outcome subscribe(Stream *stream, uint64_t expected, uint64_t thread) {
  TRY(check_own(stream, STREAM));
  TRY(require(stream->subscriber == expected, "that stream has another subscriber"));
  stream->subscriber = thread;
  return FINE;
}

static Outcome launch_callback(void (*function)(void *), void *argument, int kind, Stream *stream) {
  TRY(check_own(stream, STREAM));
  TRY(require(stream->subscriber, "no thread subscribes to that stream"));
  TRY(require(kind == BLOCKING_CALLBACK, "the stand-in has only blocking callbacks"));
  return submit(stream, (Work){.action = HOST, .function = function, .to = argument});
}

static Outcome destroy_when_done(Stream *stream) {
  TRY(check_own(stream, STREAM));
  while (stream->first && !current->dead) await_progress();
  return destroy_stream(stream, false);
}

static Outcome wait(Stream *stream, Event *event) {
  TRY(check_own(event, EVENT));
  TRY(require(event->flags & EVENT_FOR_WAITS, "that event is not for waits"));
  return wait_for_event(stream, event);
}

static Outcome time_events(float *millis, Event *start, Event *stop) {
  TRY(time_between(millis, start, stop));
  return require(start->flags & stop->flags & EVENT_WITH_TIME, "that event has no time");
}

static Outcome destroy_unused(Event *event) {
  TRY(check(event, EVENT));
  TRY(require(!event->graphs, "a model still uses that event"));
  return destroy_event(event);
}

static Outcome when_destroyed(Graph *model, void (*function)(void *), void *argument) {
  TRY(check_own(model, GRAPH));
  TRY(require(!model->on_destroy, "that model has a callback already"));
  model->on_destroy = function;
  model->on_destroy_argument = argument;
  return FINE;
}

static Outcome destroy_model(Graph *model) {
  TRY(check_own(model, GRAPH));
  while (model->last_replay && !model->last_replay->done && !current->dead) await_progress();
  TRY(destroy_graph(model));
  if (model->on_destroy) {
    pthread_mutex_unlock(&the_lock);
    model->on_destroy(model->on_destroy_argument);
    pthread_mutex_lock(&the_lock);
  }
  return FINE;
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
  API(NEEDS_CONTEXT, check_own(stream, STREAM) ?: (*id = stream->id, FINE));
}

ACL aclrtStreamQuery(Stream *stream, int *status) {
  API(NEEDS_CONTEXT, require_no_capture() ?: report(query_stream(stream), status, 0));
}

ACL aclrtSynchronizeStream(Stream *stream) {
  API(NEEDS_CONTEXT, require_no_capture() ?: synchronize_stream(stream));
}

ACL aclrtDestroyStream(Stream *stream) { API(NEEDS_CONTEXT | ENDS, destroy_when_done(stream)); }

ACL aclrtDestroyStreamForce(Stream *stream) {
  API(NEEDS_CONTEXT | ENDS, destroy_stream(stream, true));
}

ACL aclrtSubscribeReport(uint64_t thread, Stream *stream) {
  API(NEEDS_CONTEXT, subscribe(stream, 0, thread));
}

ACL aclrtUnSubscribeReport(uint64_t thread, Stream *stream) {
  API(NEEDS_CONTEXT | ENDS, subscribe(stream, thread, 0));
}

ACL aclrtLaunchCallback(void (*function)(void *), void *argument, int kind, Stream *stream) {
  API(NEEDS_CONTEXT, launch_callback(function, argument, kind, stream));
}

ACL aclrtProcessReport(int32_t millis) {
  Outcome outcome = enter(__func__, NEEDS_CONTEXT);
  bool served = outcome == FINE && serve_host_step(pthread_self(), millis);
  return leave(outcome) != FINE ? code_of[outcome] : served ? 0 : REPORT_TIMEOUT;
}

ACL aclrtCreateEventExWithFlag(Event **event, uint32_t flags) {
  API(NEEDS_CONTEXT, create_event(flags, event));
}

ACL aclrtRecordEvent(Event *event, Stream *stream) {
  API(NEEDS_CONTEXT, record_event(event, stream));
}

ACL aclrtStreamWaitEvent(Stream *stream, Event *event) { API(NEEDS_CONTEXT, wait(stream, event)); }

ACL aclrtQueryEventStatus(Event *event, int *status) {
  API(NEEDS_CONTEXT, require_no_capture() ?: report(query_event(event), status, 1));
}

ACL aclrtEventElapsedTime(float *millis, Event *start, Event *stop) {
  Outcome outcome = leave(enter(__func__, NEEDS_CONTEXT) ?: time_events(millis, start, stop));
  return outcome == FINE && *millis < 0 ? TIME_REVERSED : code_of[outcome];
}

ACL aclrtDestroyEvent(Event *event) { API(NEEDS_CONTEXT | ENDS, destroy_unused(event)); }

ACL aclmdlRICaptureBegin(Stream *stream, unsigned mode) {
  API(NEEDS_CONTEXT, require(mode < CAPTURE_MODES, "no such mode") ?: begin_capture(stream));
}

ACL aclmdlRICaptureEnd(Stream *stream, Graph **model) {
  API(NEEDS_CONTEXT | ENDS, end_capture(stream, entered == FINE ? model : NULL));
}

ACL aclmdlRIDestroyRegisterCallback(Graph *model, void (*function)(void *), void *argument) {
  API(NEEDS_CONTEXT, when_destroyed(model, function, argument));
}

ACL aclmdlRIExecuteAsync(Graph *model, Stream *stream) {
  API(NEEDS_CONTEXT, replay(model, stream));
}

ACL aclmdlRIDestroy(Graph *model) { API(NEEDS_CONTEXT | ENDS, destroy_model(model)); }
