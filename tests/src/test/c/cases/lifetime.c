// Retain and release, and processes that fork, crash or close what is not theirs.
#include "fixture.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

CASE(released_in_flight) {
  cl_event go = user_event();
  cl_mem made = clCreateBuffer(context, 0, BYTES, NULL, NULL);
  OK(clEnqueueCopyBuffer(a, made, y, 0, 0, 4, LIST(go), NULL));  // error[race]
  OK(clReleaseMemObject(made));
  copy(fixed ? a : b, y, z, NO_LIST);
  OK(clSetUserEventStatus(go, CL_COMPLETE));
}

CASE(buffer_never_released) {
  cl_mem made = clCreateBuffer(context, 0, BYTES, NULL, NULL);  // warning[leak]
  OK(clRetainMemObject(made));
  OK(clReleaseMemObject(made));
  if (fixed) OK(clReleaseMemObject(made));
}

CASE(event_never_released) {
  cl_event done;
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  OK(clEnqueueCopyBuffer(queue, x, y, 0, 0, 4, NO_LIST, &done));  // warning[leak]
  OK(clFinish(queue));
  OK(clReleaseCommandQueue(queue));
  if (fixed) OK(clReleaseEvent(done));
}

CASE(parent_outlives_its_release) {
  cl_mem whole = clCreateBuffer(context, 0, BYTES, NULL, NULL);
  cl_mem low = sub_buffer(whole, 0, HALF);
  OK(clReleaseMemObject(whole));
  OK(clGetMemObjectInfo(low, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof whole, &whole, NULL));
  OK(clRetainMemObject(whole));
  put(a, low, NO_LIST);
  put(fixed ? a : b, release_later(whole), NO_LIST);  // error[race]
}

CASE(argument_released_before_the_launch) {
  cl_mem made = clCreateBuffer(context, 0, BYTES, NULL, NULL);
  retain_unrecorded(made);
  cl_kernel writer = kernel(program, "put", made, NULL);
  if (!fixed) OK(clReleaseMemObject(made));
  launch(a, writer, NO_LIST);  // error[use-after-free]
  if (fixed) OK(clReleaseMemObject(made));
}

CASE(released_twice) {
  cl_mem made = clCreateBuffer(context, 0, BYTES, NULL, NULL);
  fixed ? OK(clRetainMemObject(made)) : retain_unrecorded(made);
  OK(clReleaseMemObject(made));
  OK(clReleaseMemObject(made));  // error[double-free]
}

CASE(bare_fork_and_then_open) {
  pid_t child = fork();
  open_device();
  put(a, x, NO_LIST);
  if (fixed || child == 0) OK(clFinish(a));
  copy(b, x, y, NO_LIST);  // error[race]
  close_device();
  if (child == 0) exit(0);
  waitpid(child, NULL, 0);
}

CASE(fork_in_the_middle) {
  put(a, x, NO_LIST);
  if (fixed) OK(clFinish(a));
  pid_t child = fork();
  if (child == 0) _exit(0);
  waitpid(child, NULL, 0);
  copy(b, x, y, NO_LIST);  // error[race]
}

CASE(bare_killed) {
  open_device();
  put(a, x, NO_LIST);
  if (fixed) OK(clFinish(a));
  copy(b, x, y, NO_LIST);  // error[race]
  print_ended();
  raise(SIGKILL);
}

CASE(extension_that_is_not_modelled) {
  typedef cl_int CL_API_CALL setter(cl_mem, cl_mem);
  setter *set =
      (setter *)clGetExtensionFunctionAddressForPlatform(platform, "clSetContentSizeBufferPoCL");
  if (!fixed) OK(set(x, y));  // warning[not-modelled]
}
