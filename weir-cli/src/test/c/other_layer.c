// A user's own layer, which says when it is called and changes nothing.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdio.h>

static const cl_icd_dispatch *below;
static cl_icd_dispatch table;

static cl_int CL_API_CALL finish(cl_command_queue queue) {
  puts("the other layer sees clFinish");
  return below->clFinish(queue);
}

cl_int CL_API_CALL clGetLayerInfo(cl_layer_info name, size_t room, void *value, size_t *size) {
  (void)room, (void)size;
  if (name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  *(cl_layer_api_version *)value = CL_LAYER_API_VERSION_100;
  return CL_SUCCESS;
}

cl_int CL_API_CALL clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *own_count,
                               const cl_icd_dispatch **own) {
  (void)count;
  below = target;
  table.clFinish = finish;
  *own = &table;
  *own_count = sizeof table / sizeof(void *);
  return CL_SUCCESS;
}
