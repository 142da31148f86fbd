// What the files of the CUDA stand-in share.
#pragma once

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include "../device/device.h"

enum { MOST_THREADS = 1024, MOST_SHARED = 227 << 10 };

extern const CUresult code_of[OUTCOMES];

// Reads straight-line PTX with one entry and a few instructions. Otherwise says why not, and gives
// NULL.
const StandInKernel *read_ptx(const char *text, char *log, size_t log_bytes);
