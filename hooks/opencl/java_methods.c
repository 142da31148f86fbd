// Describes each Java method to Weir once, so that a call stack needs only two words a frame.
#include "java.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

enum { WAIT_MILLIS = 5000 };

struct method {
  jmethodID id;
  // That of the ring when it was described.
  word generation;
  char class_signature[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *methods;

static int compare_methods(const void *a, const void *b) {
  word first = (word) * (const jmethodID *)a;
  word second = (word) * (const jmethodID *)b;
  return (first > second) - (first < second);
}

// Call with the lock held.
static struct method *find_method(jmethodID id) {
  struct method **found = tfind(&id, &methods, compare_methods);
  return found == NULL ? NULL : *found;
}

static bool are_described(const jvmtiFrameInfo *frames, int count) {
  bool described = true;
  pthread_mutex_lock(&lock);
  for (int i = 0; i < count && described; i++) {
    const struct method *method = find_method(frames[i].method);
    described = method != NULL && method->generation == ring_generation();
  }
  pthread_mutex_unlock(&lock);
  return described;
}

static void remember(jmethodID id, const char *class_signature) {
  pthread_mutex_lock(&lock);
  struct method *method = find_method(id);
  if (method == NULL && (method = malloc(sizeof *method + strlen(class_signature) + 1)) != NULL) {
    method->id = id;
    strcpy(method->class_signature, class_signature);
    tsearch(method, &methods, compare_methods);
  }
  if (method != NULL) method->generation = ring_generation();
  pthread_mutex_unlock(&lock);
}

static void deallocate(void *memory) { (*jvmti)->Deallocate(jvmti, memory); }

// A class that was compiled without debug information has no file and no lines.
static void record_lines(struct record *record, jclass class, jmethodID method) {
  char *file = NULL;
  (*jvmti)->GetSourceFileName(jvmti, class, &file);
  record_text(record, file);
  deallocate(file);
  jvmtiLineNumberEntry *lines;
  jint count;
  if ((*jvmti)->GetLineNumberTable(jvmti, method, &count, &lines) != JVMTI_ERROR_NONE) return;
  for (jint i = 0; i < count; i++) {
    record_word(record, (word)lines[i].start_location);
    record_word(record, (word)lines[i].line_number);
  }
  deallocate(lines);
}

static bool describe(jmethodID method) {
  jclass class;
  char *signature = NULL;
  char *name = NULL;
  bool named = (*jvmti)->GetMethodDeclaringClass(jvmti, method, &class) == JVMTI_ERROR_NONE &&
               (*jvmti)->GetClassSignature(jvmti, class, &signature, NULL) == JVMTI_ERROR_NONE &&
               (*jvmti)->GetMethodName(jvmti, method, &name, NULL, NULL) == JVMTI_ERROR_NONE;
  if (named) {
    struct record record;
    record_begin(&record, JAVA_METHOD);
    record_word(&record, (word)method);
    record_text(&record, signature);
    record_text(&record, name);
    record_lines(&record, class, method);
    record_publish(&record);
    // This comes last, so that no thread's call stack can overtake the record that explains it.
    remember(method, signature);
  }
  deallocate(signature);
  deallocate(name);
  return named;
}

static bool describe_new_methods(JNIEnv *jni, const struct java_stack *stack) {
  (void)jni;
  for (int i = 0; i < stack->count; i++) {
    if (!are_described(&stack->frames[i], 1) && !describe(stack->frames[i].method)) return false;
  }
  return true;
}

bool java_methods_describe(const struct java_stack *stack) {
  return are_described(stack->frames, stack->count) ||
         java_agent_run(describe_new_methods, stack, WAIT_MILLIS) == TASK_DONE;
}

const char *java_method_class(jmethodID id) {
  pthread_mutex_lock(&lock);
  const struct method *method = find_method(id);
  pthread_mutex_unlock(&lock);
  return method == NULL ? "" : method->class_signature;
}
