// Executes the streams' commands: each stream in order, but late, and interleaved at random.
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "device.h"

// As on real hardware, enqueueing blocks while a stream has MAX_PENDING commands.
enum { MAX_PENDING = 1024, MAX_DELAY_NANOS = 200000, POLL_NANOS = 50000, PADDING_FILL = 0xEE };

static pthread_cond_t engine_wakeup = PTHREAD_COND_INITIALIZER;
static pthread_cond_t callback_ready = PTHREAD_COND_INITIALIZER;
static pthread_cond_t progress_made = PTHREAD_COND_INITIALIZER;
static Stream *busy_streams;
static uint64_t last_serial;
static bool started, executing;
static uint64_t random_state = 1;

void seed_random(uint64_t seed) { random_state = seed; }

uint32_t random_below(uint32_t bound) {
  random_state = random_state * 6364136223846793005u + 1442695040888963407u;
  return (uint32_t)(random_state >> 33) % bound;
}

static int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_REALTIME, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void wait_until(pthread_cond_t *condition, int64_t nanos) {
  struct timespec time = {nanos / 1000000000, nanos % 1000000000};
  pthread_cond_timedwait(condition, &global_lock, &time);
}

Timepoint *new_timepoint(void) { return retain_timepoint(calloc(1, sizeof(Timepoint))); }

Timepoint *retain_timepoint(Timepoint *point) {
  point->references++;
  return point;
}

void release_timepoint(Timepoint *point) {
  if (point && --point->references == 0) free(point);
}

void await_progress(void) { pthread_cond_wait(&progress_made, &global_lock); }

static void adjust_pending(Command *command, int change) {
  for (int i = 0; i < MAX_PARAMETERS; i++) {
    if (command->allocations[i]) command->allocations[i]->pending += change;
  }
  if (command->module) command->module->pending += change;
}

static void wake_executors(Stream *stream) {
  pthread_cond_signal(&engine_wakeup);
  if (stream->first && stream->first->type == HOST_CALLBACK)
    pthread_cond_broadcast(&callback_ready);
}

static void remove_command(Stream *stream, Command **link) {
  Command *command = *link;
  *link = command->next;
  stream->depth--;
  adjust_pending(command, -1);
  release_timepoint(command->point);
  free(command);
}

// Wakes whoever waits for the stream, after commands have left it.
static void notify_progress(Stream *stream) {
  pthread_cond_broadcast(&progress_made);
  wake_executors(stream);
  if (stream->first) return;
  Stream **link = &busy_streams;
  while (*link != stream) link = &(*link)->next_busy;
  *link = stream->next_busy;
  if (stream->is_graph_branch) free(stream);
}

void discard_commands(Stream *stream) {
  if (!stream->first) return;
  Command **link = stream->running ? &stream->first->next : &stream->first;
  while (*link) remove_command(stream, link);
  stream->last = stream->first;
  notify_progress(stream);
}

void kill_device(Device *device) {
  while (executing) await_progress();
  device->lost = true;
  for (Stream *stream = busy_streams, *next; stream; stream = next) {
    next = stream->next_busy;
    if (stream->object.device == device) discard_commands(stream);
  }
}

// Does not wait for commands that are enqueued meanwhile.
void drain_device(void) {
  for (uint64_t last = last_serial;; await_progress()) {
    Stream *stream = busy_streams;
    while (stream && (stream->object.device != current_device || stream->first->serial > last)) {
      stream = stream->next_busy;
    }
    if (!stream || current_device->lost) return;
  }
}

static void write_padding(void *buffer, size_t bytes) {
  size_t span = (bytes + 31) / 32 * 32 + 32;
  pthread_mutex_lock(&global_lock);
  if ((uintptr_t)buffer % 64) {
    report_misuse(OK, "that buffer does not start on a 64-byte boundary");
  } else if (!find_allocation(buffer, span)) {
    report_misuse(OK, "that buffer lacks its padding");
  } else {
    memset((char *)buffer + bytes, PADDING_FILL, span - bytes);
  }
  pthread_mutex_unlock(&global_lock);
}

// Called without the lock. Returns whether a kernel trapped.
static bool execute(Command *command) {
  if (command->type == COPY) memcpy(command->to, command->from, command->bytes);
  if (command->type == SET && command->width == 1)
    memset(command->to, (int)command->value, command->bytes);
  for (size_t at = 0; command->type == SET && command->width > 1 && at < command->bytes;
       at += command->width) {
    memcpy(command->to + at, &command->value, command->width);
  }
  command->launch.write_padding = write_padding;
  return command->type == LAUNCH &&
         command->module->kernel->run(command->module->kernel, &command->launch);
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

static bool can_run(const Stream *stream, int64_t time, int64_t *next_wakeup) {
  const Command *command = stream->first;
  if (command->type == HOST_CALLBACK || (command->type == WAIT && !command->point->done))
    return false;
  if (is_behind_wait(stream)) return false;
  bool early = stream->start_time > time;
  if (early || (command->type == WAIT_FOR_VALUE &&
                (int32_t)(__atomic_load_n((uint32_t *)command->to, __ATOMIC_ACQUIRE) -
                          command->value) < 0)) {
    int64_t then = early ? stream->start_time : time + POLL_NANOS;
    *next_wakeup = then < *next_wakeup ? then : *next_wakeup;
    return false;
  }
  return true;
}

static void run_next_command(Stream *stream) {
  Command *command = stream->first;
  Device *device = stream->object.device;
  bool trapped = false;
  if (command->type == RECORD) {
    command->point->done = true;
    command->point->nanos = now();
  } else if (command->type <= SET) {
    executing = stream->running = true;
    pthread_mutex_unlock(&global_lock);
    trapped = execute(command);
    pthread_mutex_lock(&global_lock);
    executing = stream->running = false;
  }
  remove_command(stream, &stream->first);
  notify_progress(stream);
  if (trapped && device->stops_on_failure) kill_device(device);
}

static void *engine_thread(void *unused) {
  pthread_mutex_lock(&global_lock);
  for (;;) {
    int64_t time = now(), next_wakeup = time + 1000000000;
    Stream *chosen = NULL;
    uint32_t ready = 0;
    for (Stream *stream = busy_streams; stream; stream = stream->next_busy) {
      if (can_run(stream, time, &next_wakeup) && !random_below(++ready)) chosen = stream;
    }
    if (chosen) {
      run_next_command(chosen);
    } else {
      wait_until(&engine_wakeup, next_wakeup);
    }
  }
  return unused;
}

bool run_host_callback(uint64_t subscriber, int millis) {
  for (int64_t deadline = now() + (int64_t)millis * 1000000; millis < 0 || now() < deadline;) {
    for (Stream *stream = busy_streams; stream; stream = stream->next_busy) {
      Command *command = stream->first;
      if (command->type != HOST_CALLBACK || stream->running || stream->subscriber != subscriber)
        continue;
      stream->running = in_callback = true;
      pthread_mutex_unlock(&global_lock);
      command->function(command->to);
      pthread_mutex_lock(&global_lock);
      stream->running = in_callback = false;
      remove_command(stream, &stream->first);
      notify_progress(stream);
      return true;
    }
    wait_until(&callback_ready, millis < 0 ? now() + 1000000000 : deadline);
  }
  return false;
}

// Notes the allocations that a command uses, so that freeing one too early is detected.
static Status resolve_allocations(Command *command) {
  const VirtualKernel *kernel = command->module ? command->module->kernel : NULL;
  for (size_t i = 0; kernel && i < kernel->count; i++) {
    void *pointer = NULL;
    if (kernel->parameters[i].is_pointer) {
      memcpy(&pointer, command->launch.arguments + kernel->parameters[i].offset, sizeof pointer);
    }
    if (pointer && !(command->allocations[i] = find_allocation(pointer, 0))) {
      return report_misuse(BAD_VALUE, "an argument points to no allocation");
    }
  }
  if (command->bytes &&
      (!(command->allocations[0] = find_allocation(command->to, command->bytes)) ||
       (command->from &&
        !(command->allocations[1] = find_allocation(command->from, command->bytes))))) {
    return report_misuse(BAD_VALUE, "those bytes are not within one allocation");
  }
  return OK;
}

Status enqueue(Stream *stream, Command command) {
  pthread_t thread;
  if (!started) started = !pthread_create(&thread, NULL, engine_thread, NULL);
  while (stream->depth >= MAX_PENDING && !command.replayed) await_progress();
  if (stream->object.device->lost) {
    release_timepoint(command.point);
    return DEVICE_LOST;
  }
  TRY(resolve_allocations(&command));
  Command *queued = malloc(sizeof command);
  *queued = command;
  queued->serial = ++last_serial;
  adjust_pending(queued, 1);
  if (stream->first) {
    stream->last->next = queued;
  } else {
    stream->first = queued;
    stream->start_time = now() + random_below(MAX_DELAY_NANOS);
    stream->next_busy = busy_streams;
    busy_streams = stream;
    wake_executors(stream);
  }
  stream->last = queued;
  stream->depth++;
  return OK;
}
