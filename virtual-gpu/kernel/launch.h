// What the stand-in device and a kernel that was compiled for it know of each other.
#pragma once

#include <stddef.h>

enum { MOST_PARAMETERS = 24 };

// Numbered as ACL numbers its types of kernel.
enum { BOTH_CORES, CUBE_CORE, VECTOR_CORE };

typedef struct {
  unsigned blocks[3], threads[3], shared_bytes;
  char arguments[8 * MOST_PARAMETERS];
  // Writes the padding behind a buffer, as an Ascend core may, after checking that it has some.
  void (*spill)(void *buffer, size_t bytes);
} StandInLaunch;

typedef struct StandInKernel {
  const char *name;
  size_t count;
  struct {
    size_t offset, bytes;
    int is_pointer;
  } parameters[MOST_PARAMETERS];
  // Returns whether it trapped.
  int (*run)(const struct StandInKernel *kernel, const StandInLaunch *launch);
  const char *text;
  // For Ascend: the cores that it is for, and whether it takes their sync address first.
  int core, syncs_across_cores;
} StandInKernel;
