// A rank's way into a new communicator.
#pragma once

#include "communicator.h"

typedef struct {
  ncclComm_t *result;
  int device;

  // In a split, the id, the rank and the size follow from what all of the parent's ranks choose.
  bool awaits_choices;
  ncclComm_t parent;
  uint64_t split_index;
  SplitChoice choice;

  CliqueId id;
  int rank, size;

  // The rest starts at 0, and belongs to join.c.
  Clique *clique;
  bool has_joined, is_finished;
} Join;

// Waits until every rank of each new communicator has joined it. The joins advance together, so
// one thread can bring several ranks of one communicator.
ncclResult_t complete_joins(Join *joins, size_t count);
