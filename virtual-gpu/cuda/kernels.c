// A stand-in for libcuda: modules and launches.
#include <elf.h>
#include <string.h>

#include "stand_in.h"

// Loading and unloading may wait for the whole device, and so these do.
static Outcome load(void *module, const char *image, unsigned count, CUjit_option *options,
                    void **values) {
  char *log = NULL;
  size_t log_bytes = 0;
  for (unsigned i = 0; i < count; i++) {
    if (options[i] == CU_JIT_ERROR_LOG_BUFFER) {
      log = values[i];
    } else if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) {
      log_bytes = (size_t)values[i];
    } else {
      return misuse(BAD_VALUE, "the stand-in lacks that option");
    }
  }
  drain_device();
  if (strncmp(image, ELFMAG, SELFMAG)) {
    const StandInKernel *kernel = read_ptx(image, log, log_bytes);
    return kernel ? adopt_kernel(kernel, module) : BAD_IMAGE;
  }
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;
  return load_image(image, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize, module);
}

static Outcome get_attribute(int *value, CUfunction_attribute which, Module *module) {
  TRY(check(module, MODULE));
  switch (which) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
      *value = MOST_THREADS;
      return FINE;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
      *value = 0;
      return FINE;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      *value = (int)module->most_shared;
      return FINE;
    default:
      return misuse(BAD_VALUE, "the stand-in lacks that attribute");
  }
}

static Outcome set_attribute(Module *module, CUfunction_attribute which, unsigned value) {
  TRY(check(module, MODULE));
  if (which != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value > MOST_SHARED) {
    return misuse(BAD_VALUE, "that cannot be set");
  }
  module->most_shared = value;
  return FINE;
}

static Outcome launch(Module *module, StandInLaunch shape, Stream *stream, void **parameters) {
  TRY(check_own(module, MODULE));
  uint64_t threads = (uint64_t)shape.threads[0] * shape.threads[1] * shape.threads[2];
  if (!threads || threads > MOST_THREADS || shape.threads[2] > 64 ||
      shape.blocks[0] - 1 >= INT32_MAX || shape.blocks[1] - 1 >= UINT16_MAX ||
      shape.blocks[2] - 1 >= UINT16_MAX || shape.shared_bytes > module->most_shared) {
    return misuse(BAD_VALUE, "that launch is past a limit");
  }
  const StandInKernel *kernel = module->kernel;
  for (size_t i = 0; i < kernel->count; i++) {
    memcpy(shape.arguments + kernel->parameters[i].offset, parameters[i],
           kernel->parameters[i].bytes);
  }
  return submit(stream, (Work){.action = RUN, .module = module, .launch = shape});
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *options, void **values) {
  API(NEEDS_CONTEXT, load(module, image, count, options, values));
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  API(NEEDS_CONTEXT, find_kernel((Module *)module, name, function));
}

CUresult cuModuleUnload(CUmodule module) {
  API(NEEDS_CONTEXT | ENDS, unload((Module *)module) ?: (drain_device(), FINE));
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute which, CUfunction function) {
  API(NEEDS_CONTEXT, get_attribute(value, which, (Module *)function));
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value) {
  API(NEEDS_CONTEXT, set_attribute((Module *)function, which, (unsigned)value));
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *bytes) {
  API(NEEDS_CONTEXT, describe_parameter((Module *)function, index, offset, bytes));
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks_x, unsigned blocks_y,
                        unsigned blocks_z, unsigned threads_x, unsigned threads_y,
                        unsigned threads_z, unsigned shared_bytes, CUstream stream,
                        void **parameters, void **extra) {
  StandInLaunch shape = {.blocks = {blocks_x, blocks_y, blocks_z},
                         .threads = {threads_x, threads_y, threads_z},
                         .shared_bytes = shared_bytes};
  API(NEEDS_CONTEXT, extra ? misuse(BAD_VALUE, "the stand-in takes no extra")
                           : launch((Module *)function, shape, (Stream *)stream, parameters));
}
