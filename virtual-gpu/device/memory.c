// Allocations. Each has no more alignment than promised, starts filled with garbage, and is
// followed by guard bytes.
#include <stdlib.h>
#include <string.h>

#include "device.h"

enum { GUARD_BYTES = 64, GUARD = 0x5A, GARBAGE = 0xA5, GARBAGE_BYTES = 64 << 10 };

static const size_t capacity = (size_t)8 << 30;
static size_t used;
static Allocation *allocations;

Status allocate(size_t bytes, size_t alignment, bool on_host, void *result) {
  if (bytes == 0) return report_misuse(BAD_VALUE, "the size is 0");
  if (bytes > capacity - used) return NO_MEMORY;
  Allocation *allocation;
  TRY(create_object(MEMORY, sizeof *allocation, &allocation));
  allocation->raw = malloc(bytes + 3 * alignment + GUARD_BYTES);
  allocation->start =
      allocation->raw + (-(uintptr_t)allocation->raw & (2 * alignment - 1)) + alignment;
  allocation->bytes = bytes;
  allocation->on_host = on_host;
  memset(allocation->start, GARBAGE, bytes < GARBAGE_BYTES ? bytes : GARBAGE_BYTES);
  memset(allocation->start + bytes, GUARD, GUARD_BYTES);
  allocation->next = allocations;
  allocations = allocation;
  used += bytes;
  *(void **)result = allocation->start;
  return OK;
}

Status free_allocation(const void *start, bool on_host) {
  Allocation **link = &allocations;
  while (*link && (*link)->start != start) link = &(*link)->next;
  Allocation *allocation = *link;
  if (!allocation || allocation->on_host != on_host)
    return report_misuse(BAD_VALUE, "there is no such allocation");
  if (allocation->pending) return report_misuse(BAD_VALUE, "pending work uses that memory");
  if (allocation->mapped) return report_misuse(BAD_VALUE, "that memory is still registered");
  for (size_t i = 0; i < GUARD_BYTES; i++) {
    if (allocation->start[allocation->bytes + i] != GUARD) {
      report_misuse(OK, "the bytes after that allocation were written");
      break;
    }
  }
  *link = allocation->next;
  used -= allocation->bytes;
  free(allocation->raw);
  destroy_object(&allocation->object);
  return OK;
}

Allocation *find_allocation(const void *address, size_t bytes) {
  for (Allocation *allocation = allocations; allocation; allocation = allocation->next) {
    size_t offset = (uintptr_t)address - (uintptr_t)allocation->start;
    if (offset <= allocation->bytes && bytes <= allocation->bytes - offset) return allocation;
  }
  return NULL;
}
