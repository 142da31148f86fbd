// The runtime API's implicit context, its last error, and its calls about whole devices.
#include <stdio.h>

#include "cudart.h"

static __thread cudaError_t last_error;

// The runtime holds one reference to the primary context of each device that it has used.
static Status select_device(int device) {
  static bool retained[MAX_DEVICES];
  TRY(check_device(device));
  if (!retained[device]) retained[device] = retain_device(device) == OK;
  return set_current(&devices[device]);
}

static int current_index(void) { return current_device ? (int)(current_device - devices) : 0; }

Status enter_runtime_call(const char *call, int flags) {
  TRY(enter_call(call, flags & ~NEEDS_CONTEXT));
  TRY(initialize_cuda());
  if (!(flags & NEEDS_CONTEXT)) return OK;
  TRY(select_device(current_index()));
  return current_device->lost && !(flags & NEVER_FAULTS) ? DEVICE_LOST : OK;
}

cudaError_t set_last_error(cudaError_t error) {
  if (error != cudaSuccess && error != cudaErrorNotReady) last_error = error;
  return error;
}

cudaError_t leave_runtime_call(Status status) {
  return set_last_error((cudaError_t)vendor_code[leave_call(status)]);
}

static Status submit_on(void *handle, int device, Task *task) {
  Device *outer = current_device;
  TRY(select_device(device));
  Stream *stream = stream_of(handle);
  current_device = outer;
  return submit_task(stream, task);
}

int enqueue_task(void *stream, int device, Task *task) {
  Status status = enter_runtime_call(__func__, 0);
  task->references++;
  if (status == OK) status = submit_on(stream, device, task);
  release_task(task);
  return (int)leave_runtime_call(status);
}

void fail_device(int device) {
  pthread_mutex_lock(&global_lock);
  devices[device].lost = true;
  notify_progress();
  pthread_mutex_unlock(&global_lock);
}

RUNTIME cudaGetLastError(void) {
  cudaError_t error = last_error;
  last_error = cudaSuccess;
  return error;
}

RUNTIME cudaPeekAtLastError(void) { return last_error; }

EXPORT const char *cudaGetErrorName(cudaError_t error) {
  return runtime_error_name(error) ?: error_text(error);
}

EXPORT const char *cudaGetErrorString(cudaError_t error) { return error_text(error); }

RUNTIME cudaDriverGetVersion(int *version) {
  *version = DRIVER_VERSION;
  return cudaSuccess;
}

RUNTIME cudaGetDeviceCount(int *count) {
  *count = 0;
  RUNTIME_API(0, (*count = visible_devices, OK));
}

RUNTIME cudaGetDevice(int *device) {
  // PyTorch calls this several times for each operator, so it usually takes no lock.
  *device = current_index();
  if (current_device) return cudaSuccess;
  RUNTIME_API(0, OK);
}

RUNTIME cudaSetDevice(int device) { RUNTIME_API(0, select_device(device)); }

RUNTIME cudaDeviceSynchronize(void) {
  RUNTIME_API(NEEDS_CONTEXT, synchronize_device(current_device));
}

// Allocations, streams and events stay valid, which no correct program can notice.
RUNTIME cudaDeviceReset(void) { return cudaDeviceSynchronize(); }

RUNTIME cudaDeviceGetAttribute(int *value, DeviceAttribute attribute, int device) {
  RUNTIME_API(0, get_attribute(value, attribute, device));
}

RUNTIME cudaDeviceGetPCIBusId(char *text, int bytes, int device) {
  RUNTIME_API(
      0, check_device(device)
             ?: (snprintf(text, (size_t)bytes, "0000:%02X:00.0", pci_bus(installed_index[device])),
                 OK));
}

RUNTIME cudaDeviceCanAccessPeer(int *can, int device, int peer) {
  RUNTIME_API(0, (*can = device != peer, check_device(device) ?: check_device(peer)));
}

RUNTIME cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  RUNTIME_API(NEEDS_CONTEXT, flags ? BAD_VALUE : check_device(peer));
}

RUNTIME cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
  RUNTIME_API(0, priority_range(least, greatest));
}

RUNTIME cudaDeviceGetLimit(size_t *value, Limit limit) { RUNTIME_API(0, get_limit(value, limit)); }

RUNTIME cudaDeviceSetLimit(Limit limit, size_t value) { RUNTIME_API(0, set_limit(limit, value)); }

RUNTIME cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version,
                                         unsigned long long flags, EntryPointResult *result) {
  (void)version, (void)flags;
  *function = find_entry_point(name);
  if (result) {
    *result = *function ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
  }
  RUNTIME_API(0, OK);
}

RUNTIME cudaGetDriverEntryPoint(const char *name, void **function, unsigned long long flags,
                                EntryPointResult *result) {
  return cudaGetDriverEntryPointByVersion(name, function, DRIVER_VERSION, flags, result);
}

NO_EFFECT(cudaDeviceDisablePeerAccess)
NO_EFFECT(cudaDeviceSetCacheConfig)
NO_EFFECT(cudaSetDeviceFlags)
NO_EFFECT(cudaProfilerStart)
NO_EFFECT(cudaProfilerStop)
