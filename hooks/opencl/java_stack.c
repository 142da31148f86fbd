// Reads the calling thread's Java frames, since a Java program's native frames do not identify its
// lines. It calls no JNI function, runs no Java code and allocates nothing on the Java heap, so it
// is safe in a JNI critical region, and with an exception pending.
#include "java.h"
#include "layer.h"

#include <execinfo.h>
#include <string.h>

// These releases, if they are not told which thread is meant, first wait for every virtual thread
// that is being mounted or unmounted. One of those may be waiting for a garbage collection, and
// that for the caller's critical region.
enum { FIRST_WAITING_RELEASE = 19, LAST_WAITING_RELEASE = 22 };

// NULL means the same, and is preferred since it takes no local reference.
static jthread current_thread(void) {
  jint version = 0;
  jthread thread = NULL;
  (*jvmti)->GetVersionNumber(jvmti, &version);
  int release = (version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR;
  if (release >= FIRST_WAITING_RELEASE && release <= LAST_WAITING_RELEASE) {
    (*jvmti)->GetCurrentThread(jvmti, &thread);
  }
  return thread;
}

static bool read_stack(struct java_stack *stack, void *const *frames, int count) {
  return java_may_be_called(frames, count) &&
         (*jvmti)->GetStackTrace(jvmti, current_thread(), 0, MAX_JAVA_FRAMES, stack->frames,
                                 &stack->count) == JVMTI_ERROR_NONE &&
         java_methods_describe(stack);
}

void java_stack_record(struct record *record, void *const *frames, int count) {
  struct java_stack stack;
  if (!read_stack(&stack, frames, count)) return;
  for (int i = 0; i < stack.count; i++) {
    record_word(record, (word)stack.frames[i].method);
    record_word(record, (word)stack.frames[i].location);
  }
}

enum stack_search java_stack_search(const char *class_prefix) {
  void *frames[MAX_FRAMES];
  struct java_stack stack;
  if (!read_stack(&stack, frames, backtrace(frames, MAX_FRAMES))) return STACK_UNREADABLE;
  for (int i = 0; i < stack.count; i++) {
    const char *signature = java_method_class(stack.frames[i].method);
    if (strncmp(signature, class_prefix, strlen(class_prefix)) == 0) return CLASS_FOUND;
  }
  return CLASS_NOT_FOUND;
}
