// The ways in which the host learns that work is complete, on one thread and on several.
#include "fixture.h"

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

static sem_t signalled;

static void CL_CALLBACK post(cl_event event, cl_int status, void *data) {
  (void)event, (void)status;
  sem_post(data);
}

static void CL_CALLBACK post_and_release(cl_event event, cl_int status, void *data) {
  OK(clRetainEvent(event));
  OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
  OK(clReleaseEvent(event));
  sem_post(data);
}

static void CL_CALLBACK post_on_destroy(cl_mem memory, void *data) {
  (void)memory;
  sem_post(data);
}

static void CL_CALLBACK set(cl_event event, cl_int status, void *user) {
  (void)event;
  OK(clSetUserEventStatus(user, status));
}

static void poll_until_complete(cl_event event) {
  cl_int status;
  do {
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
  } while (status != CL_COMPLETE);
}

CASE(wait_for_events) {
  cl_event earlier = put(a, z, NO_LIST);
  cl_event made = put(a, x, NO_LIST);
  OK(clWaitForEvents(1, fixed ? &made : &earlier));
  copy(b, x, y, NO_LIST);  // error[race]
}

CASE(polling) {
  cl_event earlier = put(a, z, NO_LIST);
  cl_event made = put(a, x, NO_LIST);
  poll_until_complete(fixed ? made : earlier);
  copy(b, x, y, NO_LIST);  // error[race]
}

CASE(poll_that_fails) {
  cl_int status;
  cl_event go = user_event();
  cl_event made = put(a, x, LIST(go));
  OK(clGetEventInfo(made, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
  OK(clSetUserEventStatus(go, CL_COMPLETE));
  if (fixed) poll_until_complete(made);
  copy(b, x, y, NO_LIST);  // error[race]
}

CASE(polling_for_a_time) {
  cl_ulong end;
  cl_event earlier = put(a, z, NO_LIST);
  cl_event made = put(a, x, NO_LIST);
  cl_event asked = fixed ? made : earlier;
  while (clGetEventProfilingInfo(asked, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL) != 0) {
    usleep(100);
  }
  copy(b, x, y, NO_LIST);  // error[race]
}

CASE(callback) {
  sem_init(&signalled, 0, 0);
  OK(clSetEventCallback(put(a, x, NO_LIST), fixed ? CL_COMPLETE : CL_SUBMITTED, post, &signalled));
  sem_wait(&signalled);
  copy(b, x, y, NO_LIST);  // error[race]
}

CASE(callback_on_a_released_event) {
  cl_event go = user_event();
  cl_event made;
  sem_init(&signalled, 0, 0);
  OK(clEnqueueCopyBuffer(a, z, fixed ? x : y, 0, 0, BYTES, LIST(go), &made));
  if (!fixed) put(a, x, NO_LIST);
  OK(clSetEventCallback(made, CL_COMPLETE, post_and_release, &signalled));
  OK(clReleaseEvent(made));
  OK(clSetUserEventStatus(go, CL_COMPLETE));
  sem_wait(&signalled);
  copy(b, x, y, NO_LIST);  // error[race]
}

CASE(callback_sets_a_user_event) {
  cl_event go = user_event();
  cl_event earlier = put(a, z, NO_LIST);
  cl_event made = put(a, x, NO_LIST);
  copy(b, x, y, LIST(go));  // error[race]
  OK(clSetEventCallback(fixed ? made : earlier, CL_COMPLETE, set, go));
  OK(clFinish(b));
}

CASE(destructor_callback) {
  sem_init(&signalled, 0, 0);
  cl_mem wrapped = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, host, NULL);
  put(a, wrapped, NO_LIST);
  if (fixed) OK(clSetMemObjectDestructorCallback(wrapped, post_on_destroy, &signalled));
  OK(clReleaseMemObject(wrapped));
  if (fixed) sem_wait(&signalled);
  OK(clEnqueueWriteBuffer(b, x, CL_TRUE, 0, BYTES, host, NO_LIST, NULL));  // error[race]
}

CASE(destructor_of_another_buffer) {
  sem_init(&signalled, 0, 0);
  cl_mem brief = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, NULL);
  OK(clSetMemObjectDestructorCallback(brief, post_on_destroy, &signalled));
  if (fixed) put(a, x, NO_LIST);
  put(a, brief, NO_LIST);
  if (!fixed) put(a, x, NO_LIST);
  OK(clReleaseMemObject(brief));
  sem_wait(&signalled);
  copy(b, x, y, NO_LIST);  // error[race]
}

static void *produce(void *finishes) {
  put(a, x, NO_LIST);
  if (finishes) OK(clFinish(a));
  return NULL;
}

CASE(joined_thread) {
  pthread_t thread;
  pthread_create(&thread, NULL, produce, fixed ? &thread : NULL);
  pthread_join(thread, NULL);
  copy(b, x, y, NO_LIST);  // error[race]
}

static void *finish(void *queue) {
  sem_post(&signalled);
  OK(clFinish(queue));
  return NULL;
}

static void *read_back(void *queue) {
  sem_post(&signalled);
  OK(clEnqueueReadBuffer(queue, z, CL_TRUE, 0, BYTES, host, NO_LIST, NULL));
  return NULL;
}

// Returns once the other thread has had ample time to block, and has then been let through.
static void put_while_another_blocks(void *(*blocker)(void *), bool before) {
  pthread_t thread;
  cl_event go = user_event();
  sem_init(&signalled, 0, 0);
  put(a, z, LIST(go));
  if (before) put(a, x, NO_LIST);
  pthread_create(&thread, NULL, blocker, a);
  sem_wait(&signalled);
  wait_for_idle_driver();
  if (!before) put(a, x, NO_LIST);
  OK(clSetUserEventStatus(go, CL_COMPLETE));
  pthread_join(thread, NULL);
}

CASE(finish_covers_only_what_came_before) {
  put_while_another_blocks(finish, fixed);
  copy(b, x, y, NO_LIST);  // error[race]
}

CASE(blocking_read_covers_only_what_came_before) {
  put_while_another_blocks(read_back, fixed);
  copy(b, x, y, NO_LIST);  // error[race]
}

// Handles are released and reused continually, on every thread.
static void *create_and_release(void *shared) {
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  for (int i = 0; i < 200; i++) {
    int result[4];
    cl_event done;
    cl_mem own = clCreateBuffer(context, 0, BYTES, NULL, NULL);
    OK(clEnqueueCopyBuffer(queue, shared, own, 0, 0, BYTES, NO_LIST, &done));  // error[race]
    OK(clEnqueueReadBuffer(queue, own, CL_TRUE, 0, sizeof result, result, LIST(done), NULL));
    OK(clReleaseEvent(done));
    OK(clReleaseMemObject(own));
  }
  OK(clReleaseCommandQueue(queue));
  return NULL;
}

CASE(many_threads) {
  pthread_t threads[8];
  put(a, x, NO_LIST);
  if (fixed) OK(clFinish(a));
  for (int i = 0; i < 8; i++) pthread_create(&threads[i], NULL, create_and_release, x);
  for (int i = 0; i < 8; i++) pthread_join(threads[i], NULL);
}
