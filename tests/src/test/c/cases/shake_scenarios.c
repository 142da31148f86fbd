// Programs for `ShakeTest`. Each gets 7 when it is run plainly, with or without `fixed`.
#include "fixture.h"

#include <semaphore.h>
#include <time.h>
#include <unistd.h>

// Lets the queue run without synchronizing, which hides a missing wait in a plain run.
static void drain(cl_command_queue queue) {
  OK(clFlush(queue));
  wait_for_idle_driver();
}

static void clear(cl_mem memory) {
  OK(clEnqueueWriteBuffer(a, memory, CL_TRUE, 0, BYTES, other, NO_LIST, NULL));
}

static void print(cl_command_queue queue, cl_mem memory, cl_event after) {
  OK(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, BYTES, host, LIST(after), NULL));
  printf("%d\n", host[0]);
}

SCENARIO(shaken_out_of_order) {
  clear(x);
  cl_event made = put(unordered, x, NO_LIST);
  drain(unordered);
  print(a, y, copy(unordered, x, y, fixed, fixed ? &made : NULL));
}

SCENARIO(shaken_overwritten_input) {
  OK(clWaitForEvents(1, (cl_event[]){put(a, x, NO_LIST)}));
  cl_event copied = copy(a, x, y, NO_LIST);
  drain(a);
  OK(clEnqueueWriteBuffer(b, x, CL_TRUE, 0, BYTES, other, fixed, fixed ? &copied : NULL, NULL));
  print(a, y, copied);
}

// The sanitizer cannot see the host's side of these two.

SCENARIO(shaken_early_load) {
  put(a, x, NO_LIST);
  OK(clEnqueueReadBuffer(a, x, fixed, 0, BYTES, host, NO_LIST, NULL));
  drain(a);
  printf("%d\n", host[0]);
}

SCENARIO(shaken_early_store) {
  cl_event *sent = event_slot();
  other[0] = 7;
  OK(clEnqueueWriteBuffer(a, x, fixed, 0, BYTES, other, NO_LIST, sent));
  drain(a);
  other[0] = -1;
  print(a, x, *sent);
}

// It polls once, and goes on whatever the answer.
SCENARIO(shaken_careless_poll) {
  cl_event *read = event_slot();
  cl_int status;
  put(a, x, NO_LIST);
  OK(clEnqueueReadBuffer(a, x, fixed, 0, BYTES, host, NO_LIST, read));
  OK(clGetEventInfo(*read, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
  drain(a);
  printf("%d\n", host[0]);
}

// Holding the first race's earlier side reverses the second too, and only the second matters.
SCENARIO(shaken_two_races) {
  (void)fixed;
  clear(x);
  put(a, z, NO_LIST);
  OK(clEnqueueFillBuffer(a, x, (int[]){7}, sizeof(int), 0, BYTES, NO_LIST, NULL));
  drain(a);
  cl_event copied = copy(b, x, y, NO_LIST);
  copy(b, y, z, NO_LIST);
  print(b, y, copied);
}

static void CL_CALLBACK wake(cl_event event, cl_int status, void *semaphore) {
  (void)event;
  (void)status;
  sem_post(semaphore);
}

// This is correct. It counts its polls, sleeps until a callback, and sets a user event late.
SCENARIO(shaken_waits) {
  (void)fixed;
  static sem_t woken;
  int polls = 0;
  cl_event go = user_event();
  cl_event made = put(a, x, LIST(go));
  OK(clSetUserEventStatus(go, CL_COMPLETE));
  for (cl_int status = CL_QUEUED; status != CL_COMPLETE; polls++) {
    OK(clGetEventInfo(made, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
  }
  sem_init(&woken, 0, 0);
  OK(clSetEventCallback(copy(b, x, y, NO_LIST), CL_COMPLETE, wake, &woken));
  sem_wait(&woken);
  print(a, z, copy(a, y, z, NO_LIST));
  printf("after %d polls\n", polls);
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void CL_CALLBACK sleep_briefly(void *unused) {
  (void)unused;
  usleep(200000);
}

// This is correct. In program order neither wait takes any time, in every run.
SCENARIO(shaken_coarse_timings) {
  (void)fixed;
  static sem_t woken;
  OK(clEnqueueNativeKernel(a, sleep_briefly, NULL, 0, 0, NULL, NULL, NO_LIST, NULL));
  double start = seconds();
  OK(clFinish(a));
  printf("first %.1f\n", seconds() - start);
  sem_init(&woken, 0, 0);
  OK(clSetEventCallback(put(a, x, NO_LIST), CL_COMPLETE, wake, &woken));
  start = seconds();
  sem_wait(&woken);
  printf("second %.1f\n", seconds() - start);
}
