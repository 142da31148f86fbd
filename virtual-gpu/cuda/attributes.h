// The virtual device's attributes. They describe a data-center GPU of compute capability 8.0, so
// that libraries take their usual paths.
#pragma once

#include "virtual_cuda.h"

// Each has the end of its name, its number in both APIs, and its value. Any other attribute is 0.
#define FOR_EACH_ATTRIBUTE(X)                                    \
  X(MAX_THREADS_PER_BLOCK, 1, MAX_THREADS)                       \
  X(MAX_BLOCK_DIM_X, 2, MAX_THREADS)                             \
  X(MAX_BLOCK_DIM_Y, 3, MAX_THREADS)                             \
  X(MAX_BLOCK_DIM_Z, 4, MAX_BLOCK_DEPTH)                         \
  X(MAX_GRID_DIM_X, 5, INT32_MAX)                                \
  X(MAX_GRID_DIM_Y, 6, UINT16_MAX)                               \
  X(MAX_GRID_DIM_Z, 7, UINT16_MAX)                               \
  X(MAX_SHARED_MEMORY_PER_BLOCK, 8, DEFAULT_SHARED)              \
  X(TOTAL_CONSTANT_MEMORY, 9, 64 << 10)                          \
  X(WARP_SIZE, 10, 32)                                           \
  X(MAX_PITCH, 11, INT32_MAX)                                    \
  X(MAX_REGISTERS_PER_BLOCK, 12, 64 << 10)                       \
  X(CLOCK_RATE, 13, CLOCK_KILOHERTZ)                             \
  X(TEXTURE_ALIGNMENT, 14, 512)                                  \
  X(MULTIPROCESSOR_COUNT, 16, 108)                               \
  X(CAN_MAP_HOST_MEMORY, 19, 1)                                  \
  X(CONCURRENT_KERNELS, 31, 1)                                   \
  X(PCI_BUS_ID, 33, 0)                                           \
  X(MEMORY_CLOCK_RATE, 36, CLOCK_KILOHERTZ)                      \
  X(GLOBAL_MEMORY_BUS_WIDTH, 37, 4096)                           \
  X(L2_CACHE_SIZE, 38, 32 << 20)                                 \
  X(MAX_THREADS_PER_MULTIPROCESSOR, 39, 2 * MAX_THREADS)         \
  X(ASYNC_ENGINE_COUNT, 40, 2)                                   \
  X(UNIFIED_ADDRESSING, 41, 1)                                   \
  X(COMPUTE_CAPABILITY_MAJOR, 75, COMPUTE_MAJOR)                 \
  X(COMPUTE_CAPABILITY_MINOR, 76, COMPUTE_MINOR)                 \
  X(STREAM_PRIORITIES_SUPPORTED, 78, 1)                          \
  X(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 81, MAX_SHARED + 1024) \
  X(MAX_REGISTERS_PER_MULTIPROCESSOR, 82, 64 << 10)              \
  X(MANAGED_MEMORY, 83, 1)                                       \
  X(CONCURRENT_MANAGED_ACCESS, 89, 1)                            \
  X(COOPERATIVE_LAUNCH, 95, 1)                                   \
  X(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97, MAX_SHARED)           \
  X(HOST_REGISTER_SUPPORTED, 99, 1)                              \
  X(VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 102, 1)                 \
  X(MAX_BLOCKS_PER_MULTIPROCESSOR, 106, 32)                      \
  X(MEMORY_POOLS_SUPPORTED, 115, 1)

#define DECLARE_ATTRIBUTE(name, number, value) CONSTANT(CU_DEVICE_ATTRIBUTE_##name, number);
FOR_EACH_ATTRIBUTE(DECLARE_ATTRIBUTE)
