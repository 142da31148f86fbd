// Holds commands back. Each waits for one more event, a user event of the layer's, which is its
// gate.
#include "layer.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { QUEUE_SLOTS = 4093 };

// Keeps the records in the order in which the driver received the commands. A gated call neither
// blocks nor runs anything, so it is safe to make with this held.
static pthread_mutex_t enqueue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t slots_lock = PTHREAD_MUTEX_INITIALIZER;

static void *create_user_event(void *context) {
  return context == NULL ? NULL : next_layer->clCreateUserEvent(context, NULL);
}

static void complete_user_event(void *event) {
  next_layer->clSetUserEventStatus(event, CL_COMPLETE);
  next_layer->clReleaseEvent(event);
}

static cl_event close_gate(cl_command_queue queue) {
  cl_context context = NULL;
  next_layer->clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL);
  return gate_close(create_user_event, context, complete_user_event);
}

// These devices run a command on the thread that enqueues or flushes it, and they hang or return
// early on a gate.
static bool is_synchronous(cl_command_queue queue) {
  cl_device_id device = NULL;
  char name[256] = "";
  next_layer->clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL);
  next_layer->clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name - 1, name, NULL);
  return strstr(name, "basic") == name || strstr(name, "cpu-minimal") == name ||
         strstr(name, "Oclgrind") == name;
}

// PoCL 3.1 answers wrongly when it is asked for a command buffer's queues, so the first is kept.
// A command buffer whose slot has been taken is not held back.
static struct queue_slot {
  word buffer;
  cl_command_queue queue;
} queue_slots[QUEUE_SLOTS];

bool gating_remember_queue(struct record *record, const struct call *call) {
  (void)record;
  pthread_mutex_lock(&slots_lock);
  queue_slots[call->result % QUEUE_SLOTS] =
      (struct queue_slot){call->result, *(cl_command_queue *)call->arguments[1]};
  pthread_mutex_unlock(&slots_lock);
  return true;
}

// Every command but a command buffer has its queue first.
static cl_command_queue queue_of(const struct call *call) {
  if (call->interceptor->parameters[0] == 'Q') return (cl_command_queue)call->arguments[0];
  if ((cl_uint)call->arguments[0] > 0 && call->arguments[1] != 0) {
    return *(cl_command_queue *)call->arguments[1];
  }
  pthread_mutex_lock(&slots_lock);
  struct queue_slot known = queue_slots[call->arguments[2] % QUEUE_SLOTS];
  pthread_mutex_unlock(&slots_lock);
  return known.buffer == call->arguments[2] ? known.queue : NULL;
}

static void CL_CALLBACK on_finish(cl_event event, cl_int status, void *call_id) {
  (void)event;
  record_publish_pair(FINISHED, (word)call_id, (word)status);
}

static void CL_CALLBACK on_start(cl_event event, cl_int status, void *call_id) {
  (void)event;
  record_publish_pair(RUNNING, (word)call_id, (word)status);
}

// The wait that a blocking call would have made.
static void wait_for(struct call *call, cl_event event) {
  cl_int status = next_layer->clWaitForEvents(1, &event);
  const word *error = call_argument(call, 'e');
  if (status == CL_SUCCESS) return;
  call->result = call->interceptor->result == 's' ? (word)status : 0;
  if (error != NULL && *error != 0) *(cl_int *)*error = status;
}

void gating_enqueue(struct call *call, struct record *record) {
  cl_command_queue queue = queue_of(call);
  struct call changed = *call;
  word *waits = call_argument(&changed, 'W');
  word *event = call_argument(&changed, 'E');

  cl_uint count = (cl_uint)waits[-1];
  cl_event own = NULL;
  if (*event == 0) *event = (word)&own;

  // A list that disagrees with its length is left for the driver to reject.
  bool can_gate = (count == 0) == (*waits == 0) && !is_synchronous(queue);
  cl_event *gated_waits = can_gate ? calloc((size_t)count + 1, sizeof *gated_waits) : NULL;
  cl_event gate = gated_waits == NULL ? NULL : close_gate(queue);
  bool blocks = gate != NULL && call_blocks(call);
  if (gate != NULL) {
    if (count > 0) memcpy(gated_waits, (const void *)*waits, count * sizeof *gated_waits);
    gated_waits[count] = gate;
    waits[-1] = (word)count + 1;
    waits[0] = (word)gated_waits;
    if (blocks) *call_argument(&changed, 'B') = CL_FALSE;
    pthread_mutex_lock(&enqueue_lock);
  }
  call_record_entry(record, call, gate);
  call->result = call_forward(&changed);
  call->error = changed.error;
  call_record_return(call);
  if (gate != NULL) pthread_mutex_unlock(&enqueue_lock);
  free(gated_waits);
  if (!call_succeeded(call)) return;

  cl_event completion = *(cl_event *)*event;
  if (gates_are_shaking())
    next_layer->clSetEventCallback(completion, CL_RUNNING, on_start, (void *)call->id);
  if (next_layer->clSetEventCallback(completion, CL_COMPLETE, on_finish, (void *)call->id) !=
      CL_SUCCESS) {
    on_finish(completion, CL_COMPLETE, (void *)call->id);
  }
  next_layer->clFlush(queue);
  if (blocks) wait_for(call, completion);
  if (own != NULL) next_layer->clReleaseEvent(own);
}

static void after_fork(void) {
  enqueue_lock = slots_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

void gating_start(void) { pthread_atfork(NULL, NULL, after_fork); }
