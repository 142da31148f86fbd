// The driver API's devices and contexts. A device has one context, which is its primary one.
#include <stdlib.h>

#include "errors.h"
#include "virtual_cuda.h"

enum { DEFAULT_CONNECTIONS = 8, GREATEST_PRIORITY = -5, LIMITS = 16, CONTEXT_STACK_DEPTH = 32 };

static size_t limits[LIMITS];
static __thread Device *outer_contexts[CONTEXT_STACK_DEPTH];
static __thread int outer_count;

Status initialize_cuda(void) {
  if (visible_devices >= 0) return OK;
  TRY(initialize_devices("CUDA_VISIBLE_DEVICES", false));
  if (strict) {
    const char *requested = getenv("CUDA_DEVICE_MAX_CONNECTIONS");
    connections = requested ? atoi(requested) : DEFAULT_CONNECTIONS;
    if (connections < 1 || connections > MAX_CONNECTIONS) connections = DEFAULT_CONNECTIONS;
  }
  return OK;
}

Status check_device(int device) {
  if (visible_devices < 0) return report_misuse(NOT_INITIALIZED, "before cuInit");
  return device >= 0 && device < visible_devices ? OK : BAD_DEVICE;
}

Status synchronize_device(Device *device) {
  if (device->captures) return report_misuse(CAPTURING, "a capture is under way");
  await_device(device);
  return device->lost ? DEVICE_LOST : OK;
}

Status priority_range(int *least, int *greatest) {
  if (least) *least = 0;
  if (greatest) *greatest = GREATEST_PRIORITY;
  return OK;
}

// A limit is only remembered, since no kernel runs.
Status get_limit(size_t *value, unsigned limit) {
  return limit < LIMITS ? (*value = limits[limit], OK) : BAD_VALUE;
}

Status set_limit(unsigned limit, size_t value) {
  return limit < LIMITS ? (limits[limit] = value, OK) : BAD_VALUE;
}

static Status retain_primary(CUcontext *context, CUdevice device) {
  TRY(check_device(device));
  TRY(retain_device(device));
  devices[device].stops_on_failure = true;
  *context = (CUcontext)&devices[device];
  return OK;
}

static Status push_context(Device *context) {
  if (outer_count == CONTEXT_STACK_DEPTH) return NO_MEMORY;
  Device *outer = current_device;
  TRY(set_current(context));
  outer_contexts[outer_count++] = outer;
  return OK;
}

static Status pop_context(CUcontext *context) {
  if (context) *context = (CUcontext)current_device;
  return set_current(outer_count ? outer_contexts[--outer_count] : NULL);
}

DRIVER cuInit(unsigned flags) {
  API(NEVER_FAULTS, flags ? report_misuse(BAD_VALUE, "the flags are not 0") : initialize_cuda());
}

DRIVER cuDriverGetVersion(int *version) {
  API(NEVER_FAULTS, (*version = feature_disabled("CUDA 12") ? 11080 : DRIVER_VERSION, OK));
}

DRIVER cuDeviceGetCount(int *count) {
  API(NEVER_FAULTS, (*count = visible_devices, check_device(0)));
}

DRIVER cuDeviceGet(CUdevice *device, int index) {
  API(NEVER_FAULTS, (*device = index, check_device(index)));
}

DRIVER cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  API(0, retain_primary(context, device));
}

DRIVER cuDevicePrimaryCtxRelease_v2(CUdevice device) { API(ALWAYS_RUNS, release_device(device)); }

DRIVER cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
  API(NEVER_FAULTS,
      check_device(device) ?: (*flags = 0, *active = devices[device].references > 0, OK));
}

DRIVER cuCtxGetCurrent(CUcontext *context) {
  // Takes no lock, since Weir's driver links it as a critical call that must not block.
  if (in_callback) {
    API(NEVER_FAULTS, OK);
  }
  *context = (CUcontext)current_device;
  return CUDA_SUCCESS;
}

DRIVER cuCtxSetCurrent(CUcontext context) { API(NEVER_FAULTS, set_current((Device *)context)); }

DRIVER cuCtxPushCurrent_v2(CUcontext context) {
  API(NEVER_FAULTS, push_context((Device *)context));
}

DRIVER cuCtxPopCurrent_v2(CUcontext *context) {
  API(NEEDS_CONTEXT | NEVER_FAULTS, pop_context(context));
}

DRIVER cuCtxGetDevice(CUdevice *device) {
  API(NEEDS_CONTEXT | NEVER_FAULTS, (*device = (int)(current_device - devices), OK));
}

DRIVER cuCtxSynchronize(void) { API(NEEDS_CONTEXT, synchronize_device(current_device)); }

DRIVER cuCtxGetStreamPriorityRange(int *least, int *greatest) {
  API(NEEDS_CONTEXT, priority_range(least, greatest));
}

DRIVER cuCtxGetLimit(size_t *value, CUlimit limit) { API(NEEDS_CONTEXT, get_limit(value, limit)); }

DRIVER cuCtxSetLimit(CUlimit limit, size_t value) { API(NEEDS_CONTEXT, set_limit(limit, value)); }
