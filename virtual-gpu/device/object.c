// Handles. Every stream, event, allocation, module and graph is an object in one arena, so that any
// pointer can be checked. A handle is reused late or never, so that a stale one is detected.
#include <string.h>
#include <sys/mman.h>

#include "profile.h"

enum { ARENA_BYTES = 1 << 30, ALIGNMENT = 16, REUSE_DELAY = 1 << 16 };

// Destroyed objects of one kind, oldest first.
typedef struct {
  Object *first, *last;
  int count;
} ReuseQueue;

int live_objects[KIND_COUNT];

static char *arena;
static size_t arena_used;
static ReuseQueue reusable[KIND_COUNT];

static Object *take_space(ObjectKind kind, size_t bytes) {
  ReuseQueue *queue = &reusable[kind];
  if (queue->count > REUSE_DELAY) {
    Object *object = queue->first;
    queue->first = object->next_reusable;
    queue->count--;
    return memset(object, 0, bytes);
  }
  if (!arena) {
    void *mapped = mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED) return NULL;
    arena = mapped;
  }
  if (arena_used + bytes > ARENA_BYTES) return NULL;
  Object *object = (Object *)(arena + arena_used);
  arena_used += (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  return object;
}

Status create_object(ObjectKind kind, size_t bytes, void *result) {
  if (at_object_limit(kind)) {
    return kind == STREAM ? NO_STREAM : kind == EVENT ? NO_EVENT : NO_MEMORY;
  }
  Object *object = take_space(kind, bytes);
  if (!object) return report_misuse(NO_MEMORY, "the virtual device has no handle left");
  *object = (Object){kind, true, current_device, NULL};
  live_objects[kind]++;
  *(void **)result = object;
  return OK;
}

Status check_handle(const void *handle, ObjectKind kind) {
  const Object *object = handle;
  size_t offset = (uintptr_t)handle - (uintptr_t)arena;
  if (offset >= arena_used || offset % ALIGNMENT || object->kind != kind || !object->device) {
    return report_misuse(BAD_HANDLE, "that is not a valid handle");
  }
  return object->alive ? OK : report_misuse(BAD_HANDLE, "that was destroyed");
}

Status check_own_handle(const void *handle, ObjectKind kind) {
  TRY(check_handle(handle, kind));
  const Object *object = handle;
  return !strict || object->device == current_device
             ? OK
             : report_misuse(OTHER_CONTEXT, "that belongs to another context");
}

void destroy_object(Object *object) {
  object->alive = false;
  live_objects[object->kind]--;
}

void recycle_object(Object *object) {
  ReuseQueue *queue = &reusable[object->kind];
  *(queue->count++ ? &queue->last->next_reusable : &queue->first) = object;
  queue->last = object;
}
