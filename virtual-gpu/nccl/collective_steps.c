// A collective is a series of steps. In each, every rank posts a chunk of its input, waits until
// all have done so, and computes the same chunk of its output. A chunk is posted before its place
// in the output is written, which makes operations in place safe.
#include <string.h>

#include "reduction.h"
#include "transfer.h"

// The part of each block that one step covers.
typedef struct {
  size_t elements, bytes, offset;
  size_t block_bytes;
  int input_blocks;
} Chunk;

static Chunk next_chunk(const Operation *operation, int size) {
  const Signature *signature = &operation->signature;
  size_t width = nccl_type_bytes(signature->type);
  int blocks = nccl_pattern(signature->kind)->scatters ? size : 1;
  size_t elements = next_chunk_elements(operation, NCCL_CHUNK_BYTES / width / blocks);
  return (Chunk){elements, elements * width, operation->cursor.elements_done * width,
                 signature->count * width, blocks};
}

static void post_chunk(Member *self, int rank, const Operation *operation, Chunk chunk) {
  const Signature *signature = &operation->signature;
  const Factor *factor = &operation->factor;
  int side = self->steps_posted % 2;
  char *to = self->chunks[side];
  for (int block = 0; nccl_has_input(signature, rank) && block < chunk.input_blocks; block++) {
    const char *from = operation->input + block * chunk.block_bytes + chunk.offset;
    memcpy(to + block * chunk.bytes, from, chunk.bytes);
  }
  if (factor->place != NO_FACTOR) {
    nccl_scale(to, chunk.input_blocks * chunk.elements, signature->type,
               factor->place == DEVICE_FACTOR ? factor->address : factor->immediate);
  }
  self->steps[side] = *signature;
  self->steps_posted++;
}

static bool signatures_match(const Signature *a, const Signature *b) {
  return a->kind == b->kind && a->type == b->type && a->op == b->op && a->root == b->root &&
         a->count == b->count;
}

static Advance check_peers(Clique *clique, int rank, const Signature *signature, uint64_t step) {
  Advance advance = ADVANCED;
  for (int peer = 0; peer < clique->segment->size; peer++) {
    const Member *member = &clique->segment->members[peer];
    const char *departure = member->steps_posted > step ? NULL : clique_departure(clique, peer);
    if (member->steps_posted <= step) {
      if (departure) return fail_for_departure(clique, rank, signature, peer, departure);
      advance = BLOCKED;
    } else if (!signatures_match(signature, &member->steps[step % 2])) {
      return fail_for_mismatch(clique, rank, signature, peer, &member->steps[step % 2]);
    }
  }
  return advance;
}

static void collect_chunk(const Segment *segment, int rank, const Operation *operation, Chunk chunk,
                          uint64_t step) {
  const Signature *signature = &operation->signature;
  const Pattern *pattern = nccl_pattern(signature->kind);
  const char *first = (const char *)segment->members + offsetof(Member, chunks) +
                      step % 2 * NCCL_CHUNK_BYTES + (pattern->scatters ? rank * chunk.bytes : 0);
  char *to = operation->output + chunk.offset;
  if (pattern->reduces) {
    nccl_reduce(to, first, sizeof(Member), segment->size, chunk.elements, signature->type,
                signature->op);
  } else if (pattern->only_root_sends) {
    memcpy(to, first + signature->root * sizeof(Member), chunk.bytes);
  } else {
    for (int peer = 0; peer < segment->size; peer++) {
      memcpy(to + peer * chunk.block_bytes, first + peer * sizeof(Member), chunk.bytes);
    }
  }
}

Advance advance_collective(Clique *clique, int rank, Operation *operation) {
  Member *self = &clique->segment->members[rank];
  Chunk chunk = next_chunk(operation, clique->segment->size);
  if (!operation->cursor.chunk_posted) {
    post_chunk(self, rank, operation, chunk);
    operation->cursor.chunk_posted = true;
    return ADVANCED;
  }
  uint64_t step = self->steps_posted - 1;
  Advance advance = check_peers(clique, rank, &operation->signature, step);
  if (advance != ADVANCED) return advance;
  if (nccl_has_output(&operation->signature, rank)) {
    collect_chunk(clique->segment, rank, operation, chunk, step);
  }
  complete_chunk(operation, chunk.elements);
  return ADVANCED;
}
