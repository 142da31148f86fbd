// Tells Weir when the JVM frees the memory of a ByteBuffer that a transfer has used. JOCL keeps the
// buffer until the transfer is complete, so a program may drop it with no wait. A new buffer that
// gets the same address does not race with that transfer, whereas the same buffer does.
#include "layer.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct range {
  word start;
  word bytes;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
// A tree whose keys are the addresses themselves.
static void *watched;

static int compare_addresses(const void *a, const void *b) {
  return ((word)a > (word)b) - ((word)a < (word)b);
}

// A range equals every address within it.
static int compare_range(const void *key, const void *address) {
  const struct range *range = key;
  return (word)address < range->start ? 1 : (word)address - range->start < range->bytes ? 0 : -1;
}

// Call before the free, so that no command on the next allocation can overtake the record.
static void record_free(const void *start, size_t bytes) {
  struct range range = {(word)start, bytes};
  bool was_watched = false;
  pthread_mutex_lock(&lock);
  while (tdelete(&range, &watched, compare_range) != NULL) was_watched = true;
  pthread_mutex_unlock(&lock);
  if (!was_watched) return;
  int saved = errno;
  record_publish_pair(HOST_FREE, range.start, range.bytes);
  errno = saved;
}

static void on_free(void *memory) {
  if (memory != NULL) record_free(memory, malloc_usable_size(memory));
  free(memory);
}

static int on_munmap(void *start, size_t bytes) {
  record_free(start, bytes);
  return munmap(start, bytes);
}

static void *replace_free(const char *name) { return strcmp(name, "free") == 0 ? on_free : NULL; }

static void *replace_munmap(const char *name) {
  return strcmp(name, "munmap") == 0 ? on_munmap : NULL;
}

// The first frees direct buffers and arenas, and the second unmaps files.
static void redirect_frees(void) {
  imports_redirect("/libjvm.so", replace_free);
  imports_redirect("/libnio.so", replace_munmap);
}

void java_memory_watch(const void *address) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, redirect_frees);
  pthread_mutex_lock(&lock);
  tsearch(address, &watched, compare_addresses);
  pthread_mutex_unlock(&lock);
}
