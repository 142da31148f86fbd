// What the ICD loader sees: the entry points, and a hook in place of each recorded function.
#include "layer.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// From cl_layer.h, which older header packages lack.
enum { LAYER_API_VERSION = 0x4240, LAYER_NAME = 0x4241, API_VERSION_100 = 100 };

// A function pointer carries no data, so each hook has an entry point of its own.
// clang-format off
#define X8(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define X64(X, n) X8(X, n##0) X8(X, n##1) X8(X, n##2) X8(X, n##3) \
                  X8(X, n##4) X8(X, n##5) X8(X, n##6) X8(X, n##7)
#define EVERY_OCTAL_INDEX(X) X64(X, 00) X64(X, 01) X64(X, 02) X64(X, 03) \
                             X64(X, 04) X64(X, 05) X64(X, 06) X64(X, 07)
// clang-format on
#define DEFINE_ENTRY(n)                                   \
  static word entry_##n(word first, ...) {                \
    va_list rest;                                         \
    va_start(rest, first);                                \
    word result = call_intercept(&hooks[n], first, rest); \
    va_end(rest);                                         \
    return result;                                        \
  }
#define NAME_ENTRY(n) (void *)entry_##n,

enum { MOST_HOOKS = 512 };

const cl_icd_dispatch *below;

static cl_icd_dispatch table;
static struct hook hooks[MOST_HOOKS];
static size_t hook_count;
static pthread_mutex_t hooking = PTHREAD_MUTEX_INITIALIZER;

EVERY_OCTAL_INDEX(DEFINE_ENTRY)
static void *const entries[MOST_HOOKS] = {EVERY_OCTAL_INDEX(NAME_ENTRY)};

static void *add_hook(struct hook hook, bool takes_properties) {
  const char *shape = hook.function->shape;
  hook.id = hash_bytes(hook.function->name, strlen(hook.function->name));
  hook.result = shape[0];
  hook.sited = shape[1] == '@';
  char *parameter = hook.parameters;
  for (shape = strchr(shape, ' ') + 1; *shape != '\0'; shape++) {
    if (*shape != '+' || takes_properties) *parameter++ = *shape;
  }
  hooks[hook_count] = hook;
  return entries[hook_count++];
}

// Revision 0.9.5 of cl_khr_command_buffer gave every recording function one more parameter.
static bool takes_properties(cl_platform_id platform) {
  enum { MOST_DEVICES = 64, MOST_EXTENSIONS = 512 };
  cl_device_id devices[MOST_DEVICES] = {NULL};
  cl_name_version *extensions = calloc(MOST_EXTENSIONS, sizeof *extensions);
  cl_version version = 0;
  below->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, devices, NULL);
  for (int i = 0; extensions != NULL && i < MOST_DEVICES && devices[i] != NULL; i++) {
    below->clGetDeviceInfo(devices[i], CL_DEVICE_EXTENSIONS_WITH_VERSION,
                           MOST_EXTENSIONS * sizeof *extensions, extensions, NULL);
    for (int j = 0; j < MOST_EXTENSIONS; j++) {
      if (strcmp(extensions[j].name, "cl_khr_command_buffer") == 0) version = extensions[j].version;
    }
  }
  free(extensions);
  return version >= CL_MAKE_VERSION(0, 9, 5);
}

static void *hook_extension(cl_platform_id platform, const char *name, void *target) {
  if (target == NULL || strstr(name, "clGet") == name || strstr(name, "clIcd") == name) {
    return target;
  }
  const struct function *function = functions;
  while (function->name != NULL && strcmp(function->name, name) != 0) function++;
  if (function->name == NULL) function = &unknown_function;
  // The loader answers for the extensions that it dispatches itself, and they come by the table.
  if (function->entry != NO_ENTRY) return ((void **)&table)[function->entry / sizeof(void *)];
  bool properties = strchr(function->shape, '+') != NULL && takes_properties(platform);

  void *entry = NULL;
  pthread_mutex_lock(&hooking);
  for (size_t i = 0; i < hook_count && entry == NULL; i++) {
    if (hooks[i].target == target && strcmp(hooks[i].name, name) == 0) entry = entries[i];
  }
  char *kept = entry == NULL && hook_count < MOST_HOOKS ? strdup(name) : NULL;
  if (kept != NULL) {
    entry =
        add_hook((struct hook){.function = function, .name = kept, .target = target}, properties);
  }
  pthread_mutex_unlock(&hooking);
  if (entry == NULL) ring_give_up("it asks for too many extension functions");
  return entry == NULL ? target : entry;
}

static void *CL_API_CALL find_for_platform(cl_platform_id platform, const char *name) {
  if (name != NULL && strcmp(name, "clClaimContextWEIR") == 0) return (void *)claim_context;
  return hook_extension(platform, name,
                        below->clGetExtensionFunctionAddressForPlatform(platform, name));
}

static void *CL_API_CALL find(const char *name) {
  return hook_extension(NULL, name, below->clGetExtensionFunctionAddress(name));
}

// ocl-icd cuts the variable at its first colon, which would leave child processes without the rest.
static void mend_layer_list(void) {
  const char *whole = getenv("WEIR_OPENCL_LAYERS");
  const char *now = getenv("OPENCL_LAYERS");
  if (whole != NULL && now != NULL && strstr(whole, now) == whole && whole[strlen(now)] == ':') {
    setenv("OPENCL_LAYERS", whole, 1);
  }
}

cl_int answer(const void *known, size_t needed, size_t room, void *value, size_t *size) {
  if (value != NULL && room < needed) return CL_INVALID_VALUE;
  if (value != NULL) memcpy(value, known, needed);
  if (size != NULL) *size = needed;
  return CL_SUCCESS;
}

EXPORTED cl_int CL_API_CALL clGetLayerInfo(cl_uint name, size_t room, void *value, size_t *size) {
  static const cl_uint version = API_VERSION_100;
  if (name == LAYER_NAME) return answer("Weir", sizeof "Weir", room, value, size);
  return name == LAYER_API_VERSION ? answer(&version, sizeof version, room, value, size)
                                   : CL_INVALID_VALUE;
}

// Entries that are left null go straight to what is below. A second loader in one process is
// refused, since there is one table to call down through.
static cl_int start(cl_uint count, const cl_icd_dispatch *target, cl_uint *own_count,
                    const cl_icd_dispatch **own) {
  if (target == NULL || own_count == NULL || own == NULL || getenv("WEIR_TRACE_SOCKET") == NULL) {
    return CL_INVALID_VALUE;
  }
  if (below != NULL) {
    ring_give_up("it has two OpenCL loaders");
    return CL_INVALID_OPERATION;
  }
  int saved = errno;
  below = target;
  for (const struct function *function = functions; function->name != NULL; function++) {
    size_t index = function->entry / sizeof(void *);
    void *next = index < count ? ((void *const *)target)[index] : NULL;
    if (next == (void *)target->clBuildProgram) next = (void *)options_build;
    if (next != NULL) {
      ((void **)&table)[index] = add_hook(
          (struct hook){.function = function, .name = function->name, .target = next}, false);
    }
  }
  table.clGetProgramBuildInfo = options_build_info;
  table.clGetKernelArgInfo = options_argument_info;
  table.clGetExtensionFunctionAddress = find;
  table.clGetExtensionFunctionAddressForPlatform = find_for_platform;
  mend_layer_list();
  ring_start();
  ending_start();
  site_start();
  hold_start();
  errno = saved;
  *own = &table;
  *own_count = sizeof table / sizeof(void *);
  return CL_SUCCESS;
}

EXPORTED cl_int CL_API_CALL clInitLayer(cl_uint count, const cl_icd_dispatch *target,
                                        cl_uint *own_count, const cl_icd_dispatch **own) {
  return start(count, target, own_count, own);
}

// Khronos's newest loader passes over a layer that lacks this.
EXPORTED cl_int CL_API_CALL clInitLayerWithProperties(cl_uint count, const cl_icd_dispatch *target,
                                                      cl_uint *own_count,
                                                      const cl_icd_dispatch **own,
                                                      const cl_ulong *properties) {
  (void)properties;
  return start(count, target, own_count, own);
}
