// The driver API's allocations: device, managed and pinned memory.
#include "virtual_cuda.h"

enum { ALIGNMENT = 256 };

Status allocate_device(void *result, size_t bytes) {
  return allocate(bytes, ALIGNMENT, false, result);
}

Status allocate_managed(void *result, size_t bytes) {
  TRY(allocate_device(result, bytes));
  find_allocation(*(void **)result, bytes)->managed = true;
  return OK;
}

Status allocate_pinned(void *result, size_t bytes) {
  return allocate(bytes, ALIGNMENT, true, result);
}

// CUDA's free may or may not wait for the device. This one waits. A strict build has the drawbacks
// of both: freeing memory that pending commands use is a misuse, and any other free waits.
Status free_and_wait(const void *start, bool on_host) {
  if (strict) {
    TRY(free_allocation(start, on_host));
    await_device(current_device);
    return OK;
  }
  const Allocation *allocation = find_allocation(start, 0);
  if (allocation) await_device(on_host ? NULL : allocation->object.device);
  return free_allocation(start, on_host);
}

Status register_host(void *start, size_t bytes) {
  Allocation *allocation;
  return start && bytes ? adopt_range(start, bytes, true, &allocation) : BAD_VALUE;
}

Status unregister_host(void *start) {
  const Allocation *allocation = find_allocation(start, 1);
  return allocation && allocation->on_host && !allocation->mapping ? free_and_wait(start, true)
                                                                   : NOT_PINNED;
}

Status get_memory_info(size_t *available, size_t *total) {
  if (available) *available = device_capacity() - used_memory(current_device);
  if (total) *total = device_capacity();
  return OK;
}

static Status describe(void *value, CUpointer_attribute which, CUdeviceptr address) {
  const Allocation *allocation = find_allocation((void *)address, 1);
  if (!allocation) return BAD_VALUE;
  switch ((unsigned)which) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      *(Device **)value = allocation->object.device;
      return OK;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      *(unsigned *)value = allocation->on_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
      return OK;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      *(CUdeviceptr *)value = address;
      return OK;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      *(int *)value = (int)(allocation->object.device - devices);
      return OK;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      *(void **)value = allocation->start;
      return OK;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      *(size_t *)value = allocation->bytes;
      return OK;
    default:
      return report_misuse(BAD_VALUE, "the virtual device lacks that attribute");
  }
}

DRIVER cuMemAlloc_v2(CUdeviceptr *address, size_t bytes) {
  API(NEEDS_CONTEXT, allocate_device(address, bytes));
}

DRIVER cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags) {
  (void)flags;
  API(NEEDS_CONTEXT, allocate_managed(address, bytes));
}

DRIVER cuMemHostAlloc(void **address, size_t bytes, unsigned flags) {
  API(NEEDS_CONTEXT, !strict || flags & CU_MEMHOSTALLOC_DEVICEMAP
                         ? allocate_pinned(address, bytes)
                         : report_misuse(BAD_VALUE, "the virtual device has only mapped memory"));
}

DRIVER cuMemAllocHost_v2(void **address, size_t bytes) {
  API(NEEDS_CONTEXT, allocate_pinned(address, bytes));
}

DRIVER cuMemFree_v2(CUdeviceptr address) {
  API(NEEDS_CONTEXT | ALWAYS_RUNS, free_and_wait((void *)address, false));
}

DRIVER cuMemFreeHost(void *address) {
  API(NEEDS_CONTEXT | ALWAYS_RUNS, free_and_wait(address, true));
}

DRIVER cuMemHostRegister_v2(void *address, size_t bytes, unsigned flags) {
  (void)flags;
  API(NEEDS_CONTEXT, register_host(address, bytes));
}

DRIVER cuMemHostUnregister(void *address) { API(NEEDS_CONTEXT, unregister_host(address)); }

DRIVER cuMemGetInfo_v2(size_t *available, size_t *total) {
  API(NEEDS_CONTEXT, get_memory_info(available, total));
}

DRIVER cuPointerGetAttribute(void *value, CUpointer_attribute which, CUdeviceptr address) {
  API(strict ? NEEDS_CONTEXT : 0, describe(value, which, address));
}
