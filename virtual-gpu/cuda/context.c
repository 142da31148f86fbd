// A stand-in for libcuda: errors, devices and contexts.
#include <stdio.h>
#include <stdlib.h>

#include "stand_in.h"

enum { DEFAULT_CONNECTIONS = 8 };

const CUresult code_of[OUTCOMES] = {
    [FINE] = CUDA_SUCCESS,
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
    [DEAD] = CUDA_ERROR_LAUNCH_FAILED,
    [INJECTED] = CUDA_ERROR_UNKNOWN,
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
  bool worded = error == CUDA_ERROR_UNKNOWN || error == CUDA_ERROR_LAUNCH_FAILED;
  *text = worded ? last_message : "the stand-in refuses";
  return CUDA_SUCCESS;
}

// CUDA may run every stream's host functions on one thread, and so this does.
static void *serve(void *unused) {
  pthread_mutex_lock(&the_lock);
  while (serve_host_step(0, -1)) continue;
  return unused;
}

static Outcome start(unsigned flags) {
  pthread_t thread;
  if (flags) return misuse(BAD_VALUE, "the flags are not 0");
  if (visible_devices >= 0) return FINE;
  TRY(initialize("CUDA_VISIBLE_DEVICES", false));
  const char *asked = getenv("CUDA_DEVICE_MAX_CONNECTIONS");
  connections = asked ? atoi(asked) : DEFAULT_CONNECTIONS;
  if (connections < 1 || connections > MOST_CONNECTIONS) connections = DEFAULT_CONNECTIONS;
  return pthread_create(&thread, NULL, serve, NULL) ? NO_MEMORY : FINE;
}

static Outcome exists(CUdevice device) {
  if (visible_devices < 0) return misuse(NOT_INITIALIZED, "before cuInit");
  return device >= 0 && device < visible_devices ? FINE : NO_DEVICE;
}

static Outcome attribute(int *value, CUdevice_attribute which) {
  static const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
      [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X] = MOST_THREADS,
      [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y] = MOST_THREADS,
      [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z] = 64,
      [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X] = INT32_MAX,
      [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y] = UINT16_MAX,
      [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z] = UINT16_MAX,
      [CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING] = 1,
      [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 8,
      [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = 6,
      [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = MOST_SHARED,
  };
  *value = which < CU_DEVICE_ATTRIBUTE_MAX ? values[which] : 0;
  return *value ? FINE : misuse(BAD_VALUE, "the stand-in lacks that attribute");
}

static Outcome retain_primary(CUcontext *context, CUdevice device) {
  TRY(exists(device));
  TRY(retain(device));
  devices[device].stops_on_failure = true;
  *context = (CUcontext)&devices[device];
  return FINE;
}

static Outcome priority_range(int *least, int *greatest) {
  if (least) *least = 0;
  if (greatest) *greatest = -5;
  return FINE;
}

CUresult cuInit(unsigned flags) { API(SURE, start(flags)); }

CUresult cuDriverGetVersion(int *version) {
  API(SURE, (*version = lacks("CUDA 12") ? 11080 : CUDA_VERSION, FINE));
}

CUresult cuDeviceGetCount(int *count) { API(SURE, (*count = visible_devices, exists(0))); }

CUresult cuDeviceGet(CUdevice *device, int index) { API(SURE, (*device = index, exists(index))); }

CUresult cuDeviceGetName(char *name, int bytes, CUdevice device) {
  API(SURE, (snprintf(name, (size_t)bytes, "CUDA stand-in"), exists(device)));
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
  API(SURE, (*bytes = (size_t)8 << 30, exists(device)));
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device) {
  API(0, exists(device) ?: attribute(value, which));
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  API(0, retain_primary(context, device));
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) { API(ENDS, release(device)); }

CUresult cuCtxGetCurrent(CUcontext *context) {
  // It takes no lock, as a caller may count on.
  if (in_callback) {
    API(SURE, FINE);
  }
  *context = (CUcontext)current;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) { API(SURE, set_current((Device *)context)); }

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
