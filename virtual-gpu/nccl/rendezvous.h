// How the processes of a clique find their segment. No function here blocks.
#pragma once

#include "clique.h"

ncclResult_t rendezvous_new_id(CliqueId *id);
// Every rank that starts from the same id and value gets the same new id.
CliqueId rendezvous_derive_id(CliqueId id, uint64_t value);

// Returns a reference to the process's view of the clique that is forming under this id.
Clique *rendezvous_open(CliqueId id);
// Returns ncclInProgress until the process has the segment. Call it until every rank has joined,
// since the others may get the segment from this process.
ncclResult_t rendezvous_poll(Clique *clique, int size);
// Call it when every rank has joined, or the clique has failed.
void rendezvous_finish(Clique *clique);
void rendezvous_release(Clique *clique);
