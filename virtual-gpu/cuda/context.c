// The virtual libcuda: errors, devices and contexts.
#include <stdio.h>
#include <stdlib.h>

#include "virtual_cuda.h"

enum { DEFAULT_CONNECTIONS = 8 };

const CUresult vendor_code[STATUS_COUNT] = {
    [OK] = CUDA_SUCCESS,
    [NOT_READY] = CUDA_ERROR_NOT_READY,
    [NOT_INITIALIZED] = CUDA_ERROR_NOT_INITIALIZED,
    [NO_DEVICE] = CUDA_ERROR_NO_DEVICE,
    [NO_CONTEXT] = CUDA_ERROR_INVALID_CONTEXT,
    [OTHER_CONTEXT] = CUDA_ERROR_INVALID_HANDLE,
    [BAD_HANDLE] = CUDA_ERROR_INVALID_HANDLE,
    [BAD_VALUE] = CUDA_ERROR_INVALID_VALUE,
    [BAD_IMAGE] = CUDA_ERROR_INVALID_IMAGE,
    [MISALIGNED] = CUDA_ERROR_INVALID_VALUE,
    [NOT_FOUND] = CUDA_ERROR_NOT_FOUND,
    [UNSUPPORTED] = CUDA_ERROR_NOT_SUPPORTED,
    [NO_MEMORY] = CUDA_ERROR_OUT_OF_MEMORY,
    [NO_STREAM] = CUDA_ERROR_OUT_OF_MEMORY,
    [NO_EVENT] = CUDA_ERROR_OUT_OF_MEMORY,
    [FORBIDDEN] = CUDA_ERROR_NOT_PERMITTED,
    [CAPTURING] = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
    [UNJOINED] = CUDA_ERROR_STREAM_CAPTURE_UNJOINED,
    [DEVICE_LOST] = CUDA_ERROR_LAUNCH_FAILED,
    [INJECTED_FAULT] = CUDA_ERROR_UNKNOWN,
};

#define NAMED(code) \
  case code:        \
    *name = #code;  \
    return CUDA_SUCCESS

CUresult cuGetErrorName(CUresult error, const char **name) {
  switch (error) {
    NAMED(CUDA_ERROR_NOT_READY);
    NAMED(CUDA_ERROR_NOT_INITIALIZED);
    NAMED(CUDA_ERROR_NO_DEVICE);
    NAMED(CUDA_ERROR_INVALID_CONTEXT);
    NAMED(CUDA_ERROR_INVALID_HANDLE);
    NAMED(CUDA_ERROR_INVALID_VALUE);
    NAMED(CUDA_ERROR_INVALID_IMAGE);
    NAMED(CUDA_ERROR_NOT_FOUND);
    NAMED(CUDA_ERROR_OUT_OF_MEMORY);
    NAMED(CUDA_ERROR_NOT_PERMITTED);
    NAMED(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    NAMED(CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
    NAMED(CUDA_ERROR_LAUNCH_FAILED);
    NAMED(CUDA_ERROR_UNKNOWN);
    default:
      *name = NULL;
      return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuGetErrorString(CUresult error, const char **text) {
  bool has_message = error == CUDA_ERROR_UNKNOWN || error == CUDA_ERROR_LAUNCH_FAILED;
  *text = has_message ? last_message : "rejected by the virtual device";
  return CUDA_SUCCESS;
}

// Runs every stream's host functions on one thread, as CUDA may.
static void *callback_thread(void *unused) {
  pthread_mutex_lock(&global_lock);
  while (run_host_callback(0, -1)) continue;
  return unused;
}

static Status init(unsigned flags) {
  pthread_t thread;
  if (flags) return report_misuse(BAD_VALUE, "the flags are not 0");
  if (visible_devices >= 0) return OK;
  TRY(initialize_devices("CUDA_VISIBLE_DEVICES", false));
  const char *requested = getenv("CUDA_DEVICE_MAX_CONNECTIONS");
  connections = requested ? atoi(requested) : DEFAULT_CONNECTIONS;
  if (connections < 1 || connections > MAX_CONNECTIONS) connections = DEFAULT_CONNECTIONS;
  return pthread_create(&thread, NULL, callback_thread, NULL) ? NO_MEMORY : OK;
}

static Status check_device(CUdevice device) {
  if (visible_devices < 0) return report_misuse(NOT_INITIALIZED, "before cuInit");
  return device >= 0 && device < visible_devices ? OK : NO_DEVICE;
}

static Status get_attribute(int *value, CUdevice_attribute which) {
  static const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
      [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X] = MAX_THREADS,
      [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y] = MAX_THREADS,
      [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z] = 64,
      [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X] = INT32_MAX,
      [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y] = UINT16_MAX,
      [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z] = UINT16_MAX,
      [CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING] = 1,
      [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 8,
      [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = 6,
      [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = MAX_SHARED,
  };
  *value = which < CU_DEVICE_ATTRIBUTE_MAX ? values[which] : 0;
  return *value ? OK : report_misuse(BAD_VALUE, "the virtual device lacks that attribute");
}

static Status retain_primary(CUcontext *context, CUdevice device) {
  TRY(check_device(device));
  TRY(retain_device(device));
  devices[device].stops_on_failure = true;
  *context = (CUcontext)&devices[device];
  return OK;
}

static Status priority_range(int *least, int *greatest) {
  if (least) *least = 0;
  if (greatest) *greatest = -5;
  return OK;
}

CUresult cuInit(unsigned flags) { API(NEVER_FAULTS, init(flags)); }

CUresult cuDriverGetVersion(int *version) {
  API(NEVER_FAULTS, (*version = feature_disabled("CUDA 12") ? 11080 : CUDA_VERSION, OK));
}

CUresult cuDeviceGetCount(int *count) {
  API(NEVER_FAULTS, (*count = visible_devices, check_device(0)));
}

CUresult cuDeviceGet(CUdevice *device, int index) {
  API(NEVER_FAULTS, (*device = index, check_device(index)));
}

CUresult cuDeviceGetName(char *name, int bytes, CUdevice device) {
  API(NEVER_FAULTS, (snprintf(name, (size_t)bytes, "Virtual CUDA device"), check_device(device)));
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
  API(NEVER_FAULTS, (*bytes = (size_t)8 << 30, check_device(device)));
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device) {
  API(0, check_device(device) ?: get_attribute(value, which));
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  API(0, retain_primary(context, device));
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) { API(ALWAYS_RUNS, release_device(device)); }

CUresult cuCtxGetCurrent(CUcontext *context) {
  // Takes no lock, since the driver links it as a critical call that must not block.
  if (in_callback) {
    API(NEVER_FAULTS, OK);
  }
  *context = (CUcontext)current_device;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) { API(NEVER_FAULTS, set_current((Device *)context)); }

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest) {
  API(NEEDS_CONTEXT, priority_range(least, greatest));
}

// The real NVRTC looks for the driver's private tables, and calls this without testing that it is
// there.
CUresult cuGetExportTable(const void **table, const CUuuid *id) {
  (void)id;
  *table = NULL;
  return CUDA_ERROR_NOT_FOUND;
}
