#pragma once

#include <pthread.h>

#include "clique.h"

// One rank's handle on a clique. It is never freed, because a graph or another thread may still
// hold it after it has been destroyed.
struct ncclComm {
  uint64_t magic;
  CliqueId id;
  int rank, size, device;
  // A shrink may abort the operations and leave the handle valid, so this is apart from
  // `membership`.
  atomic_bool is_closed;

  // Guards the next three fields. It is never held during a CUDA call, which may run a task.
  pthread_mutex_t lock;
  Membership membership;
  // Null once the rank has left.
  Clique *clique;
  // The batch of operations that has started and not finished.
  const Operation *running;

  // NCCL lets only one thread at a time issue calls on a communicator, so the rest needs no lock.
  cudaEvent_t last_launch, last_captured_launch;
  uint64_t last_capture;
  // Indexed by a PreMulSum's handle, less ncclNumOps.
  Factor *factors;
  size_t factor_count;
  uint64_t splits_issued, splits_decided;
  // For each earlier shrink, a digest of the ranks that it excluded.
  CliqueId *shrinks;
  size_t shrink_count;
};

// Takes over a reference to a clique in which every rank has joined.
ncclResult_t communicator_create(Clique *clique, int rank, int device, ncclComm_t *result);
// Fails unless the handle is a communicator that is open.
ncclResult_t communicator_check(ncclComm_t comm, const char *function);
// The pending operations end at their next turn, with their outputs unfinished.
void communicator_leave(ncclComm_t comm, Membership how);
// Returns the clique's failure, if any.
ncclResult_t communicator_failure(ncclComm_t comm);
// Gives a PreMulSum's factor, or null if `op` is not one of this communicator's.
Factor *communicator_factor(ncclComm_t comm, ncclRedOp_t op);

// Calls `action` with `device` as the thread's current device.
ncclResult_t nccl_on_device(int device, ncclResult_t (*action)(void *), void *argument);
