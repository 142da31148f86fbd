// What the files that read Java call stacks share. They use only JNI and JVMTI, found in the
// process. See docs/internals/writing-a-hook.md.
#ifndef WEIR_JAVA_H
#define WEIR_JAVA_H

#include "../common/hook.h"

#include <jvmti.h>

// With java.lang.foreign, a dozen of the innermost frames are the JDK's.
enum { MAX_JAVA_FRAMES = 48 };

struct java_stack {
  jint count;
  jvmtiFrameInfo frames[MAX_JAVA_FRAMES];
};

// java_agent.c: the layer's own thread in the JVM.

typedef bool java_task(JNIEnv *jni, const struct java_stack *stack);

enum task_outcome { TASK_DONE, TASK_FAILED, TASK_NOT_STARTED, TASK_UNFINISHED };

// Valid in a task, and once a task is done.
extern jvmtiEnv *jvmti;

// Whether this thread belongs to a JVM. Safe in any state of the thread.
bool java_thread_is_attached(void);
// Runs a task on the agent's thread, with a copy of the stack, and waits at most this long for it.
enum task_outcome java_agent_run(java_task *task, const struct java_stack *stack, int millis);

// java_downcall.c

// Whether this thread may call JVMTI, given its native frames.
bool java_may_be_called(void *const *frames, int count);

// java_signals.c

void java_signals_save(void);
// Puts back the saved handlers that a driver has replaced with one-shot ones.
void java_signals_restore(void);

// java_methods.c

// Makes sure that Weir has a JAVA_METHOD record for each frame. Returns false if it may not.
bool java_methods_describe(const struct java_stack *stack);
// The signature of the class of a method that has been described, or else "".
const char *java_method_class(jmethodID method);

#endif
