// A stand-in for libcuda: memory.
#include "stand_in.h"

enum { ALIGNMENT = 256 };

// A free may wait for the whole device, and may not. So it is wrong under pending work, and then
// waits.
static Outcome free_and_wait(const void *start, bool on_host) {
  TRY(free_block(start, on_host));
  drain_device();
  return FINE;
}

static Outcome copy(CUdeviceptr to, CUdeviceptr from, size_t bytes, Stream *stream) {
  const Block *target = block_at((void *)to, bytes), *source = block_at((void *)from, bytes);
  if (target && source && target->on_host && source->on_host) {
    return misuse(BAD_VALUE, "a copy within the host blocks its caller");
  }
  return submit(stream,
                (Work){.action = COPY, .to = (char *)to, .from = (char *)from, .bytes = bytes});
}

static Outcome set(CUdeviceptr to, uint32_t value, uint32_t width, size_t count, CUstream stream) {
  Work work = {
      .action = SET, .to = (char *)to, .bytes = count * width, .value = value, .width = width};
  return submit((Stream *)stream, work);
}

static Outcome describe(void *value, CUpointer_attribute which, CUdeviceptr address) {
  const Block *block = block_at((void *)address, 1);
  if (!block) return BAD_VALUE;
  switch (which) {
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      *(int *)value = (int)(block->object.device - devices);
      return FINE;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      *(void **)value = block->start;
      return FINE;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      *(size_t *)value = block->bytes;
      return FINE;
    default:
      return misuse(BAD_VALUE, "the stand-in lacks that attribute");
  }
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
  API(NEEDS_CONTEXT, allocate(bytes, ALIGNMENT, false, address));
}

CUresult cuMemHostAlloc(void **address, size_t bytes, unsigned flags) {
  bool mapped = flags & CU_MEMHOSTALLOC_DEVICEMAP;
  API(NEEDS_CONTEXT, mapped ? allocate(bytes, ALIGNMENT, true, address)
                            : misuse(BAD_VALUE, "the stand-in has only mapped memory"));
}

CUresult cuMemFree(CUdeviceptr address) {
  API(NEEDS_CONTEXT | ENDS, free_and_wait((void *)address, false));
}

CUresult cuMemFreeHost(void *address) { API(NEEDS_CONTEXT | ENDS, free_and_wait(address, true)); }

// These two are only for the benchmark's peer, and have no pool.
CUresult cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream stream) {
  API(NEEDS_CONTEXT, check_own(stream, STREAM) ?: allocate(bytes, ALIGNMENT, false, address));
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  API(NEEDS_CONTEXT, check_own(stream, STREAM) ?: free_block((void *)address, false));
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
