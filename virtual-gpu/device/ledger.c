// Counts calls and objects, notes misuse, injects faults, and lets a test at all of that.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device.h"

enum { MOST_CALLS = 128, PAUSE_AFTER_FAULT = 50, ARENA_BYTES = 256 << 20 };

static const char *const kind_names[KINDS] = {"stream", "event", "memory", "module", "graph"};

pthread_mutex_t the_lock = PTHREAD_MUTEX_INITIALIZER;
Device devices[DEVICES];
int visible_devices = -1;
int connections;
__thread Device *current;
__thread bool in_callback;
__thread char last_message[256];

static __thread const char *this_call = "a kernel";
static __thread int calls_since_fault = PAUSE_AFTER_FAULT;
static char misuses[4096], lacking[64];
static int live[KINDS], limits[KINDS];
static _Alignas(16) char arena[ARENA_BYTES];
static size_t arena_used;
static uint64_t seed = 1;
static struct {
  const char *name;
  int count;
} calls[MOST_CALLS];
static struct {
  char call[64];
  int turn, one_in, struck;
  bool fatal;
} fault;

uint32_t random_below(uint32_t bound) {
  seed = seed * 6364136223846793005u + 1442695040888963407u;
  return (uint32_t)(seed >> 33) % bound;
}

bool lacks(const char *feature) { return !strcmp(feature, lacking); }

static int count_call(const char *call) {
  int i = 0;
  while (calls[i].name && calls[i].name != call) i++;
  calls[i].name = call;
  return ++calls[i].count;
}

// Random faults leave a thread a pause, since three in a row mean a dead device to the runtime.
static bool strikes(const char *call, int turn) {
  if (turn == fault.turn && !strcmp(call, fault.call)) return true;
  return fault.one_in && ++calls_since_fault > PAUSE_AFTER_FAULT &&
         !random_below((uint32_t)(fault.one_in + turn / 20));
}

Outcome enter(const char *call, int flags) {
  pthread_mutex_lock(&the_lock);
  this_call = call;
  int turn = count_call(call);
  if (in_callback && !(flags & ALLOWED_IN_CALLBACK)) return misuse(FORBIDDEN, "in a callback");
  if (flags & NEEDS_CONTEXT) {
    if (visible_devices < 0) return misuse(NOT_INITIALIZED, "before the library is initialized");
    if (!current || !current->references) return misuse(NO_CONTEXT, "no context is current");
  }
  if (flags & SURE) return FINE;
  if (strikes(call, turn)) {
    fault.struck++;
    calls_since_fault = 0;
    if (fault.fatal && (flags & NEEDS_CONTEXT)) kill_device(current);
    return INJECTED;
  }
  return (flags & NEEDS_CONTEXT) && current->dead ? DEAD : FINE;
}

Outcome leave(Outcome outcome) {
  if (outcome == INJECTED || (outcome == DEAD && fault.struck)) {
    strcpy(last_message, "injected fault");
  } else if (outcome == DEAD) {
    strcpy(last_message, "a kernel trapped");
  }
  pthread_mutex_unlock(&the_lock);
  return outcome;
}

Outcome misuse(Outcome outcome, const char *what) {
  size_t used = strlen(misuses);
  snprintf(misuses + used, sizeof misuses - used, "%s: %s\n", this_call, what);
  snprintf(last_message, sizeof last_message, "%s", what);
  return outcome;
}

Outcome initialize(const char *visible_list, bool ascending) {
  const char *rest = getenv(visible_list);
  int count = rest ? 0 : DEVICES;
  for (int last = -1; rest && *rest >= '0' && *rest < '0' + DEVICES && count < DEVICES; count++) {
    if (ascending && *rest - '0' <= last) return NO_DEVICE;
    last = *rest - '0';
    rest = rest[1] == ',' ? rest + 2 : NULL;
  }
  if (count == 0) return NO_DEVICE;
  visible_devices = count;
  return FINE;
}

Outcome make(Kind kind, size_t bytes, void *result) {
  if (limits[kind] && live[kind] >= limits[kind]) {
    return kind == STREAM ? NO_STREAM : kind == EVENT ? NO_EVENT : NO_MEMORY;
  }
  if (arena_used + bytes > sizeof arena)
    return misuse(NO_MEMORY, "the stand-in has no handle left");
  Object *object = (Object *)(arena + arena_used);
  arena_used += (bytes + 15) & ~(size_t)15;
  *object = (Object){kind, true, current};
  live[kind]++;
  *(void **)result = object;
  return FINE;
}

Outcome check(const void *handle, Kind kind) {
  const Object *object = handle;
  size_t offset = (uintptr_t)handle - (uintptr_t)arena;
  if (offset >= arena_used || offset % 16 || object->kind != kind || !object->device) {
    return misuse(BAD_HANDLE, "that is no such handle");
  }
  return object->alive ? FINE : misuse(BAD_HANDLE, "that was destroyed");
}

Outcome check_own(const void *handle, Kind kind) {
  TRY(check(handle, kind));
  const Object *object = handle;
  return object->device == current ? FINE : misuse(OTHER_CONTEXT, "that is of another context");
}

void end(Object *object) {
  object->alive = false;
  live[object->kind]--;
}

Outcome retain(int index) {
  if (index < 0 || index >= visible_devices) return NO_DEVICE;
  devices[index].references++;
  return FINE;
}

Outcome release(int index) {
  if (index < 0 || index >= DEVICES || !devices[index].references) {
    return misuse(NO_CONTEXT, "that device is not held");
  }
  if (--devices[index].references == 0) devices[index] = (Device){0};
  return FINE;
}

Outcome set_current(Device *device) {
  if (device && (uintptr_t)device - (uintptr_t)devices >= sizeof devices) {
    return misuse(BAD_HANDLE, "that is no context");
  }
  current = device;
  return FINE;
}

// The rest is for tests.

#define LOCKED(statement)        \
  pthread_mutex_lock(&the_lock); \
  statement;                     \
  pthread_mutex_unlock(&the_lock)

// Gives the misuses since the last time, and then what is alive, a line each.
EXPORT const char *stand_in_report(void) {
  static char report[sizeof misuses + 256];
  pthread_mutex_lock(&the_lock);
  char *next = report + sprintf(report, "%s", misuses);
  misuses[0] = 0;
  for (int kind = 0; kind < KINDS; kind++) {
    if (live[kind]) next += sprintf(next, "alive: %d %s\n", live[kind], kind_names[kind]);
  }
  for (int i = 0; i < DEVICES; i++) {
    if (devices[i].references) next += sprintf(next, "alive: context %d\n", i);
  }
  pthread_mutex_unlock(&the_lock);
  return report;
}

// Ends faults and limits, and counts calls from 0 again. Returns how many faults struck.
EXPORT int stand_in_reset(void) {
  pthread_mutex_lock(&the_lock);
  int struck = fault.struck;
  memset(&fault, 0, sizeof fault);
  memset(limits, 0, sizeof limits);
  memset(calls, 0, sizeof calls);
  lacking[0] = 0;
  pthread_mutex_unlock(&the_lock);
  return struck;
}

EXPORT int stand_in_fail(const char *call, int turn, int fatal) {
  LOCKED(snprintf(fault.call, sizeof fault.call, "%s", call); fault.turn = turn;
         fault.fatal = fatal);
  return 0;
}

// A call that is made often fails less often, so that each kind has its turns.
EXPORT int stand_in_fail_randomly(uint64_t new_seed, int one_in) {
  LOCKED(seed = new_seed; fault.one_in = one_in);
  return 0;
}

EXPORT int stand_in_limit(const char *kind, int most) {
  LOCKED(for (int i = 0; i < KINDS; i++) if (!strcmp(kind, kind_names[i])) limits[i] = most);
  return 0;
}

EXPORT int stand_in_lack(const char *feature) {
  LOCKED(snprintf(lacking, sizeof lacking, "%s", feature));
  return 0;
}

EXPORT int stand_in_calls(const char *call) {
  int count = 0;
  LOCKED(for (int i = 0; calls[i].name; i++) if (!strcmp(call, calls[i].name)) count =
             calls[i].count);
  return count;
}

// Tells what a stream was made with.
EXPORT int stand_in_priority(const Stream *stream) { return stream->priority; }
EXPORT unsigned stand_in_flags(const Stream *stream) { return stream->flags; }
