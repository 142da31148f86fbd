#pragma once

#include "../testing.h"

// Parses straight-line PTX with one entry and a few kinds of instruction. On anything else, writes
// the reason to the log and returns NULL.
const VirtualKernel *read_ptx(const char *text, char *log, size_t log_bytes);
