// Checks the virtual device against the rules in CUDA's manual, through NVIDIA's own headers. Its
// argument names one rule. It needs two devices of 64 MiB.
//
// To see what is ordered after a stream, a rule pauses that stream, and asks what else is stuck.
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPECT(condition) \
  ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))
#define OK(call) EXPECT((int)(call) == 0)

enum { MIB = 1 << 20 };

static int *pinned_int(int value) {
  int *word;
  OK(cudaMallocHost((void **)&word, sizeof *word));
  *word = value;
  return word;
}

static int *device_int(int value) {
  int *word;
  OK(cudaMalloc((void **)&word, sizeof *word));
  OK(cudaMemcpy(word, pinned_int(value), sizeof value, cudaMemcpyDefault));
  return word;
}

static int read_int(const int *word) {
  int value;
  OK(cudaMemcpy(&value, word, sizeof value, cudaMemcpyDefault));
  return value;
}

static cudaStream_t new_stream(unsigned flags) {
  cudaStream_t stream;
  OK(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

static void copy_int(int *to, const int *from, cudaStream_t stream) {
  OK(cudaMemcpyAsync(to, from, sizeof *to, cudaMemcpyDefault, stream));
}

static cudaEvent_t record(cudaStream_t stream) {
  cudaEvent_t event;
  OK(cudaEventCreate(&event));
  OK(cudaEventRecord(event, stream));
  return event;
}

// The stream runs nothing more until `resume` is called on the result.
static int *pause_stream(cudaStream_t stream) {
  int *flag = pinned_int(0);
  OK(cuStreamWaitValue32(stream, (CUdeviceptr)flag, 1, CU_STREAM_WAIT_VALUE_GEQ));
  return flag;
}

static void resume(int *flag) { __atomic_store_n(flag, 1, __ATOMIC_RELEASE); }

static void *sleep_and_resume(void *flag) {
  usleep(20000);
  resume(flag);
  return NULL;
}

// For a call that is expected to block. The flag is set when it returns only if it did.
static int *pause_briefly(cudaStream_t stream) {
  pthread_t thread;
  int *flag = pause_stream(stream);
  OK(pthread_create(&thread, NULL, sleep_and_resume, flag));
  OK(pthread_detach(thread));
  return flag;
}

static int is_stuck(cudaStream_t stream) {
  return cudaEventQuery(record(stream)) == cudaErrorNotReady;
}

static void default_streams(void) {
  cudaStream_t blocking = new_stream(0), other = new_stream(0);
  cudaStream_t independent = new_stream(cudaStreamNonBlocking);
  int *flag = pause_stream(NULL);
  EXPECT(is_stuck(blocking) && is_stuck(cudaStreamPerThread) && !is_stuck(independent));
  resume(flag);
  OK(cudaDeviceSynchronize());

  flag = pause_stream(blocking);
  EXPECT(!is_stuck(other) && !is_stuck(cudaStreamPerThread));
  EXPECT(cudaStreamQuery(NULL) == cudaErrorNotReady);
  EXPECT(is_stuck(cudaStreamLegacy) && is_stuck(other));
  OK(cudaSetDevice(1));
  EXPECT(!is_stuck(NULL));
  OK(cudaSetDevice(0));
  resume(flag);
  OK(cudaDeviceSynchronize());

  pause_stream(independent);
  EXPECT(!is_stuck(NULL));
  flag = pause_briefly(blocking);
  OK(cudaStreamSynchronize(NULL));
  EXPECT(*flag);
}

static void events(void) {
  cudaStream_t first = new_stream(cudaStreamNonBlocking),
               second = new_stream(cudaStreamNonBlocking);
  cudaEvent_t event;
  OK(cudaEventCreate(&event));
  OK(cudaEventQuery(event));
  OK(cudaStreamWaitEvent(second, event, 0));
  EXPECT(!is_stuck(second));

  int *flag = pause_stream(first);
  OK(cudaEventRecord(event, first));
  OK(cudaStreamWaitEvent(second, event, 0));
  OK(cudaEventRecord(event, NULL));
  OK(cudaEventQuery(event));
  EXPECT(is_stuck(second));
  resume(flag);
  OK(cudaStreamSynchronize(second));

  OK(cudaSetDevice(1));
  EXPECT(cudaEventRecord(event, NULL) == cudaErrorInvalidResourceHandle);
  EXPECT(cudaGetLastError() == cudaErrorInvalidResourceHandle && cudaGetLastError() == cudaSuccess);
  // More than are kept for detecting stale handles.
  for (int i = 0; i < 200000; i++) OK(cudaEventDestroy(record(NULL)));
}

static void host_copies(void) {
  cudaStream_t stream = new_stream(cudaStreamNonBlocking);
  int pageable = 1, *pinned = pinned_int(1), *staged = device_int(0), *direct = device_int(0);
  int *flag = pause_stream(stream);
  copy_int(staged, &pageable, stream);
  copy_int(direct, pinned, stream);
  pageable = *pinned = 2;
  EXPECT(read_int(staged) == 0);
  resume(flag);
  OK(cudaStreamSynchronize(stream));
  EXPECT(read_int(staged) == 1 && read_int(direct) == 2);

  flag = pause_stream(stream);
  copy_int(pinned, staged, stream);
  EXPECT(*pinned == 2);
  resume(flag);
  flag = pause_briefly(stream);
  copy_int(&pageable, staged, stream);
  EXPECT(*flag && pageable == 1 && *pinned == 1);

  OK(cudaHostRegister(&pageable, sizeof pageable, 0));
  EXPECT(cudaHostRegister(&pageable, 1, 0) == cudaErrorHostMemoryAlreadyRegistered);
  flag = pause_stream(stream);
  copy_int(&pageable, direct, stream);
  EXPECT(pageable == 1);
  resume(flag);
  OK(cudaHostUnregister(&pageable));
  EXPECT(pageable == 2);

  char rows[3][4] = {"ab.", "cd.", "ef."}, packed[7] = "", *on_device;
  OK(cudaMalloc((void **)&on_device, 6));
  OK(cudaMemcpy2D(on_device, 2, rows, 4, 2, 3, cudaMemcpyDefault));
  OK(cudaMemcpy(packed, on_device, 6, cudaMemcpyDefault));
  EXPECT(!strcmp(packed, "abcdef"));
  EXPECT(cudaMemcpy(packed, on_device, 7, cudaMemcpyDefault) == cudaErrorInvalidValue);
}

static void device_copies(void) {
  int *source = device_int(5), *target = device_int(0);
  int *flag = pause_stream(NULL);
  OK(cudaMemcpy(target, source, sizeof(int), cudaMemcpyDefault));
  OK(cudaMemset(source, 0, sizeof(int)));
  resume(flag);
  EXPECT(read_int(target) == 5 && read_int(source) == 0);

  OK(cudaSetDevice(1));
  int *remote = device_int(0);
  cudaStream_t busy = new_stream(cudaStreamNonBlocking), later = new_stream(cudaStreamNonBlocking);
  flag = pause_stream(busy);
  OK(cudaMemcpyPeerAsync(remote, 1, source, 0, sizeof(int), later));
  EXPECT(!is_stuck(later));
  OK(cudaMemcpyPeer(remote, 1, target, 0, sizeof(int)));
  EXPECT(is_stuck(later));
  OK(cudaSetDevice(0));
  EXPECT(is_stuck(new_stream(cudaStreamNonBlocking)));
  resume(flag);
  EXPECT(read_int(remote) == 5);
}

static void capacity(void) {
  struct cudaDeviceProp properties;
  OK(cudaGetDeviceProperties(&properties, 1));
  EXPECT(properties.totalGlobalMem == 64 * MIB && properties.major == 8 &&
         properties.pciBusID == 2);
  EXPECT(properties.multiProcessorCount == 108 && properties.maxGridSize[1] == 65535);
  EXPECT(cudaSetDevice(2) == cudaErrorInvalidDevice);

  void *first, *second;
  size_t available, total;
  OK(cudaMalloc(&first, 40 * MIB));
  OK(cudaMemGetInfo(&available, &total));
  EXPECT(available == 24 * MIB && total == 64 * MIB);
  EXPECT(cudaMalloc(&second, 40 * MIB) == cudaErrorMemoryAllocation);
  OK(cudaMallocHost(&second, 40 * MIB));
  OK(cudaSetDevice(1));
  OK(cudaMalloc(&second, 40 * MIB));
  OK(cudaSetDevice(0));

  int *flag = pause_briefly(new_stream(cudaStreamNonBlocking));
  OK(cudaFree(first));
  EXPECT(*flag);
  EXPECT(cudaFree(first) == cudaErrorInvalidValue);
  OK(cudaMallocAsync(&first, 40 * MIB, NULL));
  pause_briefly(NULL);
  OK(cudaFreeAsync(first, NULL));
  OK(cudaMallocAsync(&first, 40 * MIB, NULL));
}

static void virtual_memory(void) {
  OK(cudaSetDevice(0));
  CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                    .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  CUmemGenericAllocationHandle memory, more;
  CUdeviceptr base;
  OK(cuMemAddressReserve(&base, 1024 * MIB, 0, 0, 0));
  OK(cuMemCreate(&memory, 40 * MIB, &properties, 0));
  OK(cuMemMap(base, 40 * MIB, 0, memory, 0));
  OK(cuMemMap(base + 512 * MIB, 40 * MIB, 0, memory, 0));
  OK(cuMemRelease(memory));
  OK(cuMemsetD32(base, 7, 1));
  EXPECT(read_int((int *)(base + 512 * MIB)) == 7);
  OK(cuMemUnmap(base, 40 * MIB));
  EXPECT(cuMemCreate(&more, 40 * MIB, &properties, 0) == CUDA_ERROR_OUT_OF_MEMORY);
  OK(cuMemUnmap(base + 512 * MIB, 40 * MIB));
  OK(cuMemCreate(&more, 40 * MIB, &properties, 0));
  OK(cuMemAddressFree(base, 1024 * MIB));
}

static void graphs(void) {
  cudaStream_t origin = new_stream(cudaStreamNonBlocking), side = new_stream(cudaStreamNonBlocking);
  int *source = device_int(3), *early = device_int(0), *late = device_int(0);
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  OK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
  OK(cudaStreamWaitEvent(side, record(origin), 0));
  int *flag = pause_stream(origin);
  copy_int(late, source, origin);
  copy_int(early, source, side);
  OK(cudaStreamWaitEvent(origin, record(side), 0));
  enum cudaStreamCaptureStatus status;
  OK(cudaStreamIsCapturing(side, &status));
  EXPECT(status == cudaStreamCaptureStatusActive);
  OK(cudaStreamEndCapture(origin, &graph));
  OK(cudaGraphInstantiate(&executable, graph, 0));
  OK(cudaGraphDestroy(graph));
  EXPECT(read_int(early) == 0);

  // The side branch overtakes the one that was captured before it.
  OK(cudaGraphLaunch(executable, origin));
  EXPECT(read_int(early) == 3 && read_int(late) == 0);
  // A second launch waits for the first, though its stream does not.
  OK(cudaMemset(early, 0, sizeof(int)));
  OK(cudaGraphLaunch(executable, side));
  EXPECT(read_int(early) == 0);
  resume(flag);
  OK(cudaStreamSynchronize(side));
  EXPECT(read_int(early) == 3 && read_int(late) == 3);
}

static void capture_errors(void) {
  cudaStream_t origin = new_stream(cudaStreamNonBlocking), side = new_stream(cudaStreamNonBlocking);
  int *word = device_int(0);
  cudaGraph_t graph;
  EXPECT(cudaStreamBeginCapture(NULL, cudaStreamCaptureModeGlobal) ==
         cudaErrorStreamCaptureUnsupported);

  OK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
  OK(cudaStreamWaitEvent(side, record(origin), 0));
  OK(cudaMemsetAsync(word, 1, sizeof *word, side));
  EXPECT(cudaStreamEndCapture(origin, &graph) == cudaErrorStreamCaptureUnjoined);

  OK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
  EXPECT(cudaStreamSynchronize(origin) == cudaErrorStreamCaptureUnsupported);
  EXPECT(cudaStreamEndCapture(origin, &graph) == cudaErrorStreamCaptureInvalidated && !graph);
  EXPECT(read_int(word) == 0);
}

static void try_to_call_cuda(void *result) { *(cudaError_t *)result = cudaDeviceSynchronize(); }

static void host_functions(void) {
  cudaError_t result = cudaSuccess;
  int *flag = pause_stream(NULL);
  OK(cudaLaunchHostFunc(NULL, try_to_call_cuda, &result));
  EXPECT(is_stuck(NULL) && result == cudaSuccess);
  resume(flag);
  OK(cudaStreamSynchronize(NULL));
  EXPECT(result == cudaErrorNotPermitted);
}

static void visible_devices(void) {
  int count;
  char bus[16];
  setenv("CUDA_VISIBLE_DEVICES", "1,7,0", 1);
  OK(cudaGetDeviceCount(&count));
  OK(cudaDeviceGetPCIBusId(bus, sizeof bus, 0));
  EXPECT(count == 1 && !strcmp(bus, "0000:02:00.0"));
}

static void first_launch(void) {
  dim3 one = {1, 1, 1}, none = {0, 1, 1};
  CUcontext context;
  EXPECT(cudaLaunchKernel(first_launch, none, one, NULL, 0, NULL) == cudaErrorInvalidConfiguration);
  OK(cudaLaunchKernel(first_launch, one, one, NULL, 0, NULL));
  OK(cuCtxGetCurrent(&context));
  EXPECT(context);
}

// PyTorch 2.13 refuses to use the driver at all unless it finds these three functions.
static void address_ranges(void) {
  CUdeviceptr start, word = (CUdeviceptr)device_int(0), base;
  size_t bytes;
  OK(cuMemGetAddressRange(&start, &bytes, word + 1));
  EXPECT(start == word && bytes == sizeof(int));

  CUmemAllocationProp found, properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                           .location = {CU_MEM_LOCATION_TYPE_DEVICE, 1}};
  CUmemGenericAllocationHandle memory, retained;
  OK(cuMemAddressReserve(&base, 8 * MIB, 0, 0, 0));
  OK(cuMemCreate(&memory, 2 * MIB, &properties, 0));
  OK(cuMemMap(base + 2 * MIB, 2 * MIB, 0, memory, 0));
  OK(cuMemGetAddressRange(&start, &bytes, base + 3 * MIB));
  EXPECT(start == base + 2 * MIB && bytes == 2 * MIB);
  EXPECT(cuMemGetAddressRange(&start, &bytes, base + 4 * MIB) == CUDA_ERROR_NOT_FOUND);

  EXPECT(cuMemRetainAllocationHandle(&retained, (void *)word) == CUDA_ERROR_INVALID_VALUE);
  OK(cuMemRetainAllocationHandle(&retained, (void *)(base + 3 * MIB)));
  OK(cuMemRelease(memory));
  OK(cuMemUnmap(base + 2 * MIB, 2 * MIB));
  OK(cuMemGetAllocationPropertiesFromHandle(&found, retained));
  EXPECT(retained == memory && found.type == properties.type && found.location.id == 1);
  OK(cuMemRelease(retained));
}

static void graph_allocations(void) {
  cudaStream_t stream = new_stream(cudaStreamNonBlocking);
  int *output, *temporary;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  OK(cudaMallocAsync((void **)&output, sizeof(int), stream));
  OK(cudaMallocAsync((void **)&temporary, sizeof(int), stream));
  OK(cudaMemsetAsync(temporary, 0xFF, sizeof(int), stream));
  copy_int(output, temporary, stream);
  OK(cudaFreeAsync(temporary, stream));
  OK(cudaStreamEndCapture(stream, &graph));
  OK(cudaGraphInstantiate(&executable, graph, 0));
  OK(cudaGraphDestroy(graph));

  // Each launch allocates the output anew, so its address must go to nothing else meanwhile.
  OK(cudaGraphLaunch(executable, stream));
  OK(cudaFreeAsync(output, stream));
  int *other = device_int(7);
  OK(cudaGraphLaunch(executable, stream));
  OK(cudaGraphExecDestroy(executable));
  OK(cudaStreamSynchronize(stream));
  EXPECT(read_int(other) == 7 && read_int(output) == -1);

  size_t available, total;
  OK(cudaFree(other));
  OK(cudaFree(output));
  OK(cudaMemGetInfo(&available, &total));
  EXPECT(available == total);
}

static void increment(void *count) { ++*(int *)count; }

// CUDA promises a forked child nothing, but it must not hang, or repeat its parent's work.
static void forked_child(void) {
  int calls = 0, status;
  OK(cudaLaunchHostFunc(NULL, increment, &calls));
  OK(cudaDeviceSynchronize());
  cudaEvent_t event = record(NULL);
  int *flag = pause_stream(NULL);
  OK(cudaLaunchHostFunc(NULL, increment, &calls));
  if (fork() == 0) {
    resume(flag);
    EXPECT(cudaEventRecord(event, NULL) == cudaErrorLaunchFailure);
    OK(cudaSetDevice(1));
    OK(cudaLaunchHostFunc(NULL, increment, &calls));
    OK(cudaDeviceSynchronize());
    _exit(calls);
  }
  EXPECT(wait(&status) > 0 && WIFEXITED(status) && WEXITSTATUS(status) == 2);
}

#define RULE(function) {#function, function}

int main(int count, char **arguments) {
  static const struct {
    const char *name;
    void (*check)(void);
  } rules[] = {
      RULE(default_streams),   RULE(events),          RULE(host_copies),  RULE(device_copies),
      RULE(capacity),          RULE(virtual_memory),  RULE(graphs),       RULE(capture_errors),
      RULE(host_functions),    RULE(visible_devices), RULE(first_launch), RULE(address_ranges),
      RULE(graph_allocations), RULE(forked_child)};
  for (size_t i = 0; i < sizeof rules / sizeof *rules; i++) {
    if (count < 2) {
      puts(rules[i].name);
    } else if (!strcmp(arguments[1], rules[i].name)) {
      rules[i].check();
      puts("holds");
    }
  }
}
