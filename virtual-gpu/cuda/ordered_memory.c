// Stream-ordered allocations. There is no pool: the memory is taken at once, and is given back when
// its free has run and no graph can use it any more.
#include <stdlib.h>

#include "virtual_cuda.h"

// An allocation or a free, as a command. A replay of a graph does it again, at the same address.
typedef struct {
  Task task;
  Allocation *allocation;
  bool frees;
} MemoryTask;

static bool run_memory_task(Task *task) {
  const MemoryTask *step = (MemoryTask *)task;
  pthread_mutex_lock(&global_lock);
  step->allocation->is_freed = step->frees;
  pthread_mutex_unlock(&global_lock);
  return true;
}

static void destroy_memory_task(Task *task) {
  Allocation *allocation = ((MemoryTask *)task)->allocation;
  pthread_mutex_lock(&global_lock);
  if (--allocation->tasks == 0 && allocation->is_freed) {
    free_allocation(allocation->start, false);
  }
  pthread_mutex_unlock(&global_lock);
  free(task);
}

static Status submit_memory_task(Stream *stream, Allocation *allocation, bool frees) {
  MemoryTask *step = malloc(sizeof *step);
  *step = (MemoryTask){.task = {.run = run_memory_task, .destroy = destroy_memory_task},
                       .allocation = allocation,
                       .frees = frees};
  allocation->tasks++;
  return submit_task(stream, &step->task);
}

// If there is no memory, pending frees may give some.
static Status allocate_on(Device *device, void *result, size_t bytes) {
  Device *outer = current_device;
  current_device = device;
  Status status = allocate_device(result, bytes);
  if (status == NO_MEMORY && synchronize_device(device) == OK) {
    destroy_released_tasks();
    status = allocate_device(result, bytes);
  }
  current_device = outer;
  return status;
}

Status allocate_in_order(void *result, size_t bytes, Stream *stream) {
  TRY(check_own_handle(stream, STREAM));
  TRY(allocate_on(stream->object.device, result, bytes));
  if (!stream->capture) return OK;
  return submit_memory_task(stream, find_allocation(*(void **)result, bytes), false);
}

Status free_in_order(void *start, Stream *stream) {
  TRY(check_own_handle(stream, STREAM));
  Allocation *allocation = find_allocation(start, 0);
  if (!allocation || allocation->start != start || allocation->on_host) {
    return report_misuse(BAD_VALUE, "there is no such allocation");
  }
  // A graph that is never launched must still give its temporaries back.
  if (stream->capture) allocation->is_freed = true;
  return submit_memory_task(stream, allocation, true);
}

DRIVER cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream stream) {
  API(NEEDS_CONTEXT, allocate_in_order(address, bytes, stream_of(stream)));
}

DRIVER cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  API(NEEDS_CONTEXT, free_in_order((void *)address, stream_of(stream)));
}
