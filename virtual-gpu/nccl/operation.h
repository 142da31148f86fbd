// One rank's part in a collective, a send or a receive.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "api.h"

typedef enum {
  ALL_REDUCE,
  REDUCE,
  REDUCE_SCATTER,
  BROADCAST,
  ALL_GATHER,
  GATHER,
  SCATTER,
  ALL_TO_ALL,
  SEND,
  RECEIVE,
} OperationKind;

// How a kind of operation moves blocks of `count` elements.
typedef struct {
  const char *name;
  bool only_root_sends, only_root_receives;
  // The input has a block for each rank, and not one for all.
  bool scatters;
  // The blocks that a rank receives are reduced into one, and not laid side by side.
  bool reduces;
} Pattern;

// What the ranks must agree on. A field that does not apply to the kind is 0.
typedef struct {
  OperationKind kind;
  ncclDataType_t type;
  ncclRedOp_t op;
  // The root of a collective, or the peer of a send or a receive.
  int root;
  size_t count;
} Signature;

// The factor of a PreMulSum reduction.
typedef struct {
  enum { NO_FACTOR, IMMEDIATE_FACTOR, DEVICE_FACTOR } place;
  ncclDataType_t type;
  union {
    char immediate[8];
    const void *address;
  };
} Factor;

// How far one run of an operation has got. Each replay of a graph starts from all zeros.
typedef struct {
  size_t elements_done;
  // A chunk is in shared memory, and awaits the other ranks.
  bool chunk_posted;
  bool finished;
} Cursor;

typedef struct {
  Signature signature;
  ncclComm_t comm;
  cudaStream_t stream;
  const char *input;
  char *output;
  Factor factor;
  Cursor cursor;
} Operation;

const Pattern *nccl_pattern(OperationKind kind);
bool nccl_is_collective(OperationKind kind);
bool nccl_has_input(const Signature *signature, int rank);
bool nccl_has_output(const Signature *signature, int rank);

// A call as a message shows it, such as "ncclReduce(8 float32, sum, root 0)".
typedef struct {
  char text[96];
} CallText;

CallText nccl_describe(const Signature *signature);
