// Decides which command runs next, and on which thread. Commands run one at a time.
//
// In a strict build the executor thread runs them all, late and interleaved at random, so that a
// missing wait has consequences. Otherwise the thread that enqueues or waits runs what is ready,
// oldest first, and the executor thread runs only what becomes ready while the host is elsewhere.
#include <signal.h>
#include <time.h>

#include "profile.h"
#include "scheduling.h"

enum {
  MAX_START_DELAY_NANOS = 200000,
  POLL_NANOS = 50000,
  MAX_RETRY_NANOS = 1000000,
  SECOND = 1000000000
};

bool executing;
__thread bool executing_here;

static pthread_cond_t executor_wakeup, callback_ready, progress_made;
static bool executor_started, callback_thread_started;
static int waiting_threads;
// Whether this thread's current API call has enqueued or waited.
static __thread bool call_made_progress;
static uint64_t random_state = 1;

void seed_random(uint64_t seed) { random_state = seed; }

uint32_t random_below(uint32_t bound) {
  random_state = random_state * 6364136223846793005u + 1442695040888963407u;
  return (uint32_t)(random_state >> 33) % bound;
}

static int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * SECOND + time.tv_nsec;
}

static void wait_until(pthread_cond_t *condition, int64_t nanos) {
  struct timespec time = {nanos / SECOND, nanos % SECOND};
  pthread_cond_timedwait(condition, &global_lock, &time);
}

// A wait on a value blocks later commands on every stream of its hardware connection.
static bool is_behind_wait(const Stream *stream) {
  if (!connections || stream->is_graph_branch) return false;
  for (const Stream *other = busy_streams; other; other = other->next_busy) {
    if (other == stream || other->is_graph_branch || other->connection != stream->connection ||
        other->object.device != stream->object.device) {
      continue;
    }
    for (const Command *command = other->first; command && command->serial < stream->first->serial;
         command = command->next) {
      if (command->type == WAIT_FOR_VALUE) return true;
    }
  }
  return false;
}

static bool lacks_value(const Command *command) {
  return command->type == WAIT_FOR_VALUE &&
         (int32_t)(__atomic_load_n((uint32_t *)command->to, __ATOMIC_ACQUIRE) - command->value) < 0;
}

static bool can_run(const Stream *stream, int64_t time, int64_t *next_wakeup) {
  const Command *command = stream->first;
  if (command->held || command->type == HOST_CALLBACK ||
      (command->type == WAIT && !command->point->done) || is_behind_wait(stream)) {
    return false;
  }
  bool early = stream->start_time > time;
  if (!early && !lacks_value(command)) return true;
  int64_t then = early ? stream->start_time : time + POLL_NANOS;
  if (then < *next_wakeup) *next_wakeup = then;
  return false;
}

static void retry_later(Stream *stream) {
  int64_t doubled = stream->retry_nanos ? 2 * stream->retry_nanos : POLL_NANOS;
  stream->retry_nanos = doubled < MAX_RETRY_NANOS ? doubled : MAX_RETRY_NANOS;
  stream->start_time = now() + stream->retry_nanos;
  notify_progress();
}

static void run_first_command(Stream *stream) {
  Command *command = stream->first;
  Device *device = stream->object.device;
  Outcome outcome = FINISHED;
  if (command->type == RECORD) {
    command->point->done = true;
    command->point->nanos = now();
  } else if (command->type <= TASK) {
    executing = executing_here = stream->running = true;
    pthread_mutex_unlock(&global_lock);
    outcome = execute(command);
    pthread_mutex_lock(&global_lock);
    executing = executing_here = stream->running = false;
  }
  if (outcome == UNFINISHED) {
    retry_later(stream);
    return;
  }
  stream->retry_nanos = 0;
  finish_first_command(stream);
  if (outcome == TRAPPED && device->stops_on_failure) kill_device(device);
  destroy_released_tasks();
}

// If no command is ready, returns false, and lowers `next_wakeup` to when one may be.
static bool run_ready_command(int64_t *next_wakeup) {
  if (executing || !busy_streams) return false;
  int64_t time = now();
  Stream *chosen = NULL;
  uint32_t ready = 0;
  for (Stream *stream = busy_streams; stream; stream = stream->next_busy) {
    if (can_run(stream, time, next_wakeup) &&
        (strict ? !random_below(++ready)
                : !chosen || stream->first->serial < chosen->first->serial)) {
      chosen = stream;
    }
  }
  if (chosen) run_first_command(chosen);
  return chosen;
}

static void run_executor(void) {
  for (;;) {
    int64_t next_wakeup = now() + SECOND;
    if (waiting_threads || !run_ready_command(&next_wakeup)) {
      wait_until(&executor_wakeup, next_wakeup);
    }
  }
}

static void *run_with_lock(void *body) {
  pthread_mutex_lock(&global_lock);
  ((void (*)(void))body)();
  pthread_mutex_unlock(&global_lock);
  return NULL;
}

bool start_device_thread(void (*body)(void)) {
  sigset_t asynchronous, before;
  pthread_t thread;
  sigfillset(&asynchronous);
  // A JVM's upcall, or a trapping kernel, needs the signals that a thread raises itself.
  static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
  for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&asynchronous, faults[i]);
  pthread_sigmask(SIG_BLOCK, &asynchronous, &before);
  bool started = !pthread_create(&thread, NULL, run_with_lock, (void *)body);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (started) pthread_detach(thread);
  return started;
}

static void wake_executor(void) {
  if (!executor_started) executor_started = start_device_thread(run_executor);
  pthread_cond_signal(&executor_wakeup);
}

void activate_stream(Stream *stream) {
  if (strict) {
    stream->start_time = now() + random_below(MAX_START_DELAY_NANOS);
    wake_executor();
  }
  if (stream->first->type == HOST_CALLBACK) pthread_cond_broadcast(&callback_ready);
}

void note_enqueued(void) { call_made_progress = true; }

void notify_progress(void) {
  pthread_cond_broadcast(&progress_made);
  if (busy_streams) pthread_cond_signal(&executor_wakeup);
  for (const Stream *stream = busy_streams; stream; stream = stream->next_busy) {
    if (stream->first->type == HOST_CALLBACK) pthread_cond_broadcast(&callback_ready);
  }
}

void await_progress(void) {
  if (strict) {
    pthread_cond_wait(&progress_made, &global_lock);
    return;
  }
  call_made_progress = true;
  int64_t next_wakeup = now() + SECOND;
  if (run_ready_command(&next_wakeup)) return;
  void *interpreter = release_interpreter();
  waiting_threads++;
  wait_until(&progress_made, next_wakeup);
  waiting_threads--;
  if (interpreter) {
    pthread_mutex_unlock(&global_lock);
    reacquire_interpreter(interpreter);
    pthread_mutex_lock(&global_lock);
  }
}

void run_ready_commands(void) {
  int64_t ignored = 0;
  while (run_ready_command(&ignored)) continue;
}

void finish_call(void) {
  if (!strict && call_made_progress) {
    run_ready_commands();
    if (scheduler && !executing_here && !in_callback) scheduler->host_resumes();
    call_made_progress = false;
    if (busy_streams) {
      pthread_cond_broadcast(&progress_made);
      wake_executor();
    }
  }
  destroy_released_tasks();
}

bool run_host_callback(uint64_t subscriber, int millis) {
  for (int64_t deadline = now() + (int64_t)millis * 1000000; millis < 0 || now() < deadline;) {
    for (Stream *stream = busy_streams; stream; stream = stream->next_busy) {
      Command *command = stream->first;
      if (command->type != HOST_CALLBACK || command->held || stream->running ||
          stream->subscriber != subscriber) {
        continue;
      }
      stream->running = in_callback = true;
      pthread_mutex_unlock(&global_lock);
      command->function(command->to);
      pthread_mutex_lock(&global_lock);
      stream->running = in_callback = false;
      finish_first_command(stream);
      return true;
    }
    wait_until(&callback_ready, millis < 0 ? now() + SECOND : deadline);
  }
  return false;
}

static void run_host_callbacks(void) {
  while (run_host_callback(0, -1)) continue;
}

bool start_callback_thread(void) {
  if (!callback_thread_started) callback_thread_started = start_device_thread(run_host_callbacks);
  return callback_thread_started;
}

static void create_conditions(void) {
  pthread_condattr_t monotonic;
  pthread_condattr_init(&monotonic);
  pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
  pthread_cond_init(&executor_wakeup, &monotonic);
  pthread_cond_init(&callback_ready, &monotonic);
  pthread_cond_init(&progress_made, &monotonic);
  pthread_condattr_destroy(&monotonic);
}

static void lock_for_fork(void) { pthread_mutex_lock(&global_lock); }

static void unlock_after_fork(void) { pthread_mutex_unlock(&global_lock); }

// The child has none of the parent's threads, and must not repeat the parent's work.
static void reset_in_child(void) {
  create_conditions();
  executor_started = callback_thread_started = false;
  executing = executing_here;
  waiting_threads = 0;
  if (executing_here) scheduler = NULL;
  for (Stream *stream = busy_streams; stream && !executing_here; stream = stream->next_busy) {
    stream->object.device->lost = true;
  }
  if (!executing_here) busy_streams = NULL;
  pthread_mutex_unlock(&global_lock);
}

__attribute__((constructor)) static void prepare_executor(void) {
  create_conditions();
  pthread_atfork(lock_for_fork, unlock_after_fork, reset_in_child);
}
