// Weir's own OpenCL driver opts out each context that it creates, since the runtime traces those
// itself. Calls on such a context's objects are not recorded; the rest of the process still is.
#include "layer.h"

#include <stdatomic.h>

enum { MAX_CONTEXTS = 4096 };

static _Atomic(cl_context) contexts[MAX_CONTEXTS];
// No slot from here on has been used.
static atomic_int used;

void CL_API_CALL opt_out_context(cl_context context, cl_bool opted_out) {
  for (int i = 0; i < MAX_CONTEXTS; i++) {
    cl_context expected = opted_out ? NULL : context;
    if (atomic_compare_exchange_strong(&contexts[i], &expected, opted_out ? context : NULL)) {
      for (int seen = used; seen <= i;) atomic_compare_exchange_weak(&used, &seen, i + 1);
      return;
    }
  }
}

static cl_context context_of(char letter, void *object) {
  cl_context context = NULL;
  size_t size = sizeof context;
  if (letter == 'C') return object;
  if (letter == 'Q')
    next_layer->clGetCommandQueueInfo(object, CL_QUEUE_CONTEXT, size, &context, NULL);
  if (letter == 'M') next_layer->clGetMemObjectInfo(object, CL_MEM_CONTEXT, size, &context, NULL);
  if (letter == 'P') next_layer->clGetProgramInfo(object, CL_PROGRAM_CONTEXT, size, &context, NULL);
  if (letter == 'K') next_layer->clGetKernelInfo(object, CL_KERNEL_CONTEXT, size, &context, NULL);
  if (letter == 'V') next_layer->clGetEventInfo(object, CL_EVENT_CONTEXT, size, &context, NULL);
  return context;
}

bool opt_out_covers(const struct call *call) {
  if (used == 0 || call->arguments[0] == 0) return false;
  const char *signature = call->interceptor->parameters;
  cl_context context = NULL;
  if (signature[0] != 'n') {
    context = context_of(signature[0], (void *)call->arguments[0]);
  } else if ((cl_uint)call->arguments[0] > 0 && call->arguments[1] != 0) {
    context = context_of(signature[1] == 'W' ? 'V' : 'Q', *(void **)call->arguments[1]);
  }
  for (int i = 0; context != NULL && i < used; i++) {
    if (contexts[i] == context) return true;
  }
  return false;
}
