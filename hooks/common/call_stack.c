// Records call stacks as return addresses. Weir turns them into source lines, using the list of
// loaded modules that is recorded here too.
#include "hook.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum { MAX_PYTHON_FRAMES = 12 };

static bool enabled;
static _Atomic word recorded_state;

void call_stack_start(void) {
  enabled = hook_setting("NO_SITES") == NULL;
  if (enabled) python_stack_start();
}

bool call_stack_is_from(const char *library, void *const *frames, int count) {
  for (int i = 0; i < count; i++) {
    Dl_info file;
    if (dladdr(frames[i], &file) == 0 || file.dli_fname == NULL) return false;
    if (!strstr(file.dli_fname, hook.own_library) && !strstr(file.dli_fname, hook.api_library)) {
      return strstr(file.dli_fname, library) != NULL;
    }
  }
  return false;
}

static int count_changes(struct dl_phdr_info *file, size_t size, void *changes) {
  (void)size;
  *(word *)changes = file->dlpi_adds + file->dlpi_subs;
  return 1;
}

static int record_module(struct dl_phdr_info *file, size_t size, void *record) {
  (void)size;
  for (int i = 0; i < file->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &file->dlpi_phdr[i];
    if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X)) {
      record_word(record, file->dlpi_addr);
      record_word(record, segment->p_vaddr);
      record_word(record, segment->p_memsz);
      record_text(record, file->dlpi_name);
    }
  }
  return 0;
}

// The state is stored last, so that no thread's call stack can overtake the list that explains it.
static void record_modules_if_changed(void) {
  word state = 0;
  dl_iterate_phdr(count_changes, &state);
  state += ring_generation() << 32;
  if (state == recorded_state) return;
  char path[PATH_MAX];
  struct record record;
  record_begin(&record, MODULES);
  record_text(&record, getcwd(path, sizeof path));
  ssize_t length = readlink("/proc/self/exe", path, sizeof path);
  record_bytes(&record, path, length < 0 ? 0 : (size_t)length);
  dl_iterate_phdr(record_module, &record);
  record_publish(&record);
  recorded_state = state;
}

static void record_java_frames(struct record *record, void *const *frames, int count) {
  size_t start = record->length;
  record_word(record, 0);
  if (hook.record_java_stack != NULL) hook.record_java_stack(record, frames, count);
  if (record->length > start) record->words[start] = record->length - start - 1;
}

// The call stack's length in words comes first. Then come a list of addresses, a list with the
// method and the location of each Java frame, and any Python frames.
void call_stack_record(struct record *record, bool wanted) {
  size_t start = record->length;
  record_word(record, 0);
  if (!wanted || !enabled) return;
  void *frames[MAX_FRAMES];
  int count = backtrace(frames, MAX_FRAMES);
  record_modules_if_changed();
  record_word(record, (word)count);
  for (int i = 0; i < count; i++) record_word(record, (word)frames[i]);
  record_java_frames(record, frames, count);
  python_stack_record(record, frames, count, MAX_PYTHON_FRAMES);
  record->words[start] = record->length - start - 1;
}
