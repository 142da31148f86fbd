// A layer below Weir's that mocks a driver that is newer than PoCL 3.1: its command buffers
// are of revision 0.9.5 and record SVM commands, and it has semaphores. It runs none of them.
#include "cases/layer_entry.h"

#include <string.h>

static cl_int CL_API_CALL device_info(cl_device_id device, cl_device_info name, size_t room,
                                      void *value, size_t *size) {
  if (name != CL_DEVICE_EXTENSIONS_WITH_VERSION) {
    return next_layer->clGetDeviceInfo(device, name, room, value, size);
  }
  *(cl_name_version *)value = (cl_name_version){CL_MAKE_VERSION(0, 9, 5), "cl_khr_command_buffer"};
  return CL_SUCCESS;
}

static void *CL_API_CALL create(void) { return &table; }

static cl_int CL_API_CALL succeed(void) { return CL_SUCCESS; }

static void *CL_API_CALL find(cl_platform_id platform, const char *name) {
  (void)platform;
  return strstr(name, "Create") ? (void *)create : (void *)succeed;
}

static void fill_table(void) {
  table.clGetDeviceInfo = device_info;
  table.clGetExtensionFunctionAddressForPlatform = find;
}
