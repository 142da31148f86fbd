// Decides whether a thread may call into the JVM. In a critical downcall of java.lang.foreign it
// must not: the JVM takes it to be running Java code still, and would be corrupted.
//
// No function tells a thread that it is in one. But the JVM cannot bring such a thread to a
// safepoint. So the thread waits while the agent asks for something that needs one, and if that
// finishes, the downcall is an ordinary one. The answer belongs to the stub, the generated code
// that made the downcall, and so is sought once for each. A JNI method is never critical in this
// sense, so one that is recognized by its name needs no safepoint.
#include "java.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

// The whole JVM stands still for as long as a critical downcall waits. The first wait is long
// enough for a busy machine; after that the program is likely to have more such downcalls.
enum { FIRST_WAIT_MILLIS = 2000, LATER_WAIT_MILLIS = 400 };

// A long pause of the JVM's looks like a critical downcall, so a stub is probed again whenever its
// calls have grown by this factor.
enum { RETRY_FACTOR = 32 };

enum { MAX_NATIVE_FRAMES = 256, CODE_BYTES = 64, SMALLEST_PAGE = 4096 };

// The JVM may free a stub and put another in its place, so the code is part of its identity.
struct stub_key {
  void *return_address;
  word code_hash;
};

struct stub {
  struct stub_key key;
  enum { UNPROVEN, ORDINARY, NOT_GENERATED } kind;
  word calls;
  word next_probe;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *stubs;
static int wait_millis = FIRST_WAIT_MILLIS;

static int compare_stubs(const void *a, const void *b) {
  return memcmp(a, b, sizeof(struct stub_key));
}

static struct stub_key key_of(void *return_address) {
  size_t in_page = SMALLEST_PAGE - (word)return_address % SMALLEST_PAGE;
  return (struct stub_key){return_address,
                           hash_bytes(return_address, in_page < CODE_BYTES ? in_page : CODE_BYTES)};
}

// Returns NULL if memory has run out.
static struct stub *find_stub(void *return_address) {
  struct stub_key key = key_of(return_address);
  pthread_mutex_lock(&lock);
  struct stub **found = tfind(&key, &stubs, compare_stubs);
  struct stub *stub = found == NULL ? NULL : *found;
  pthread_mutex_unlock(&lock);
  if (stub != NULL) return stub;

  // A stack that ends in a file has no Java frames, or could not be unwound as far as its stub.
  Dl_info file;
  bool generated = dladdr(return_address, &file) == 0;
  struct stub *created = malloc(sizeof *created);
  if (created == NULL) return NULL;
  *created = (struct stub){.key = key, .kind = generated ? UNPROVEN : NOT_GENERATED};
  pthread_mutex_lock(&lock);
  found = tsearch(created, &stubs, compare_stubs);
  stub = found == NULL ? NULL : *found;
  pthread_mutex_unlock(&lock);
  if (stub != created) free(created);
  return stub;
}

// JVMTI collects the stacks of all threads at one instant.
static bool reach_safepoint(JNIEnv *jni, const struct java_stack *unused) {
  (void)jni;
  (void)unused;
  jvmtiStackInfo *stacks;
  jint count;
  if ((*jvmti)->GetAllStackTraces(jvmti, 0, &stacks, &count) != JVMTI_ERROR_NONE) return false;
  (*jvmti)->Deallocate(jvmti, (unsigned char *)stacks);
  return true;
}

// The agent must have started all the same, since it is what obtains JVMTI.
static bool do_nothing(JNIEnv *jni, const struct java_stack *unused) {
  (void)jni;
  (void)unused;
  return true;
}

static bool is_in_jni_method(void *address) {
  Dl_info symbol;
  return dladdr(address, &symbol) != 0 && symbol.dli_sname != NULL &&
         strncmp(symbol.dli_sname, "Java_", strlen("Java_")) == 0;
}

static bool probe(struct stub *stub, void *callee, int millis) {
  static const struct java_stack no_stack;
  java_task *task = is_in_jni_method(callee) ? do_nothing : reach_safepoint;
  enum task_outcome outcome = java_agent_run(task, &no_stack, millis);
  pthread_mutex_lock(&lock);
  if (outcome == TASK_DONE) stub->kind = ORDINARY;
  if (outcome == TASK_UNFINISHED) {
    stub->next_probe = stub->calls * RETRY_FACTOR;
    wait_millis = LATER_WAIT_MILLIS;
  }
  pthread_mutex_unlock(&lock);
  return outcome == TASK_DONE;
}

// Generated code has no unwinding tables, so a native stack ends in its stub.
static bool is_ordinary_downcall(void *const *frames, int count) {
  struct stub *stub = count < 2 ? NULL : find_stub(frames[count - 1]);
  if (stub == NULL) return false;
  pthread_mutex_lock(&lock);
  bool ordinary = stub->kind == ORDINARY;
  bool probes = stub->kind == UNPROVEN && ++stub->calls >= stub->next_probe;
  int millis = wait_millis;
  pthread_mutex_unlock(&lock);
  return ordinary || (probes && probe(stub, frames[count - 2], millis));
}

bool java_may_be_called(void *const *frames, int count) {
  if (!java_thread_is_attached()) return false;
  if (count < MAX_FRAMES) return is_ordinary_downcall(frames, count);
  void *all[MAX_NATIVE_FRAMES];
  return is_ordinary_downcall(all, backtrace(all, MAX_NATIVE_FRAMES));
}
