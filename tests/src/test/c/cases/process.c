// Programs for `LayerProcessTest`: how a process ends, what it may lack, and what it must not
// notice.
#define _GNU_SOURCE
#include "fixture.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

// It builds no program, so it is quick, and it releases nothing.
static void begin_work(void) {
  OK(clGetPlatformIDs(1, &platform, NULL));
  OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  a = clCreateCommandQueue(context, device, 0, NULL);
  x = clCreateBuffer(context, 0, BYTES, NULL, NULL);
  OK(clEnqueueReadBuffer(a, x, CL_TRUE, 0, BYTES, host, NO_LIST, NULL));
}

static void end_work(void) {
  OK(clReleaseMemObject(x));
  OK(clReleaseCommandQueue(a));
}

static void end_by(const char *way) {
  if (strcmp(way, "exit") == 0) exit(0);
  if (strcmp(way, "_exit") == 0) _exit(0);
  if (strcmp(way, "quick_exit") == 0) quick_exit(0);
  if (strcmp(way, "execvp") == 0) execvp("true", (char *[]){"true", NULL});
  if (strcmp(way, "execle") == 0) {
    execle("/bin/sh", "sh", "-c", "test $0$V = 12", "1", (char *)NULL, (char *[]){"V=2", NULL});
  }
  if (strcmp(way, "kill_after_failed_exec") == 0) execl("/absent", "absent", (char *)NULL);
  if (strcmp(way, "kill_after_vfork") == 0 && vfork() == 0) _exit(0);
  raise(SIGKILL);
}

static void await_child(const char *name, pid_t child) {
  int status;
  waitpid(child, &status, 0);
  printf("%s %d %d\n", name, (int)child, status);
  fflush(stdout);
}

SCENARIO(bare_endings) {
  (void)fixed;
  const char *ways[] = {"exit",   "_exit", "quick_exit",       "execvp",
                        "execle", "kill",  "kill_after_vfork", "kill_after_failed_exec"};
  for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
    pid_t child = fork();
    if (child == 0) {
      begin_work();
      end_by(ways[i]);
    }
    await_child(ways[i], child);
  }
}

SCENARIO(bare_works) {
  (void)fixed;
  begin_work();
  end_work();
}

static void limit(int resource, rlim_t most) {
  require(setrlimit((__rlimit_resource_t)resource, &(struct rlimit){most, most}) == 0, "setrlimit");
}

// Each child of a traced parent makes its own connection and ring.
SCENARIO(bare_child_has_no_descriptor) {
  (void)fixed;
  begin_work();
  pid_t child = fork();
  if (child == 0) {
    limit(RLIMIT_NOFILE, 3);
    _exit(clRetainMemObject(x));
  }
  await_child("child", child);
  end_work();
}

SCENARIO(bare_may_write_no_large_file) {
  (void)fixed;
  OK(clGetPlatformIDs(1, &platform, NULL));
  limit(RLIMIT_FSIZE, 1 << 20);
  begin_work();
  puts("survived");
}

SCENARIO(bare_notices_nothing) {
  (void)fixed;
  int lowest = open("/dev/null", O_RDONLY);
  close(lowest);
  begin_work();
  require(open("/dev/null", O_RDONLY) == lowest, "the next descriptor is the lowest");
  // In a folder that is gone, the layer's own getcwd fails.
  char folder[] = "goneXXXXXX";
  char *whole = realpath(mkdtemp(folder), NULL);
  require(chdir(whole) == 0 && rmdir(whole) == 0, "the folder is removed");
  const char *source = "kernel void k(void) {}";
  program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  errno = EDOM;
  clBuildProgram(program, 1, NULL, NULL, NULL, NULL);
  require(errno == EDOM, "errno is as the driver left it");
  end_work();
}

// Its own sockets take every number, the layer's too, and then it forks and enqueues a command.
SCENARIO(bare_takes_the_layers_descriptor) {
  (void)fixed;
  enum { LAST = 1020 };
  int pair[2];
  char byte;
  begin_work();
  require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair) == 0, "socketpair");
  require(write(pair[1], "8 bytes.", 8) == 8, "write");
  for (int file = 3; file <= LAST; file++) {
    if (file != pair[1]) dup2(pair[0], file);
  }
  pid_t child = fork();
  for (int file = 3; child == 0 && file <= LAST; file++) {
    if (fcntl(file, F_GETFD) < 0) _exit(1);
  }
  if (child == 0) _exit(0);
  await_child("child", child);
  OK(clEnqueueReadBuffer(a, x, CL_TRUE, 0, BYTES, host, NO_LIST, NULL));
  require(read(pair[0], &byte, 1) == 1 && byte == '8', "its bytes are still there");
}

SCENARIO(bare_fills_the_ring) {
  (void)fixed;
  begin_work();
  for (int i = 0; i < 600000; i++) OK(clRetainMemObject(x));
}
