// Looking up the driver's functions by name, and refusing its private tables.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "errors.h"
#include "virtual_cuda.h"

enum { NEWEST_FUNCTION_VERSION = 4 };

void *find_entry_point(const char *name) {
  Dl_info self;
  if (!dladdr((void *)find_entry_point, &self)) return NULL;
  void *library = dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD), *function = NULL;
  char versioned[128];
  for (int version = NEWEST_FUNCTION_VERSION; version > 1 && !function; version--) {
    snprintf(versioned, sizeof versioned, "%s_v%d", name, version);
    function = dlsym(library, versioned);
  }
  if (!function) function = dlsym(library, name);
  dlclose(library);
  return function;
}

DRIVER cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags,
                           CUdriverProcAddressQueryResult *result) {
  (void)version, (void)flags;
  *function = find_entry_point(name);
  if (result) {
    *result = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  }
  return CUDA_SUCCESS;
}

static bool starts_with_any(const char *file, const char *const *prefixes) {
  while (*prefixes && strncmp(file, *prefixes, strlen(*prefixes))) prefixes++;
  return *prefixes;
}

static void report_table_request(const char *path) {
  // NVIDIA's compilers and profiler ask too, and the program goes on without the tables.
  static const char *const harmless[] = {"libnvrtc", "libnvJitLink", "libcupti", "libnvperf", NULL};
  // A call reaches one of these only if this library lacks the function.
  static const char *const replaced[] = {"libcudart.", "libcublas", "libcudnn", "libnccl.", NULL};
  const char *slash = strrchr(path, '/'), *file = slash ? slash + 1 : path;
  if (starts_with_any(file, replaced)) {
    char subject[128];
    snprintf(subject, sizeof subject, "a function of %s", file);
    notify_weir("unsupported", subject);
  } else if (!starts_with_any(file, harmless)) {
    notify_weir("static-runtime", path);
  }
}

// NVIDIA's own runtime reaches the driver through tables that are not public. A library that has
// that runtime linked into it therefore cannot work on a virtual device.
DRIVER cuGetExportTable(const void **table, const CUuuid *id) {
  (void)id;
  *table = NULL;
  Dl_info caller;
  if (dladdr(__builtin_return_address(0), &caller)) report_table_request(caller.dli_fname);
  return CUDA_ERROR_NOT_FOUND;
}
