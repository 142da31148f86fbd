// Logs each misuse of the API, and reports those and the leaked objects to a test.
#include <stdio.h>
#include <string.h>

#include "testing.h"

const char *const kind_names[KIND_COUNT] = {"stream", "event", "memory", "module", "graph"};

static char misuses[4096];

Status report_misuse(Status status, const char *what) {
  size_t used = strlen(misuses);
  snprintf(misuses + used, sizeof misuses - used, "%s: %s\n", current_call, what);
  snprintf(last_message, sizeof last_message, "%s", what);
  return status;
}

// Returns the misuses since the last report, and then the live objects, one to a line.
EXPORT const char *vgpu_report(void) {
  static char report[sizeof misuses + 256];
  pthread_mutex_lock(&global_lock);
  char *next = report + sprintf(report, "%s", misuses);
  misuses[0] = 0;
  for (int kind = 0; kind < KIND_COUNT; kind++) {
    if (live_objects[kind])
      next += sprintf(next, "alive: %d %s\n", live_objects[kind], kind_names[kind]);
  }
  for (int i = 0; i < MAX_DEVICES; i++) {
    if (devices[i].references) next += sprintf(next, "alive: context %d\n", i);
  }
  pthread_mutex_unlock(&global_lock);
  return report;
}

// The priority and the flags that a stream was created with.
EXPORT int vgpu_stream_priority(const Stream *stream) { return stream->priority; }
EXPORT unsigned vgpu_stream_flags(const Stream *stream) { return stream->flags; }
