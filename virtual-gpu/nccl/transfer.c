#include "transfer.h"

#include <stdio.h>
#include <string.h>

Advance fail_for_departure(Clique *clique, int rank, const Signature *signature, int peer,
                           const char *departure) {
  clique_fail(clique, nccl_error(ncclRemoteError,
                                 "rank %d waits in %s for rank %d, which %s; look for an earlier "
                                 "error there, or for a call that it skipped",
                                 rank, nccl_describe(signature).text, peer, departure));
  return FAILED;
}

Advance fail_for_mismatch(Clique *clique, int rank, const Signature *signature, int peer,
                          const Signature *peer_signature) {
  if (peer < rank) return fail_for_mismatch(clique, peer, peer_signature, rank, signature);
  clique_fail(clique, nccl_error(ncclInvalidUsage,
                                 "rank %d called %s where rank %d called %s; the ranks must make "
                                 "matching calls in the same order",
                                 rank, nccl_describe(signature).text, peer,
                                 nccl_describe(peer_signature).text));
  return FAILED;
}

// Operations on one channel match their peers' in the order of issue, so only the first may run.
// Collectives have one channel, and each peer has one for each direction.
static int channel_of(const Signature *signature) {
  if (nccl_is_collective(signature->kind)) return 0;
  return 1 + 2 * signature->root + (signature->kind == RECEIVE);
}

static Advance advance_operation(Clique *clique, int rank, Operation *operation) {
  OperationKind kind = operation->signature.kind;
  if (kind == SEND) return advance_send(clique, rank, operation);
  if (kind == RECEIVE) return advance_receive(clique, rank, operation);
  return advance_collective(clique, rank, operation);
}

// Gives each channel a turn, and finds the first operation that is still unfinished.
static Advance advance_channels(Clique *clique, int rank, Operation *operations, size_t count,
                                const Operation **unfinished) {
  bool is_busy[1 + 2 * NCCL_MAX_RANKS];
  memset(is_busy, 0, 1 + 2 * clique->segment->size);
  Advance overall = BLOCKED;
  *unfinished = NULL;
  for (Operation *operation = operations; operation < operations + count; operation++) {
    int channel = channel_of(&operation->signature);
    if (operation->cursor.finished || is_busy[channel]) continue;
    Advance advance = advance_operation(clique, rank, operation);
    if (advance == FAILED) return FAILED;
    if (advance == ADVANCED) overall = ADVANCED;
    is_busy[channel] = !operation->cursor.finished;
    if (is_busy[channel] && !*unfinished) *unfinished = operation;
  }
  return overall;
}

// If every rank that has not left is stalled at the current epoch, none can ever go on.
static bool is_deadlocked(const Clique *clique, uint64_t epoch) {
  const Segment *segment = clique->segment;
  for (int rank = 0; rank < segment->size; rank++) {
    const Member *member = &segment->members[rank];
    if (member->membership == JOINED && member->stalled_at != epoch + 1) return false;
  }
  return segment->epoch == epoch;
}

static ncclResult_t fail_for_deadlock(Clique *clique) {
  enum { MOST_LISTED = 4 };
  char calls[MOST_LISTED * (sizeof(CallText) + 24)] = "";
  for (int rank = 0, listed = 0; rank < clique->segment->size && listed < MOST_LISTED; rank++) {
    const Member *member = &clique->segment->members[rank];
    if (member->membership != JOINED) continue;
    size_t used = strlen(calls);
    snprintf(calls + used, sizeof calls - used, "%srank %d in %s", listed++ ? ", " : "", rank,
             nccl_describe(&member->stalled_in).text);
  }
  return clique_fail(clique, nccl_error(ncclInvalidUsage,
                                        "deadlock: every rank waits for another (%s); reorder the "
                                        "calls, or group the sends and receives that must overlap",
                                        calls));
}

ncclResult_t transfer_batch(Clique *clique, int rank, Operation *operations, size_t count) {
  Segment *segment = clique->segment;
  for (;;) {
    NCCL_TRY(clique_failure(clique));
    uint64_t epoch = segment->epoch;
    const Operation *unfinished;
    Advance advance = advance_channels(clique, rank, operations, count, &unfinished);
    // Another rank may have claimed the failure, and still be writing it.
    if (advance == FAILED) return segment->failure ? clique_failure(clique) : ncclInProgress;
    if (advance == ADVANCED) segment->epoch++;
    if (!unfinished) return ncclSuccess;
    if (advance == BLOCKED) {
      segment->members[rank].stalled_in = unfinished->signature;
      segment->members[rank].stalled_at = epoch + 1;
      return is_deadlocked(clique, epoch) ? fail_for_deadlock(clique) : ncclInProgress;
    }
  }
}
