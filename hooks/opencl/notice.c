// What a process must tell Weir without a connection goes into a file in the run's folder.
// `Notices.java` reads these.
#include "layer.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

bool may_write_file(size_t bytes) {
  struct rlimit limit;
  return getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur >= bytes;
}

// With no descriptor or no space left the file is empty, which still says what its name says.
void notice_leave(const char *kind, const char *text) {
  const char *prefix = getenv("WEIR_OPENCL_NOTICES");
  char path[PATH_MAX];
  if (prefix == NULL) return;
  if (snprintf(path, sizeof path, "%s%d.%s", prefix, (int)getpid(), kind) >= PATH_MAX) return;
  int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
  if (file < 0) {
    mknod(path, S_IFREG | 0644, 0);
    return;
  }
  if (may_write_file(strlen(text))) dprintf(file, "%s", text);
  close(file);
}

// Weir also lists this library as a driver, in OCL_ICD_FILENAMES. A loader that descends from
// Khronos's calls this whether or not it has layers, and passes over a driver that answers null.
// So Weir learns of each process that uses such a loader, even where the layer is never started.
EXPORTED void *CL_API_CALL clGetExtensionFunctionAddress(const char *name) {
  (void)name;
  int saved = errno;
  Dl_info loader;
  char path[PATH_MAX];
  if (dladdr(__builtin_return_address(0), &loader) != 0 && loader.dli_fname != NULL) {
    notice_leave("loader", realpath(loader.dli_fname, path) == NULL ? loader.dli_fname : path);
  }
  errno = saved;
  return NULL;
}
