// Wraps the program's callbacks to record when each starts and ends, since a callback tells the
// program that work is complete.
#include "layer.h"

#include <stdlib.h>
#include <string.h>

typedef void CL_CALLBACK event_callback(cl_event, cl_int, void *);
typedef void CL_CALLBACK memory_callback(cl_mem, void *);
typedef void CL_CALLBACK free_callback(cl_command_queue, cl_uint, void **, void *);

struct callback {
  word function;
  void *data;
  word call_id;
};

// Each callback is called at most once, so its wrapper is freed here.
static struct callback enter(void *wrapped, cl_int status) {
  struct callback callback = *(struct callback *)wrapped;
  free(wrapped);
  record_publish_pair(CALLBACK, callback.call_id, (word)status);
  gate_count_callback(1);
  return callback;
}

static void leave(struct callback callback) {
  gate_count_callback(-1);
  record_publish_pair(CALLBACK_END, callback.call_id, 0);
}

static void CL_CALLBACK on_event(cl_event event, cl_int status, void *wrapped) {
  struct callback callback = enter(wrapped, status);
  ((event_callback *)callback.function)(event, status, callback.data);
  leave(callback);
}

static void CL_CALLBACK on_memory(cl_mem memory, void *wrapped) {
  struct callback callback = enter(wrapped, CL_COMPLETE);
  ((memory_callback *)callback.function)(memory, callback.data);
  leave(callback);
}

static void CL_CALLBACK on_free(cl_command_queue queue, cl_uint count, void **pointers,
                                void *wrapped) {
  struct callback callback = enter(wrapped, CL_COMPLETE);
  ((free_callback *)callback.function)(queue, count, pointers, callback.data);
  leave(callback);
}

void *callback_wrap(struct call *call) {
  const char *letter = strpbrk(call->interceptor->parameters, "FGH");
  word *function = letter == NULL ? NULL : call_argument(call, *letter);
  if (function == NULL || *function == 0) return NULL;
  struct callback *callback = malloc(sizeof *callback);
  if (callback == NULL) {
    ring_stop_recording("memory ran out");
    return NULL;
  }
  *callback = (struct callback){function[0], (void *)function[1], call->id};
  function[0] = *letter == 'F' ? (word)on_event : *letter == 'G' ? (word)on_memory : (word)on_free;
  function[1] = (word)callback;
  return callback;
}
