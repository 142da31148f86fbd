// Allocations. Each is aligned no better than promised, starts as garbage, and has a guard behind
// it.
#include <stdlib.h>
#include <string.h>

#include "device.h"

enum { GUARD_BYTES = 64, GUARD = 0x5A, GARBAGE = 0xA5, GARBAGE_BYTES = 64 << 10 };

static const size_t capacity = (size_t)8 << 30;
static size_t used;
static Block *blocks;

Outcome allocate(size_t bytes, size_t alignment, bool on_host, void *result) {
  if (bytes == 0) return misuse(BAD_VALUE, "no bytes are asked for");
  if (bytes > capacity - used) return NO_MEMORY;
  Block *block;
  TRY(make(MEMORY, sizeof *block, &block));
  block->raw = malloc(bytes + 3 * alignment + GUARD_BYTES);
  block->start = block->raw + (-(uintptr_t)block->raw & (2 * alignment - 1)) + alignment;
  block->bytes = bytes;
  block->on_host = on_host;
  memset(block->start, GARBAGE, bytes < GARBAGE_BYTES ? bytes : GARBAGE_BYTES);
  memset(block->start + bytes, GUARD, GUARD_BYTES);
  block->next = blocks;
  blocks = block;
  used += bytes;
  *(void **)result = block->start;
  return FINE;
}

Outcome free_block(const void *start, bool on_host) {
  Block **link = &blocks;
  while (*link && (*link)->start != start) link = &(*link)->next;
  Block *block = *link;
  if (!block || block->on_host != on_host) return misuse(BAD_VALUE, "that is no such allocation");
  if (block->pending) return misuse(BAD_VALUE, "pending work uses that memory");
  if (block->mapped) return misuse(BAD_VALUE, "that memory is still registered");
  for (size_t i = 0; i < GUARD_BYTES; i++) {
    if (block->start[block->bytes + i] != GUARD) {
      misuse(FINE, "the bytes behind that allocation were written");
      break;
    }
  }
  *link = block->next;
  used -= block->bytes;
  free(block->raw);
  end(&block->object);
  return FINE;
}

Block *block_at(const void *address, size_t bytes) {
  for (Block *block = blocks; block; block = block->next) {
    size_t offset = (uintptr_t)address - (uintptr_t)block->start;
    if (offset <= block->bytes && bytes <= block->bytes - offset) return block;
  }
  return NULL;
}
