// Handles and descriptors of libraries that do no work.
#pragma once

#include <stdlib.h>

#include "../preload/preload.h"

// A handle is zeros, and large, so that a function of the real library rejects it as uninitialized.
enum { HANDLE_BYTES = 4096 };

// Defines a function whose first parameter receives a new handle, and one that destroys a handle.
#define HANDLE_FUNCTIONS(create, destroy)                    \
  EXPORT int weir_##create(void **handle) __asm__(#create);  \
  int weir_##create(void **handle) {                         \
    *handle = calloc(1, HANDLE_BYTES);                       \
    return 0;                                                \
  }                                                          \
  EXPORT int weir_##destroy(void *handle) __asm__(#destroy); \
  int weir_##destroy(void *handle) {                         \
    free(handle);                                            \
    return 0;                                                \
  }
