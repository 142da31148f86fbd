// Runs tasks on a daemon thread of the layer's, which it attaches to the program's JVM. The
// program's own threads may be in a JNI critical region, where no JNI function may be called, so
// whatever needs one is done here. No wait for this thread is endless, since the JVM may be waiting
// for the caller.
#include "java.h"
#include "layer.h"

#include <dlfcn.h>
#include <pthread.h>
#include <time.h>

enum { LOCAL_REFERENCES = 2 * MAX_JAVA_FRAMES, NANOS_PER_SECOND = 1000000000 };

jvmtiEnv *jvmti;

static jint (*get_created_vms)(JavaVM **, jsize, jsize *);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed;
static enum { ABSENT, PRESENT, FAILED } agent_state;

// There is one task at a time. It outlives the wait of a caller that gives up.
static struct {
  java_task *task;
  struct java_stack stack;
  bool started;
  // Where its caller wants the outcome, or NULL once that has given up.
  enum task_outcome *outcome;
} current;

static JavaVM *find_vm(void) {
  JavaVM *vm = NULL;
  jsize count = 0;
  return get_created_vms != NULL && get_created_vms(&vm, 1, &count) == JNI_OK && count > 0 ? vm
                                                                                           : NULL;
}

bool java_is_loaded(void) { return get_created_vms != NULL; }

bool java_thread_is_attached(void) {
  JavaVM *vm = find_vm();
  void *jni;
  return vm != NULL && (*vm)->GetEnv(vm, &jni, JNI_VERSION_1_8) == JNI_OK;
}

// A JVM grants these capabilities while it runs, so the program needs no option.
static bool start_jvmti(JavaVM *vm) {
  jvmtiCapabilities needed = {.can_get_source_file_name = 1, .can_get_line_numbers = 1};
  return (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) == JNI_OK &&
         (*jvmti)->AddCapabilities(jvmti, &needed) == JVMTI_ERROR_NONE;
}

static bool run_in_local_frame(JNIEnv *jni) {
  if ((*jni)->PushLocalFrame(jni, LOCAL_REFERENCES) != JNI_OK) {
    (*jni)->ExceptionClear(jni);
    return false;
  }
  bool done = current.task(jni, &current.stack);
  (*jni)->PopLocalFrame(jni, NULL);
  return done;
}

static void run_next_task(JNIEnv *jni) {
  pthread_mutex_lock(&lock);
  while (current.task == NULL) pthread_cond_wait(&changed, &lock);
  current.started = true;
  pthread_mutex_unlock(&lock);

  bool done = run_in_local_frame(jni);

  pthread_mutex_lock(&lock);
  if (current.outcome != NULL) *current.outcome = done ? TASK_DONE : TASK_FAILED;
  current.task = NULL;
  pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&lock);
}

static void *run_agent(void *unused) {
  (void)unused;
  JavaVM *vm = find_vm();
  JNIEnv *jni;
  JavaVMAttachArgs thread = {.version = JNI_VERSION_1_8, .name = "weir-call-stacks"};
  if (vm != NULL && (*vm)->AttachCurrentThreadAsDaemon(vm, (void **)&jni, &thread) == JNI_OK) {
    if (start_jvmti(vm)) {
      while (true) run_next_task(jni);
    }
    (*vm)->DetachCurrentThread(vm);
  }
  pthread_mutex_lock(&lock);
  agent_state = FAILED;
  pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&lock);
  return NULL;
}

static struct timespec deadline_after(int millis) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  long nanos = now.tv_nsec + millis * 1000000L;
  return (struct timespec){now.tv_sec + nanos / NANOS_PER_SECOND, nanos % NANOS_PER_SECOND};
}

static bool await_change(const struct timespec *deadline) {
  return agent_state == PRESENT && pthread_cond_timedwait(&changed, &lock, deadline) == 0;
}

// Call with the lock held, and no current task.
static enum task_outcome submit(java_task *task, const struct java_stack *stack,
                                const struct timespec *deadline) {
  enum task_outcome outcome = TASK_UNFINISHED;
  current.task = task;
  current.stack = *stack;
  current.started = false;
  current.outcome = &outcome;
  pthread_cond_broadcast(&changed);
  while (outcome == TASK_UNFINISHED && await_change(deadline)) continue;
  if (outcome != TASK_UNFINISHED) return outcome;
  current.outcome = NULL;
  return current.started ? TASK_UNFINISHED : TASK_NOT_STARTED;
}

enum task_outcome java_agent_run(java_task *task, const struct java_stack *stack, int millis) {
  struct timespec deadline = deadline_after(millis);
  pthread_mutex_lock(&lock);
  java_signals_restore();
  if (agent_state == ABSENT) {
    pthread_t thread;
    agent_state = pthread_create(&thread, NULL, run_agent, NULL) == 0 ? PRESENT : FAILED;
    if (agent_state == PRESENT) pthread_detach(thread);
  }
  while (current.task != NULL && await_change(&deadline)) continue;
  enum task_outcome outcome =
      current.task == NULL ? submit(task, stack, &deadline) : TASK_NOT_STARTED;
  pthread_mutex_unlock(&lock);
  return outcome;
}

// A JVM does not survive a fork.
static void after_fork(void) { get_created_vms = NULL; }

void java_start(void) {
  // A program that embeds a JVM may keep its symbols out of the global scope.
  void *library = dlopen("libjvm.so", RTLD_LAZY | RTLD_NOLOAD);
  if (library != NULL) *(void **)&get_created_vms = dlsym(library, "JNI_GetCreatedJavaVMs");
  dlerror();
  if (!java_is_loaded()) return;
  java_signals_save();
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
  pthread_cond_init(&changed, &attributes);
  pthread_condattr_destroy(&attributes);
  pthread_atfork(NULL, NULL, after_fork);
}
