// cudaDeviceProp, whose layout differs between CUDA 12 and 13. The two releases call functions of
// different names to get it.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>

#include "../cuda/attributes.h"
#include "cudart.h"

enum { CUDA_12, CUDA_13, RELEASES };
enum { NEWEST_CUDA_12 = 12090 };

// Each has its field, its size, its offset in CUDA 12 and in 13, and the attribute that it equals.
#define FOR_EACH_PROPERTY(X)                                                       \
  X(sharedMemPerBlock, 8, 296, 296, MAX_SHARED_MEMORY_PER_BLOCK)                   \
  X(regsPerBlock, 4, 304, 304, MAX_REGISTERS_PER_BLOCK)                            \
  X(warpSize, 4, 308, 308, WARP_SIZE)                                              \
  X(memPitch, 8, 312, 312, MAX_PITCH)                                              \
  X(maxThreadsPerBlock, 4, 320, 320, MAX_THREADS_PER_BLOCK)                        \
  X(maxThreadsDim[0], 4, 324, 324, MAX_BLOCK_DIM_X)                                \
  X(maxThreadsDim[1], 4, 328, 328, MAX_BLOCK_DIM_Y)                                \
  X(maxThreadsDim[2], 4, 332, 332, MAX_BLOCK_DIM_Z)                                \
  X(maxGridSize[0], 4, 336, 336, MAX_GRID_DIM_X)                                   \
  X(maxGridSize[1], 4, 340, 340, MAX_GRID_DIM_Y)                                   \
  X(maxGridSize[2], 4, 344, 344, MAX_GRID_DIM_Z)                                   \
  X(totalConstMem, 8, 352, 352, TOTAL_CONSTANT_MEMORY)                             \
  X(major, 4, 360, 360, COMPUTE_CAPABILITY_MAJOR)                                  \
  X(minor, 4, 364, 364, COMPUTE_CAPABILITY_MINOR)                                  \
  X(textureAlignment, 8, 368, 368, TEXTURE_ALIGNMENT)                              \
  X(multiProcessorCount, 4, 388, 384, MULTIPROCESSOR_COUNT)                        \
  X(canMapHostMemory, 4, 400, 392, CAN_MAP_HOST_MEMORY)                            \
  X(concurrentKernels, 4, 576, 560, CONCURRENT_KERNELS)                            \
  X(pciBusID, 4, 584, 568, PCI_BUS_ID)                                             \
  X(asyncEngineCount, 4, 600, 584, ASYNC_ENGINE_COUNT)                             \
  X(unifiedAddressing, 4, 604, 588, UNIFIED_ADDRESSING)                            \
  X(memoryBusWidth, 4, 612, 592, GLOBAL_MEMORY_BUS_WIDTH)                          \
  X(l2CacheSize, 4, 616, 596, L2_CACHE_SIZE)                                       \
  X(maxThreadsPerMultiProcessor, 4, 624, 604, MAX_THREADS_PER_MULTIPROCESSOR)      \
  X(streamPrioritiesSupported, 4, 628, 608, STREAM_PRIORITIES_SUPPORTED)           \
  X(sharedMemPerMultiprocessor, 8, 640, 624, MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) \
  X(regsPerMultiprocessor, 4, 648, 632, MAX_REGISTERS_PER_MULTIPROCESSOR)          \
  X(managedMemory, 4, 652, 636, MANAGED_MEMORY)                                    \
  X(concurrentManagedAccess, 4, 676, 656, CONCURRENT_MANAGED_ACCESS)               \
  X(cooperativeLaunch, 4, 688, 668, COOPERATIVE_LAUNCH)                            \
  X(sharedMemPerBlockOptin, 8, 696, 672, MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)        \
  X(maxBlocksPerMultiProcessor, 4, 712, 688, MAX_BLOCKS_PER_MULTIPROCESSOR)        \
  X(hostRegisterSupported, 4, 728, 704, HOST_REGISTER_SUPPORTED)                   \
  X(memoryPoolsSupported, 4, 744, 720, MEMORY_POOLS_SUPPORTED)

// CUDA 13 dropped these.
#define FOR_EACH_PROPERTY_OF_12(X)    \
  X(clockRate, 4, 348, 0, CLOCK_RATE) \
  X(memoryClockRate, 4, 608, 0, MEMORY_CLOCK_RATE)

enum { BYTES_IN_12 = 1032, BYTES_IN_13 = 1008 };

// The fields that come first in both releases.
typedef struct {
  char name[256];
  char uuid[UUID_BYTES];
  char luid[8];
  unsigned luidDeviceNodeMask;
  size_t totalGlobalMem;
} LeadingProperties;

SAME_FIELD(LeadingProperties, struct cudaDeviceProp, name);
SAME_FIELD(LeadingProperties, struct cudaDeviceProp, uuid);
SAME_FIELD(LeadingProperties, struct cudaDeviceProp, totalGlobalMem);

#ifdef VIRTUAL_GPU_REAL_HEADERS
#define CHECK_PROPERTY(field, bytes, in_12, in_13, attribute)                             \
  _Static_assert(                                                                         \
      offsetof(struct cudaDeviceProp, field) == (DECLARED_IN_CUDA(12) ? in_12 : in_13) && \
          sizeof(((struct cudaDeviceProp *)0)->field) == bytes,                           \
      #field);
FOR_EACH_PROPERTY(CHECK_PROPERTY)
#if DECLARED_IN_CUDA(12)
FOR_EACH_PROPERTY_OF_12(CHECK_PROPERTY)
#endif
_Static_assert(sizeof(struct cudaDeviceProp) == (DECLARED_IN_CUDA(12) ? BYTES_IN_12 : BYTES_IN_13),
               "cudaDeviceProp");
#endif

#define ROW(field, bytes, in_12, in_13, attribute) \
  {bytes, {in_12, in_13}, CU_DEVICE_ATTRIBUTE_##attribute},

static const struct {
  size_t bytes, offsets[RELEASES];
  unsigned attribute;
} properties[] = {FOR_EACH_PROPERTY(ROW) FOR_EACH_PROPERTY_OF_12(ROW)};

static Status get_properties(void *result, int device, int release) {
  TRY(check_device(device));
  LeadingProperties *leading = memset(result, 0, release == CUDA_12 ? BYTES_IN_12 : BYTES_IN_13);
  strcpy(leading->name, DEVICE_NAME);
  write_uuid(leading->uuid, installed_index[device]);
  leading->totalGlobalMem = device_capacity();
  for (size_t i = 0; i < sizeof properties / sizeof *properties; i++) {
    if (!properties[i].offsets[release]) continue;
    void *field = (char *)result + properties[i].offsets[release];
    int value;
    TRY(get_attribute(&value, properties[i].attribute, device));
    if (properties[i].bytes == sizeof(int)) {
      *(int *)field = value;
    } else {
      *(size_t *)field = (size_t)value;
    }
  }
  return OK;
}

#if DECLARED_IN_CUDA(12)
RUNTIME cudaGetDeviceProperties_v2(struct cudaDeviceProp *result, int device) {
  RUNTIME_API(0, get_properties(result, device, CUDA_12));
}
#endif

#if DECLARED_IN_CUDA(13)
RUNTIME cudaGetDeviceProperties(struct cudaDeviceProp *result, int device) {
  RUNTIME_API(0, get_properties(result, device, CUDA_13));
}
#endif

// The program has loaded the runtime that it was linked with, and expects that one's release.
RUNTIME cudaRuntimeGetVersion(int *version) {
  void *cuda_12 = dlopen("libcudart.so.12", RTLD_LAZY | RTLD_NOLOAD);
  *version = cuda_12 ? NEWEST_CUDA_12 : DRIVER_VERSION;
  if (cuda_12) dlclose(cuda_12);
  return cudaSuccess;
}
