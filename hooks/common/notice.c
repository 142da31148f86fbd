// Writes notices: files in the run directory through which a process with no connection reports to
// Weir. `Notices.java` reads them.
#include "hook.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

bool may_write_file(size_t bytes) {
  struct rlimit limit;
  return getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur >= bytes;
}

// With no descriptor or no space left the file is empty, but its name still gives the process and
// the kind.
static bool write_file(const char *kind, const char *text, int flags) {
  const char *prefix = hook_setting("NOTICES");
  char path[PATH_MAX];
  if (prefix == NULL) return false;
  if (snprintf(path, sizeof path, "%s%d.%s", prefix, (int)getpid(), kind) >= PATH_MAX) return false;
  int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0644);
  if (file < 0) return mknod(path, S_IFREG | 0644, 0) == 0;
  if (may_write_file((size_t)lseek(file, 0, SEEK_END) + strlen(text))) dprintf(file, "%s", text);
  close(file);
  return true;
}

void notice_write(const char *kind, const char *text) { write_file(kind, text, O_EXCL); }

bool notice_append(const char *kind, const char *text) { return write_file(kind, text, O_APPEND); }
