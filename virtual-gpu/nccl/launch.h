#pragma once

#include "communicator.h"

// Puts a group's operations on their streams.
ncclResult_t launch_operations(const Operation *operations, size_t count);

// Returns a task that advances a copy of the operations together, as one of NCCL's kernels does.
// Those of one communicator must be adjacent, and in the order of issue.
Task *new_launch_task(const Operation *operations, size_t count);
