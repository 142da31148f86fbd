// A stand-in for libacl_rt: binaries and launches.
#include <string.h>

#include "stand_in.h"

static Outcome launch(Module *module, uint32_t blocks, Stream *stream, const void *arguments,
                      size_t bytes) {
  TRY(check_own(module, MODULE));
  const StandInKernel *kernel = module->kernel;
  Work work = {.action = RUN, .module = module, .launch = {.blocks = {blocks, 1, 1}}};
  if (blocks - 1 >= UINT16_MAX) return misuse(BAD_VALUE, "that launch is past a limit");
  if (bytes != kernel->parameters[kernel->count - 1].offset + sizeof(uint64_t)) {
    return misuse(BAD_VALUE, "those are not the function's arguments");
  }
  memcpy(work.launch.arguments, arguments, bytes);
  for (size_t i = 0; i < kernel->count; i++) {
    if (!kernel->parameters[i].is_pointer) continue;
    uintptr_t given, address;
    memcpy(&given, work.launch.arguments + kernel->parameters[i].offset, sizeof given);
    address = given & ~MAPPED;
    const Block *block = block_at((void *)address, 0);
    if (block && block->on_host && (!block->mapped || given == address)) {
      return misuse(BAD_VALUE, "a core cannot reach that host memory");
    }
    memcpy(work.launch.arguments + kernel->parameters[i].offset, &address, sizeof address);
  }
  return submit(stream, work);
}

// A binary need not describe its parameters, and asking for them is then an error.
static Outcome require_described(Module *function) {
  TRY(check(function, MODULE));
  if (lacks("parameter queries")) return UNSUPPORTED;
  if (!lacks("parameter descriptions")) return FINE;
  strcpy(last_message, "that binary does not describe its parameters");
  return BAD_VALUE;
}

ACL aclrtBinaryLoadFromData(const void *image, size_t bytes, const void *options, Module **binary) {
  API(NEEDS_CONTEXT, options || !bytes ? BAD_VALUE : load_image(image, bytes, binary));
}

ACL aclrtBinaryGetFunction(Module *binary, const char *name, Module **function) {
  API(NEEDS_CONTEXT, find_kernel(binary, name, function));
}

ACL aclrtBinaryUnLoad(Module *binary) { API(NEEDS_CONTEXT | ENDS, unload(binary)); }

ACL aclrtFunctionGetParamCount(Module *function, size_t *count) {
  API(NEEDS_CONTEXT, require_described(function) ?: (*count = function->kernel->count, FINE));
}

ACL aclrtFunctionGetParamInfo(Module *function, size_t index, size_t *offset, size_t *bytes) {
  API(NEEDS_CONTEXT,
      require_described(function) ?: describe_parameter(function, index, offset, bytes));
}

ACL aclrtLaunchKernelWithHostArgs(Module *function, uint32_t blocks, Stream *stream,
                                  void *configuration, void *arguments, size_t bytes,
                                  void *placeholders, size_t placeholder_count) {
  bool plain = !configuration && !placeholders && !placeholder_count;
  API(NEEDS_CONTEXT, plain ? launch(function, blocks, stream, arguments, bytes) : BAD_VALUE);
}
