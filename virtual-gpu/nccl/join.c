#include "join.h"

#include "../device/profile.h"
#include "clock.h"
#include "rendezvous.h"

// A process that dies before it joins leaves no trace, so only time can tell. This is PyTorch's
// default for a collective.
enum { JOIN_TIMEOUT_MINUTES = 10 };
enum { POLL_NANOS = 2000000 };

static bool precedes(SplitChoice a, int a_rank, SplitChoice b, int b_rank) {
  return a.key < b.key || (a.key == b.key && a_rank < b_rank);
}

// The caller holds the parent's lock.
static ncclResult_t exchange_choices(Join *join) {
  ncclComm_t parent = join->parent;
  NCCL_REQUIRE(parent->clique, "ncclCommSplit: the communicator has been destroyed or aborted");
  NCCL_TRY(clique_failure(parent->clique));
  if (join->split_index != parent->splits_decided) return ncclInProgress;
  Member *members = parent->clique->segment->members, *self = &members[parent->rank];
  int side = join->split_index % 2;
  if (self->splits_posted == join->split_index) {
    self->splits[side] = join->choice;
    self->splits_posted++;
  }

  bool is_decided = true;
  join->rank = join->size = 0;
  for (int peer = 0; peer < parent->size; peer++) {
    const char *departure = clique_departure(parent->clique, peer);
    if (members[peer].splits_posted <= join->split_index) {
      if (departure) {
        return nccl_error(ncclRemoteError, "rank %d waits in ncclCommSplit for rank %d, which %s",
                          parent->rank, peer, departure);
      }
      is_decided = false;
    } else if (members[peer].splits[side].color == join->choice.color) {
      join->rank += precedes(members[peer].splits[side], peer, join->choice, parent->rank);
      join->size++;
    }
  }
  if (!is_decided) return ncclInProgress;
  CliqueId split = rendezvous_derive_id(parent->id, join->split_index);
  join->id = rendezvous_derive_id(split, join->choice.color);
  join->awaits_choices = false;
  parent->splits_decided++;
  return ncclSuccess;
}

static ncclResult_t check_members(Clique *clique) {
  NCCL_TRY(clique_failure(clique));
  const Segment *segment = clique->segment;
  int departed = -1;
  for (int rank = 0; rank < segment->size; rank++) {
    if (clique_departure(clique, rank)) departed = rank;
  }
  for (int rank = 0; rank < segment->size; rank++) {
    if (segment->members[rank].membership >= JOINED) continue;
    if (departed < 0) return ncclInProgress;
    return clique_fail(clique, nccl_error(ncclRemoteError, "rank %d %s before rank %d joined",
                                          departed, clique_departure(clique, departed), rank));
  }
  return ncclSuccess;
}

static ncclResult_t advance_join(Join *join) {
  if (join->awaits_choices) {
    pthread_mutex_lock(&join->parent->lock);
    ncclResult_t exchanged = exchange_choices(join);
    pthread_mutex_unlock(&join->parent->lock);
    NCCL_TRY(exchanged);
    if (join->choice.color == NCCL_SPLIT_NOCOLOR) return ncclSuccess;
  }
  if (!join->clique) join->clique = rendezvous_open(join->id);
  NCCL_TRY(rendezvous_poll(join->clique, join->size));
  if (!join->has_joined) NCCL_TRY(clique_join(join->clique, join->rank, join->size));
  join->has_joined = true;
  NCCL_TRY(check_members(join->clique));
  rendezvous_finish(join->clique);
  return communicator_create(join->clique, join->rank, join->device, join->result);
}

static void abandon_join(Join *join) {
  if (!join->clique) return;
  if (join->has_joined) clique_leave(join->clique, join->rank, ABORTED);
  rendezvous_finish(join->clique);
  rendezvous_release(join->clique);
}

static ncclResult_t advance_joins(Join *joins, size_t count) {
  ncclResult_t overall = ncclSuccess;
  for (Join *join = joins; join < joins + count; join++) {
    if (join->is_finished) continue;
    ncclResult_t result = advance_join(join);
    if (result != ncclSuccess && result != ncclInProgress) return result;
    join->is_finished = result == ncclSuccess;
    if (!join->is_finished) overall = ncclInProgress;
  }
  return overall;
}

// The peers may be waiting for this process's tasks or threads, which may need the interpreter.
static void pause_for_peers(void) {
  void *interpreter = release_interpreter();
  nanosleep(&(struct timespec){.tv_nsec = POLL_NANOS}, NULL);
  if (interpreter) reacquire_interpreter(interpreter);
}

ncclResult_t complete_joins(Join *joins, size_t count) {
  time_t deadline = monotonic_seconds() + 60 * JOIN_TIMEOUT_MINUTES;
  ncclResult_t result;
  while ((result = advance_joins(joins, count)) == ncclInProgress &&
         monotonic_seconds() < deadline) {
    pause_for_peers();
  }
  for (size_t i = 0; i < count; i++) {
    if (!joins[i].is_finished) abandon_join(&joins[i]);
  }
  if (result != ncclInProgress) return result;
  return nccl_error(ncclRemoteError,
                    "not every rank joined the new communicator in %d minutes; all must create it, "
                    "on this machine and with --virtual-gpus",
                    JOIN_TIMEOUT_MINUTES);
}
