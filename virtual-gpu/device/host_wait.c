// The host's waits for commands, and its queries about them.
#include "profile.h"
#include "scheduling.h"

enum { STRICT_QUEUE_DEPTH = 1024, QUEUE_DEPTH = 16384 };

__thread unsigned host_waits;

// A task that waits, as a finalizer that runs inside one may, would wait for itself.
static bool can_wait_for(const Device *device) { return !device->lost && !executing_here; }

static void tell_scheduler(uint64_t serial) {
  if (scheduler && !executing_here) scheduler->host_waits(serial);
}

void await_timepoint(Timepoint *point, const Device *device) {
  host_waits++;
  if (!point || point->done) return;
  tell_scheduler(point->serial);
  retain_timepoint(point);
  while (!point->done && can_wait_for(device)) await_progress();
  release_timepoint(point);
}

bool poll_timepoint(Timepoint *point, const Device *device) {
  if (!point || point->done) return true;
  if (!scheduler || executing_here) return false;
  retain_timepoint(point);
  if (scheduler->polls(point->serial)) {
    while (!point->done && can_wait_for(device)) await_progress();
  }
  bool done = point->done;
  release_timepoint(point);
  return done;
}

// The streams that one wait is for: a stream and those that it follows, or those of a device.
typedef struct {
  const Stream *stream;
  const Device *device;
} Scope;

static bool includes(Scope scope, const Stream *stream) {
  if (!scope.stream) return !scope.device || stream->object.device == scope.device;
  return stream == scope.stream ||
         (scope.stream->kind == LEGACY && follows_implicitly(scope.stream, stream));
}

// A stream of the scope that has yet to finish a command up to that serial number, or NULL.
static const Stream *find_unfinished(Scope scope, uint64_t serial) {
  const Stream *stream = busy_streams;
  while (stream && !(includes(scope, stream) && stream->first->serial <= serial &&
                     !stream->object.device->lost)) {
    stream = stream->next_busy;
  }
  return stream;
}

static void await_scope(Scope scope) {
  host_waits++;
  uint64_t newest = 0;
  for (const Stream *stream = busy_streams; stream; stream = stream->next_busy) {
    if (!includes(scope, stream)) continue;
    tell_scheduler(stream->last->serial);
    if (stream->last->serial > newest) newest = stream->last->serial;
  }
  while (!executing_here && find_unfinished(scope, newest)) await_progress();
  // The caller may be about to free memory of which the scheduler has yet to take a snapshot.
  if (scheduler && !executing_here && !in_callback) scheduler->host_resumes();
}

void await_stream(const Stream *stream) { await_scope((Scope){.stream = stream}); }

void await_device(const Device *device) { await_scope((Scope){.device = device}); }

bool poll_stream(const Stream *stream) {
  Scope scope = {.stream = stream};
  const Stream *busy = find_unfinished(scope, UINT64_MAX);
  if (!busy) return true;
  if (!scheduler || executing_here || !scheduler->polls(busy->last->serial)) return false;
  await_scope(scope);
  return true;
}

void await_room(const Stream *stream) {
  int limit = strict ? STRICT_QUEUE_DEPTH : QUEUE_DEPTH;
  for (uint64_t told = 0; stream->depth >= limit && can_wait_for(stream->object.device);
       await_progress()) {
    if (told != stream->first->serial) tell_scheduler(told = stream->first->serial);
  }
}
