// The virtual libacl_rt: memory. A free does not wait, and an allocation has no padding.
#include <stdlib.h>
#include <string.h>

#include "virtual_acl.h"

enum { ALIGNMENT = 64, PAGE = 4096 };
enum { MAX_ROW_BYTES = 5000000, MAX_ROWS = 5 << 20 };
enum { HOST_TO_DEVICE = 1, DEVICE_TO_HOST, DEVICE_TO_DEVICE };
enum { ON_HOST, ON_DEVICE, UNKNOWN };

typedef struct {
  Task task;
  char *to;
  const char *from;
  size_t to_pitch, from_pitch, bytes, rows;
} RowCopy;

static bool is_reachable(const Allocation *allocation) {
  Device *owner = allocation->object.device;
  return allocation->on_host || owner == current_device ||
         (current_device->peers >> (owner - devices) & 1);
}

static Status check_ends(const Allocation *target, const Allocation *source, int kind) {
  if (!target || !source)
    return report_misuse(BAD_VALUE, "those bytes are not within one allocation");
  if (target->on_host && source->on_host)
    return report_misuse(BAD_VALUE, "no copy within the host");
  if (!is_reachable(target) || !is_reachable(source))
    return report_misuse(BAD_VALUE, "access to that device is not enabled");
  int real = source->on_host ? HOST_TO_DEVICE : target->on_host ? DEVICE_TO_HOST : DEVICE_TO_DEVICE;
  return kind == real ? OK : report_misuse(BAD_VALUE, "that is another kind of copy");
}

static Status copy(void *to, size_t room, const void *from, size_t bytes, int kind,
                   Stream *stream) {
  if (bytes > room || !bytes) return report_misuse(BAD_VALUE, "the size is 0, or too large");
  TRY(check_ends(find_allocation(to, bytes), find_allocation(from, bytes), kind));
  return submit(stream, (Command){.type = COPY, .to = to, .from = from, .bytes = bytes});
}

static bool run_row_copy(Task *task) {
  const RowCopy *rows = (RowCopy *)task;
  for (size_t row = 0; row < rows->rows; row++) {
    memcpy(rows->to + row * rows->to_pitch, rows->from + row * rows->from_pitch, rows->bytes);
  }
  return true;
}

static void destroy_row_copy(Task *task) { free(task); }

static Status copy_rows(RowCopy rows, int kind, Stream *stream) {
  if (!rows.bytes || rows.bytes > MAX_ROW_BYTES || !rows.rows || rows.rows > MAX_ROWS ||
      rows.bytes > rows.to_pitch || rows.bytes > rows.from_pitch) {
    return report_misuse(BAD_VALUE, "the width or the height is 0, or too large");
  }
  TRY(check_ends(find_allocation(rows.to, (rows.rows - 1) * rows.to_pitch + rows.bytes),
                 find_allocation(rows.from, (rows.rows - 1) * rows.from_pitch + rows.bytes), kind));
  // Products before Atlas A2 have none.
  if (kind == DEVICE_TO_DEVICE && feature_disabled("2D copies within a device")) return BAD_VALUE;
  RowCopy *task = malloc(sizeof *task);
  if (!task) return NO_MEMORY;
  *task = rows;
  task->task = (Task){.run = run_row_copy, .destroy = destroy_row_copy};
  return submit_task(stream, &task->task);
}

static Status check_peers(int device, int peer) {
  if (device < 0 || device >= visible_devices || peer < 0 || peer >= visible_devices)
    return BAD_DEVICE;
  return device == peer ? report_misuse(BAD_VALUE, "a device is not its own peer") : OK;
}

static Status enable_peer(int peer) {
  TRY(check_peers((int)(current_device - devices), peer));
  current_device->peers |= 1u << peer;
  return OK;
}

static Status set(void *to, size_t room, uint32_t value, uint32_t width, size_t count,
                  Stream *stream) {
  const Allocation *target = find_allocation(to, 1);
  if (count * width > room || !count)
    return report_misuse(BAD_VALUE, "the size is 0, or too large");
  if (target && target->on_host)
    return report_misuse(BAD_VALUE, "host memory is set at once, not in the stream");
  return submit(
      stream,
      (Command){.type = SET, .to = to, .bytes = count * width, .value = value, .width = width});
}

static Status set_now(void *to, size_t room, int value, size_t bytes) {
  if (bytes > room || !find_allocation(to, bytes))
    return report_misuse(BAD_VALUE, "those bytes do not fit");
  memset(to, value, bytes);
  return OK;
}

static Status map(void *address, uint64_t bytes, bool mapped) {
  Allocation *allocation = find_allocation(address, bytes);
  if ((uintptr_t)address % PAGE)
    return report_misuse(MISALIGNED, "that address does not start a page");
  if (!allocation || !allocation->on_host || allocation->mapped == mapped) {
    return report_misuse(BAD_VALUE, "there is no such host memory");
  }
  if (!mapped && allocation->pending)
    return report_misuse(BAD_VALUE, "pending work uses that memory");
  allocation->mapped = mapped;
  return OK;
}

static Status describe(const void *address, uint32_t attributes[7]) {
  const Allocation *allocation = find_allocation(address, 1);
  memset(attributes, 0, 7 * sizeof *attributes);
  attributes[0] = allocation ? (uint32_t)(allocation->object.device - devices) : 0;
  attributes[1] = !allocation ? UNKNOWN : allocation->on_host ? ON_HOST : ON_DEVICE;
  return OK;
}

ACL aclrtMalloc(void **address, size_t bytes, int policy) {
  API(NEEDS_CONTEXT, policy ? BAD_VALUE : allocate(bytes, ALIGNMENT, false, address));
}

ACL aclrtMallocHost(void **address, size_t bytes) {
  API(NEEDS_CONTEXT, allocate(bytes, ALIGNMENT, true, address));
}

ACL aclrtFree(void *address) { API(NEEDS_CONTEXT | ALWAYS_RUNS, free_allocation(address, false)); }

ACL aclrtFreeHost(void *address) {
  API(NEEDS_CONTEXT | ALWAYS_RUNS, free_allocation(address, true));
}

ACL aclrtHostRegister(void *address, uint64_t bytes, int kind, uintptr_t *on_device) {
  API(NEEDS_CONTEXT,
      kind ? BAD_VALUE : (*on_device = (uintptr_t)address | MAPPED, map(address, bytes, true)));
}

ACL aclrtHostUnregister(void *address) { API(NEEDS_CONTEXT | ALWAYS_RUNS, map(address, 1, false)); }

ACL aclrtPointerGetAttributes(const void *address, uint32_t attributes[7]) {
  API(NEEDS_CONTEXT, describe(address, attributes));
}

ACL aclrtMemcpyAsync(void *to, size_t room, const void *from, size_t bytes, int kind,
                     Stream *stream) {
  API(NEEDS_CONTEXT, copy(to, room, from, bytes, kind, stream));
}

ACL aclrtMemcpy2dAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t bytes,
                       size_t rows, int kind, Stream *stream) {
  RowCopy shape = {.to = to,
                   .from = from,
                   .to_pitch = to_pitch,
                   .from_pitch = from_pitch,
                   .bytes = bytes,
                   .rows = rows};
  API(NEEDS_CONTEXT, copy_rows(shape, kind, stream));
}

ACL aclrtDeviceCanAccessPeer(int32_t *can, int32_t device, int32_t peer) {
  API(0, (*can = !feature_disabled("peer access"), check_peers(device, peer)));
}

ACL aclrtDeviceEnablePeerAccess(int32_t peer, uint32_t flags) {
  API(NEEDS_CONTEXT, flags ? BAD_VALUE : enable_peer(peer));
}

ACL aclrtMemsetAsync(void *to, size_t room, int32_t value, size_t bytes, Stream *stream) {
  API(NEEDS_CONTEXT, set(to, room, (uint32_t)value, 1, bytes, stream));
}

// Where a product cannot do this, CANN 9.1 sets nothing and reports success.
ACL aclrtMemsetD32Async(void *to, size_t room, uint32_t value, size_t count, Stream *stream) {
  API(NEEDS_CONTEXT,
      feature_disabled("wide sets") ? OK : set(to, room, value, sizeof value, count, stream));
}

ACL aclrtMemset(void *to, size_t room, int32_t value, size_t bytes) {
  API(NEEDS_CONTEXT, set_now(to, room, value, bytes));
}
