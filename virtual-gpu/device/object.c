// Handles: every stream, event, allocation, module and graph is an object in one arena.
#include "device.h"

enum { ARENA_BYTES = 256 << 20 };

int live_objects[KIND_COUNT];

static _Alignas(16) char arena[ARENA_BYTES];
static size_t arena_used;

Status create_object(ObjectKind kind, size_t bytes, void *result) {
  if (at_object_limit(kind)) {
    return kind == STREAM ? NO_STREAM : kind == EVENT ? NO_EVENT : NO_MEMORY;
  }
  if (arena_used + bytes > sizeof arena)
    return report_misuse(NO_MEMORY, "the virtual device has no handle left");
  Object *object = (Object *)(arena + arena_used);
  arena_used += (bytes + 15) & ~(size_t)15;
  *object = (Object){kind, true, current_device};
  live_objects[kind]++;
  *(void **)result = object;
  return OK;
}

Status check_handle(const void *handle, ObjectKind kind) {
  const Object *object = handle;
  size_t offset = (uintptr_t)handle - (uintptr_t)arena;
  if (offset >= arena_used || offset % 16 || object->kind != kind || !object->device) {
    return report_misuse(BAD_HANDLE, "that is not a valid handle");
  }
  return object->alive ? OK : report_misuse(BAD_HANDLE, "that was destroyed");
}

Status check_own_handle(const void *handle, ObjectKind kind) {
  TRY(check_handle(handle, kind));
  const Object *object = handle;
  return object->device == current_device
             ? OK
             : report_misuse(OTHER_CONTEXT, "that belongs to another context");
}

void destroy_object(Object *object) {
  object->alive = false;
  live_objects[object->kind]--;
}
