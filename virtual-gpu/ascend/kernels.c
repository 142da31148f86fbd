// A stand-in for libacl_rt: binaries and launches.
#define _GNU_SOURCE
#include <string.h>

#include "stand_in.h"

enum { MAGIC_OPTION = 2, KERNEL_TYPE_ATTRIBUTE = 1, SLOT = sizeof(uint64_t) };

static const uint32_t magic_of[] = {
    [BOTH_CORES] = 0x43554245, [CUBE_CORE] = 0x41494343, [VECTOR_CORE] = 0x41415246};
static const uint64_t sync_address = 0x5111C000, overflow_address = 0x0F10F000;

typedef struct {
  const struct {
    int type;
    uint32_t value[4];
  } *options;
  size_t count;
} LoadOptions;

// A thread has one list of arguments, which each aclrtKernelArgsInit starts anew.
typedef struct {
  Module *function;
  size_t bytes;
  bool finalized;
  char content[SLOT * (MOST_PARAMETERS + 2)];
} Arguments;

static size_t whole_slots(size_t bytes) { return (bytes + SLOT - 1) / SLOT * SLOT; }

// A kernel takes the cores' sync address first if it needs one, and the overflow address last.
static Outcome launch(Module *module, uint32_t blocks, Stream *stream, const char *arguments,
                      size_t bytes) {
  TRY(check_own(module, MODULE));
  const StandInKernel *kernel = module->kernel;
  Work work = {.action = RUN, .module = module, .launch = {.blocks = {blocks, 1, 1}}};
  if (blocks - 1 >= UINT16_MAX) return misuse(BAD_VALUE, "that launch is past a limit");
  if (module->core != kernel->core) return misuse(BAD_VALUE, "that kernel is for other cores");
  size_t start = kernel->syncs_across_cores ? SLOT : 0;
  size_t own = whole_slots(kernel->parameters[kernel->count - 1].offset +
                           kernel->parameters[kernel->count - 1].bytes);
  if (bytes != start + own + SLOT || memcmp(arguments, &sync_address, start) ||
      memcmp(arguments + start + own, &overflow_address, SLOT)) {
    return misuse(BAD_VALUE, "those are not the function's arguments, with its hidden ones");
  }
  memcpy(work.launch.arguments, arguments + start, own);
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

// Metadata names the cores, or else an option does. With neither, CANN 9.1 takes the cube cores,
// and earlier releases refuse.
static Outcome load(const void *image, size_t bytes, const LoadOptions *given, Module **binary) {
  static const char section[] = ".ascend.meta.";
  bool has_metadata = memmem(image, bytes, section, sizeof section - 1);
  int core = lacks("separate cores") ? BOTH_CORES : CUBE_CORE;
  if (given) {
    if (given->count != 1 || given->options[0].type != MAGIC_OPTION) return BAD_VALUE;
    for (core = VECTOR_CORE; magic_of[core] != given->options[0].value[0]; core--) {
      if (core == BOTH_CORES) return misuse(BAD_VALUE, "that is no magic number");
    }
  } else if (!has_metadata && lacks("a default core")) {
    return BAD_IMAGE;
  }
  TRY(load_image(image, bytes, binary));
  (*binary)->core = has_metadata ? (*binary)->kernel->core : core;
  return FINE;
}

static Outcome start_arguments(Module *function, Arguments **handle) {
  static __thread Arguments arguments;
  TRY(check(function, MODULE));
  arguments = (Arguments){function, function->kernel->syncs_across_cores ? SLOT : 0, false, {0}};
  *handle = &arguments;
  return FINE;
}

static Outcome append(Arguments *arguments, const void *value, size_t bytes) {
  size_t offset = whole_slots(arguments->bytes);
  if (arguments->finalized || !bytes || offset + bytes > sizeof arguments->content) {
    return misuse(BAD_VALUE, "that argument cannot be added");
  }
  memcpy(arguments->content + offset, value, bytes);
  arguments->bytes = offset + bytes;
  return FINE;
}

static Outcome finalize(Arguments *arguments) {
  TRY(append(arguments, &overflow_address, SLOT));
  if (arguments->function->kernel->syncs_across_cores) {
    memcpy(arguments->content, &sync_address, SLOT);
  }
  arguments->finalized = true;
  return FINE;
}

ACL aclrtBinaryLoadFromData(const void *image, size_t bytes, const LoadOptions *options,
                            Module **binary) {
  API(NEEDS_CONTEXT, !bytes ? BAD_VALUE : load(image, bytes, options, binary));
}

ACL aclrtGetFunctionAttribute(Module *function, int attribute, int64_t *value) {
  API(NEEDS_CONTEXT, attribute != KERNEL_TYPE_ATTRIBUTE
                         ? BAD_VALUE
                         : check(function, MODULE) ?: (*value = function->core, FINE));
}

ACL aclrtKernelArgsInit(Module *function, Arguments **arguments) {
  API(NEEDS_CONTEXT, start_arguments(function, arguments));
}

ACL aclrtKernelArgsAppend(Arguments *arguments, void *value, size_t bytes, void **parameter) {
  API(NEEDS_CONTEXT, (*parameter = arguments, append(arguments, value, bytes)));
}

ACL aclrtKernelArgsFinalize(Arguments *arguments) { API(NEEDS_CONTEXT, finalize(arguments)); }

ACL aclrtLaunchKernelWithConfig(Module *function, uint32_t blocks, Stream *stream,
                                void *configuration, Arguments *arguments, void *reserved) {
  API(NEEDS_CONTEXT, configuration || reserved || arguments->function != function
                         ? BAD_VALUE
                         : launch(function, blocks, stream, arguments->content, arguments->bytes));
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

// It hands the bytes on as they are.
ACL aclrtLaunchKernelWithHostArgs(Module *function, uint32_t blocks, Stream *stream,
                                  void *configuration, void *arguments, size_t bytes,
                                  void *placeholders, size_t placeholder_count) {
  bool plain = !configuration && !placeholders && !placeholder_count;
  API(NEEDS_CONTEXT, plain ? launch(function, blocks, stream, arguments, bytes) : BAD_VALUE);
}
