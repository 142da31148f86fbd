#include "operation.h"

#include <stdio.h>

#include "reduction.h"

static const Pattern patterns[] = {
    [ALL_REDUCE] = {"ncclAllReduce", .reduces = true},
    [REDUCE] = {"ncclReduce", .only_root_receives = true, .reduces = true},
    [REDUCE_SCATTER] = {"ncclReduceScatter", .scatters = true, .reduces = true},
    [BROADCAST] = {"ncclBroadcast", .only_root_sends = true},
    [ALL_GATHER] = {.name = "ncclAllGather"},
    [GATHER] = {"ncclGather", .only_root_receives = true},
    [SCATTER] = {"ncclScatter", .only_root_sends = true, .scatters = true},
    [ALL_TO_ALL] = {"ncclAlltoAll", .scatters = true},
    [SEND] = {.name = "ncclSend"},
    [RECEIVE] = {.name = "ncclRecv"},
};

const Pattern *nccl_pattern(OperationKind kind) { return &patterns[kind]; }

bool nccl_is_collective(OperationKind kind) { return kind != SEND && kind != RECEIVE; }

bool nccl_has_input(const Signature *signature, int rank) {
  if (patterns[signature->kind].only_root_sends) return rank == signature->root;
  return signature->kind != RECEIVE;
}

bool nccl_has_output(const Signature *signature, int rank) {
  if (patterns[signature->kind].only_root_receives) return rank == signature->root;
  return signature->kind != SEND;
}

CallText nccl_describe(const Signature *signature) {
  const Pattern *pattern = &patterns[signature->kind];
  char op[16] = "", root[24] = "";
  if (pattern->reduces) snprintf(op, sizeof op, ", %s", nccl_reduction_name(signature->op));
  if (pattern->only_root_sends || pattern->only_root_receives) {
    snprintf(root, sizeof root, ", root %d", signature->root);
  } else if (!nccl_is_collective(signature->kind)) {
    snprintf(root, sizeof root, ", peer %d", signature->root);
  }
  CallText call;
  snprintf(call.text, sizeof call.text, "%s(%zu %s%s%s)", pattern->name, signature->count,
           nccl_type_name(signature->type), op, root);
  return call;
}
