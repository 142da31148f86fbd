// Adds `-cl-kernel-arg-info` to the build of a binary, and hides that from the program. A binary
// has no source to analyse, so its arguments' qualifiers are all there is, and a driver gives those
// only to a build that asked. These functions run below the interceptors, so the trace has the
// program's own options.
#include "layer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The definition distinguishes the layer's request from a program's own.
#define REQUEST "-cl-kernel-arg-info -DWEIR_ASKED"

// The options that the program gave, to be freed, or NULL if the layer added none.
static char *own_options(cl_program program, cl_device_id device) {
  size_t size = 0;
  next_layer->clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, 0, NULL, &size);
  char *options = size < sizeof REQUEST ? NULL : calloc(size + 1, 1);
  if (options == NULL) return NULL;
  next_layer->clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, size, options, NULL);
  char *request = strstr(options, REQUEST);
  if (request == NULL) {
    free(options);
    return NULL;
  }
  request[request > options ? -1 : 0] = '\0';
  return options;
}

// With no options at all PoCL gives the qualifiers anyway, and so must still give them.
cl_int CL_API_CALL build_with_argument_info(cl_program program, cl_uint count,
                                            const cl_device_id *devices, const char *options,
                                            void(CL_CALLBACK *notify)(cl_program, void *),
                                            void *data) {
  size_t source = 0;
  char *extended = NULL;
  next_layer->clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, NULL, &source);
  bool asks = source <= 1 && options != NULL && strstr(options, "-cl-kernel-arg-info") == NULL &&
              asprintf(&extended, "%s " REQUEST, options) > 0;
  cl_int status =
      next_layer->clBuildProgram(program, count, devices, asks ? extended : options, notify, data);
  if (asks) free(extended);
  return status;
}

cl_int CL_API_CALL get_build_info(cl_program program, cl_device_id device, cl_uint name,
                                  size_t room, void *value, size_t *size) {
  char *options = name == CL_PROGRAM_BUILD_OPTIONS ? own_options(program, device) : NULL;
  if (options == NULL)
    return next_layer->clGetProgramBuildInfo(program, device, name, room, value, size);
  cl_int status = return_info(options, strlen(options) + 1, room, value, size);
  free(options);
  return status;
}

cl_int CL_API_CALL get_argument_info(cl_kernel kernel, cl_uint index, cl_uint name, size_t room,
                                     void *value, size_t *size) {
  cl_program program = NULL;
  cl_int status = next_layer->clGetKernelArgInfo(kernel, index, name, room, value, size);
  if (status != CL_SUCCESS) return status;
  next_layer->clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL);
  char *options = own_options(program, first_device(program));
  status = options == NULL ? CL_SUCCESS : CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
  free(options);
  return status;
}
