// Tells Weir what the virtual device could not do. `DeviceWarnings.java` words the warnings.
#include "../../hooks/common/hook.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

// device/profile.h declares this too, but its names clash with those of hook.h.
void notify_weir(const char *kind, const char *subject);

// Weir names only a few subjects of each kind, and a kernel's name can be very long.
enum { MAX_KINDS = 8, MAX_SUBJECTS = 8, SUBJECT_BYTES = 400 };

typedef struct {
  word kind;
  word subjects[MAX_SUBJECTS];
  int count;
} Reported;

static Reported reported[MAX_KINDS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static word hash_text(const char *text) { return hash_bytes(text, strlen(text)); }

// Returns whether the subject is new, and there is room for it.
static bool remember(word kind, word subject) {
  for (Reported *each = reported; each < reported + MAX_KINDS; each++) {
    if (each->count > 0 && each->kind != kind) continue;
    for (int i = 0; i < each->count; i++) {
      if (each->subjects[i] == subject) return false;
    }
    if (each->count == MAX_SUBJECTS) return false;
    each->kind = kind;
    each->subjects[each->count++] = subject;
    return true;
  }
  return false;
}

void notify_weir(const char *kind, const char *subject) {
  pthread_mutex_lock(&lock);
  bool is_new = remember(hash_text(kind), hash_text(subject));
  pthread_mutex_unlock(&lock);
  if (!is_new) return;
  int saved = errno;
  char line[SUBJECT_BYTES + 2];
  snprintf(line, sizeof line, "%.*s\n", SUBJECT_BYTES, subject);
  if (!notice_append(kind, line)) fprintf(stderr, "weir: virtual GPU: %s: %s", kind, line);
  errno = saved;
}

static void reset_lock(void) { lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER; }

__attribute__((constructor)) static void prepare_for_forks(void) {
  pthread_atfork(NULL, NULL, reset_lock);
}
