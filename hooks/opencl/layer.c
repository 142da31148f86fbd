// What the ICD loader sees: the entry points, and an interceptor in place of each recorded
// function.
#include "layer.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// From cl_layer.h, which older header packages lack.
enum { LAYER_API_VERSION = 0x4240, LAYER_NAME = 0x4241, API_VERSION_100 = 100 };

// A function pointer carries no data, so each interceptor has an entry point of its own.
// clang-format off
#define X8(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define X64(X, n) X8(X, n##0) X8(X, n##1) X8(X, n##2) X8(X, n##3) \
                  X8(X, n##4) X8(X, n##5) X8(X, n##6) X8(X, n##7)
#define EVERY_OCTAL_INDEX(X) X64(X, 00) X64(X, 01) X64(X, 02) X64(X, 03) \
                             X64(X, 04) X64(X, 05) X64(X, 06) X64(X, 07)
// clang-format on
#define DEFINE_ENTRY(n)                                          \
  static word entry_##n(word first, ...) {                       \
    va_list rest;                                                \
    va_start(rest, first);                                       \
    word result = call_intercept(&interceptors[n], first, rest); \
    va_end(rest);                                                \
    return result;                                               \
  }
#define NAME_ENTRY(n) (void *)entry_##n,

enum { MAX_INTERCEPTORS = 512 };

const struct hook hook = {
    .api = "OpenCL",
    .source = "weir-opencl",
    .variable_prefix = "WEIR_OPENCL_",
    .own_library = "/libweir-opencl",
    .api_library = "/libOpenCL",
    .python_binding = "/pyopencl/_cl.",
    .record_java_stack = java_stack_record,
};

const cl_icd_dispatch *next_layer;

static cl_icd_dispatch table;
static struct interceptor interceptors[MAX_INTERCEPTORS];
static size_t interceptor_count;
static pthread_mutex_t interceptors_lock = PTHREAD_MUTEX_INITIALIZER;

EVERY_OCTAL_INDEX(DEFINE_ENTRY)
static void *const entries[MAX_INTERCEPTORS] = {EVERY_OCTAL_INDEX(NAME_ENTRY)};

static void *add_interceptor(struct interceptor interceptor, bool takes_properties) {
  const char *signature = interceptor.function->signature;
  interceptor.id = hash_bytes(interceptor.function->name, strlen(interceptor.function->name));
  interceptor.result = signature[0];
  interceptor.wants_call_stack = signature[1] == '@';
  char *parameter = interceptor.parameters;
  for (signature = strchr(signature, ' ') + 1; *signature != '\0'; signature++) {
    if (*signature != '+' || takes_properties) *parameter++ = *signature;
  }
  interceptors[interceptor_count] = interceptor;
  return entries[interceptor_count++];
}

// Revision 0.9.5 of cl_khr_command_buffer gave every recording function one more parameter.
static bool takes_properties(cl_platform_id platform) {
  enum { MAX_DEVICES = 64, MAX_EXTENSIONS = 512 };
  cl_device_id devices[MAX_DEVICES] = {NULL};
  cl_name_version *extensions = calloc(MAX_EXTENSIONS, sizeof *extensions);
  cl_version version = 0;
  next_layer->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, devices, NULL);
  for (int i = 0; extensions != NULL && i < MAX_DEVICES && devices[i] != NULL; i++) {
    next_layer->clGetDeviceInfo(devices[i], CL_DEVICE_EXTENSIONS_WITH_VERSION,
                                MAX_EXTENSIONS * sizeof *extensions, extensions, NULL);
    for (int j = 0; j < MAX_EXTENSIONS; j++) {
      if (strcmp(extensions[j].name, "cl_khr_command_buffer") == 0) version = extensions[j].version;
    }
  }
  free(extensions);
  return version >= CL_MAKE_VERSION(0, 9, 5);
}

static void *intercept_extension(cl_platform_id platform, const char *name, void *target) {
  if (target == NULL || strstr(name, "clGet") == name || strstr(name, "clIcd") == name) {
    return target;
  }
  const struct function *function = functions;
  while (function->name != NULL && strcmp(function->name, name) != 0) function++;
  if (function->name == NULL) function = &unknown_function;
  // The loader dispatches some extensions itself, and those calls come through the table.
  if (function->entry != NO_ENTRY) return ((void **)&table)[function->entry / sizeof(void *)];
  bool properties = strchr(function->signature, '+') != NULL && takes_properties(platform);

  void *entry = NULL;
  pthread_mutex_lock(&interceptors_lock);
  for (size_t i = 0; i < interceptor_count && entry == NULL; i++) {
    if (interceptors[i].target == target && strcmp(interceptors[i].name, name) == 0)
      entry = entries[i];
  }
  char *name_copy = entry == NULL && interceptor_count < MAX_INTERCEPTORS ? strdup(name) : NULL;
  if (name_copy != NULL) {
    entry = add_interceptor(
        (struct interceptor){.function = function, .name = name_copy, .target = target},
        properties);
  }
  pthread_mutex_unlock(&interceptors_lock);
  if (entry == NULL) ring_stop_recording("it asks for too many extension functions");
  return entry == NULL ? target : entry;
}

static void *CL_API_CALL get_extension_for_platform(cl_platform_id platform, const char *name) {
  if (name != NULL && strcmp(name, "clClaimContextWEIR") == 0) return (void *)opt_out_context;
  return intercept_extension(platform, name,
                             next_layer->clGetExtensionFunctionAddressForPlatform(platform, name));
}

static void *CL_API_CALL get_extension(const char *name) {
  return intercept_extension(NULL, name, next_layer->clGetExtensionFunctionAddress(name));
}

// ocl-icd cuts the variable at its first colon, which would leave child processes without the rest.
static void restore_layer_list(void) {
  const char *whole = getenv("WEIR_OPENCL_LAYERS");
  const char *now = getenv("OPENCL_LAYERS");
  if (whole != NULL && now != NULL && strstr(whole, now) == whole && whole[strlen(now)] == ':') {
    setenv("OPENCL_LAYERS", whole, 1);
  }
}

cl_int return_info(const void *known, size_t needed, size_t room, void *value, size_t *size) {
  if (value != NULL && room < needed) return CL_INVALID_VALUE;
  if (value != NULL) memcpy(value, known, needed);
  if (size != NULL) *size = needed;
  return CL_SUCCESS;
}

EXPORTED cl_int CL_API_CALL clGetLayerInfo(cl_uint name, size_t room, void *value, size_t *size) {
  static const cl_uint version = API_VERSION_100;
  if (name == LAYER_NAME) return return_info("Weir", sizeof "Weir", room, value, size);
  return name == LAYER_API_VERSION ? return_info(&version, sizeof version, room, value, size)
                                   : CL_INVALID_VALUE;
}

// Entries that are left null go straight to the next layer. A second loader in one process is
// refused, since there is one table to call down through.
static cl_int start(cl_uint count, const cl_icd_dispatch *target, cl_uint *own_count,
                    const cl_icd_dispatch **own) {
  if (target == NULL || own_count == NULL || own == NULL || getenv("WEIR_TRACE_SOCKET") == NULL) {
    return CL_INVALID_VALUE;
  }
  if (next_layer != NULL) {
    ring_stop_recording("it has two OpenCL loaders");
    return CL_INVALID_OPERATION;
  }
  int saved = errno;
  next_layer = target;
  for (const struct function *function = functions; function->name != NULL; function++) {
    size_t index = function->entry / sizeof(void *);
    void *next = index < count ? ((void *const *)target)[index] : NULL;
    if (next == (void *)target->clBuildProgram) next = (void *)build_with_argument_info;
    if (next != NULL) {
      ((void **)&table)[index] = add_interceptor(
          (struct interceptor){.function = function, .name = function->name, .target = next},
          false);
    }
  }
  table.clGetProgramBuildInfo = get_build_info;
  table.clGetKernelArgInfo = get_argument_info;
  table.clGetExtensionFunctionAddress = get_extension;
  table.clGetExtensionFunctionAddressForPlatform = get_extension_for_platform;
  restore_layer_list();
  hook_start();
  gating_start();
  java_start();
  errno = saved;
  *own = &table;
  *own_count = sizeof table / sizeof(void *);
  return CL_SUCCESS;
}

EXPORTED cl_int CL_API_CALL clInitLayer(cl_uint count, const cl_icd_dispatch *target,
                                        cl_uint *own_count, const cl_icd_dispatch **own) {
  return start(count, target, own_count, own);
}

// Khronos's newest loader skips a layer that lacks this.
EXPORTED cl_int CL_API_CALL clInitLayerWithProperties(cl_uint count, const cl_icd_dispatch *target,
                                                      cl_uint *own_count,
                                                      const cl_icd_dispatch **own,
                                                      const cl_ulong *properties) {
  (void)properties;
  return start(count, target, own_count, own);
}

// Weir also lists this library as a driver, in OCL_ICD_FILENAMES. A loader that descends from
// Khronos's calls this whether or not it has layers, and skips a driver that returns null.
// So Weir learns of each process that uses such a loader, even where the layer is never started.
EXPORTED void *CL_API_CALL clGetExtensionFunctionAddress(const char *name) {
  (void)name;
  int saved = errno;
  Dl_info loader;
  char path[PATH_MAX];
  if (dladdr(__builtin_return_address(0), &loader) != 0 && loader.dli_fname != NULL) {
    notice_write("loader", realpath(loader.dli_fname, path) == NULL ? loader.dli_fname : path);
  }
  errno = saved;
  return NULL;
}
