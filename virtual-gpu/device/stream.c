// The host-side operations on streams and events.
#include "device.h"

static Status require_not_captured(Graph *graph) {
  if (!graph) return OK;
  graph->invalidated = true;
  return report_misuse(CAPTURING, "that is being captured");
}

Status create_stream(unsigned flags, int priority, void *result) {
  static int last_id = 100;
  TRY(create_object(STREAM, sizeof(Stream), result));
  Stream *stream = *(Stream **)result;
  stream->flags = flags;
  stream->priority = priority;
  stream->id = ++last_id;
  int *users = current_device->connection_users;
  for (int i = 1; i < connections; i++) {
    if (users[i] < users[stream->connection]) stream->connection = i;
  }
  users[stream->connection]++;
  return OK;
}

Status destroy_stream(Stream *stream, bool discard_pending) {
  TRY(check_own_handle(stream, STREAM));
  TRY(require_not_captured(stream->capture));
  if (stream->subscriber)
    return report_misuse(BAD_VALUE, "a thread still subscribes to that stream");
  if (discard_pending) discard_commands(stream);
  current_device->connection_users[stream->connection]--;
  destroy_object(&stream->object);
  return OK;
}

Status query_stream(Stream *stream) {
  TRY(check_own_handle(stream, STREAM));
  TRY(require_not_captured(stream->capture));
  return current_device->lost ? DEVICE_LOST : stream->first ? NOT_READY : OK;
}

Status synchronize_stream(Stream *stream) {
  Status status;
  while ((status = query_stream(stream)) == NOT_READY) await_progress();
  return status;
}

Status create_event(unsigned flags, void *result) {
  TRY(create_object(EVENT, sizeof(Event), result));
  (*(Event **)result)->flags = flags;
  return OK;
}

Status destroy_event(Event *event) {
  TRY(check_handle(event, EVENT));
  release_timepoint(event->point);
  destroy_object(&event->object);
  return OK;
}

Status record_event(Event *event, Stream *stream) {
  TRY(check_own_handle(event, EVENT));
  TRY(check_own_handle(stream, STREAM));
  if (stream->capture) return capture(stream, (Command){.type = RECORD, .event = event});
  release_timepoint(event->point);
  event->point = new_timepoint();
  event->capture = NULL;
  return enqueue(stream, (Command){.type = RECORD, .point = retain_timepoint(event->point)});
}

Status wait_for_event(Stream *stream, Event *event) {
  TRY(check_handle(event, EVENT));
  TRY(check_own_handle(stream, STREAM));
  if (event->capture || stream->capture) {
    return capture(stream, (Command){.type = WAIT, .event = event});
  }
  return event->point
             ? enqueue(stream, (Command){.type = WAIT, .point = retain_timepoint(event->point)})
             : OK;
}

Status query_event(Event *event) {
  TRY(check_handle(event, EVENT));
  TRY(require_not_captured(event->capture));
  return event->object.device->lost            ? DEVICE_LOST
         : event->point && !event->point->done ? NOT_READY
                                               : OK;
}

Status time_between(float *millis, Event *start, Event *stop) {
  TRY(query_event(start));
  TRY(query_event(stop));
  if (!start->point || !stop->point)
    return report_misuse(BAD_HANDLE, "that event was never recorded");
  *millis = (float)((double)(stop->point->nanos - start->point->nanos) / 1e6);
  return OK;
}

Status submit(Stream *stream, Command command) {
  TRY(check_own_handle(stream, STREAM));
  if (command.width && (uintptr_t)command.to % command.width) {
    return report_misuse(MISALIGNED, "that address is not aligned to its elements");
  }
  if (command.module) TRY(check_own_handle(command.module, MODULE));
  return stream->capture ? capture(stream, command) : enqueue(stream, command);
}
