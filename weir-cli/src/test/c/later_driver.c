// Stands in, as a layer below Weir's, for a driver that is newer than PoCL 3.1: its command buffers
// are of revision 0.9.5 and record SVM commands, and it has semaphores. It runs none of them.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <string.h>

static const cl_icd_dispatch *below;
static cl_icd_dispatch table;

static cl_int CL_API_CALL device_info(cl_device_id device, cl_device_info name, size_t room,
                                      void *value, size_t *size) {
  if (name != CL_DEVICE_EXTENSIONS_WITH_VERSION) {
    return below->clGetDeviceInfo(device, name, room, value, size);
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

cl_int CL_API_CALL clGetLayerInfo(cl_layer_info name, size_t room, void *value, size_t *size) {
  (void)name, (void)room, (void)size;
  *(cl_layer_api_version *)value = CL_LAYER_API_VERSION_100;
  return CL_SUCCESS;
}

cl_int CL_API_CALL clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *own_count,
                               const cl_icd_dispatch **own) {
  (void)count;
  below = target;
  table.clGetDeviceInfo = device_info;
  table.clGetExtensionFunctionAddressForPlatform = find;
  *own = &table;
  *own_count = sizeof table / sizeof(void *);
  return CL_SUCCESS;
}
