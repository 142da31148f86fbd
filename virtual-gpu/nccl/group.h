// Every call is part of a group: the one that the program has open, or else one of its own.
#pragma once

#include "join.h"

// Each of these takes the result of checking the call's arguments. As in NCCL, one bad call fails
// its whole group. Outside a group, they carry out the call.
ncclResult_t group_add_operation(ncclResult_t checked, const Operation *operation);
ncclResult_t group_add_join(ncclResult_t checked, const Join *join);

ncclResult_t ncclGroupStart(void);
ncclResult_t ncclGroupEnd(void);
