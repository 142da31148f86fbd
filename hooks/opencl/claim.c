// Weir's own driver claims each context that it makes. Calls on that context's objects pass through
// unrecorded, and the rest of the process is still traced.
#include "layer.h"

#include <stdatomic.h>

enum { MOST_CLAIMS = 4096 };

static _Atomic(cl_context) claims[MOST_CLAIMS];
// No slot from here on has been used.
static atomic_int used;

void CL_API_CALL claim_context(cl_context context, cl_bool claimed) {
  for (int i = 0; i < MOST_CLAIMS; i++) {
    cl_context expected = claimed ? NULL : context;
    if (atomic_compare_exchange_strong(&claims[i], &expected, claimed ? context : NULL)) {
      for (int seen = used; seen <= i;) atomic_compare_exchange_weak(&used, &seen, i + 1);
      return;
    }
  }
}

static cl_context context_of(char letter, void *object) {
  cl_context context = NULL;
  size_t size = sizeof context;
  if (letter == 'C') return object;
  if (letter == 'Q') below->clGetCommandQueueInfo(object, CL_QUEUE_CONTEXT, size, &context, NULL);
  if (letter == 'M') below->clGetMemObjectInfo(object, CL_MEM_CONTEXT, size, &context, NULL);
  if (letter == 'P') below->clGetProgramInfo(object, CL_PROGRAM_CONTEXT, size, &context, NULL);
  if (letter == 'K') below->clGetKernelInfo(object, CL_KERNEL_CONTEXT, size, &context, NULL);
  if (letter == 'V') below->clGetEventInfo(object, CL_EVENT_CONTEXT, size, &context, NULL);
  return context;
}

bool claim_covers(const struct call *call) {
  if (used == 0 || call->arguments[0] == 0) return false;
  const char *shape = call->hook->parameters;
  cl_context context = NULL;
  if (shape[0] != 'n') {
    context = context_of(shape[0], (void *)call->arguments[0]);
  } else if ((cl_uint)call->arguments[0] > 0 && call->arguments[1] != 0) {
    context = context_of(shape[1] == 'W' ? 'V' : 'Q', *(void **)call->arguments[1]);
  }
  for (int i = 0; context != NULL && i < used; i++) {
    if (claims[i] == context) return true;
  }
  return false;
}
