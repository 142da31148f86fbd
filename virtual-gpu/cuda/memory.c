// The virtual libcuda: memory.
#include "virtual_cuda.h"

enum { ALIGNMENT = 256 };

// CUDA's free may or may not wait for the device. This one has the drawbacks of both: freeing
// memory that pending commands use is a misuse, and any other free waits.
static Status free_and_wait(const void *start, bool on_host) {
  TRY(free_allocation(start, on_host));
  drain_device();
  return OK;
}

static Status copy(CUdeviceptr to, CUdeviceptr from, size_t bytes, Stream *stream) {
  const Allocation *target = find_allocation((void *)to, bytes),
                   *source = find_allocation((void *)from, bytes);
  if (target && source && target->on_host && source->on_host) {
    return report_misuse(BAD_VALUE, "a copy within the host blocks its caller");
  }
  return submit(stream,
                (Command){.type = COPY, .to = (char *)to, .from = (char *)from, .bytes = bytes});
}

static Status set(CUdeviceptr to, uint32_t value, uint32_t width, size_t count, CUstream stream) {
  Command command = {
      .type = SET, .to = (char *)to, .bytes = count * width, .value = value, .width = width};
  return submit((Stream *)stream, command);
}

static Status describe(void *value, CUpointer_attribute which, CUdeviceptr address) {
  const Allocation *allocation = find_allocation((void *)address, 1);
  if (!allocation) return BAD_VALUE;
  switch (which) {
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

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
  API(NEEDS_CONTEXT, allocate(bytes, ALIGNMENT, false, address));
}

CUresult cuMemHostAlloc(void **address, size_t bytes, unsigned flags) {
  bool mapped = flags & CU_MEMHOSTALLOC_DEVICEMAP;
  API(NEEDS_CONTEXT, mapped
                         ? allocate(bytes, ALIGNMENT, true, address)
                         : report_misuse(BAD_VALUE, "the virtual device has only mapped memory"));
}

CUresult cuMemFree(CUdeviceptr address) {
  API(NEEDS_CONTEXT | ALWAYS_RUNS, free_and_wait((void *)address, false));
}

CUresult cuMemFreeHost(void *address) {
  API(NEEDS_CONTEXT | ALWAYS_RUNS, free_and_wait(address, true));
}

// Only benchmarks/cuda_peer.c calls these two. There is no pool behind them.
CUresult cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream stream) {
  API(NEEDS_CONTEXT,
      check_own_handle(stream, STREAM) ?: allocate(bytes, ALIGNMENT, false, address));
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  API(NEEDS_CONTEXT, check_own_handle(stream, STREAM) ?: free_allocation((void *)address, false));
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute which, CUdeviceptr address) {
  API(NEEDS_CONTEXT, describe(value, which, address));
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  API(NEEDS_CONTEXT, copy(to, from, bytes, (Stream *)stream));
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
  API(NEEDS_CONTEXT, set(to, value, sizeof value, count, stream));
}

CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream) {
  API(NEEDS_CONTEXT, set(to, value, sizeof value, count, stream));
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
  API(NEEDS_CONTEXT, set(to, value, sizeof value, count, stream));
}
