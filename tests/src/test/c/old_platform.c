// A layer below Weir's that mocks a platform that has only OpenCL 1.2.
#include "cases/layer_entry.h"

#include <string.h>

static const char VERSION[] = "OpenCL 1.2 old";

static cl_int CL_API_CALL platform_info(cl_platform_id platform, cl_platform_info name, size_t room,
                                        void *value, size_t *size) {
  if (name != CL_PLATFORM_VERSION)
    return next_layer->clGetPlatformInfo(platform, name, room, value, size);
  if (value != NULL) strncpy(value, VERSION, room);
  if (size != NULL) *size = sizeof VERSION;
  return CL_SUCCESS;
}

static void fill_table(void) { table.clGetPlatformInfo = platform_info; }
