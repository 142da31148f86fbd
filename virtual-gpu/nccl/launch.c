// Turns a group into tasks, and orders them with events as NCCL orders its kernels. The order is
// then part of the device's model, so that every schedule keeps it.
#include "launch.h"

#include <stdlib.h>

// Operations that become one task. Those of one communicator are adjacent.
typedef struct {
  Operation *operations;
  size_t count;
} Launch;

static bool is_first_of_communicator(const Launch *launch, size_t i) {
  return i == 0 || launch->operations[i].comm != launch->operations[i - 1].comm;
}

static Status read_capture_id(const Stream *stream, uint64_t *id) {
  TRY(check_handle(stream, STREAM));
  *id = stream->capture ? stream->capture->id : 0;
  return OK;
}

// The public function for this differs between releases of CUDA.
static cudaError_t find_capture(cudaStream_t stream, uint64_t *id) {
  RUNTIME_API(NEEDS_CONTEXT, read_capture_id(stream_of(stream), id));
}

// Makes `waiter` follow `stream`.
static ncclResult_t order_streams(cudaStream_t waiter, cudaStream_t stream) {
  if (waiter == stream) return ncclSuccess;
  cudaEvent_t event;
  NCCL_TRY_CUDA(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  cudaError_t code = cudaEventRecordWithFlags(event, stream, 0);
  if (code == cudaSuccess) code = cudaStreamWaitEvent(waiter, event, 0);
  cudaEventDestroy(event);
  return code == cudaSuccess ? ncclSuccess : nccl_cuda_error("joining a group's streams", code);
}

// `capture` is the id of the stream's capture, or 0. An external event orders a graph's replays
// with the launches outside it.
static ncclResult_t follow_last_launch(ncclComm_t comm, cudaStream_t stream, uint64_t capture) {
  if (capture && capture == comm->last_capture) {
    NCCL_TRY_CUDA(cudaStreamWaitEvent(stream, comm->last_captured_launch, 0));
  } else {
    unsigned flags = capture ? cudaEventWaitExternal : 0;
    NCCL_TRY_CUDA(cudaStreamWaitEvent(stream, comm->last_launch, flags));
  }
  return ncclSuccess;
}

static ncclResult_t record_launch(ncclComm_t comm, cudaStream_t stream, uint64_t capture) {
  unsigned flags = capture ? cudaEventRecordExternal : 0;
  NCCL_TRY_CUDA(cudaEventRecordWithFlags(comm->last_launch, stream, flags));
  if (capture) {
    NCCL_TRY_CUDA(cudaEventRecordWithFlags(comm->last_captured_launch, stream, 0));
    comm->last_capture = capture;
  }
  return ncclSuccess;
}

// The task goes on the first operation's stream. The other streams wait for it, and it for them.
static ncclResult_t enqueue_launch(void *argument) {
  const Launch *launch = argument;
  const Operation *operations = launch->operations;
  cudaStream_t stream = operations->stream;
  uint64_t capture = 0;
  NCCL_TRY_CUDA(find_capture(stream, &capture));
  for (size_t i = 0; i < launch->count; i++) {
    NCCL_TRY(order_streams(stream, operations[i].stream));
    if (is_first_of_communicator(launch, i)) {
      NCCL_TRY(follow_last_launch(operations[i].comm, stream, capture));
    }
  }
  NCCL_TRY_CUDA(
      enqueue_task(stream, operations->comm->device, new_launch_task(operations, launch->count)));
  for (size_t i = 0; i < launch->count; i++) {
    if (is_first_of_communicator(launch, i)) {
      NCCL_TRY(record_launch(operations[i].comm, stream, capture));
    }
    NCCL_TRY(order_streams(operations[i].stream, stream));
  }
  return ncclSuccess;
}

static bool share_stream(const Operation *a, const Operation *b) {
  return a->stream == b->stream && a->comm->device == b->comm->device;
}

// Adds the operations of one communicator to the launch.
static void take_communicator(Launch *launch, ncclComm_t comm, const Operation *operations,
                              bool *is_taken, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (operations[i].comm != comm) continue;
    launch->operations[launch->count++] = operations[i];
    is_taken[i] = true;
  }
}

// Operations that share a communicator or a stream become one task, since one that was queued
// behind another could not progress together with it.
ncclResult_t launch_operations(const Operation *operations, size_t count) {
  if (count == 0) return ncclSuccess;
  bool *is_taken = nccl_allocate(count, sizeof *is_taken);
  Launch launch = {nccl_allocate(count, sizeof *operations), 0};
  ncclResult_t result = ncclSuccess;
  for (size_t first = 0; first < count && result == ncclSuccess; first++) {
    if (is_taken[first]) continue;
    launch.count = 0;
    take_communicator(&launch, operations[first].comm, operations, is_taken, count);
    for (size_t taken = 0; taken < launch.count; taken++) {
      for (size_t i = first; i < count; i++) {
        if (is_taken[i] || !share_stream(&operations[i], &launch.operations[taken])) continue;
        take_communicator(&launch, operations[i].comm, operations, is_taken, count);
      }
    }
    result = nccl_on_device(operations[first].comm->device, enqueue_launch, &launch);
  }
  free(launch.operations);
  free(is_taken);
  return result;
}
