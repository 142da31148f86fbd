// Weir declares what it needs of NVIDIA's public APIs itself, so that it builds with no toolkit.
//
// ../check-declarations compiles the same sources with VIRTUAL_GPU_REAL_HEADERS. NVIDIA's headers
// then supply the types, and the compiler compares every function, constant and layout with them.
#pragma once

#include <stddef.h>

#ifdef VIRTUAL_GPU_REAL_HEADERS

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#define CONSTANT(name, value) _Static_assert((long long)(name) == (value), #name)
// Checks one field of a structure of ours against the vendor's structure.
#define SAME_FIELD(ours, theirs, field)                                          \
  _Static_assert(offsetof(ours, field) == offsetof(theirs, field) &&             \
                     sizeof(((ours *)0)->field) == sizeof(((theirs *)0)->field), \
                 #field)
// Guards a function that only one major release declares.
#define DECLARED_IN_CUDA(major) (CUDA_VERSION / 1000 == (major))

#else

#define CONSTANT(name, value) enum { name = (value) }
#define SAME_FIELD(ours, theirs, field) _Static_assert(1, "")
#define DECLARED_IN_CUDA(major) 1

#endif
