#include "group.h"

#include <stdlib.h>

#include "launch.h"

typedef struct {
  int depth;
  ncclResult_t first_error;
  Operation *operations;
  Join *joins;
  size_t operation_count, join_count;
} Group;

static __thread Group open_group;

static ncclResult_t end_call(ncclResult_t checked) {
  if (open_group.first_error == ncclSuccess) open_group.first_error = checked;
  if (open_group.depth > 0) return checked;
  open_group.depth = 1;
  return ncclGroupEnd();
}

ncclResult_t group_add_operation(ncclResult_t checked, const Operation *operation) {
  Group *group = &open_group;
  // NCCL drops an empty collective, but an empty send still meets its receive.
  if (checked == ncclSuccess &&
      (operation->signature.count > 0 || !nccl_is_collective(operation->signature.kind))) {
    size_t count = ++group->operation_count;
    group->operations = nccl_reallocate(group->operations, count, sizeof *operation);
    group->operations[count - 1] = *operation;
  }
  return end_call(checked);
}

ncclResult_t group_add_join(ncclResult_t checked, const Join *join) {
  Group *group = &open_group;
  if (checked == ncclSuccess) {
    group->joins = nccl_reallocate(group->joins, ++group->join_count, sizeof *join);
    group->joins[group->join_count - 1] = *join;
  }
  return end_call(checked);
}

EXPORT ncclResult_t ncclGroupStart(void) {
  open_group.depth++;
  return ncclSuccess;
}

EXPORT ncclResult_t ncclGroupEnd(void) {
  if (open_group.depth == 0) return nccl_error(ncclInvalidUsage, "ncclGroupEnd: no group is open");
  if (--open_group.depth > 0) return ncclSuccess;
  Group group = open_group;
  open_group = (Group){0};
  ncclResult_t result = group.first_error;
  if (result == ncclSuccess) result = complete_joins(group.joins, group.join_count);
  if (result == ncclSuccess) result = launch_operations(group.operations, group.operation_count);
  free(group.operations);
  free(group.joins);
  return result;
}

EXPORT ncclResult_t ncclGroupSimulateEnd(ncclSimInfo_t *simInfo) {
  (void)simInfo;
  ncclResult_t refusal =
      nccl_error(ncclInvalidUsage, "ncclGroupSimulateEnd: a virtual GPU cannot estimate times");
  if (open_group.depth > 0) {
    end_call(refusal);
    ncclGroupEnd();
  }
  return refusal;
}
