// The driver API's allocations: device, managed, pinned and stream-ordered memory.
#include <stdlib.h>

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

// There is no pool: the memory is taken at once. If there is none, pending frees may give some.
Status allocate_in_order(void *result, size_t bytes, Stream *stream) {
  TRY(check_own_handle(stream, STREAM));
  Device *outer = current_device;
  current_device = stream->object.device;
  Status status = allocate_device(result, bytes);
  if (status == NO_MEMORY && synchronize_device(current_device) == OK) {
    destroy_released_tasks();
    status = allocate_device(result, bytes);
  }
  current_device = outer;
  return status;
}

typedef struct {
  Task task;
  void *start;
} OrderedFree;

static bool do_nothing(Task *task) { return task; }

static void free_when_released(Task *task) {
  pthread_mutex_lock(&global_lock);
  free_allocation(((OrderedFree *)task)->start, false);
  pthread_mutex_unlock(&global_lock);
  free(task);
}

// The memory lasts as long as the task, so a graph that captures the free can still be replayed.
Status free_in_order(void *start, Stream *stream) {
  TRY(check_own_handle(stream, STREAM));
  const Allocation *allocation = find_allocation(start, 0);
  if (!allocation || allocation->start != start || allocation->on_host) {
    return report_misuse(BAD_VALUE, "there is no such allocation");
  }
  OrderedFree *task = malloc(sizeof *task);
  *task = (OrderedFree){{.run = do_nothing, .destroy = free_when_released, .name = "free"}, start};
  return submit_task(stream, &task->task);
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

DRIVER cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream stream) {
  API(NEEDS_CONTEXT, allocate_in_order(address, bytes, stream_of(stream)));
}

DRIVER cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  API(NEEDS_CONTEXT, free_in_order((void *)address, stream_of(stream)));
}

DRIVER cuMemGetInfo_v2(size_t *available, size_t *total) {
  API(NEEDS_CONTEXT, get_memory_info(available, total));
}

DRIVER cuPointerGetAttribute(void *value, CUpointer_attribute which, CUdeviceptr address) {
  API(strict ? NEEDS_CONTEXT : 0, describe(value, which, address));
}
