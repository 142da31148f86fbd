// Streams and events as the host sees them.
#include "device.h"

static Outcome require_not_captured(Graph *graph) {
  if (!graph) return FINE;
  graph->spoiled = true;
  return misuse(CAPTURING, "that is being captured");
}

Outcome create_stream(unsigned flags, int priority, void *result) {
  static int last_id = 100;
  TRY(make(STREAM, sizeof(Stream), result));
  Stream *stream = *(Stream **)result;
  stream->flags = flags;
  stream->priority = priority;
  stream->id = ++last_id;
  int *users = current->connection_users;
  for (int i = 1; i < connections; i++) {
    if (users[i] < users[stream->connection]) stream->connection = i;
  }
  users[stream->connection]++;
  return FINE;
}

Outcome destroy_stream(Stream *stream, bool dropping_work) {
  TRY(check_own(stream, STREAM));
  TRY(require_not_captured(stream->capture));
  if (stream->subscriber) return misuse(BAD_VALUE, "a thread still subscribes to that stream");
  if (dropping_work) drop_work(stream);
  current->connection_users[stream->connection]--;
  end(&stream->object);
  return FINE;
}

Outcome query_stream(Stream *stream) {
  TRY(check_own(stream, STREAM));
  TRY(require_not_captured(stream->capture));
  return current->dead ? DEAD : stream->first ? NOT_READY : FINE;
}

Outcome synchronize_stream(Stream *stream) {
  Outcome outcome;
  while ((outcome = query_stream(stream)) == NOT_READY) await_progress();
  return outcome;
}

Outcome create_event(unsigned flags, void *result) {
  TRY(make(EVENT, sizeof(Event), result));
  (*(Event **)result)->flags = flags;
  return FINE;
}

Outcome destroy_event(Event *event) {
  TRY(check(event, EVENT));
  drop(event->point);
  end(&event->object);
  return FINE;
}

Outcome record_event(Event *event, Stream *stream) {
  TRY(check_own(event, EVENT));
  TRY(check_own(stream, STREAM));
  if (stream->capture) return capture(stream, (Work){.action = RECORD, .event = event});
  drop(event->point);
  event->point = new_point();
  event->capture = NULL;
  return enqueue(stream, (Work){.action = RECORD, .point = hold(event->point)});
}

Outcome wait_for_event(Stream *stream, Event *event) {
  TRY(check(event, EVENT));
  TRY(check_own(stream, STREAM));
  if (event->capture || stream->capture) {
    return capture(stream, (Work){.action = WAIT, .event = event});
  }
  return event->point ? enqueue(stream, (Work){.action = WAIT, .point = hold(event->point)}) : FINE;
}

Outcome query_event(Event *event) {
  TRY(check(event, EVENT));
  TRY(require_not_captured(event->capture));
  return event->object.device->dead ? DEAD : event->point && !event->point->done ? NOT_READY : FINE;
}

Outcome time_between(float *millis, Event *start, Event *stop) {
  TRY(query_event(start));
  TRY(query_event(stop));
  if (!start->point || !stop->point) return misuse(BAD_HANDLE, "that event was never recorded");
  *millis = (float)((double)(stop->point->nanos - start->point->nanos) / 1e6);
  return FINE;
}

Outcome submit(Stream *stream, Work work) {
  TRY(check_own(stream, STREAM));
  if (work.width && (uintptr_t)work.to % work.width) {
    return misuse(MISALIGNED, "that address is not aligned to its elements");
  }
  if (work.module) TRY(check_own(work.module, MODULE));
  return stream->capture ? capture(stream, work) : enqueue(stream, work);
}
