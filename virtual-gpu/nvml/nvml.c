// NVML, which PyTorch asks for the number of devices. As in the real one, every installed device is
// listed, whatever CUDA_VISIBLE_DEVICES says. A virtual device has no sensors and no links.
#include <stdio.h>

#include "../preload/preload.h"

#ifdef VIRTUAL_GPU_REAL_HEADERS
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#pragma GCC visibility push(default)
#include <nvml.h>
#pragma GCC visibility pop
#else
typedef unsigned nvmlReturn_t;
typedef struct nvmlDevice_st *nvmlDevice_t;
typedef struct nvmlMemory_st nvmlMemory_t;
typedef struct nvmlProcessInfo_v1_st nvmlProcessInfo_v1_t;
typedef struct nvmlProcessInfo_v2_st nvmlProcessInfo_t;
#endif

CONSTANT(NVML_SUCCESS, 0);
CONSTANT(NVML_ERROR_INVALID_ARGUMENT, 2);
CONSTANT(NVML_ERROR_NOT_SUPPORTED, 3);

typedef struct {
  unsigned long long total, free, used;
} MemoryInfo;

SAME_FIELD(MemoryInfo, nvmlMemory_t, total);
SAME_FIELD(MemoryInfo, nvmlMemory_t, free);
SAME_FIELD(MemoryInfo, nvmlMemory_t, used);

#define NVML EXPORT nvmlReturn_t
#define NOT_AVAILABLE(name) IGNORING_ARGUMENTS(name, NVML_ERROR_NOT_SUPPORTED)

// A handle is its device's index plus one.
static int index_of(nvmlDevice_t device) { return (int)(uintptr_t)device - 1; }

NVML nvmlDeviceGetCount_v2(unsigned *count) {
  *count = (unsigned)installed_devices();
  return NVML_SUCCESS;
}

NVML nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device) {
  if (index >= (unsigned)installed_devices()) return NVML_ERROR_INVALID_ARGUMENT;
  *device = (nvmlDevice_t)((uintptr_t)index + 1);
  return NVML_SUCCESS;
}

NVML nvmlDeviceGetHandleByPciBusId_v2(const char *id, nvmlDevice_t *device) {
  unsigned bus;
  return sscanf(id, "%*x:%x", &bus) == 1
             ? nvmlDeviceGetHandleByIndex_v2(bus - (unsigned)pci_bus(0), device)
             : NVML_ERROR_INVALID_ARGUMENT;
}

NVML nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned bytes) {
  (void)device;
  snprintf(name, bytes, DEVICE_NAME);
  return NVML_SUCCESS;
}

NVML nvmlDeviceGetUUID(nvmlDevice_t device, char *text, unsigned bytes) {
  char uuid[UUID_BYTES], whole[sizeof "GPU" + 2 * UUID_BYTES + 5] = "GPU", *end = whole + 3;
  write_uuid(uuid, index_of(device));
  for (int i = 0; i < UUID_BYTES; i++) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) *end++ = '-';
    end += sprintf(end, "%02x", (unsigned char)uuid[i]);
  }
  snprintf(text, bytes, "%s", whole);
  return NVML_SUCCESS;
}

NVML nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int *major, int *minor) {
  (void)device;
  *major = COMPUTE_MAJOR;
  *minor = COMPUTE_MINOR;
  return NVML_SUCCESS;
}

// Each process has devices of its own, so only this one's use is counted.
NVML nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *result) {
  size_t used = 0;
  pthread_mutex_lock(&global_lock);
  for (int i = 0; i < visible_devices; i++) {
    if (installed_index[i] == index_of(device)) used = used_memory(&devices[i]);
  }
  pthread_mutex_unlock(&global_lock);
  *(MemoryInfo *)result = (MemoryInfo){device_capacity(), device_capacity() - used, used};
  return NVML_SUCCESS;
}

NVML nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t device, unsigned *count,
                                          nvmlProcessInfo_v1_t *processes) {
  (void)device, (void)processes;
  *count = 0;
  return NVML_SUCCESS;
}

NVML nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *count,
                                             nvmlProcessInfo_t *processes) {
  (void)processes;
  return nvmlDeviceGetComputeRunningProcesses(device, count, NULL);
}

NVML nvmlSystemGetCudaDriverVersion_v2(int *version) {
  *version = DRIVER_VERSION;
  return NVML_SUCCESS;
}

EXPORT const char *nvmlErrorString(nvmlReturn_t error) {
  return error == NVML_SUCCESS               ? "success"
         : error == NVML_ERROR_NOT_SUPPORTED ? "a virtual GPU does not have that"
                                             : "invalid argument";
}

NO_EFFECT(nvmlInit)
NO_EFFECT(nvmlInit_v2)
NO_EFFECT(nvmlInitWithFlags)
NO_EFFECT(nvmlShutdown)
NOT_AVAILABLE(nvmlDeviceGetClockInfo)
NOT_AVAILABLE(nvmlDeviceGetGpuFabricInfoV)
NOT_AVAILABLE(nvmlDeviceGetNvLinkRemoteDeviceType)
NOT_AVAILABLE(nvmlDeviceGetNvLinkRemotePciInfo_v2)
NOT_AVAILABLE(nvmlDeviceGetPowerUsage)
NOT_AVAILABLE(nvmlDeviceGetTemperature)
NOT_AVAILABLE(nvmlDeviceGetUtilizationRates)
