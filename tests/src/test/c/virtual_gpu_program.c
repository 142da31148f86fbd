// A CUDA program for virtual GPUs. It needs no toolkit, since the preloaded library defines what it
// declares. Its argument chooses what it does.
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CUDA __attribute__((weak)) int

typedef struct {
  unsigned x, y, z;
} Dimensions;

CUDA cudaGetDeviceCount(int *count);
CUDA cudaMemGetInfo(size_t *available, size_t *total);
CUDA cudaMalloc(void *pointer, size_t bytes);
CUDA cudaStreamCreateWithFlags(void **stream, unsigned flags);
CUDA cudaEventCreate(void **event);
CUDA cudaEventRecord(void *event, void *stream);
CUDA cudaEventQuery(void *event);
CUDA cudaStreamWaitEvent(void *stream, void *event, unsigned flags);
CUDA cudaMemsetAsync(void *to, int value, size_t bytes, void *stream);
CUDA cudaMemcpyAsync(void *to, const void *from, size_t bytes, int kind, void *stream);
CUDA cudaMemcpy(void *to, const void *from, size_t bytes, int kind);
CUDA cudaDeviceSynchronize(void);
CUDA cudaLaunchKernel(const void *kernel, Dimensions grid, Dimensions block, void **arguments,
                      size_t shared_bytes, void *stream);
CUDA cuGetExportTable(const void **table, const void *id);

enum { NON_BLOCKING = 1, ANY_DIRECTION = 4 };

// Prints 2 in program order. The default stream copies a byte that a side stream sets.
static void read_after_side_stream(const char *wait) {
  char *bytes, result;
  void *side, *done;
  cudaMalloc(&bytes, 1);
  cudaStreamCreateWithFlags(&side, NON_BLOCKING);
  cudaEventCreate(&done);
  cudaMemsetAsync(bytes, 2, 1, side);
  cudaEventRecord(done, side);
  if (strcmp(wait, "event") == 0) cudaStreamWaitEvent(NULL, done, 0);
  while (strcmp(wait, "poll") == 0 && cudaEventQuery(done) != 0) continue;
  cudaMemcpy(&result, bytes, 1, ANY_DIRECTION);
  printf("%d\n", result);
}

// Prints 2 in program order. A side stream copies a byte that the default stream sets.
static void prefetch_without_waiting(void) {
  char *bytes, result;
  void *side, *done;
  cudaMalloc(&bytes, 2);
  cudaStreamCreateWithFlags(&side, NON_BLOCKING);
  cudaEventCreate(&done);
  cudaMemsetAsync(bytes, 2, 1, NULL);
  cudaMemcpyAsync(bytes + 1, bytes, 1, ANY_DIRECTION, side);
  cudaEventRecord(done, side);
  cudaStreamWaitEvent(NULL, done, 0);
  cudaMemcpy(&result, bytes + 1, 1, ANY_DIRECTION);
  printf("%d\n", result);
}

int main(int count, char **arguments) {
  const char *action = arguments[count - 1];
  if (strcmp(action, "devices") == 0) {
    int devices;
    size_t available, total;
    cudaGetDeviceCount(&devices);
    cudaMemGetInfo(&available, &total);
    printf("%d of %zu\n", devices, total);
  } else if (strcmp(action, "kernel") == 0) {
    cudaLaunchKernel(arguments, (Dimensions){1, 1, 1}, (Dimensions){1, 1, 1}, NULL, 0, NULL);
  } else if (strcmp(action, "static") == 0) {
    const void *table;
    cuGetExportTable(&table, (char[16]){0});
  } else if (strcmp(action, "prefetch") == 0) {
    prefetch_without_waiting();
  } else if (strcmp(action, "fork") != 0 || fork() == 0) {
    read_after_side_stream(action);
  } else {
    wait(NULL);
  }
  return 0;
}
