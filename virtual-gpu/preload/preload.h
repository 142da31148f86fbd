// What only the library behind `--virtual-gpus` has. None of these needs the lock.
#pragma once

#include "../cuda/virtual_cuda.h"

// Called for each kernel launch or library call that does no work. `describe` gives its name.
void skip_kernel(const char *(*describe)(const void *subject), const void *subject);
// The same, for one whose name is at hand.
void skip_named_kernel(const char *name);

// Tells Weir that the program called a function which the virtual device lacks. Returns CUDA's
// error code for that.
CUresult refuse(const char *function);

// Defines a function that ignores its arguments, which is harmless in the C calling conventions.
// It is declared under another name, so that it does not clash with a vendor's prototype.
#define IGNORING_ARGUMENTS(name, result)       \
  EXPORT int weir_##name(void) __asm__(#name); \
  int weir_##name(void) { return (int)(result); }

// A function that only configures something, and whose effect no program can observe here.
#define NO_EFFECT(name) IGNORING_ARGUMENTS(name, 0)
// A library's function that would compute something on a GPU.
#define NO_WORK(name) IGNORING_ARGUMENTS(name, (skip_named_kernel(#name), 0))
#define UNSUPPORTED_FUNCTION(name) IGNORING_ARGUMENTS(name, refuse(#name))
