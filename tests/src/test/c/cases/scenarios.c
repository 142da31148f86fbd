// Programs that `LayerTest` runs one by one, for what a bug and its fix cannot show.
#include "fixture.h"

#include <sys/wait.h>
#include <unistd.h>

SCENARIO(crash) {
  (void)fixed;
  put(a, x, NO_LIST);
  launch(b, kernel(program, "crash", y, NULL), NO_LIST);
  put(a, z, NO_LIST);
}

SCENARIO(many_kernels) {
  (void)fixed;
  cl_event go = user_event();
  for (int i = 0; i < 20; i++) {
    put(a, x, i == 0, i == 0 ? &go : NULL);
    put(b, y, NO_LIST);
    put(unordered, buffer(0, NULL), NO_LIST);
  }
  OK(clSetUserEventStatus(go, CL_COMPLETE));
}

SCENARIO(child_uses_inherited_objects) {
  (void)fixed;
  pid_t child = fork();
  if (child == 0) {
    OK(clEnqueueCopyBuffer(a, x, y, 0, 0, 4, NO_LIST, NULL));
    _exit(0);
  }
  waitpid(child, NULL, 0);
}

SCENARIO(starts_another) {
  (void)fixed;
  require(system("./cases wait_list bug") == 0, "the other program runs");
}

SCENARIO(closes_every_file) {
  (void)fixed;
  for (int file = 3; file < 1024; file++) close(file);
  sleep(1);
  put(a, x, NO_LIST);
}

// The source, and then the calls, are each several times what the layer's ring holds.
SCENARIO(overflows_the_ring) {
  (void)fixed;
  size_t size = 20 << 20;
  char *source = calloc(size + 64, 1);
  memset(source, ' ', size);
  strcat(source, "kernel void late(global int *p, global int *q) { *q = *p; }");
  cl_kernel late = kernel(build(source, ""), "late", z, y);
  for (int i = 0; i < 600000; i++) OK(clSetKernelArg(late, 0, sizeof x, i % 2 ? &x : &z));
  put(a, x, NO_LIST);
  launch(b, late, NO_LIST);
  free(source);
}

// Weir is killed while a command is held back behind the program's own user event.
SCENARIO(outlives_weir) {
  (void)fixed;
  cl_event go = user_event();
  put(a, x, LIST(go));
  puts("waiting");
  fflush(stdout);
  for (pid_t weir = getppid(); getppid() == weir;) usleep(1000);
  OK(clSetUserEventStatus(go, CL_COMPLETE));
  for (int i = 0; i < 600000; i++) OK(clRetainMemObject(x));
  OK(clEnqueueReadBuffer(a, x, CL_TRUE, 0, 4, host, NO_LIST, NULL));
  printf("read %d\n", host[0]);
}

// These two need `newer_driver.c`.

typedef cl_int CL_API_CALL any(void *, ...);

static any *newer_extension(const char *name) {
  return (any *)clGetExtensionFunctionAddressForPlatform(platform, name);
}

SCENARIO(newer_command_buffer) {
  (void)fixed;
  char *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
  void *recorded = EXTENSION(clCreateCommandBufferKHR)(1, &unordered, NULL, NULL);
  OK(newer_extension("clCommandSVMMemFillKHR")(recorded, NULL, NULL, shared, "", 1L, 16L, NO_LIST,
                                               NULL, NULL));
  OK(newer_extension("clCommandSVMMemcpyKHR")(recorded, NULL, NULL, host, shared + 8, 64L, NO_LIST,
                                              NULL, NULL));
  OK(EXTENSION(clEnqueueCommandBufferKHR)(0, NULL, recorded, NO_LIST, NULL));
  OK(clFinish(unordered));
  OK(EXTENSION(clReleaseCommandBufferKHR)(recorded));
  clSVMFree(context, shared);
}

SCENARIO(semaphore) {
  (void)fixed;
  put(a, x, NO_LIST);
  OK(newer_extension("clEnqueueSignalSemaphoresKHR")(a));
  OK(newer_extension("clEnqueueWaitSemaphoresKHR")(b));
  copy(b, x, y, NO_LIST);
}

// Whether `b` must wait depends on what the platform promises of a blocking write.
SCENARIO(reads_after_blocking_write) {
  OK(clEnqueueWriteBuffer(a, x, CL_TRUE, 0, BYTES, host, NO_LIST, NULL));
  if (fixed) OK(clFinish(a));
  OK(clEnqueueReadBuffer(b, x, CL_TRUE, 0, BYTES, host, NO_LIST, NULL));
}
