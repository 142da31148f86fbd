// The virtual libnvrtc. Its "cubin" is a shared object for the host, which the virtual libcuda
// runs.
#define _GNU_SOURCE
#pragma GCC visibility push(default)
#include <nvrtc.h>
#pragma GCC visibility pop
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_OPTIONS = 32 };

struct _nvrtcProgram {
  // Files in memory.
  int source, cubin, log;
  char *entry;
};

static size_t size_of(int file) { return (size_t)lseek(file, 0, SEEK_END); }

static nvrtcResult read_all(int file, char *into) {
  return pread(file, into, size_of(file), 0) < 0 ? NVRTC_ERROR_INTERNAL_ERROR : NVRTC_SUCCESS;
}

const char *nvrtcGetErrorString(nvrtcResult result) {
  return result == NVRTC_ERROR_COMPILATION ? "NVRTC_ERROR_COMPILATION"
                                           : "NVRTC_ERROR_INTERNAL_ERROR";
}

nvrtcResult nvrtcGetNumSupportedArchs(int *count) {
  *count = 2;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *architectures) {
  architectures[0] = 80;
  architectures[1] = 90;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *result, const char *source, const char *name,
                               int header_count, const char *const *headers,
                               const char *const *header_names) {
  if (header_count || headers || header_names) return NVRTC_ERROR_INVALID_INPUT;
  nvrtcProgram program = *result = calloc(1, sizeof *program);
  program->source = memfd_create(name, MFD_CLOEXEC);
  program->cubin = memfd_create("cubin", MFD_CLOEXEC);
  program->log = memfd_create("log", MFD_CLOEXEC);
  return pwrite(program->source, source, strlen(source), 0) < 0 ? NVRTC_ERROR_OUT_OF_MEMORY
                                                                : NVRTC_SUCCESS;
}

nvrtcResult nvrtcAddNameExpression(nvrtcProgram program, const char *const expression) {
  program->entry = strdup(expression);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char *const *options) {
  const char *words[MAX_OPTIONS + 5] = {COMPILER, "cuda", program->entry, "lowered"};
  for (int i = 0, kept = 4; i < count && i < MAX_OPTIONS; i++) {
    if (!strncmp(options[i], "-D", 2)) words[kept++] = options[i];
  }
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, program->source, 0);
  posix_spawn_file_actions_adddup2(&files, program->cubin, 1);
  posix_spawn_file_actions_adddup2(&files, program->log, 2);
  pid_t child;
  int status = 1;
  if (!posix_spawn(&child, COMPILER, &files, NULL, (char **)words, environ))
    waitpid(child, &status, 0);
  posix_spawn_file_actions_destroy(&files);
  return status ? NVRTC_ERROR_COMPILATION : NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *bytes) {
  *bytes = size_of(program->log) + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *log) {
  log[size_of(program->log)] = 0;
  return read_all(program->log, log);
}

nvrtcResult nvrtcGetLoweredName(nvrtcProgram program, const char *const expression,
                                const char **name) {
  *name = "lowered";
  return strcmp(expression, program->entry) ? NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID : NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *bytes) {
  *bytes = size_of(program->cubin);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *cubin) {
  return read_all(program->cubin, cubin);
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program) {
  close((*program)->source);
  close((*program)->cubin);
  close((*program)->log);
  free((*program)->entry);
  free(*program);
  return NVRTC_SUCCESS;
}
