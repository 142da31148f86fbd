// Modules. Each holds one kernel, and its handle is also that function's.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "testing.h"

typedef struct Image {
  struct Image *next;
  const VirtualKernel *kernel;
  size_t bytes;
  char content[];
} Image;

static Image *images;

// The file stays open: if its descriptor were reused, dlopen would take the next image for this
// one.
static const VirtualKernel *open_image(const void *image, size_t bytes) {
  int file = memfd_create("kernel", MFD_CLOEXEC);
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", file);
  void *library = write(file, image, bytes) == (ssize_t)bytes ? dlopen(path, RTLD_NOW) : NULL;
  return library ? dlsym(library, "vgpu_kernel") : NULL;
}

Status load_image(const void *image, size_t bytes, void *result) {
  Image *known = images;
  while (known && (known->bytes != bytes || memcmp(known->content, image, bytes))) {
    known = known->next;
  }
  if (!known) {
    known = malloc(sizeof *known + bytes);
    *known = (Image){images, open_image(image, bytes), bytes};
    memcpy(known->content, image, bytes);
    images = known;
  }
  return known->kernel ? create_module(known->kernel, result) : BAD_IMAGE;
}

Status create_module(const VirtualKernel *kernel, void *result) {
  TRY(create_object(MODULE, sizeof(Module), result));
  Module *module = *(Module **)result;
  module->kernel = kernel;
  module->max_shared = 48 << 10;
  return OK;
}

Status find_kernel(Module *module, const char *name, void *result) {
  TRY(check_own_handle(module, MODULE));
  *(Module **)result = module;
  return strcmp(name, module->kernel->name) ? NOT_FOUND : OK;
}

Status unload_module(Module *module) {
  TRY(check_own_handle(module, MODULE));
  if (module->pending) return report_misuse(BAD_VALUE, "a launch of that is pending");
  destroy_object(&module->object);
  return OK;
}

Status describe_parameter(Module *module, size_t index, size_t *offset, size_t *bytes) {
  TRY(check_handle(module, MODULE));
  if (index >= module->kernel->count) return BAD_VALUE;
  *offset = module->kernel->parameters[index].offset;
  *bytes = module->kernel->parameters[index].bytes;
  return OK;
}
