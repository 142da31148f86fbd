// What a virtual device says about itself.
#include "attributes.h"

#include <stdio.h>
#include <string.h>

#define ROW(name, number, value) [number] = (value),

Status get_attribute(int *value, unsigned attribute, int device) {
  static const int values[] = {FOR_EACH_ATTRIBUTE(ROW)};
  TRY(check_device(device));
  *value = attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID  ? pci_bus(installed_index[device])
           : attribute < sizeof values / sizeof *values ? values[attribute]
                                                        : 0;
  return *value || !strict || attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR
             ? OK
             : report_misuse(BAD_VALUE, "the virtual device lacks that attribute");
}

void write_uuid(char uuid[UUID_BYTES], int installed) {
  memcpy(uuid + 1, "Weir virtualGPU", UUID_BYTES - 1);
  uuid[0] = (char)installed;
}

int pci_bus(int installed) { return installed + 1; }

bool is_valid_launch(const unsigned blocks[3], const unsigned threads[3]) {
  return threads[0] - 1 < MAX_THREADS && threads[1] - 1 < MAX_THREADS &&
         threads[2] - 1 < MAX_BLOCK_DEPTH && threads[0] * threads[1] * threads[2] <= MAX_THREADS &&
         blocks[0] - 1 < INT32_MAX && blocks[1] - 1 < UINT16_MAX && blocks[2] - 1 < UINT16_MAX;
}

DRIVER cuDeviceGetName(char *name, int bytes, CUdevice device) {
  API(NEVER_FAULTS, (snprintf(name, (size_t)bytes, DEVICE_NAME), check_device(device)));
}

DRIVER cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) {
  API(NEVER_FAULTS,
      check_device(device) ?: (write_uuid((char *)uuid, installed_index[device]), OK));
}

DRIVER cuDeviceTotalMem_v2(size_t *bytes, CUdevice device) {
  API(NEVER_FAULTS, (*bytes = device_capacity(), check_device(device)));
}

DRIVER cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  API(0, get_attribute(value, attribute, device));
}

DRIVER cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
  API(0, (*can = device != peer && !feature_disabled("peer access"),
          check_device(device) ?: check_device(peer)));
}

// Every device can reach all memory already.
DRIVER cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  API(NEEDS_CONTEXT, flags || !peer || (Device *)peer == current_device ? BAD_VALUE : OK);
}
