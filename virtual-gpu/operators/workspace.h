// The scratch memory that a program gives to a library.
#pragma once

#include "../cudart/cudart.h"

// Overwrites the start of a workspace in the stream's order, as the library's kernels may. So a
// tensor that was freed too early, and whose memory became the workspace, is really damaged.
void use_workspace(void *workspace, size_t bytes, cudaStream_t stream);
