// The strict libcuda's modules and launches, which run kernels that were compiled for the host.
#include <elf.h>
#include <string.h>

#include "../../cuda/virtual_cuda.h"
#include "ptx.h"

// Loading and unloading wait for the whole device, as they may on CUDA.
static Status load(void *module, const char *image, unsigned count, CUjit_option *options,
                   void **values) {
  char *log = NULL;
  size_t log_bytes = 0;
  for (unsigned i = 0; i < count; i++) {
    if (options[i] == CU_JIT_ERROR_LOG_BUFFER) {
      log = values[i];
    } else if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) {
      log_bytes = (size_t)values[i];
    } else {
      return report_misuse(BAD_VALUE, "the virtual device lacks that option");
    }
  }
  await_device(current_device);
  if (strncmp(image, ELFMAG, SELFMAG)) {
    const VirtualKernel *kernel = read_ptx(image, log, log_bytes);
    return kernel ? create_module(kernel, module) : BAD_IMAGE;
  }
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;
  return load_image(image, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize, module);
}

static Status get_function_attribute(int *value, CUfunction_attribute which, Module *module) {
  TRY(check_handle(module, MODULE));
  switch ((unsigned)which) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
      *value = MAX_THREADS;
      return OK;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
      *value = 0;
      return OK;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      *value = (int)module->max_shared;
      return OK;
    default:
      return report_misuse(BAD_VALUE, "the virtual device lacks that attribute");
  }
}

static Status set_function_attribute(Module *module, CUfunction_attribute which, unsigned value) {
  TRY(check_handle(module, MODULE));
  if (which != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value > MAX_SHARED) {
    return report_misuse(BAD_VALUE, "that cannot be set");
  }
  module->max_shared = value;
  return OK;
}

static Status launch(Module *module, VirtualLaunch shape, Stream *stream, void **parameters) {
  TRY(check_own_handle(module, MODULE));
  if (!is_valid_launch(shape.blocks, shape.threads) || shape.shared_bytes > module->max_shared) {
    return report_misuse(BAD_VALUE, "that launch is past a limit");
  }
  const VirtualKernel *kernel = module->kernel;
  for (size_t i = 0; i < kernel->count; i++) {
    memcpy(shape.arguments + kernel->parameters[i].offset, parameters[i],
           kernel->parameters[i].bytes);
  }
  return submit(stream, (Command){.type = LAUNCH, .module = module, .launch = shape});
}

DRIVER cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                          CUjit_option *options, void **values) {
  API(NEEDS_CONTEXT, load(module, image, count, options, values));
}

DRIVER cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  API(NEEDS_CONTEXT, find_kernel((Module *)module, name, function));
}

DRIVER cuModuleUnload(CUmodule module) {
  API(NEEDS_CONTEXT | ALWAYS_RUNS,
      unload_module((Module *)module) ?: (await_device(current_device), OK));
}

DRIVER cuFuncGetAttribute(int *value, CUfunction_attribute which, CUfunction function) {
  API(NEEDS_CONTEXT, get_function_attribute(value, which, (Module *)function));
}

DRIVER cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value) {
  API(NEEDS_CONTEXT, set_function_attribute((Module *)function, which, (unsigned)value));
}

DRIVER cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *bytes) {
  API(NEEDS_CONTEXT, describe_parameter((Module *)function, index, offset, bytes));
}

DRIVER cuLaunchKernel(CUfunction function, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                      unsigned threads_x, unsigned threads_y, unsigned threads_z,
                      unsigned shared_bytes, CUstream stream, void **parameters, void **extra) {
  VirtualLaunch shape = {.blocks = {blocks_x, blocks_y, blocks_z},
                         .threads = {threads_x, threads_y, threads_z},
                         .shared_bytes = shared_bytes};
  API(NEEDS_CONTEXT, extra ? report_misuse(BAD_VALUE, "the virtual device takes no extra")
                           : launch((Module *)function, shape, (Stream *)stream, parameters));
}
