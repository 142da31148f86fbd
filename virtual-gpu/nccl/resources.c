// Memory, registrations and reductions that a program creates.
#include <string.h>

#include "communicator.h"
#include "reduction.h"

EXPORT ncclResult_t ncclMemAlloc(void **ptr, size_t size) {
  NCCL_REQUIRE_POINTER(ptr);
  NCCL_TRY_CUDA(cudaMalloc(ptr, size));
  return ncclSuccess;
}

EXPORT ncclResult_t ncclMemFree(void *ptr) {
  NCCL_TRY_CUDA(cudaFree(ptr));
  return ncclSuccess;
}

// Registering a buffer changes only the speed of a real collective, so there is nothing to record.

EXPORT ncclResult_t ncclCommRegister(const ncclComm_t comm, void *buff, size_t size,
                                     void **handle) {
  (void)size;
  NCCL_TRY(communicator_check(comm, __func__));
  NCCL_REQUIRE_POINTER(handle);
  *handle = buff;
  return ncclSuccess;
}

EXPORT ncclResult_t ncclCommDeregister(const ncclComm_t comm, void *handle) {
  (void)handle;
  return communicator_check(comm, __func__);
}

EXPORT ncclResult_t ncclCommWindowRegister(ncclComm_t comm, void *buff, size_t size,
                                           ncclWindow_t *win, int winFlags) {
  (void)size, (void)winFlags;
  NCCL_TRY(communicator_check(comm, __func__));
  NCCL_REQUIRE_POINTER(win);
  *win = buff;
  return ncclSuccess;
}

EXPORT ncclResult_t ncclCommWindowDeregister(ncclComm_t comm, ncclWindow_t win) {
  (void)win;
  return communicator_check(comm, __func__);
}

Factor *communicator_factor(ncclComm_t comm, ncclRedOp_t op) {
  size_t index = (size_t)op - ncclNumOps;
  if (index >= comm->factor_count || comm->factors[index].place == NO_FACTOR) return NULL;
  return &comm->factors[index];
}

EXPORT ncclResult_t ncclRedOpCreatePreMulSum(ncclRedOp_t *op, void *scalar, ncclDataType_t datatype,
                                             ncclScalarResidence_t residence, ncclComm_t comm) {
  NCCL_TRY(communicator_check(comm, __func__));
  NCCL_REQUIRE_POINTER(op);
  NCCL_REQUIRE_POINTER(scalar);
  NCCL_REQUIRE((unsigned)datatype < ncclNumTypes, "%s: %d is no data type", __func__, datatype);
  Factor factor = {DEVICE_FACTOR, datatype, .address = scalar};
  if (residence == ncclScalarHostImmediate) {
    factor.place = IMMEDIATE_FACTOR;
    memcpy(factor.immediate, scalar, nccl_type_bytes(datatype));
  }
  size_t index = 0;
  while (index < comm->factor_count && comm->factors[index].place != NO_FACTOR) index++;
  if (index == comm->factor_count) {
    comm->factors = nccl_reallocate(comm->factors, ++comm->factor_count, sizeof factor);
  }
  comm->factors[index] = factor;
  *op = (ncclRedOp_t)(ncclNumOps + index);
  return ncclSuccess;
}

EXPORT ncclResult_t ncclRedOpDestroy(ncclRedOp_t op, ncclComm_t comm) {
  NCCL_TRY(communicator_check(comm, __func__));
  Factor *factor = communicator_factor(comm, op);
  NCCL_REQUIRE(factor, "%s: %d is no PreMulSum of this communicator", __func__, op);
  factor->place = NO_FACTOR;
  return ncclSuccess;
}
