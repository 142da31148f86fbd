// A stand-in for libacl_rt: memory. A free waits for nothing, and only the bytes asked for are
// there.
#include <string.h>

#include "stand_in.h"

enum { ALIGNMENT = 64, PAGE = 4096 };
enum { HOST_TO_DEVICE = 1, DEVICE_TO_HOST, DEVICE_TO_DEVICE };
enum { ON_HOST, ON_DEVICE, UNKNOWN };

static Outcome copy(void *to, size_t room, const void *from, size_t bytes, int kind,
                    Stream *stream) {
  const Block *target = block_at(to, bytes), *source = block_at(from, bytes);
  if (bytes > room || !bytes) return misuse(BAD_VALUE, "those bytes do not fit, or are none");
  if (target && source) {
    if (target->on_host && source->on_host) return misuse(BAD_VALUE, "no copy within the host");
    int real = source->on_host   ? HOST_TO_DEVICE
               : target->on_host ? DEVICE_TO_HOST
                                 : DEVICE_TO_DEVICE;
    if (kind != real) return misuse(BAD_VALUE, "that is another kind of copy");
  }
  return submit(stream, (Work){.action = COPY, .to = to, .from = from, .bytes = bytes});
}

static Outcome set(void *to, size_t room, uint32_t value, uint32_t width, size_t count,
                   Stream *stream) {
  const Block *target = block_at(to, 1);
  if (count * width > room || !count)
    return misuse(BAD_VALUE, "those bytes do not fit, or are none");
  if (target && target->on_host)
    return misuse(BAD_VALUE, "host memory is set at once, not in the stream");
  return submit(
      stream,
      (Work){.action = SET, .to = to, .bytes = count * width, .value = value, .width = width});
}

static Outcome set_now(void *to, size_t room, int value, size_t bytes) {
  if (bytes > room || !block_at(to, bytes)) return misuse(BAD_VALUE, "those bytes do not fit");
  memset(to, value, bytes);
  return FINE;
}

static Outcome map(void *address, uint64_t bytes, bool mapped) {
  Block *block = block_at(address, bytes);
  if ((uintptr_t)address % PAGE) return misuse(MISALIGNED, "that address does not start a page");
  if (!block || !block->on_host || block->mapped == mapped) {
    return misuse(BAD_VALUE, "that is no such host memory");
  }
  if (!mapped && block->pending) return misuse(BAD_VALUE, "pending work uses that memory");
  block->mapped = mapped;
  return FINE;
}

static Outcome describe(const void *address, uint32_t attributes[7]) {
  const Block *block = block_at(address, 1);
  memset(attributes, 0, 7 * sizeof *attributes);
  attributes[0] = block ? (uint32_t)(block->object.device - devices) : 0;
  attributes[1] = !block ? UNKNOWN : block->on_host ? ON_HOST : ON_DEVICE;
  return FINE;
}

ACL aclrtMalloc(void **address, size_t bytes, int policy) {
  API(NEEDS_CONTEXT, policy ? BAD_VALUE : allocate(bytes, ALIGNMENT, false, address));
}

ACL aclrtMallocHost(void **address, size_t bytes) {
  API(NEEDS_CONTEXT, allocate(bytes, ALIGNMENT, true, address));
}

ACL aclrtFree(void *address) { API(NEEDS_CONTEXT | ENDS, free_block(address, false)); }

ACL aclrtFreeHost(void *address) { API(NEEDS_CONTEXT | ENDS, free_block(address, true)); }

ACL aclrtHostRegister(void *address, uint64_t bytes, int kind, uintptr_t *on_device) {
  API(NEEDS_CONTEXT,
      kind ? BAD_VALUE : (*on_device = (uintptr_t)address | MAPPED, map(address, bytes, true)));
}

ACL aclrtHostUnregister(void *address) { API(NEEDS_CONTEXT | ENDS, map(address, 1, false)); }

ACL aclrtPointerGetAttributes(const void *address, uint32_t attributes[7]) {
  API(NEEDS_CONTEXT, describe(address, attributes));
}

ACL aclrtMemcpyAsync(void *to, size_t room, const void *from, size_t bytes, int kind,
                     Stream *stream) {
  API(NEEDS_CONTEXT, copy(to, room, from, bytes, kind, stream));
}

ACL aclrtMemsetAsync(void *to, size_t room, int32_t value, size_t bytes, Stream *stream) {
  API(NEEDS_CONTEXT, set(to, room, (uint32_t)value, 1, bytes, stream));
}

// Where a product cannot do this, CANN 9.1 sets nothing and reports success.
ACL aclrtMemsetD32Async(void *to, size_t room, uint32_t value, size_t count, Stream *stream) {
  API(NEEDS_CONTEXT, lacks("wide sets") ? FINE : set(to, room, value, sizeof value, count, stream));
}

ACL aclrtMemset(void *to, size_t room, int32_t value, size_t bytes) {
  API(NEEDS_CONTEXT, set_now(to, room, value, bytes));
}
