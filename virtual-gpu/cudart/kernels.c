// The runtime API's kernels. Their code is never read, and a launch does no work. Only their names
// are kept, for the warning about a kernel that nothing computed.
//
// The functions that start with __cuda are those that nvcc's host code calls. They are declared in
// the toolkit's crt/host_runtime.h and crt/device_functions.h.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "cudart.h"

enum { MAX_NESTED_LAUNCHES = 16 };

typedef struct {
  const void *host_function;
  const char *name;
} Kernel;

// The kernels of one translation unit.
typedef struct Binary {
  struct Binary *next;
  Kernel *kernels;
  size_t count, capacity;
} Binary;

typedef struct {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  cudaStream_t stream;
} LaunchConfiguration;

SAME_FIELD(LaunchConfiguration, cudaLaunchConfig_t, gridDim);
SAME_FIELD(LaunchConfiguration, cudaLaunchConfig_t, blockDim);

typedef struct {
  size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
  int maxThreadsPerBlock, numRegs, ptxVersion, binaryVersion, cacheModeCA,
      maxDynamicSharedSizeBytes, preferredShmemCarveout, clusterDimMustBeSet, requiredClusterWidth,
      requiredClusterHeight, requiredClusterDepth, clusterSchedulingPolicyPreference,
      nonPortableClusterSizeAllowed;
} KernelAttributes;

SAME_FIELD(KernelAttributes, struct cudaFuncAttributes, maxThreadsPerBlock);
SAME_FIELD(KernelAttributes, struct cudaFuncAttributes, numRegs);
SAME_FIELD(KernelAttributes, struct cudaFuncAttributes, ptxVersion);
SAME_FIELD(KernelAttributes, struct cudaFuncAttributes, binaryVersion);
SAME_FIELD(KernelAttributes, struct cudaFuncAttributes, maxDynamicSharedSizeBytes);
SAME_FIELD(KernelAttributes, struct cudaFuncAttributes, nonPortableClusterSizeAllowed);

static Binary *binaries;
static __thread LaunchConfiguration configurations[MAX_NESTED_LAUNCHES];
static __thread unsigned configuration_count;

static const char *registered_name(const void *host_function) {
  for (const Binary *binary = binaries; binary; binary = binary->next) {
    for (size_t i = 0; i < binary->count; i++) {
      if (binary->kernels[i].host_function == host_function) return binary->kernels[i].name;
    }
  }
  return "a kernel";
}

// The result lasts until this thread's next call.
static const char *kernel_name(const void *host_function) {
  static __thread char text[200];
  pthread_mutex_lock(&global_lock);
  const char *name = registered_name(host_function);
  pthread_mutex_unlock(&global_lock);
  void *cxx_runtime = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD);
  char *(*demangle)(const char *, char *, size_t *, int *) =
      cxx_runtime ? dlsym(cxx_runtime, "__cxa_demangle") : NULL;
  int status;
  char *readable = demangle && name[0] == '_' ? demangle(name, NULL, NULL, &status) : NULL;
  snprintf(text, sizeof text, "%s", readable ?: name);
  free(readable);
  if (cxx_runtime) dlclose(cxx_runtime);
  return text;
}

cudaError_t launch_kernel(const void *host_function, dim3 blocks, dim3 threads) {
  if (!is_valid_launch((unsigned[]){blocks.x, blocks.y, blocks.z},
                       (unsigned[]){threads.x, threads.y, threads.z})) {
    return set_last_error(cudaErrorInvalidConfiguration);
  }
  skip_kernel(kernel_name, host_function);
  if (current_device) return cudaSuccess;
  // A launch may be a thread's first call, which makes the primary context current.
  RUNTIME_API(NEEDS_CONTEXT, OK);
}

RUNTIME cudaLaunchKernel(const void *function, dim3 blocks, dim3 threads, void **arguments,
                         size_t shared_bytes, cudaStream_t stream) {
  (void)arguments, (void)shared_bytes, (void)stream;
  return launch_kernel(function, blocks, threads);
}

RUNTIME cudaLaunchCooperativeKernel(const void *function, dim3 blocks, dim3 threads,
                                    void **arguments, size_t shared_bytes, cudaStream_t stream) {
  return cudaLaunchKernel(function, blocks, threads, arguments, shared_bytes, stream);
}

RUNTIME cudaLaunchKernelExC(const cudaLaunchConfig_t *configuration, const void *function,
                            void **arguments) {
  (void)arguments;
  const LaunchConfiguration *shape = (const LaunchConfiguration *)configuration;
  return launch_kernel(function, shape->gridDim, shape->blockDim);
}

RUNTIME cudaFuncGetAttributes(struct cudaFuncAttributes *result, const void *function) {
  (void)function;
  *(KernelAttributes *)result = (KernelAttributes){
      .maxThreadsPerBlock = MAX_THREADS,
      .numRegs = KERNEL_REGISTERS,
      .ptxVersion = 10 * COMPUTE_MAJOR + COMPUTE_MINOR,
      .binaryVersion = 10 * COMPUTE_MAJOR + COMPUTE_MINOR,
      .maxDynamicSharedSizeBytes = MAX_SHARED,
  };
  return cudaSuccess;
}

RUNTIME cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *function,
                                                      int threads, size_t shared_bytes) {
  (void)function, (void)threads, (void)shared_bytes;
  *blocks = RESIDENT_BLOCKS;
  return cudaSuccess;
}

RUNTIME cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *function,
                                                               int threads, size_t shared_bytes,
                                                               unsigned flags) {
  (void)flags;
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared_bytes);
}

NO_EFFECT(cudaFuncSetAttribute)
NO_EFFECT(cudaFuncSetCacheConfig)

// Their prototypes are in headers that only C++ can include.
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

EXPORT Binary *__cudaRegisterFatBinary(void *code) {
  (void)code;
  Binary *binary = calloc(1, sizeof *binary);
  pthread_mutex_lock(&global_lock);
  binary->next = binaries;
  binaries = binary;
  pthread_mutex_unlock(&global_lock);
  return binary;
}

// It has further parameters, which are of no use here.
EXPORT void __cudaRegisterFunction(Binary *binary, const void *host_function,
                                   const char *device_function, const char *name) {
  (void)device_function;
  pthread_mutex_lock(&global_lock);
  if (binary->count == binary->capacity) {
    binary->capacity = 2 * binary->capacity + 16;
    binary->kernels = realloc(binary->kernels, binary->capacity * sizeof(Kernel));
  }
  binary->kernels[binary->count++] = (Kernel){host_function, name};
  pthread_mutex_unlock(&global_lock);
}

// The names are about to be unloaded with their library.
EXPORT void __cudaUnregisterFatBinary(Binary *binary) {
  pthread_mutex_lock(&global_lock);
  binary->count = 0;
  pthread_mutex_unlock(&global_lock);
}

EXPORT unsigned __cudaPushCallConfiguration(dim3 blocks, dim3 threads, size_t shared_bytes,
                                            cudaStream_t stream) {
  if (configuration_count == MAX_NESTED_LAUNCHES) {
    return set_last_error(cudaErrorInvalidConfiguration);
  }
  configurations[configuration_count++] =
      (LaunchConfiguration){blocks, threads, shared_bytes, stream};
  return cudaSuccess;
}

RUNTIME __cudaPopCallConfiguration(dim3 *blocks, dim3 *threads, size_t *shared_bytes,
                                   cudaStream_t *stream) {
  if (!configuration_count) return set_last_error(cudaErrorInvalidConfiguration);
  const LaunchConfiguration *top = &configurations[--configuration_count];
  *blocks = top->gridDim;
  *threads = top->blockDim;
  *shared_bytes = top->dynamicSmemBytes;
  *stream = top->stream;
  return cudaSuccess;
}

// CUDA 13 launches a kernel by a handle, which here is its host function.
RUNTIME __cudaGetKernel(const void **kernel, const void *host_function) {
  *kernel = host_function;
  return cudaSuccess;
}

RUNTIME __cudaLaunchKernel(const void *kernel, dim3 blocks, dim3 threads, void **arguments,
                           size_t shared_bytes, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, blocks, threads, arguments, shared_bytes, stream);
}

NO_EFFECT(__cudaRegisterFatBinaryEnd)
NO_EFFECT(__cudaRegisterVar)
NO_EFFECT(__cudaInitModule)
UNSUPPORTED_FUNCTION(__cudaRegisterManagedVar)
