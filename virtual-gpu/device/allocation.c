// Allocations. Their pages come from the host when they are first touched, so a device may be
// larger than the host's memory.
//
// In a strict build an allocation has no more alignment than was promised, starts filled with
// garbage, and is followed by guard bytes.
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "profile.h"

enum { GUARD_BYTES = 64, GUARD = 0x5A, GARBAGE = 0xA5, GARBAGE_BYTES = 64 << 10 };
enum { MIN_SIZE_CLASS = 16, SIZE_CLASSES = 48 };

// A range of 2^size_class bytes. It is never unmapped, so a program that uses freed device memory
// can damage only other device memory, and not the host's heap.
typedef struct Mapping {
  struct Mapping *next_spare;
  char *start;
  int size_class;
} Mapping;

static Mapping *spare_mappings[SIZE_CLASSES];
// In the order of their addresses.
static Allocation **allocations;
static size_t allocation_count, allocation_capacity;
static size_t used[MAX_DEVICES], pinned;

static Mapping *take_mapping(size_t bytes) {
  int size_class = MIN_SIZE_CLASS;
  while (size_class < SIZE_CLASSES && (size_t)1 << size_class < bytes) size_class++;
  if (size_class == SIZE_CLASSES) return NULL;
  Mapping *mapping = spare_mappings[size_class];
  if (mapping) {
    spare_mappings[size_class] = mapping->next_spare;
    return mapping;
  }
  void *start = mmap(NULL, (size_t)1 << size_class, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return NULL;
  mapping = malloc(sizeof *mapping);
  *mapping = (Mapping){NULL, start, size_class};
  return mapping;
}

static void return_mapping(Mapping *mapping) {
  madvise(mapping->start, (size_t)1 << mapping->size_class, MADV_DONTNEED);
  mapping->next_spare = spare_mappings[mapping->size_class];
  spare_mappings[mapping->size_class] = mapping;
}

// How many allocations start at or before an address.
static size_t count_up_to(const void *address) {
  size_t low = 0, high = allocation_count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if ((uintptr_t)allocations[middle]->start <= (uintptr_t)address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

Allocation *find_allocation(const void *address, size_t bytes) {
  size_t count = count_up_to(address);
  if (!count) return NULL;
  Allocation *allocation = allocations[count - 1];
  size_t offset = (uintptr_t)address - (uintptr_t)allocation->start;
  return offset <= allocation->bytes && bytes <= allocation->bytes - offset ? allocation : NULL;
}

Status adopt_range(void *start, size_t bytes, bool on_host, Allocation **result) {
  size_t index = count_up_to((char *)start + bytes - 1);
  if (index && allocations[index - 1]->start + allocations[index - 1]->bytes > (char *)start) {
    return report_misuse(ALREADY_PINNED, "those bytes overlap an allocation");
  }
  TRY(create_object(MEMORY, sizeof(Allocation), result));
  (*result)->start = start;
  (*result)->bytes = bytes;
  (*result)->on_host = on_host;
  if (allocation_count == allocation_capacity) {
    allocation_capacity = 2 * allocation_capacity + 16;
    allocations = realloc(allocations, allocation_capacity * sizeof *allocations);
  }
  memmove(&allocations[index + 1], &allocations[index],
          (allocation_count++ - index) * sizeof *allocations);
  allocations[index] = *result;
  return OK;
}

// A NULL device stands for pinned memory.
Status charge_memory(const Device *device, size_t bytes) {
  size_t *total = device ? &used[device - devices] : &pinned;
  if (bytes > (device ? device_capacity() : pinned_capacity()) - *total) return NO_MEMORY;
  *total += bytes;
  return OK;
}

void refund_memory(const Device *device, size_t bytes) {
  *(device ? &used[device - devices] : &pinned) -= bytes;
}

size_t used_memory(const Device *device) { return used[device - devices]; }

Status allocate(size_t bytes, size_t alignment, bool on_host, void *result) {
  if (bytes == 0) return report_misuse(BAD_VALUE, "the size is 0");
  const Device *owner = on_host ? NULL : current_device;
  TRY(charge_memory(owner, bytes));
  size_t offset = strict ? alignment : 0;
  Mapping *mapping = take_mapping(strict ? offset + bytes + GUARD_BYTES : bytes);
  Allocation *allocation;
  Status status =
      mapping ? adopt_range(mapping->start + offset, bytes, on_host, &allocation) : NO_MEMORY;
  if (status != OK) {
    if (mapping) return_mapping(mapping);
    refund_memory(owner, bytes);
    return status;
  }
  allocation->mapping = mapping;
  if (strict) {
    memset(allocation->start, GARBAGE, bytes < GARBAGE_BYTES ? bytes : GARBAGE_BYTES);
    memset(allocation->start + bytes, GUARD, GUARD_BYTES);
  }
  *(void **)result = allocation->start;
  return OK;
}

static void check_guard(const Allocation *allocation) {
  for (size_t i = 0; i < GUARD_BYTES; i++) {
    if (allocation->start[allocation->bytes + i] != GUARD) {
      report_misuse(OK, "the bytes after that allocation were written");
      return;
    }
  }
}

Status free_allocation(const void *start, bool on_host) {
  Allocation *allocation = find_allocation(start, 0);
  if (!allocation || allocation->start != start || allocation->on_host != on_host) {
    return report_misuse(BAD_VALUE, "there is no such allocation");
  }
  if (allocation->pending) return report_misuse(BAD_VALUE, "pending work uses that memory");
  if (allocation->mapped) return report_misuse(BAD_VALUE, "that memory is still registered");
  if (allocation->tasks) {
    allocation->is_freed = true;
    return OK;
  }
  if (allocation->mapping) {
    if (strict) check_guard(allocation);
    return_mapping(allocation->mapping);
    refund_memory(on_host ? NULL : allocation->object.device, allocation->bytes);
  }
  size_t after = count_up_to(start);
  memmove(&allocations[after - 1], &allocations[after],
          (allocation_count-- - after) * sizeof *allocations);
  destroy_object(&allocation->object);
  recycle_object(&allocation->object);
  return OK;
}
