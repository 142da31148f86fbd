// What `weir_torch._virtual` calls through ctypes, to compute PyTorch's operators on the CPU.
//
// An operator's own host code runs between vgpu_begin_operator and vgpu_end_operator, where its
// kernels are expected to do nothing. Its CPU computation is then enqueued in their place. A kernel
// that is launched anywhere else has no such replacement, and is reported.
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "../cudart/cudart.h"

// These are for ctypes, and have no header.
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

// What host code has done. A wait counts only if it follows a launch.
enum { LAUNCHED = 1, HOST_WAITED = 2 };
enum { EXIT_PATIENCE_SECONDS = 60 };

typedef struct {
  Task task;
  uint64_t id;
} OperatorTask;

static void (*run_operator)(uint64_t id);
static void (*release_operator)(uint64_t id);
static void (*report_uncomputed)(const char *name);

static atomic_ulong finished_operators;

static __thread struct {
  bool active, skips_transfers, launched;
  unsigned host_waits_at_launch;
} host_code;

static void note_launch(void) {
  if (!host_code.launched) host_code.host_waits_at_launch = host_waits;
  host_code.launched = true;
}

void skip_kernel(const char *(*describe)(const void *subject), const void *subject) {
  void (*report)(const char *) = report_uncomputed;
  if (host_code.active) {
    note_launch();
  } else if (report) {
    report(describe(subject));
  } else {
    notify_weir("uncomputed", describe(subject));
  }
}

static const char *as_name(const void *name) { return name; }

void skip_named_kernel(const char *name) { skip_kernel(as_name, name); }

bool skip_transfer(void) {
  bool skips = host_code.active && host_code.skips_transfers;
  if (skips) note_launch();
  return skips;
}

static bool run_task(Task *task) {
  void (*run)(uint64_t) = run_operator;
  if (run) run(((OperatorTask *)task)->id);
  finished_operators++;
  return true;
}

static void destroy_task(Task *task) {
  void (*release)(uint64_t) = release_operator;
  if (release) release(((OperatorTask *)task)->id);
  free(task);
}

EXPORT void vgpu_set_operator_callbacks(void (*run)(uint64_t id), void (*release)(uint64_t id),
                                        void (*uncomputed)(const char *name)) {
  run_operator = run;
  release_operator = release;
  report_uncomputed = uncomputed;
}

// `launched` is for host code that resumes after a call of another operator.
EXPORT void vgpu_begin_operator(int skip_transfers, int launched) {
  host_code.active = true;
  host_code.skips_transfers = skip_transfers;
  host_code.launched = false;
  if (launched) note_launch();
}

EXPORT unsigned vgpu_end_operator(void) {
  host_code.active = false;
  if (!host_code.launched) return 0;
  return LAUNCHED | (host_waits != host_code.host_waits_at_launch ? HOST_WAITED : 0);
}

// Returns a cudaError_t.
EXPORT int vgpu_enqueue_operator(void *stream, int device, uint64_t id) {
  OperatorTask *task = malloc(sizeof *task);
  *task = (OperatorTask){{.run = run_task, .destroy = destroy_task}, id};
  return enqueue_task(stream, device, &task->task);
}

// Called by an operator's task. Every later call on the device fails, as after a kernel's assert.
EXPORT void vgpu_fail_assertion(int device) {
  pthread_mutex_lock(&global_lock);
  assertion_failed = true;
  pthread_mutex_unlock(&global_lock);
  fail_device(device);
}

// A collective that another rank never joins would keep the process from exiting.
static void abandon_stalled_devices(void) {
  pthread_mutex_unlock(&global_lock);
  unsigned long finished;
  do {
    finished = finished_operators;
    sleep(EXIT_PATIENCE_SECONDS);
  } while (finished != finished_operators);
  for (int device = 0; device < visible_devices && run_operator; device++) fail_device(device);
  pthread_mutex_lock(&global_lock);
}

// Runs the pending commands, and then removes the callbacks, since the interpreter is about to end.
EXPORT void vgpu_finish_operators(void) {
  if (enter_call(__func__, NEVER_FAULTS) == OK && busy_streams) {
    start_device_thread(abandon_stalled_devices);
    await_device(NULL);
  }
  leave_call(OK);
  vgpu_set_operator_callbacks(NULL, NULL, NULL);
}

// The end of the allocation that holds an address, or 0 if a kernel may not use that address.
EXPORT uintptr_t vgpu_memory_end(const void *address) {
  pthread_mutex_lock(&global_lock);
  const Allocation *found = find_allocation(address, 1);
  uintptr_t end = found ? (uintptr_t)found->start + found->bytes : 0;
  pthread_mutex_unlock(&global_lock);
  return end;
}
