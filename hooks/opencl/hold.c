// Holds commands back. Each is made to wait for a user event of the layer's, its gate, and Weir
// sends the gate's handle when the command's turn has come. A thread that pauses waits at a gate
// too, whose handle is its semaphore's address. If Weir goes away, all gates open.
#include "layer.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum { RECORDERS = 4093, RECHECK_MILLIS = 100 };

struct gate {
  void *handle;
  bool pauses;
  struct gate *next;
};

static atomic_bool on;
static bool pausing;
static _Thread_local int callbacks;
// Keeps the order of the records the order in which the driver was given the commands. A gated
// call neither blocks nor runs anything, so it is safe to make with this held.
static pthread_mutex_t enqueuing = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t listing = PTHREAD_MUTEX_INITIALIZER;
// The closed gates, oldest first, which is how they are mostly opened.
static struct gate *closed;
static struct gate **closed_end = &closed;
static bool listening;

// Opens that gate, or with NULL the oldest, and says whether there was one.
static bool open_gate(void *handle) {
  pthread_mutex_lock(&listing);
  struct gate **link = &closed;
  while (*link != NULL && handle != NULL && (*link)->handle != handle) link = &(*link)->next;
  struct gate *gate = *link;
  if (gate != NULL && (*link = gate->next) == NULL) closed_end = link;
  pthread_mutex_unlock(&listing);
  if (gate == NULL) return false;
  if (gate->pauses) {
    sem_post(gate->handle);
  } else {
    below->clSetUserEventStatus(gate->handle, CL_COMPLETE);
    below->clReleaseEvent(gate->handle);
  }
  free(gate);
  return true;
}

// Call with `listing` held.
static void add_gate(struct gate *gate, void *handle, bool pauses) {
  *gate = (struct gate){handle, pauses, NULL};
  *closed_end = gate;
  closed_end = &gate->next;
}

static bool receive_handle(void **handle) {
  enum socket_state state;
  while ((state = socket_await(POLLIN, RECHECK_MILLIS)) == QUIET) {
    if (!ring_is_read()) return false;
  }
  return state == READABLE &&
         recv(socket_descriptor(), handle, sizeof *handle, MSG_WAITALL) == sizeof *handle;
}

static void *listen_to_weir(void *unused) {
  (void)unused;
  for (void *handle; receive_handle(&handle);) open_gate(handle);
  pthread_mutex_lock(&listing);
  on = false;
  pthread_mutex_unlock(&listing);
  while (open_gate(NULL)) continue;
  return NULL;
}

// The thread blocks every signal, so that the program's own threads still get them all.
static bool start_listening(void) {
  sigset_t all, before;
  pthread_t thread;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  bool started = pthread_create(&thread, NULL, listen_to_weir, NULL) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (started) pthread_detach(thread);
  return started;
}

// These run a command on the thread that gives or flushes it, and hang or return early on a gate.
static bool is_synchronous(cl_command_queue queue) {
  cl_device_id device = NULL;
  char name[256] = "";
  below->clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL);
  below->clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name - 1, name, NULL);
  return strstr(name, "basic") == name || strstr(name, "cpu-minimal") == name ||
         strstr(name, "Oclgrind") == name;
}

static cl_event close_gate(cl_command_queue queue) {
  cl_context context = NULL;
  bool connected = ring_connect();
  below->clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL);
  struct gate *gate = calloc(1, sizeof *gate);
  pthread_mutex_lock(&listing);
  listening = listening || (connected && start_listening());
  cl_event event = gate && on && listening && connected && context != NULL
                       ? below->clCreateUserEvent(context, NULL)
                       : NULL;
  if (event == NULL) {
    free(gate);
  } else {
    add_gate(gate, event, false);
  }
  pthread_mutex_unlock(&listing);
  return event;
}

// PoCL 3.1 answers wrongly when it is asked for a command buffer's queues, so the first is kept.
// A command buffer whose slot has been taken is not held back.
static struct recorder {
  word buffer;
  cl_command_queue queue;
} recorders[RECORDERS];

bool hold_note_command_buffer(struct record *record, const struct call *call) {
  (void)record;
  pthread_mutex_lock(&listing);
  recorders[call->result % RECORDERS] =
      (struct recorder){call->result, *(cl_command_queue *)call->arguments[1]};
  pthread_mutex_unlock(&listing);
  return true;
}

// Every command but a command buffer has its queue first.
static cl_command_queue queue_of(const struct call *call) {
  if (call->hook->parameters[0] == 'Q') return (cl_command_queue)call->arguments[0];
  if ((cl_uint)call->arguments[0] > 0 && call->arguments[1] != 0) {
    return *(cl_command_queue *)call->arguments[1];
  }
  pthread_mutex_lock(&listing);
  struct recorder known = recorders[call->arguments[2] % RECORDERS];
  pthread_mutex_unlock(&listing);
  return known.buffer == call->arguments[2] ? known.queue : NULL;
}

static void CL_CALLBACK on_finish(cl_event event, cl_int status, void *ticket) {
  (void)event;
  record_note(FINISHED, (word)ticket, (word)status);
}

static void CL_CALLBACK on_start(cl_event event, cl_int status, void *ticket) {
  (void)event;
  record_note(RUNNING, (word)ticket, (word)status);
}

// The wait that a blocking call would have made.
static void block(struct call *call, cl_event event) {
  cl_int status = below->clWaitForEvents(1, &event);
  const word *error = call_argument(call, 'e');
  if (status == CL_SUCCESS) return;
  call->result = call->hook->result == 's' ? (word)status : 0;
  if (error != NULL && *error != 0) *(cl_int *)*error = status;
}

void hold_call(struct call *call, struct record *record) {
  cl_command_queue queue = queue_of(call);
  struct call changed = *call;
  word *waits = call_argument(&changed, 'W');
  word *event = call_argument(&changed, 'E');

  cl_uint count = (cl_uint)waits[-1];
  cl_event own = NULL;
  if (*event == 0) *event = (word)&own;

  // A list that disagrees with its length is left for the driver to refuse.
  bool holdable = (count == 0) == (*waits == 0) && !is_synchronous(queue);
  cl_event *longer = holdable ? calloc((size_t)count + 1, sizeof *longer) : NULL;
  cl_event gate = longer == NULL ? NULL : close_gate(queue);
  bool blocks = gate != NULL && call_blocks(call);
  if (gate != NULL) {
    if (count > 0) memcpy(longer, (const void *)*waits, count * sizeof *longer);
    longer[count] = gate;
    waits[-1] = (word)count + 1;
    waits[0] = (word)longer;
    if (blocks) *call_argument(&changed, 'B') = CL_FALSE;
    pthread_mutex_lock(&enqueuing);
  }
  call_record_entry(record, call, gate);
  call->result = call_forward(&changed);
  call->error = changed.error;
  call_record_return(call);
  if (gate != NULL) pthread_mutex_unlock(&enqueuing);
  free(longer);
  if (!call_succeeded(call)) return;

  cl_event made = *(cl_event *)*event;
  if (pausing) below->clSetEventCallback(made, CL_RUNNING, on_start, (void *)call->ticket);
  if (below->clSetEventCallback(made, CL_COMPLETE, on_finish, (void *)call->ticket) != CL_SUCCESS) {
    on_finish(made, CL_COMPLETE, (void *)call->ticket);
  }
  below->clFlush(queue);
  if (blocks) block(call, made);
  if (own != NULL) below->clReleaseEvent(own);
}

void hold_pause(cl_event polled) {
  if (!pausing || callbacks > 0 || !ring_connect()) return;
  int saved = errno;
  int cancellation;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
  sem_t turn;
  sem_init(&turn, 0, 0);
  pthread_mutex_lock(&listing);
  struct gate *gate = on && listening ? malloc(sizeof *gate) : NULL;
  if (gate != NULL) add_gate(gate, &turn, true);
  pthread_mutex_unlock(&listing);
  if (gate != NULL) {
    record_note(PAUSE, (word)&turn, (word)polled);
    TEMP_FAILURE_RETRY(sem_wait(&turn));
  }
  sem_destroy(&turn);
  pthread_setcancelstate(cancellation, NULL);
  errno = saved;
}

void hold_count_callback(int change) { callbacks += change; }

static void after_fork(void) {
  enqueuing = listing = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  closed = NULL;
  closed_end = &closed;
  listening = false;
}

void hold_start(void) {
  const char *mode = getenv("WEIR_OPENCL_HOLD");
  on = mode != NULL;
  pausing = on && strcmp(mode, "shake") == 0;
  pthread_atfork(NULL, NULL, after_fork);
}

bool hold_is_on(void) { return on; }
