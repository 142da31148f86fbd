// Handles, which can be checked whatever they point to.
#pragma once

#include <stddef.h>

#include "context.h"

typedef enum { STREAM, EVENT, MEMORY, MODULE, GRAPH, KIND_COUNT } ObjectKind;

// The header of every handle.
typedef struct Object {
  ObjectKind kind;
  bool alive;
  Device *device;
  struct Object *next_reusable;
} Object;

extern int live_objects[KIND_COUNT];

Status create_object(ObjectKind kind, size_t bytes, void *result);
Status check_handle(const void *handle, ObjectKind kind);
// In a strict build, also requires that the object belongs to the current context.
Status check_own_handle(const void *handle, ObjectKind kind);
void destroy_object(Object *object);
// Lets a destroyed object's handle be reused, much later. Nothing may refer to the object.
void recycle_object(Object *object);
