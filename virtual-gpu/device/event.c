// The host's operations on events. A wait or a query is for the latest record at the time of the
// call, and an event that was never recorded is complete.
#include "profile.h"

Status create_event(unsigned flags, void *result) {
  TRY(create_object(EVENT, sizeof(Event), result));
  (*(Event **)result)->flags = flags;
  return OK;
}

Status destroy_event(Event *event) {
  TRY(check_handle(event, EVENT));
  release_timepoint(event->point);
  event->point = NULL;
  destroy_object(&event->object);
  if (!event->graphs) recycle_object(&event->object);
  return OK;
}

Status record_event(Event *event, Stream *stream) {
  TRY(check_own_handle(event, EVENT));
  TRY(check_own_handle(stream, STREAM));
  if (event->object.device != stream->object.device) {
    return report_misuse(OTHER_CONTEXT, "the event and the stream are on different devices");
  }
  if (stream->capture) return capture(stream, (Command){.type = RECORD, .event = event});
  Timepoint *point = new_timepoint();
  Status status = enqueue(stream, (Command){.type = RECORD, .point = point});
  if (status != OK) {
    release_timepoint(point);
    return status;
  }
  release_timepoint(event->point);
  event->point = point;
  event->capture = NULL;
  return OK;
}

Status wait_for_event(Stream *stream, Event *event) {
  TRY(check_handle(event, EVENT));
  TRY(check_own_handle(stream, STREAM));
  if (event->capture || stream->capture) {
    return capture(stream, (Command){.type = WAIT, .event = event});
  }
  if (!event->point) return OK;
  // Enqueueing may block, and another thread may record the event again meanwhile.
  Timepoint *point = retain_timepoint(event->point);
  Status status = enqueue(stream, (Command){.type = WAIT, .point = point});
  release_timepoint(point);
  return status;
}

Status query_event(Event *event) {
  TRY(check_handle(event, EVENT));
  TRY(require_not_captured(event->capture));
  const Device *device = event->object.device;
  // A poll may run the work that it asks about, and that may fail.
  bool done = !device->lost && poll_timepoint(event->point, device);
  return device->lost ? DEVICE_LOST : done ? OK : NOT_READY;
}

Status synchronize_event(Event *event) {
  TRY(check_handle(event, EVENT));
  TRY(require_not_captured(event->capture));
  const Device *device = event->object.device;
  await_timepoint(event->point, device);
  return device->lost ? DEVICE_LOST : OK;
}

Status time_between(float *millis, Event *start, Event *stop) {
  TRY(query_event(start));
  TRY(query_event(stop));
  if (!start->point || !stop->point) {
    return report_misuse(BAD_HANDLE, "that event was never recorded");
  }
  *millis = (float)((double)(stop->point->nanos - start->point->nanos) / 1e6);
  return OK;
}
