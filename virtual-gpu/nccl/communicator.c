// A communicator's state, its queries and its end.
#include "communicator.h"

#include <stdlib.h>

#include "rendezvous.h"

static const uint64_t COMMUNICATOR_MAGIC = 0x776569726e63636c;

ncclResult_t nccl_on_device(int device, ncclResult_t (*action)(void *), void *argument) {
  int previous;
  NCCL_TRY_CUDA(cudaGetDevice(&previous));
  if (previous == device) return action(argument);
  NCCL_TRY_CUDA(cudaSetDevice(device));
  ncclResult_t result = action(argument);
  NCCL_TRY_CUDA(cudaSetDevice(previous));
  return result;
}

static ncclResult_t create_events(void *argument) {
  ncclComm_t comm = argument;
  NCCL_TRY_CUDA(cudaEventCreateWithFlags(&comm->last_launch, cudaEventDisableTiming));
  NCCL_TRY_CUDA(cudaEventCreateWithFlags(&comm->last_captured_launch, cudaEventDisableTiming));
  return ncclSuccess;
}

ncclResult_t communicator_create(Clique *clique, int rank, int device, ncclComm_t *result) {
  ncclComm_t comm = nccl_allocate(1, sizeof *comm);
  *comm = (struct ncclComm){.magic = COMMUNICATOR_MAGIC,
                            .id = clique->id,
                            .rank = rank,
                            .size = clique->segment->size,
                            .device = device,
                            .membership = JOINED,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .clique = clique};
  ncclResult_t created = nccl_on_device(device, create_events, comm);
  if (created == ncclSuccess) {
    *result = comm;
  } else {
    free(comm);
  }
  return created;
}

ncclResult_t communicator_check(ncclComm_t comm, const char *function) {
  NCCL_REQUIRE(comm, "%s: the communicator is null", function);
  NCCL_REQUIRE(comm->magic == COMMUNICATOR_MAGIC,
               "%s: the handle is not a communicator of the virtual GPU's NCCL", function);
  NCCL_REQUIRE(!comm->is_closed, "%s: the communicator has been destroyed or aborted", function);
  return ncclSuccess;
}

ncclResult_t communicator_failure(ncclComm_t comm) {
  pthread_mutex_lock(&comm->lock);
  ncclResult_t failure = comm->clique ? clique_failure(comm->clique) : ncclSuccess;
  pthread_mutex_unlock(&comm->lock);
  return failure;
}

void communicator_leave(ncclComm_t comm, Membership how) {
  pthread_mutex_lock(&comm->lock);
  Clique *clique = comm->clique;
  comm->clique = NULL;
  if (clique) comm->membership = how;
  pthread_mutex_unlock(&comm->lock);
  if (!clique) return;
  clique_leave(clique, comm->rank, how);
  rendezvous_release(clique);
}

static ncclResult_t await_launches(ncclComm_t comm) {
  NCCL_TRY(communicator_failure(comm));
  NCCL_TRY_CUDA(cudaEventSynchronize(comm->last_launch));
  return ncclSuccess;
}

EXPORT ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  if (!comm) return ncclSuccess;
  NCCL_TRY(communicator_check(comm, __func__));
  return await_launches(comm);
}

EXPORT ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  if (!comm) return ncclSuccess;
  NCCL_TRY(communicator_check(comm, __func__));
  ncclResult_t result = await_launches(comm);
  comm->is_closed = true;
  communicator_leave(comm, result == ncclSuccess ? DESTROYED : ABORTED);
  return result;
}

EXPORT ncclResult_t ncclCommAbort(ncclComm_t comm) {
  if (!comm) return ncclSuccess;
  NCCL_TRY(communicator_check(comm, __func__));
  comm->is_closed = true;
  communicator_leave(comm, ABORTED);
  return ncclSuccess;
}

EXPORT ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *asyncError) {
  NCCL_TRY(communicator_check(comm, __func__));
  NCCL_REQUIRE_POINTER(asyncError);
  *asyncError = communicator_failure(comm);
  return ncclSuccess;
}

EXPORT ncclResult_t ncclCommCount(const ncclComm_t comm, int *count) {
  NCCL_TRY(communicator_check(comm, __func__));
  NCCL_REQUIRE_POINTER(count);
  *count = comm->size;
  return ncclSuccess;
}

EXPORT ncclResult_t ncclCommUserRank(const ncclComm_t comm, int *rank) {
  NCCL_TRY(communicator_check(comm, __func__));
  NCCL_REQUIRE_POINTER(rank);
  *rank = comm->rank;
  return ncclSuccess;
}

EXPORT ncclResult_t ncclCommCuDevice(const ncclComm_t comm, int *device) {
  NCCL_TRY(communicator_check(comm, __func__));
  NCCL_REQUIRE_POINTER(device);
  *device = comm->device;
  return ncclSuccess;
}

EXPORT ncclResult_t ncclGetVersion(int *version) {
  NCCL_REQUIRE_POINTER(version);
  // 2.28.3 is the first release that has every function which works here.
  *version = 22803;
  return ncclSuccess;
}
