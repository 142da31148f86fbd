// Device memory and pinned memory, and each device's capacity.
#pragma once

#include "object.h"

typedef struct Allocation {
  Object object;
  char *start;
  size_t bytes;
  // The pages that `allocate` took for it, or NULL if it is an adopted range.
  struct Mapping *mapping;
  bool on_host, managed, mapped;
  // In a strict build, how many enqueued commands use it.
  int pending;
  // How many tasks allocate or free it in a stream's order. It outlasts them, even if it is freed.
  int tasks;
  bool is_freed;
} Allocation;

Status allocate(size_t bytes, size_t alignment, bool on_host, void *result);
// Makes memory that the caller has mapped known as an allocation. It uses none of the capacity.
Status adopt_range(void *start, size_t bytes, bool on_host, Allocation **result);
Status free_allocation(const void *start, bool on_host);
// The allocation that holds all of these bytes, or NULL.
Allocation *find_allocation(const void *address, size_t bytes);
// Takes bytes from a device's capacity, or gives them back.
Status charge_memory(const Device *device, size_t bytes);
void refund_memory(const Device *device, size_t bytes);
size_t used_memory(const Device *device);
