// The driver API's modules and launches. A module's code is never read, and a launch does no work.
#include <stdlib.h>
#include <string.h>

#include "../cuda/errors.h"
#include "preload.h"

typedef struct {
  unsigned gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ;
} LaunchShape;

SAME_FIELD(LaunchShape, CUlaunchConfig, gridDimX);
SAME_FIELD(LaunchShape, CUlaunchConfig, blockDimZ);

// A function's handle is its name. A module's handle is the list of those, so that it can free
// them.
typedef struct Function {
  struct Function *next;
  char name[];
} Function;

static Status load(CUmodule *module) {
  *module = calloc(1, sizeof(Function *));
  return OK;
}

static Status unload(Function **functions) {
  for (Function *function = *functions, *next; function; function = next) {
    next = function->next;
    free(function);
  }
  free(functions);
  return OK;
}

static Status get_function(CUfunction *result, Function **functions, const char *name) {
  Function *function = *functions;
  while (function && strcmp(function->name, name)) function = function->next;
  if (!function) {
    function = malloc(sizeof *function + strlen(name) + 1);
    strcpy(function->name, name);
    function->next = *functions;
    *functions = function;
  }
  *result = (CUfunction)function->name;
  return OK;
}

static CUresult launch(CUfunction function, LaunchShape shape) {
  const unsigned blocks[] = {shape.gridDimX, shape.gridDimY, shape.gridDimZ};
  const unsigned threads[] = {shape.blockDimX, shape.blockDimY, shape.blockDimZ};
  if (!function || !is_valid_launch(blocks, threads)) return CUDA_ERROR_INVALID_VALUE;
  skip_named_kernel((const char *)function);
  return CUDA_SUCCESS;
}

DRIVER cuModuleLoad(CUmodule *module, const char *file) {
  (void)file;
  API(NEEDS_CONTEXT, load(module));
}

DRIVER cuModuleLoadData(CUmodule *module, const void *image) {
  (void)image;
  API(NEEDS_CONTEXT, load(module));
}

DRIVER cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                          CUjit_option *options, void **values) {
  (void)image, (void)count, (void)options, (void)values;
  API(NEEDS_CONTEXT, load(module));
}

DRIVER cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  API(0, module ? get_function(function, (Function **)module, name) : BAD_HANDLE);
}

DRIVER cuModuleUnload(CUmodule module) {
  API(0, module ? unload((Function **)module) : BAD_HANDLE);
}

DRIVER cuFuncGetAttribute(int *value, CUfunction_attribute which, CUfunction function) {
  (void)function;
  *value = which == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK           ? MAX_THREADS
           : which == CU_FUNC_ATTRIBUTE_NUM_REGS                      ? KERNEL_REGISTERS
           : which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ? MAX_SHARED
                                                                      : 0;
  return CUDA_SUCCESS;
}

DRIVER cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
                                                   size_t shared_bytes) {
  (void)function, (void)threads, (void)shared_bytes;
  *blocks = RESIDENT_BLOCKS;
  return CUDA_SUCCESS;
}

DRIVER cuLaunchKernel(CUfunction function, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                      unsigned threads_x, unsigned threads_y, unsigned threads_z,
                      unsigned shared_bytes, CUstream stream, void **parameters, void **extra) {
  (void)shared_bytes, (void)stream, (void)parameters, (void)extra;
  return launch(function,
                (LaunchShape){blocks_x, blocks_y, blocks_z, threads_x, threads_y, threads_z});
}

DRIVER cuLaunchCooperativeKernel(CUfunction function, unsigned blocks_x, unsigned blocks_y,
                                 unsigned blocks_z, unsigned threads_x, unsigned threads_y,
                                 unsigned threads_z, unsigned shared_bytes, CUstream stream,
                                 void **parameters) {
  return cuLaunchKernel(function, blocks_x, blocks_y, blocks_z, threads_x, threads_y, threads_z,
                        shared_bytes, stream, parameters, NULL);
}

DRIVER cuLaunchKernelEx(const CUlaunchConfig *configuration, CUfunction function, void **parameters,
                        void **extra) {
  (void)parameters, (void)extra;
  return launch(function, *(const LaunchShape *)configuration);
}

NO_EFFECT(cuFuncSetAttribute)
NO_EFFECT(cuFuncSetCacheConfig)
NO_EFFECT(cuTensorMapEncodeTiled)
UNSUPPORTED_FUNCTION(cuOccupancyMaxActiveClusters)
