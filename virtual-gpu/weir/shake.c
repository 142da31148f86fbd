// Under `weir shake`, reports every command to Weir's scheduler and holds it until that releases
// it. The host pauses after each call until nothing more is to run, so a schedule depends only on
// the calls. `DeviceFeed.java` is the other side, and `_shake.py` calls the exported functions.
#include <stdatomic.h>
#include <string.h>

#include "../device/scheduling.h"
#include "link.h"

// `DeviceCommand.java` has the same list.
typedef enum { MARKER, WORK, HOST_CODE, COLLECTIVE } Role;

// A thread that asks about one command this many times in a row is waiting for it.
enum { POLLS_OF_A_WAIT = 200 };

#define SEND(message, text, ...)                                         \
  do {                                                                   \
    const uint64_t fields[] = {__VA_ARGS__};                             \
    send_message(message, fields, sizeof fields / sizeof *fields, text); \
  } while (0)

// Null in a process that has no Python.
extern void *PyGILState_GetThisThreadState(void) __attribute__((weak));

// The operator, kernel launch or graph replay that this thread is in, or 0. Scopes do not nest.
static __thread uint64_t scope;
static __thread int scope_depth;
static __thread bool scope_has_commands, must_pause;

static Role role_of(const Command *command) {
  switch (command->type) {
    case RECORD:
    case WAIT:
      return MARKER;
    case HOST_CALLBACK:
    case WAIT_FOR_VALUE:
      return HOST_CODE;
    default:
      return command->task && command->task->waits_for_peers ? COLLECTIVE : WORK;
  }
}

// A serial number is far below any address, so it can be a gate beside those of threads.
static void release_at_gate(void *serial) {
  pthread_mutex_lock(&global_lock);
  release_command((uintptr_t)serial);
  pthread_mutex_unlock(&global_lock);
}

static uint64_t current_label(void) { return scope; }

static bool report_enqueued(const Stream *stream, const Command *command, uint64_t previous) {
  Role role = role_of(command);
  if (role != MARKER && !close_gate((void *)(uintptr_t)command->serial, release_at_gate)) {
    return false;
  }
  bool moves_bytes = command->type == COPY || command->type == SET;
  SEND(ENQUEUED, NULL, command->serial, previous,
       command->type == WAIT ? command->point->serial : 0, (uint64_t)stream->id,
       stream->kind == LEGACY, role, scope, command->label,
       moves_bytes ? (uintptr_t)command->to : 0, moves_bytes ? (uintptr_t)command->from : 0,
       command->bytes);
  if (scope) {
    scope_has_commands = true;
  } else if (role != MARKER) {
    must_pause = true;
  }
  return role != MARKER;
}

static void report_finished(const Command *command) { send_finished(command->serial); }

static void report_wait(uint64_t serial) {
  SEND(HOST_WAIT, NULL, serial);
  must_pause = true;
}

static void resume_at_gate(void *resumed) {
  pthread_mutex_lock(&global_lock);
  *(bool *)resumed = true;
  notify_progress();
  pthread_mutex_unlock(&global_lock);
}

// The paused thread runs the released commands itself, which saves waking another.
static void await_scheduler(uint64_t polled_serial) {
  bool resumed = false;
  if (!close_gate(&resumed, resume_at_gate)) return;
  send_pause(&resumed, polled_serial);
  while (!resumed) await_progress();
  run_ready_commands();
}

static void pause_if_needed(void) {
  if (!must_pause) return;
  must_pause = false;
  await_scheduler(0);
}

// PyTorch's allocators poll inside operators, and NCCL's watchdog on a thread that Python does not
// know. If those polls ran the work that they ask about, no stream could fall behind.
static bool is_poll_of_program(uint64_t serial) {
  static __thread uint64_t last_serial, last_scope;
  static __thread int repeats;
  repeats = serial == last_serial && scope == last_scope ? repeats + 1 : 0;
  last_serial = serial;
  last_scope = scope;
  bool on_library_thread = PyGILState_GetThisThreadState && !PyGILState_GetThisThreadState();
  return (!scope && !on_library_thread) || repeats >= POLLS_OF_A_WAIT;
}

static bool answer_poll(uint64_t serial) {
  if (!is_poll_of_program(serial)) return false;
  await_scheduler(serial);
  must_pause = true;
  return has_finished(serial);
}

__attribute__((constructor)) static void start_shaking(void) {
  static const Scheduler weirs = {
      .label = current_label,
      .enqueued = report_enqueued,
      .finished = report_finished,
      .host_waits = report_wait,
      .polls = answer_poll,
      .host_resumes = pause_if_needed,
  };
  if (start_link()) scheduler = &weirs;
}

static void pause_outside_call(void) {
  if (executing_here || in_callback) return;
  pthread_mutex_lock(&global_lock);
  must_pause = true;
  note_enqueued();
  finish_call();
  pthread_mutex_unlock(&global_lock);
}

EXPORT void vgpu_begin_scope(void) {
  static _Atomic uint64_t last_scope;
  if (scope_depth++ == 0) scope = ++last_scope;
}

EXPORT uint64_t vgpu_current_scope(void) { return scope; }

// The commands of a scope run only now, once the hook has traced what they do.
EXPORT void vgpu_end_scope(void) {
  if (--scope_depth > 0) return;
  SEND(SCOPE_END, NULL, scope);
  scope = 0;
  if (!scope_has_commands) return;
  scope_has_commands = false;
  pause_outside_call();
}

// `label` is the scope that captured a graph's launch, or else 0.
EXPORT void vgpu_describe(const char *trace_lines, uint64_t label) {
  SEND(TRACE_EVENT, trace_lines, scope, label ? label : scope);
}

// Runs all that is held.
EXPORT void vgpu_drain(void) {
  pthread_mutex_lock(&global_lock);
  bool has_commands = busy_streams != NULL;
  pthread_mutex_unlock(&global_lock);
  if (!has_commands) return;
  send_message(DRAIN, NULL, 0, NULL);
  pause_outside_call();
}

// `_shake.py` has the same layout.
typedef struct {
  void *to;
  const void *from;
  size_t bytes;
  atomic_bool taken;
} Snapshot;

static void copy_at_gate(void *gate) {
  Snapshot *snapshot = gate;
  memcpy(snapshot->to, snapshot->from, snapshot->bytes);
  snapshot->taken = true;
}

// Copies memory for a dump when `Snapshots.java` says so. The caller keeps the request until then.
EXPORT void vgpu_request_snapshot(Snapshot *snapshot) {
  if (!close_gate(snapshot, copy_at_gate)) {
    copy_at_gate(snapshot);
    return;
  }
  SEND(SNAPSHOT, NULL, (uintptr_t)snapshot, (uintptr_t)snapshot->from, snapshot->bytes);
  pause_outside_call();
}
