// A clique is the set of ranks that form a communicator. They share one segment of memory, which
// has no name in any file system, and so disappears with the last process that maps it.
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "errors.h"
#include "operation.h"

enum {
  NCCL_MAX_RANKS = 1024,
  // A larger message travels in chunks, so a rank needs three times this, whatever it sends.
  NCCL_CHUNK_BYTES = 1 << 20,
};

typedef enum { NOT_JOINED, JOINING, JOINED, DESTROYED, ABORTED } Membership;

typedef struct {
  int color, key;
} SplitChoice;

// One rank's share of the segment. A rank is never more than one step or one split ahead of
// another, so what it posts for them alternates between two places.
typedef struct {
  _Atomic Membership membership;
  pid_t pid;
  // One more than the clique's `epoch` when the rank last found that it could do nothing.
  _Atomic uint64_t stalled_at;
  Signature stalled_in;

  _Atomic uint64_t splits_posted;
  SplitChoice splits[2];

  _Atomic uint64_t steps_posted;
  Signature steps[2];
  _Alignas(64) char chunks[2][NCCL_CHUNK_BYTES];

  // A mailbox for each peer.
  _Alignas(64) char outboxes[NCCL_CHUNK_BYTES];
} Member;

typedef struct {
  int size;
  // Counts every change that could let a stalled rank go on.
  _Atomic uint64_t epoch;
  // The first failure is final, and every rank sees it.
  atomic_bool failure_claimed;
  _Atomic ncclResult_t failure;
  char failure_message[NCCL_MESSAGE_BYTES];
  Member members[];
} Segment;

typedef struct {
  uint64_t words[2];
} CliqueId;

// A process's view of a clique, which all of its ranks in that clique share.
typedef struct Clique {
  CliqueId id;
  // -1 and null until the rendezvous has delivered the segment.
  int file;
  Segment *segment;
  size_t segment_bytes;

  // The rest belongs to rendezvous.c.
  struct Clique *next_forming;
  int references, listener, connection;
} Clique;

ncclResult_t clique_create_segment(Clique *clique, int size);
// Takes over the file.
ncclResult_t clique_map_segment(Clique *clique, int file);
void clique_unmap_segment(Clique *clique);

// Takes a rank's place. Fails the clique if that contradicts another rank.
ncclResult_t clique_join(Clique *clique, int rank, int size);
void clique_leave(Clique *clique, int rank, Membership how);
// Returns how a rank has gone, such as "has exited", or null if it has not. What a rank posted
// before it went stays valid, so ask this first and look for its data afterwards.
const char *clique_departure(const Clique *clique, int rank);

// Makes this thread's last error the clique's failure, unless it has one. Returns `result`.
ncclResult_t clique_fail(Clique *clique, ncclResult_t result);
// Returns the clique's failure, if any, and makes it this thread's last error.
ncclResult_t clique_failure(const Clique *clique);
