#include "clique.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

// glibc has memfd_create and its flags only since 2.27.
enum { MEMFD_CLOSE_ON_EXEC = 1 };

static ncclResult_t close_after_error(int file, const char *call) {
  ncclResult_t result = nccl_system_error(call);
  close(file);
  return result;
}

ncclResult_t clique_create_segment(Clique *clique, int size) {
  int file = (int)syscall(SYS_memfd_create, "weir-nccl", MEMFD_CLOSE_ON_EXEC);
  if (file < 0) return nccl_system_error("memfd_create");
  if (ftruncate(file, (off_t)(sizeof(Segment) + size * sizeof(Member))) != 0) {
    return close_after_error(file, "ftruncate");
  }
  NCCL_TRY(clique_map_segment(clique, file));
  clique->segment->size = size;
  return ncclSuccess;
}

ncclResult_t clique_map_segment(Clique *clique, int file) {
  struct stat status;
  if (fstat(file, &status) != 0) return close_after_error(file, "fstat");
  void *memory = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (memory == MAP_FAILED) return close_after_error(file, "mmap");
  clique->file = file;
  clique->segment = memory;
  clique->segment_bytes = status.st_size;
  return ncclSuccess;
}

void clique_unmap_segment(Clique *clique) {
  if (!clique->segment) return;
  munmap(clique->segment, clique->segment_bytes);
  close(clique->file);
}

// Each rank locks one byte of the segment's file. The kernel drops the lock when the process ends,
// however it ends, and a forked child such as a DataLoader's worker does not inherit it.
static struct flock liveness_lock(int rank) {
  return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = rank, .l_len = 1};
}

ncclResult_t clique_join(Clique *clique, int rank, int size) {
  if (size != clique->segment->size) {
    return clique_fail(clique, nccl_error(ncclInvalidUsage,
                                          "rank %d expects %d ranks, but another rank expects %d; "
                                          "give every rank the same world size",
                                          rank, size, clique->segment->size));
  }
  Member *member = &clique->segment->members[rank];
  Membership expected = NOT_JOINED;
  if (!atomic_compare_exchange_strong(&member->membership, &expected, JOINING)) {
    return clique_fail(clique, nccl_error(ncclInvalidUsage,
                                          "rank %d joined the communicator twice; give each "
                                          "process its own rank, and use a unique id only once",
                                          rank));
  }
  struct flock lock = liveness_lock(rank);
  if (fcntl(clique->file, F_SETLK, &lock) != 0) {
    return clique_fail(clique, nccl_system_error("fcntl"));
  }
  member->pid = getpid();
  member->membership = JOINED;
  return ncclSuccess;
}

void clique_leave(Clique *clique, int rank, Membership how) {
  Member *member = &clique->segment->members[rank];
  // A forked child may run its parent's destructors.
  if (member->pid != getpid()) return;
  member->membership = how;
  clique->segment->epoch++;
}

static bool has_exited(const Clique *clique, int rank) {
  const Member *member = &clique->segment->members[rank];
  // A process's own locks are invisible to it.
  if (member->membership != JOINED || member->pid == getpid()) return false;
  struct flock lock = liveness_lock(rank);
  return fcntl(clique->file, F_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
}

const char *clique_departure(const Clique *clique, int rank) {
  bool exited = has_exited(clique, rank);
  Membership membership = clique->segment->members[rank].membership;
  if (membership == DESTROYED) return "has destroyed its communicator";
  if (membership == ABORTED) return "has aborted its communicator";
  return exited ? "has exited" : NULL;
}

ncclResult_t clique_fail(Clique *clique, ncclResult_t result) {
  Segment *segment = clique->segment;
  if (!atomic_exchange(&segment->failure_claimed, true)) {
    snprintf(segment->failure_message, sizeof segment->failure_message, "%s", nccl_last_error());
    segment->failure = result;
  }
  return result;
}

ncclResult_t clique_failure(const Clique *clique) {
  ncclResult_t failure = clique->segment->failure;
  return failure == ncclSuccess ? failure
                                : nccl_error(failure, "%s", clique->segment->failure_message);
}
