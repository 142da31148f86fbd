// Copies and fills. The host waits only where CUDA's manual promises that it does, so that a
// program which counts on more is exposed.
#include <stdlib.h>
#include <string.h>

#include "virtual_cuda.h"

typedef enum { PAGEABLE, PINNED, ON_DEVICE } Residence;

// A copy that has several rows, or that reads a private copy of its source.
typedef struct {
  Task task;
  Transfer transfer;
  char staged[];
} CopyTask;

static Residence residence_of(const void *address) {
  const Allocation *allocation = find_allocation(address, 1);
  return !allocation ? PAGEABLE : allocation->on_host ? PINNED : ON_DEVICE;
}

static Status check_extent(const void *start, size_t bytes) {
  const Allocation *allocation = find_allocation(start, 1);
  return start && (!allocation || !allocation->mapping || find_allocation(start, bytes))
             ? OK
             : report_misuse(BAD_VALUE, "those bytes are not within one allocation");
}

static void copy_rows(Transfer transfer) {
  for (size_t row = 0; row < transfer.rows; row++) {
    memmove(transfer.to + row * transfer.to_pitch, transfer.from + row * transfer.from_pitch,
            transfer.bytes);
  }
}

static bool run_copy(Task *task) {
  copy_rows(((CopyTask *)task)->transfer);
  return true;
}

static void destroy_copy(Task *task) { free(task); }

static Status submit_copy(Transfer transfer, bool stages_source, Stream *stream) {
  // Host code may be about to read what it copies to the host.
  if (residence_of(transfer.to) == ON_DEVICE && skip_transfer()) return OK;
  if (transfer.rows == 1 && !stages_source) {
    return submit(
        stream,
        (Command){.type = COPY, .to = transfer.to, .from = transfer.from, .bytes = transfer.bytes});
  }
  CopyTask *copy = malloc(sizeof *copy + (stages_source ? transfer.bytes * transfer.rows : 0));
  if (!copy) return NO_MEMORY;
  copy->task = (Task){.run = run_copy, .destroy = destroy_copy};
  copy->transfer = transfer;
  if (stages_source) {
    transfer.to = copy->staged;
    copy->transfer.from = copy->staged;
    transfer.to_pitch = copy->transfer.from_pitch = transfer.bytes;
    copy_rows(transfer);
  }
  return submit_task(stream, &copy->task);
}

Transfer linear_transfer(void *to, const void *from, size_t bytes) {
  return (Transfer){to, from, bytes, 1, bytes, bytes};
}

// A pageable source is staged before the call returns. A copy into pageable memory, or within the
// host, is complete when it returns.
Status copy_async(Transfer transfer, Stream *stream) {
  TRY(check_own_handle(stream, STREAM));
  if (!strict && (!transfer.bytes || !transfer.rows)) return OK;
  if (transfer.bytes > transfer.to_pitch || transfer.bytes > transfer.from_pitch) return BAD_VALUE;
  Residence to = residence_of(transfer.to), from = residence_of(transfer.from);
  bool within_host = to != ON_DEVICE && from != ON_DEVICE;
  if (strict) {
    return to == PINNED && from == PINNED
               ? report_misuse(BAD_VALUE, "a copy within the host blocks its caller")
               : submit_copy(transfer, false, stream);
  }
  TRY(check_extent(transfer.to, (transfer.rows - 1) * transfer.to_pitch + transfer.bytes));
  TRY(check_extent(transfer.from, (transfer.rows - 1) * transfer.from_pitch + transfer.bytes));
  if (stream->capture) return submit_copy(transfer, false, stream);
  TRY(submit_copy(transfer, from == PAGEABLE && !within_host, stream));
  return to == PAGEABLE || within_host ? synchronize_stream(stream) : OK;
}

// From pageable memory to a device, it waits for the stream before it stages the source, and the
// write may still be pending. Between devices it does not wait at all.
Status copy_sync(Transfer transfer, Stream *stream) {
  Residence to = residence_of(transfer.to), from = residence_of(transfer.from);
  if (from == PAGEABLE && to == ON_DEVICE) TRY(synchronize_stream(stream));
  TRY(copy_async(transfer, stream));
  return to != ON_DEVICE || from == PINNED ? synchronize_stream(stream) : OK;
}

// The host does not wait, but the copy is ordered with all the work of three devices.
Status copy_between_peers(Transfer transfer, int to_device, int from_device) {
  TRY(check_device(to_device));
  TRY(check_device(from_device));
  Device *involved[] = {current_device, &devices[to_device], &devices[from_device]};
  Stream *stream = default_stream_of(current_device);
  TRY(check_handle(stream, STREAM));
  for (int i = 0; i < 3; i++) wait_for_device(stream, involved[i]);
  TRY(copy_async(transfer, stream));
  for (int i = 0; i < 3; i++) set_barrier(involved[i], stream);
  return OK;
}

Status fill_async(void *to, uint32_t value, uint32_t width, size_t count, Stream *stream) {
  if (!strict) {
    if (!count) return OK;
    if (residence_of(to) == PAGEABLE) return report_misuse(BAD_VALUE, "that memory is pageable");
    TRY(check_extent(to, count * width));
  }
  Command command = {.type = SET, .to = to, .bytes = count * width, .value = value, .width = width};
  return skip_transfer() ? OK : submit(stream, command);
}

// The host waits only if the target is pinned memory.
Status fill_sync(void *to, uint32_t value, uint32_t width, size_t count, Stream *stream) {
  TRY(fill_async(to, value, width, count, stream));
  return residence_of(to) == PINNED ? synchronize_stream(stream) : OK;
}

// CUDA_MEMCPY2D.
typedef struct {
  size_t srcXInBytes, srcY;
  unsigned srcMemoryType;
  const char *srcHost, *srcDevice;
  void *srcArray;
  size_t srcPitch, dstXInBytes, dstY;
  unsigned dstMemoryType;
  char *dstHost, *dstDevice;
  void *dstArray;
  size_t dstPitch, WidthInBytes, Height;
} Copy2D;

SAME_FIELD(Copy2D, CUDA_MEMCPY2D, srcXInBytes);
SAME_FIELD(Copy2D, CUDA_MEMCPY2D, srcY);
SAME_FIELD(Copy2D, CUDA_MEMCPY2D, srcMemoryType);
SAME_FIELD(Copy2D, CUDA_MEMCPY2D, srcHost);
SAME_FIELD(Copy2D, CUDA_MEMCPY2D, srcDevice);
SAME_FIELD(Copy2D, CUDA_MEMCPY2D, srcPitch);
SAME_FIELD(Copy2D, CUDA_MEMCPY2D, dstXInBytes);
SAME_FIELD(Copy2D, CUDA_MEMCPY2D, dstY);
SAME_FIELD(Copy2D, CUDA_MEMCPY2D, dstMemoryType);
SAME_FIELD(Copy2D, CUDA_MEMCPY2D, dstHost);
SAME_FIELD(Copy2D, CUDA_MEMCPY2D, dstDevice);
SAME_FIELD(Copy2D, CUDA_MEMCPY2D, dstPitch);
SAME_FIELD(Copy2D, CUDA_MEMCPY2D, WidthInBytes);
SAME_FIELD(Copy2D, CUDA_MEMCPY2D, Height);

static Status copy_2d(const Copy2D *copy, Stream *stream) {
  if (copy->srcMemoryType == CU_MEMORYTYPE_ARRAY || copy->dstMemoryType == CU_MEMORYTYPE_ARRAY) {
    return UNSUPPORTED;
  }
  const char *from = copy->srcMemoryType == CU_MEMORYTYPE_HOST ? copy->srcHost : copy->srcDevice;
  char *to = copy->dstMemoryType == CU_MEMORYTYPE_HOST ? copy->dstHost : copy->dstDevice;
  Transfer transfer = {.to = to + copy->dstY * copy->dstPitch + copy->dstXInBytes,
                       .from = from + copy->srcY * copy->srcPitch + copy->srcXInBytes,
                       .bytes = copy->WidthInBytes,
                       .rows = copy->Height,
                       .to_pitch = copy->dstPitch,
                       .from_pitch = copy->srcPitch};
  // CUDA may refuse any pitch within a device that cuMemAllocPitch did not choose.
  bool on_device = residence_of(from) == ON_DEVICE && residence_of(to) == ON_DEVICE;
  if (transfer.to_pitch > INT32_MAX || transfer.from_pitch > INT32_MAX ||
      (on_device && feature_disabled("2D copies within a device"))) {
    return BAD_VALUE;
  }
  return copy_async(transfer, stream);
}

#define COPY_OF(to, from) linear_transfer((void *)(to), (const void *)(from), bytes)

DRIVER cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  API(NEEDS_CONTEXT, copy_async(COPY_OF(to, from), stream_of(stream)));
}

DRIVER cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *copy, CUstream stream) {
  API(NEEDS_CONTEXT, copy_2d((const Copy2D *)copy, stream_of(stream)));
}

DRIVER cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
  API(NEEDS_CONTEXT, copy_async(COPY_OF(to, from), stream_of(stream)));
}

DRIVER cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
  API(NEEDS_CONTEXT, copy_async(COPY_OF(to, from), stream_of(stream)));
}

DRIVER cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  API(NEEDS_CONTEXT, copy_async(COPY_OF(to, from), stream_of(stream)));
}

DRIVER cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  API(NEEDS_CONTEXT, copy_sync(COPY_OF(to, from), stream_of(NULL)));
}

DRIVER cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t bytes) {
  API(NEEDS_CONTEXT, copy_sync(COPY_OF(to, from), stream_of(NULL)));
}

DRIVER cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t bytes) {
  API(NEEDS_CONTEXT, copy_sync(COPY_OF(to, from), stream_of(NULL)));
}

DRIVER cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  API(NEEDS_CONTEXT, copy_sync(COPY_OF(to, from), stream_of(NULL)));
}

DRIVER cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
  API(NEEDS_CONTEXT, fill_async((void *)to, value, sizeof value, count, stream_of(stream)));
}

DRIVER cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream) {
  API(NEEDS_CONTEXT, fill_async((void *)to, value, sizeof value, count, stream_of(stream)));
}

DRIVER cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
  API(NEEDS_CONTEXT, fill_async((void *)to, value, sizeof value, count, stream_of(stream)));
}

DRIVER cuMemsetD8_v2(CUdeviceptr to, unsigned char value, size_t count) {
  API(NEEDS_CONTEXT, fill_sync((void *)to, value, sizeof value, count, stream_of(NULL)));
}

DRIVER cuMemsetD32_v2(CUdeviceptr to, unsigned value, size_t count) {
  API(NEEDS_CONTEXT, fill_sync((void *)to, value, sizeof value, count, stream_of(NULL)));
}
