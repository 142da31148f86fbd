// The entry points of a test's own layer, which defines `fill_table` to fill in its table.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

static const cl_icd_dispatch *next_layer;
static cl_icd_dispatch table;

static void fill_table(void);

cl_int CL_API_CALL clGetLayerInfo(cl_layer_info name, size_t room, void *value, size_t *size) {
  (void)room, (void)size;
  if (name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  *(cl_layer_api_version *)value = CL_LAYER_API_VERSION_100;
  return CL_SUCCESS;
}

cl_int CL_API_CALL clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *own_count,
                               const cl_icd_dispatch **own) {
  (void)count;
  next_layer = target;
  fill_table();
  *own = &table;
  *own_count = sizeof table / sizeof(void *);
  return CL_SUCCESS;
}
