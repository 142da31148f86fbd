// What only the strict build has. It serves the tests of Weir's CUDA and Ascend drivers.
#pragma once

#include "../device/profile.h"

// misuse.c

extern const char *const kind_names[KIND_COUNT];

// module.c

// An image is a shared object for the host, built by virtual-gpu/kernel/compile.
Status load_image(const void *image, size_t bytes, void *result);
Status create_module(const VirtualKernel *kernel, void *result);
Status find_kernel(Module *module, const char *name, void *result);
Status unload_module(Module *module);
Status describe_parameter(Module *module, size_t index, size_t *offset, size_t *bytes);
