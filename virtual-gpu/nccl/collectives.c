// The functions that move data: they check their arguments, and add an operation to the group.
#include "group.h"
#include "reduction.h"

// Replaces a PreMulSum by a sum and its factor, since the program may destroy it after the call.
static ncclResult_t resolve_reduction(const char *function, Operation *operation) {
  Signature *signature = &operation->signature;
  if ((unsigned)signature->op < ncclNumOps) return ncclSuccess;
  const Factor *factor = communicator_factor(operation->comm, signature->op);
  NCCL_REQUIRE(factor, "%s: %d is no reduction of this communicator", function, signature->op);
  NCCL_REQUIRE(factor->type == signature->type, "%s: the PreMulSum is for %s, and the data is %s",
               function, nccl_type_name(factor->type), nccl_type_name(signature->type));
  operation->factor = *factor;
  signature->op = ncclSum;
  return ncclSuccess;
}

static ncclResult_t prepare_operation(Operation *operation) {
  const Signature *signature = &operation->signature;
  const char *function = nccl_pattern(signature->kind)->name;
  ncclComm_t comm = operation->comm;
  NCCL_TRY(communicator_check(comm, function));
  NCCL_TRY(communicator_failure(comm));
  NCCL_REQUIRE((unsigned)signature->type < ncclNumTypes, "%s: %d is no data type", function,
               signature->type);
  NCCL_REQUIRE(signature->root >= 0 && signature->root < comm->size,
               "%s: rank %d is not one of %d ranks", function, signature->root, comm->size);
  if (signature->count > 0) {
    NCCL_REQUIRE(operation->input || !nccl_has_input(signature, comm->rank),
                 "%s: the send buffer is null", function);
    NCCL_REQUIRE(operation->output || !nccl_has_output(signature, comm->rank),
                 "%s: the receive buffer is null", function);
  }
  return resolve_reduction(function, operation);
}

static ncclResult_t issue(Signature signature, const void *input, void *output, ncclComm_t comm,
                          cudaStream_t stream) {
  Operation operation = {signature, comm, stream, input, .output = output};
  return group_add_operation(prepare_operation(&operation), &operation);
}

EXPORT ncclResult_t ncclAllReduce(const void *sendbuff, void *recvbuff, size_t count,
                                  ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                                  cudaStream_t stream) {
  Signature signature = {ALL_REDUCE, datatype, op, .count = count};
  return issue(signature, sendbuff, recvbuff, comm, stream);
}

EXPORT ncclResult_t ncclReduce(const void *sendbuff, void *recvbuff, size_t count,
                               ncclDataType_t datatype, ncclRedOp_t op, int root, ncclComm_t comm,
                               cudaStream_t stream) {
  Signature signature = {REDUCE, datatype, op, .root = root, .count = count};
  return issue(signature, sendbuff, recvbuff, comm, stream);
}

EXPORT ncclResult_t ncclReduceScatter(const void *sendbuff, void *recvbuff, size_t recvcount,
                                      ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                                      cudaStream_t stream) {
  Signature signature = {REDUCE_SCATTER, datatype, op, .count = recvcount};
  return issue(signature, sendbuff, recvbuff, comm, stream);
}

EXPORT ncclResult_t ncclBroadcast(const void *sendbuff, void *recvbuff, size_t count,
                                  ncclDataType_t datatype, int root, ncclComm_t comm,
                                  cudaStream_t stream) {
  Signature signature = {BROADCAST, datatype, .root = root, .count = count};
  return issue(signature, sendbuff, recvbuff, comm, stream);
}

EXPORT ncclResult_t ncclBcast(void *buff, size_t count, ncclDataType_t datatype, int root,
                              ncclComm_t comm, cudaStream_t stream) {
  Signature signature = {BROADCAST, datatype, .root = root, .count = count};
  return issue(signature, buff, buff, comm, stream);
}

EXPORT ncclResult_t ncclAllGather(const void *sendbuff, void *recvbuff, size_t sendcount,
                                  ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream) {
  Signature signature = {ALL_GATHER, datatype, .count = sendcount};
  return issue(signature, sendbuff, recvbuff, comm, stream);
}

EXPORT ncclResult_t ncclGather(const void *sendbuff, void *recvbuff, size_t count,
                               ncclDataType_t datatype, int root, ncclComm_t comm,
                               cudaStream_t stream) {
  Signature signature = {GATHER, datatype, .root = root, .count = count};
  return issue(signature, sendbuff, recvbuff, comm, stream);
}

EXPORT ncclResult_t ncclScatter(const void *sendbuff, void *recvbuff, size_t count,
                                ncclDataType_t datatype, int root, ncclComm_t comm,
                                cudaStream_t stream) {
  Signature signature = {SCATTER, datatype, .root = root, .count = count};
  return issue(signature, sendbuff, recvbuff, comm, stream);
}

EXPORT ncclResult_t ncclAlltoAll(const void *sendbuff, void *recvbuff, size_t count,
                                 ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream) {
  Signature signature = {ALL_TO_ALL, datatype, .count = count};
  return issue(signature, sendbuff, recvbuff, comm, stream);
}

EXPORT ncclResult_t ncclSend(const void *sendbuff, size_t count, ncclDataType_t datatype, int peer,
                             ncclComm_t comm, cudaStream_t stream) {
  Signature signature = {SEND, datatype, .root = peer, .count = count};
  return issue(signature, sendbuff, NULL, comm, stream);
}

EXPORT ncclResult_t ncclRecv(void *recvbuff, size_t count, ncclDataType_t datatype, int peer,
                             ncclComm_t comm, cudaStream_t stream) {
  Signature signature = {RECEIVE, datatype, .root = peer, .count = count};
  return issue(signature, NULL, recvbuff, comm, stream);
}
