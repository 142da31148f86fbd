// Prints what four things cost the host from C, in nanoseconds, a line each: a launch, a
// stream-ordered allocation with its free, a graph's replay, and a replay with an event after it.
//   cuda_peer PTX BATCHES BATCH REPLAY_BATCH GRAPH_LAUNCHES
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define CHECK(call) check(call, #call)

static CUstream stream;
static CUfunction function;
static CUgraphExec replayable;
static CUevent event;
static CUdeviceptr buffers[3];

static void check(CUresult status, const char *call) {
  if (status != CUDA_SUCCESS) {
    fprintf(stderr, "%s failed with %d\n", call, status);
    exit(1);
  }
}

static void launch(void) {
  void *parameters[] = {&buffers[0], &buffers[1], &buffers[2]};
  CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, parameters, NULL));
}

static void allocate(void) {
  CUdeviceptr temporary;
  CHECK(cuMemAllocAsync(&temporary, 4096, stream));
  CHECK(cuMemFreeAsync(temporary, stream));
}

static void replay(void) { CHECK(cuGraphLaunch(replayable, stream)); }

static void replay_and_record(void) {
  replay();
  CHECK(cuEventRecord(event, stream));
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// The median of the later half of the batches. The wait after each is not counted.
static void measure(int batches, int batch, void (*call)(void)) {
  double times[batches];
  for (int i = 0; i < batches; i++) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int j = 0; j < batch; j++) call();
    clock_gettime(CLOCK_MONOTONIC, &end);
    times[i] =
        (1e9 * (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec)) / batch;
    CHECK(cuStreamSynchronize(stream));
  }
  int later = batches - batches / 2;
  qsort(times + batches / 2, (size_t)later, sizeof *times, ascending);
  printf("%f\n", times[batches / 2 + later / 2]);
}

int main(int count, char **arguments) {
  if (count != 6) return 2;
  int batches = atoi(arguments[2]), batch = atoi(arguments[3]), replay_batch = atoi(arguments[4]);
  CUdevice device;
  CUcontext context;
  CUmodule module;
  CUgraph graph;
  CUdeviceptr resident;
  CHECK(cuInit(0));
  CHECK(cuDeviceGet(&device, 0));
  CHECK(cuDevicePrimaryCtxRetain(&context, device));
  CHECK(cuCtxSetCurrent(context));
  CHECK(cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, 0));
  CHECK(cuEventCreate(&event, CU_EVENT_DEFAULT));
  CHECK(cuModuleLoadDataEx(&module, arguments[1], 0, NULL, NULL));
  CHECK(cuModuleGetFunction(&function, module, "nothing"));
  for (int i = 0; i < 3; i++) CHECK(cuMemAlloc(&buffers[i], sizeof(float)));
  // A live allocation keeps the pool from releasing its memory at each sync.
  CHECK(cuMemAllocAsync(&resident, 4096, stream));
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
  for (int i = atoi(arguments[5]); i > 0; i--) launch();
  CHECK(cuStreamEndCapture(stream, &graph));
  CHECK(cuGraphInstantiate(&replayable, graph, 0));

  measure(batches, batch, launch);
  measure(batches, batch, allocate);
  measure(batches, replay_batch, replay);
  measure(batches, replay_batch, replay_and_record);
  return 0;
}
