// Gates let Weir decide when a command runs. A gate is an object of the API's that the command
// waits for, and Weir sends its handle over the socket when the command may start. A thread that
// pauses waits at a gate too, whose handle is its semaphore's address. If Weir goes away, all gates
// open.
#include "hook.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum { RECHECK_MILLIS = 100 };

struct gate {
  void *handle;
  gate_opener *open;
  struct gate *next;
};

static atomic_bool on;
static bool shaking;
static _Thread_local int callback_depth;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
// The closed gates, oldest first, which is the order in which most are opened.
static struct gate *closed;
static struct gate **closed_end = &closed;
static bool listening;

// Opens that gate, or with NULL the oldest, and returns whether there was one.
static bool open_gate(void *handle) {
  pthread_mutex_lock(&lock);
  struct gate **link = &closed;
  while (*link != NULL && handle != NULL && (*link)->handle != handle) link = &(*link)->next;
  struct gate *gate = *link;
  if (gate != NULL && (*link = gate->next) == NULL) closed_end = link;
  pthread_mutex_unlock(&lock);
  if (gate == NULL) return false;
  gate->open(gate->handle);
  free(gate);
  return true;
}

// Call with the lock held.
static void add_gate(struct gate *gate, void *handle, gate_opener *open) {
  *gate = (struct gate){handle, open, NULL};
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
  pthread_mutex_lock(&lock);
  on = false;
  pthread_mutex_unlock(&lock);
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

void *gate_close(gate_creator *create, void *argument, gate_opener *open) {
  bool connected = ring_connect();
  struct gate *gate = calloc(1, sizeof *gate);
  pthread_mutex_lock(&lock);
  listening = listening || (connected && start_listening());
  void *handle = gate && on && listening && connected ? create(argument) : NULL;
  if (handle == NULL) {
    free(gate);
  } else {
    add_gate(gate, handle, open);
  }
  pthread_mutex_unlock(&lock);
  return handle;
}

static void resume_thread(void *semaphore) { sem_post(semaphore); }

void gate_pause(void *polled) {
  if (!shaking || callback_depth > 0 || !ring_connect()) return;
  int saved = errno;
  int cancellation;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
  sem_t resumed;
  sem_init(&resumed, 0, 0);
  pthread_mutex_lock(&lock);
  struct gate *gate = on && listening ? malloc(sizeof *gate) : NULL;
  if (gate != NULL) add_gate(gate, &resumed, resume_thread);
  pthread_mutex_unlock(&lock);
  if (gate != NULL) {
    record_publish_pair(PAUSE, (word)&resumed, (word)polled);
    TEMP_FAILURE_RETRY(sem_wait(&resumed));
  }
  sem_destroy(&resumed);
  pthread_setcancelstate(cancellation, NULL);
  errno = saved;
}

void gate_count_callback(int change) { callback_depth += change; }

static void after_fork(void) {
  lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  closed = NULL;
  closed_end = &closed;
  listening = false;
}

void gates_start(void) {
  const char *mode = hook_setting("HOLD");
  on = mode != NULL;
  shaking = on && strcmp(mode, "shake") == 0;
  pthread_atfork(NULL, NULL, after_fork);
}

bool gates_are_on(void) { return on; }

bool gates_are_shaking(void) { return shaking; }
