// Declarations shared by the files of the virtual libcuda.
#pragma once

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include "../device/device.h"

enum { MAX_THREADS = 1024, MAX_SHARED = 227 << 10 };

extern const CUresult vendor_code[STATUS_COUNT];

// Parses straight-line PTX with one entry and a few kinds of instruction. On anything else, writes
// the reason to the log and returns NULL.
const VirtualKernel *read_ptx(const char *text, char *log, size_t log_bytes);
