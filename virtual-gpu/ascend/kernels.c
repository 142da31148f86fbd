// The virtual libacl_rt: binaries and launches.
#define _GNU_SOURCE
#include <string.h>

#include "virtual_acl.h"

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
  char content[SLOT * (MAX_PARAMETERS + 2)];
} Arguments;

static size_t round_up_to_slot(size_t bytes) { return (bytes + SLOT - 1) / SLOT * SLOT; }

// A kernel takes the cores' sync address first if it needs one, and the overflow address last.
static Status launch(Module *module, uint32_t blocks, Stream *stream, const char *arguments,
                     size_t bytes) {
  TRY(check_own_handle(module, MODULE));
  const VirtualKernel *kernel = module->kernel;
  Command command = {.type = LAUNCH, .module = module, .launch = {.blocks = {blocks, 1, 1}}};
  if (blocks - 1 >= UINT16_MAX) return report_misuse(BAD_VALUE, "that launch is past a limit");
  if (module->core != kernel->core)
    return report_misuse(BAD_VALUE, "that kernel is for other cores");
  size_t start = kernel->syncs_across_cores ? SLOT : 0;
  size_t own = round_up_to_slot(kernel->parameters[kernel->count - 1].offset +
                                kernel->parameters[kernel->count - 1].bytes);
  if (bytes != start + own + SLOT || memcmp(arguments, &sync_address, start) ||
      memcmp(arguments + start + own, &overflow_address, SLOT)) {
    return report_misuse(BAD_VALUE, "those are not the function's arguments, with its hidden ones");
  }
  memcpy(command.launch.arguments, arguments + start, own);
  for (size_t i = 0; i < kernel->count; i++) {
    if (!kernel->parameters[i].is_pointer) continue;
    uintptr_t passed, address;
    memcpy(&passed, command.launch.arguments + kernel->parameters[i].offset, sizeof passed);
    address = passed & ~MAPPED;
    const Allocation *allocation = find_allocation((void *)address, 0);
    if (allocation && allocation->on_host && (!allocation->mapped || passed == address)) {
      return report_misuse(BAD_VALUE, "a core cannot reach that host memory");
    }
    memcpy(command.launch.arguments + kernel->parameters[i].offset, &address, sizeof address);
  }
  return submit(stream, command);
}

// A binary need not describe its parameters, and asking for them is then an error.
static Status require_described(Module *function) {
  TRY(check_handle(function, MODULE));
  if (feature_disabled("parameter queries")) return UNSUPPORTED;
  if (!feature_disabled("parameter descriptions")) return OK;
  strcpy(last_message, "that binary does not describe its parameters");
  return BAD_VALUE;
}

// Metadata names the cores, or else an option does. With neither, CANN 9.1 takes the cube cores,
// and earlier releases refuse.
static Status load(const void *image, size_t bytes, const LoadOptions *load_options,
                   Module **binary) {
  static const char section[] = ".ascend.meta.";
  bool has_metadata = memmem(image, bytes, section, sizeof section - 1);
  int core = feature_disabled("separate cores") ? BOTH_CORES : CUBE_CORE;
  if (load_options) {
    if (load_options->count != 1 || load_options->options[0].type != MAGIC_OPTION) return BAD_VALUE;
    for (core = VECTOR_CORE; magic_of[core] != load_options->options[0].value[0]; core--) {
      if (core == BOTH_CORES) return report_misuse(BAD_VALUE, "that is not a known magic number");
    }
  } else if (!has_metadata && feature_disabled("a default core")) {
    return BAD_IMAGE;
  }
  TRY(load_image(image, bytes, binary));
  (*binary)->core = has_metadata ? (*binary)->kernel->core : core;
  return OK;
}

static Status start_arguments(Module *function, Arguments **handle) {
  static __thread Arguments arguments;
  TRY(check_handle(function, MODULE));
  arguments = (Arguments){function, function->kernel->syncs_across_cores ? SLOT : 0, false, {0}};
  *handle = &arguments;
  return OK;
}

static Status append(Arguments *arguments, const void *value, size_t bytes) {
  size_t offset = round_up_to_slot(arguments->bytes);
  if (arguments->finalized || !bytes || offset + bytes > sizeof arguments->content) {
    return report_misuse(BAD_VALUE, "that argument cannot be added");
  }
  memcpy(arguments->content + offset, value, bytes);
  arguments->bytes = offset + bytes;
  return OK;
}

static Status finalize(Arguments *arguments) {
  TRY(append(arguments, &overflow_address, SLOT));
  if (arguments->function->kernel->syncs_across_cores) {
    memcpy(arguments->content, &sync_address, SLOT);
  }
  arguments->finalized = true;
  return OK;
}

ACL aclrtBinaryLoadFromData(const void *image, size_t bytes, const LoadOptions *options,
                            Module **binary) {
  API(NEEDS_CONTEXT, !bytes ? BAD_VALUE : load(image, bytes, options, binary));
}

ACL aclrtGetFunctionAttribute(Module *function, int attribute, int64_t *value) {
  API(NEEDS_CONTEXT, attribute != KERNEL_TYPE_ATTRIBUTE
                         ? BAD_VALUE
                         : check_handle(function, MODULE) ?: (*value = function->core, OK));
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

ACL aclrtBinaryUnLoad(Module *binary) { API(NEEDS_CONTEXT | ALWAYS_RUNS, unload_module(binary)); }

ACL aclrtFunctionGetParamCount(Module *function, size_t *count) {
  API(NEEDS_CONTEXT, require_described(function) ?: (*count = function->kernel->count, OK));
}

ACL aclrtFunctionGetParamInfo(Module *function, size_t index, size_t *offset, size_t *bytes) {
  API(NEEDS_CONTEXT,
      require_described(function) ?: describe_parameter(function, index, offset, bytes));
}

// Passes the bytes on unchanged, without adding the hidden parameters.
ACL aclrtLaunchKernelWithHostArgs(Module *function, uint32_t blocks, Stream *stream,
                                  void *configuration, void *arguments, size_t bytes,
                                  void *placeholders, size_t placeholder_count) {
  bool plain = !configuration && !placeholders && !placeholder_count;
  API(NEEDS_CONTEXT, plain ? launch(function, blocks, stream, arguments, bytes) : BAD_VALUE);
}
