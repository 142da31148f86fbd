// The interface between the virtual device and a kernel that was compiled for it.
#pragma once

#include <stddef.h>

enum { MAX_PARAMETERS = 24 };

// Numbered as ACL numbers its types of kernel.
enum { BOTH_CORES, CUBE_CORE, VECTOR_CORE };

typedef struct {
  unsigned blocks[3], threads[3], shared_bytes;
  char arguments[8 * MAX_PARAMETERS];
  // Overwrites the padding after a buffer, as an Ascend core may. Missing padding is a misuse.
  void (*write_padding)(void *buffer, size_t bytes);
} VirtualLaunch;

typedef struct VirtualKernel {
  const char *name;
  size_t count;
  struct {
    size_t offset, bytes;
    int is_pointer;
  } parameters[MAX_PARAMETERS];
  // Returns whether it trapped.
  int (*run)(const struct VirtualKernel *kernel, const VirtualLaunch *launch);
  const char *text;
  // For Ascend: the cores that it is for, and whether it takes their sync address first.
  int core, syncs_across_cores;
} VirtualKernel;
