// Moves operations' data through a clique's segment. No function here blocks.
#pragma once

#include "clique.h"

// Advances the operations that one rank issued together, as far as the other ranks allow. Returns
// ncclSuccess when all have finished, ncclInProgress if some must wait, or the clique's failure.
// A rank must finish one such batch before it starts another.
ncclResult_t transfer_batch(Clique *clique, int rank, Operation *operations, size_t count);

typedef enum { BLOCKED, ADVANCED, FAILED } Advance;

// Each of these moves at most one chunk.
Advance advance_collective(Clique *clique, int rank, Operation *operation);
Advance advance_send(Clique *clique, int rank, Operation *operation);
Advance advance_receive(Clique *clique, int rank, Operation *operation);

// Fails the clique, because `rank` waits in `signature` for a peer that has gone.
Advance fail_for_departure(Clique *clique, int rank, const Signature *signature, int peer,
                           const char *departure);
// Fails the clique, because two ranks' calls contradict each other.
Advance fail_for_mismatch(Clique *clique, int rank, const Signature *signature, int peer,
                          const Signature *peer_signature);

static inline size_t next_chunk_elements(const Operation *operation, size_t capacity) {
  size_t left = operation->signature.count - operation->cursor.elements_done;
  return left < capacity ? left : capacity;
}

static inline void complete_chunk(Operation *operation, size_t elements) {
  size_t done = operation->cursor.elements_done + elements;
  operation->cursor = (Cursor){done, .finished = done == operation->signature.count};
}
