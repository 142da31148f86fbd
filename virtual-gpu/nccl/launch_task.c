// The task that stands for one of NCCL's kernels.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "clock.h"
#include "launch.h"
#include "transfer.h"

// A failed operation must not finish, or the program would go on with wrong numbers. NCCL leaves it
// pending until the program aborts the communicator. So does this task, but only for so long.
enum { SECONDS_TO_ABORT = 5 };

typedef struct {
  Task task;
  // When the task first saw a failure, or 0.
  time_t failed_at;
  size_t count;
  Operation operations[];
} LaunchTask;

static bool all_finished(const Operation *operations, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (!operations[i].cursor.finished) return false;
  }
  return true;
}

// After an abort the stream goes on, and the program may read the operation's results.
static void report_incomplete(const Operation *operation) {
  notify_weir("incomplete-collective", nccl_describe(&operation->signature).text);
}

// The caller holds the communicator's lock.
static ncclResult_t advance_batch(ncclComm_t comm, Operation *operations, size_t count) {
  if (all_finished(operations, count)) return ncclSuccess;
  if (comm->membership == ABORTED) {
    report_incomplete(operations);
    return ncclSuccess;
  }
  if (comm->membership == DESTROYED) {
    return nccl_error(ncclInvalidUsage,
                      "a graph replays %s after rank %d destroyed its communicator; destroy the "
                      "communicator last",
                      nccl_describe(&operations->signature).text, comm->rank);
  }
  if (comm->running && comm->running != operations) return ncclInProgress;
  ncclResult_t result = transfer_batch(comm->clique, comm->rank, operations, count);
  comm->running = result == ncclInProgress ? operations : NULL;
  return result;
}

// Returns whether the task is over.
static bool handle_failure(LaunchTask *launch, const Operation *batch) {
  ncclComm_t comm = batch->comm;
  time_t now = monotonic_seconds();
  if (!launch->failed_at) {
    launch->failed_at = now;
    fprintf(stderr, "weir: NCCL failed on rank %d: %s\n", comm->rank, nccl_last_error());
    report_incomplete(batch);
  }
  if (now - launch->failed_at < SECONDS_TO_ABORT) return false;
  fprintf(stderr,
          "weir: rank %d did not abort its failed communicator, so its CUDA calls now fail too\n",
          comm->rank);
  fail_device(comm->device);
  return true;
}

static bool run_launch(Task *task) {
  LaunchTask *launch = (LaunchTask *)task;
  Operation *end = launch->operations + launch->count;
  bool is_finished = true;
  for (Operation *batch = launch->operations, *next = batch; batch < end; batch = next) {
    ncclComm_t comm = batch->comm;
    while (next < end && next->comm == comm) next++;
    pthread_mutex_lock(&comm->lock);
    ncclResult_t result = advance_batch(comm, batch, next - batch);
    pthread_mutex_unlock(&comm->lock);
    if (result != ncclSuccess && result != ncclInProgress) return handle_failure(launch, batch);
    is_finished &= result == ncclSuccess;
  }
  for (size_t i = 0; is_finished && i < launch->count; i++)
    launch->operations[i].cursor = (Cursor){0};
  return is_finished;
}

static void destroy_launch(Task *task) { free(task); }

Task *new_launch_task(const Operation *operations, size_t count) {
  LaunchTask *launch = nccl_allocate(1, sizeof *launch + count * sizeof *operations);
  launch->task = (Task){.run = run_launch, .waits_for_peers = true, .destroy = destroy_launch};
  launch->count = count;
  memcpy(launch->operations, operations, count * sizeof *operations);
  return &launch->task;
}
