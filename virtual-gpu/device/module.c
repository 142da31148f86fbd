// Kernels. A module holds one, and its handle stands for that function too.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device.h"

typedef struct Image {
  struct Image *next;
  const StandInKernel *kernel;
  size_t bytes;
  char content[];
} Image;

static Image *images;

// The file stays open, since the loader would take another with its number for the same.
static const StandInKernel *open_image(const void *image, size_t bytes) {
  int file = memfd_create("kernel", MFD_CLOEXEC);
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", file);
  void *library = write(file, image, bytes) == (ssize_t)bytes ? dlopen(path, RTLD_NOW) : NULL;
  return library ? dlsym(library, "stand_in_kernel") : NULL;
}

Outcome load_image(const void *image, size_t bytes, void *result) {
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
  return known->kernel ? adopt_kernel(known->kernel, result) : BAD_IMAGE;
}

Outcome adopt_kernel(const StandInKernel *kernel, void *result) {
  TRY(make(MODULE, sizeof(Module), result));
  Module *module = *(Module **)result;
  module->kernel = kernel;
  module->most_shared = 48 << 10;
  return FINE;
}

Outcome find_kernel(Module *module, const char *name, void *result) {
  TRY(check_own(module, MODULE));
  *(Module **)result = module;
  return strcmp(name, module->kernel->name) ? NOT_FOUND : FINE;
}

Outcome unload(Module *module) {
  TRY(check_own(module, MODULE));
  if (module->pending) return misuse(BAD_VALUE, "a launch of that is pending");
  end(&module->object);
  return FINE;
}

Outcome describe_parameter(Module *module, size_t index, size_t *offset, size_t *bytes) {
  TRY(check(module, MODULE));
  if (index >= module->kernel->count) return BAD_VALUE;
  *offset = module->kernel->parameters[index].offset;
  *bytes = module->kernel->parameters[index].bytes;
  return FINE;
}
