#include "workspace.h"

// Filling all of its megabytes would cost more than most matrix products do.
enum { USED_BYTES = 1 << 16, PATTERN = 0xFF };

// A graph may outlive its workspace, and whether its kernels would use that is unknown.
static Status fill_unless_captured(void *workspace, size_t bytes, Stream *stream) {
  TRY(check_handle(stream, STREAM));
  if (stream->capture || !find_allocation(workspace, bytes)) return OK;
  return submit(
      stream,
      (Command){.type = SET, .to = workspace, .bytes = bytes, .value = PATTERN, .width = 1});
}

void use_workspace(void *workspace, size_t bytes, cudaStream_t stream) {
  if (enter_runtime_call(__func__, NEEDS_CONTEXT) == OK) {
    fill_unless_captured(workspace, bytes < USED_BYTES ? bytes : USED_BYTES, stream_of(stream));
  }
  leave_call(OK);
}
