// Fault injection: failed calls, limits on objects, and disabled features. Tests control it through
// the exported functions at the end.
#include <stdio.h>
#include <string.h>

#include "testing.h"

enum { MAX_FUNCTIONS = 128, PAUSE_AFTER_FAULT = 50 };

static __thread int calls_since_fault = PAUSE_AFTER_FAULT;
static char disabled_feature[64];
static int limits[KIND_COUNT];
static struct {
  const char *name;
  int count;
} calls[MAX_FUNCTIONS];
static struct {
  char call[64];
  int ordinal, one_in, injected;
  bool fatal;
} fault;

bool feature_disabled(const char *feature) { return !strcmp(feature, disabled_feature); }

bool at_object_limit(ObjectKind kind) { return limits[kind] && live_objects[kind] >= limits[kind]; }

int injected_faults(void) { return fault.injected; }

int count_call(const char *call) {
  int i = 0;
  while (calls[i].name && calls[i].name != call) i++;
  calls[i].name = call;
  return ++calls[i].count;
}

// Random faults are spaced out on each thread, since the runtime takes three in a row for a dead
// device. A function that is called often fails less often, so that rare ones fail too.
static bool should_fail(const char *call, int ordinal) {
  if (ordinal == fault.ordinal && !strcmp(call, fault.call)) return true;
  return fault.one_in && ++calls_since_fault > PAUSE_AFTER_FAULT &&
         !random_below((uint32_t)(fault.one_in + ordinal / 20));
}

bool inject_fault(const char *call, int ordinal, Device *device) {
  if (!should_fail(call, ordinal)) return false;
  fault.injected++;
  calls_since_fault = 0;
  if (fault.fatal && device) kill_device(device);
  return true;
}

// Clears all faults, limits and call counts. Returns how many faults were injected.
EXPORT int vgpu_reset(void) {
  pthread_mutex_lock(&global_lock);
  int injected = fault.injected;
  memset(&fault, 0, sizeof fault);
  memset(limits, 0, sizeof limits);
  memset(calls, 0, sizeof calls);
  disabled_feature[0] = 0;
  pthread_mutex_unlock(&global_lock);
  return injected;
}

// Fails one call of a function, counted from 1. A fatal fault also kills the device.
EXPORT void vgpu_fail_call(const char *call, int ordinal, int fatal) {
  pthread_mutex_lock(&global_lock);
  snprintf(fault.call, sizeof fault.call, "%s", call);
  fault.ordinal = ordinal;
  fault.fatal = fatal;
  pthread_mutex_unlock(&global_lock);
}

EXPORT void vgpu_fail_randomly(uint64_t seed, int one_in) {
  pthread_mutex_lock(&global_lock);
  seed_random(seed);
  fault.one_in = one_in;
  pthread_mutex_unlock(&global_lock);
}

EXPORT void vgpu_limit_objects(const char *kind, int limit) {
  pthread_mutex_lock(&global_lock);
  for (int i = 0; i < KIND_COUNT; i++) {
    if (!strcmp(kind, kind_names[i])) limits[i] = limit;
  }
  pthread_mutex_unlock(&global_lock);
}

EXPORT void vgpu_disable_feature(const char *feature) {
  pthread_mutex_lock(&global_lock);
  snprintf(disabled_feature, sizeof disabled_feature, "%s", feature);
  pthread_mutex_unlock(&global_lock);
}

EXPORT int vgpu_call_count(const char *call) {
  int count = 0;
  pthread_mutex_lock(&global_lock);
  for (int i = 0; calls[i].name; i++) {
    if (!strcmp(call, calls[i].name)) count = calls[i].count;
  }
  pthread_mutex_unlock(&global_lock);
  return count;
}
