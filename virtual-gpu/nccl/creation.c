// The functions that create communicators. A configuration only tunes a real NCCL, and is ignored.
// So these functions block even for a non-blocking communicator, and never return ncclInProgress.
#include <string.h>

#include "group.h"
#include "rendezvous.h"

// What a ncclUniqueId holds.
typedef struct {
  char tag[16];
  CliqueId id;
} UniqueId;

#define UNIQUE_ID_TAG "weir-nccl-1"

EXPORT ncclResult_t ncclGetUniqueId(ncclUniqueId *uniqueId) {
  NCCL_REQUIRE_POINTER(uniqueId);
  UniqueId contents = {.tag = UNIQUE_ID_TAG};
  NCCL_TRY(rendezvous_new_id(&contents.id));
  memset(uniqueId, 0, sizeof *uniqueId);
  memcpy(uniqueId, &contents, sizeof contents);
  return ncclSuccess;
}

static ncclResult_t check_size(const char *function, int size) {
  NCCL_REQUIRE(size >= 1 && size <= NCCL_MAX_RANKS,
               "%s: a communicator has 1 to %d ranks on virtual GPUs, and not %d", function,
               NCCL_MAX_RANKS, size);
  return ncclSuccess;
}

static ncclResult_t prepare_init(const char *function, Join *join, const ncclUniqueId *unique_id) {
  NCCL_REQUIRE(join->result && unique_id, "%s: the result's address or the id is missing",
               function);
  *join->result = NULL;
  NCCL_TRY(check_size(function, join->size));
  NCCL_REQUIRE(join->rank >= 0 && join->rank < join->size, "%s: rank %d is not one of %d ranks",
               function, join->rank, join->size);
  UniqueId contents;
  memcpy(&contents, unique_id, sizeof contents);
  NCCL_REQUIRE(memcmp(contents.tag, UNIQUE_ID_TAG, sizeof UNIQUE_ID_TAG) == 0,
               "%s: the id is not from ncclGetUniqueId on a virtual GPU; start every rank with "
               "--virtual-gpus",
               function);
  join->id = contents.id;
  NCCL_TRY_CUDA(cudaGetDevice(&join->device));
  return ncclSuccess;
}

static ncclResult_t init_rank(const char *function, ncclComm_t *result, int size, int rank,
                              const ncclUniqueId *unique_id) {
  Join join = {.result = result, .rank = rank, .size = size};
  return group_add_join(prepare_init(function, &join, unique_id), &join);
}

EXPORT ncclResult_t ncclCommInitRank(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank) {
  return init_rank(__func__, comm, nranks, rank, &commId);
}

EXPORT ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int nranks, ncclUniqueId commId,
                                           int rank, ncclConfig_t *config) {
  (void)config;
  return init_rank(__func__, comm, nranks, rank, &commId);
}

// Every rank has the same ids in the same order, so the first is enough.
EXPORT ncclResult_t ncclCommInitRankScalable(ncclComm_t *newcomm, int nranks, int myrank, int nId,
                                             ncclUniqueId *commIds, ncclConfig_t *config) {
  (void)config;
  return init_rank(__func__, newcomm, nranks, myrank, nId > 0 ? commIds : NULL);
}

static ncclResult_t check_devices(int count, const int *list) {
  NCCL_TRY(check_size("ncclCommInitAll", count));
  int visible;
  NCCL_TRY_CUDA(cudaGetDeviceCount(&visible));
  for (int rank = 0; rank < count; rank++) {
    int device = list ? list[rank] : rank;
    NCCL_REQUIRE(device >= 0 && device < visible, "ncclCommInitAll: %d is not one of %d devices",
                 device, visible);
    for (int earlier = 0; list && earlier < rank; earlier++) {
      NCCL_REQUIRE(list[earlier] != device, "ncclCommInitAll: device %d is listed twice", device);
    }
  }
  return ncclSuccess;
}

EXPORT ncclResult_t ncclCommInitAll(ncclComm_t *comm, int ndev, const int *devlist) {
  NCCL_REQUIRE_POINTER(comm);
  NCCL_TRY(check_devices(ndev, devlist));
  Join join = {.size = ndev};
  NCCL_TRY(rendezvous_new_id(&join.id));
  ncclGroupStart();
  for (; join.rank < ndev; join.rank++) {
    join.result = &comm[join.rank];
    join.device = devlist ? devlist[join.rank] : join.rank;
    group_add_join(ncclSuccess, &join);
  }
  return ncclGroupEnd();
}

static ncclResult_t prepare_child(const char *function, Join *join, ncclComm_t parent) {
  NCCL_TRY(communicator_check(parent, function));
  NCCL_REQUIRE(join->result, "%s: newcomm is null", function);
  *join->result = NULL;
  join->device = parent->device;
  return ncclSuccess;
}

EXPORT ncclResult_t ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t *newcomm,
                                  ncclConfig_t *config) {
  (void)config;
  Join join = {.result = newcomm, .awaits_choices = true, .parent = comm, .choice = {color, key}};
  ncclResult_t checked = prepare_child(__func__, &join, comm);
  if (checked == ncclSuccess) join.split_index = comm->splits_issued++;
  return group_add_join(checked, &join);
}

// An excluded rank makes no call, so the others agree only on how often they have excluded the same
// ranks before.
static CliqueId next_shrink_id(ncclComm_t parent, const bool *is_excluded) {
  CliqueId digest = rendezvous_derive_id(parent->id, UINT64_MAX);
  for (int rank = 0; rank < parent->size; rank++) {
    if (is_excluded[rank]) digest = rendezvous_derive_id(digest, rank);
  }
  uint64_t repeats = 0;
  for (size_t i = 0; i < parent->shrink_count; i++) {
    repeats += memcmp(&parent->shrinks[i], &digest, sizeof digest) == 0;
  }
  parent->shrinks = nccl_reallocate(parent->shrinks, ++parent->shrink_count, sizeof digest);
  parent->shrinks[parent->shrink_count - 1] = digest;
  return rendezvous_derive_id(digest, repeats);
}

static ncclResult_t prepare_shrink(Join *join, ncclComm_t parent, const int *excluded, int count) {
  NCCL_TRY(prepare_child("ncclCommShrink", join, parent));
  NCCL_REQUIRE(excluded && count > 0, "ncclCommShrink: no rank is excluded");
  bool is_excluded[NCCL_MAX_RANKS] = {false};
  for (int i = 0; i < count; i++) {
    NCCL_REQUIRE(excluded[i] >= 0 && excluded[i] < parent->size && excluded[i] != parent->rank,
                 "ncclCommShrink: rank %d of %d cannot exclude rank %d", parent->rank, parent->size,
                 excluded[i]);
    is_excluded[excluded[i]] = true;
  }
  for (int rank = 0; rank < parent->size; rank++) {
    join->size += !is_excluded[rank];
    join->rank += !is_excluded[rank] && rank < parent->rank;
  }
  join->id = next_shrink_id(parent, is_excluded);
  return ncclSuccess;
}

EXPORT ncclResult_t ncclCommShrink(ncclComm_t comm, int *excludeRanksList, int excludeRanksCount,
                                   ncclComm_t *newcomm, ncclConfig_t *config, int shrinkFlags) {
  (void)config;
  Join join = {.result = newcomm};
  ncclResult_t checked = prepare_shrink(&join, comm, excludeRanksList, excludeRanksCount);
  if (checked == ncclSuccess && shrinkFlags & NCCL_SHRINK_ABORT) communicator_leave(comm, ABORTED);
  return group_add_join(checked, &join);
}
