// Tells JOCL's own calls from the program's. For each non-blocking transfer and each unmap, JOCL
// keeps the command's event and its ByteBuffer. A clean-up thread then waits for the event and
// releases it. The program learns nothing from that wait, so it is not recorded.
#include "layer.h"

#include <execinfo.h>
#include <string.h>
#include <sys/prctl.h>

#define ENTRY(name) offsetof(cl_icd_dispatch, name)

#define LIBRARY "/libJOCL_"
// The JVM gives a thread's name to Linux, shortened.
#define CLEANUP_THREAD_PREFIX "AsyncOp"
// The clean-up is an anonymous class, which none of the program's calls pass through.
#define CLEANUP_CLASS_PREFIX "Lorg/jocl/CL$"

static _Thread_local enum { UNKNOWN, CLEANUP, PROGRAM } thread_role;
// The driver may run one of the program's callbacks inside a clean-up call.
static _Thread_local bool in_cleanup_call;

static bool has_cleanup_name(void) {
  char name[16] = "";
  prctl(PR_GET_NAME, name);
  return strstr(name, CLEANUP_THREAD_PREFIX) == name;
}

// The name spares every other thread a look at its stack, and decides if that cannot be read.
static bool is_cleanup_thread(void) {
  if (thread_role != UNKNOWN) return thread_role == CLEANUP;
  enum stack_search search =
      has_cleanup_name() ? java_stack_search(CLEANUP_CLASS_PREFIX) : CLASS_NOT_FOUND;
  if (search != STACK_UNREADABLE) thread_role = search == CLASS_FOUND ? CLEANUP : PROGRAM;
  return search != CLASS_NOT_FOUND;
}

bool jocl_is_cleaning_up(const struct call *call) {
  size_t entry = call->interceptor->function->entry;
  return (entry == ENTRY(clWaitForEvents) || entry == ENTRY(clReleaseEvent)) && java_is_loaded() &&
         !in_cleanup_call && is_cleanup_thread();
}

word jocl_forward_cleanup(struct call *call) {
  if (call->interceptor->function->entry == ENTRY(clReleaseEvent)) {
    record_publish_pair(BINDING_RELEASE, call->arguments[0], 0);
  }
  in_cleanup_call = true;
  call_forward(call);
  in_cleanup_call = false;
  return call->result;
}

static bool keeps_event(struct call *call) {
  switch (call->interceptor->function->entry) {
    case ENTRY(clEnqueueReadBuffer):
    case ENTRY(clEnqueueWriteBuffer):
    case ENTRY(clEnqueueReadBufferRect):
    case ENTRY(clEnqueueWriteBufferRect):
    case ENTRY(clEnqueueReadImage):
    case ENTRY(clEnqueueWriteImage):
    case ENTRY(clEnqueueUnmapMemObject):
      break;
    default:
      return false;
  }
  void *frames[MAX_FRAMES];
  return java_is_loaded() && !call_blocks(call) &&
         call_stack_is_from(LIBRARY, frames, backtrace(frames, MAX_FRAMES));
}

void jocl_note_command(struct call *call) {
  call->binding_keeps_event = keeps_event(call);
  if (call->binding_keeps_event &&
      call->interceptor->function->entry != ENTRY(clEnqueueUnmapMemObject)) {
    // Every transfer has its host pointer just before the length of its wait list.
    java_memory_watch((const void *)call_argument(call, 'n')[-1]);
  }
}
