// Runs the streams' work: each in order, but late, and taking turns at random.
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "device.h"

// The host blocks on a stream that has so much pending, as it does on a real one.
enum { DEEPEST = 1024, LATEST_NANOS = 200000, POLL_NANOS = 50000, SPILLED = 0xEE };

static pthread_cond_t for_engine = PTHREAD_COND_INITIALIZER;
static pthread_cond_t for_host_steps = PTHREAD_COND_INITIALIZER;
static pthread_cond_t for_waiters = PTHREAD_COND_INITIALIZER;
static Stream *busy;
static uint64_t given;
static bool started, executing;

static int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_REALTIME, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void wait_until(pthread_cond_t *condition, int64_t nanos) {
  struct timespec time = {nanos / 1000000000, nanos % 1000000000};
  pthread_cond_timedwait(condition, &the_lock, &time);
}

Point *new_point(void) { return hold(calloc(1, sizeof(Point))); }

Point *hold(Point *point) {
  point->references++;
  return point;
}

void drop(Point *point) {
  if (point && --point->references == 0) free(point);
}

void await_progress(void) { pthread_cond_wait(&for_waiters, &the_lock); }

static void count_uses(Work *work, int change) {
  for (int i = 0; i < MOST_PARAMETERS; i++) {
    if (work->blocks[i]) work->blocks[i]->pending += change;
  }
  if (work->module) work->module->pending += change;
}

static void announce(Stream *stream) {
  pthread_cond_signal(&for_engine);
  if (stream->first && stream->first->action == HOST) pthread_cond_broadcast(&for_host_steps);
}

static void discard(Stream *stream, Work **link) {
  Work *work = *link;
  *link = work->next;
  stream->depth--;
  count_uses(work, -1);
  drop(work->point);
  free(work);
}

static void settle(Stream *stream) {
  pthread_cond_broadcast(&for_waiters);
  announce(stream);
  if (stream->first) return;
  Stream **link = &busy;
  while (*link != stream) link = &(*link)->next_busy;
  *link = stream->next_busy;
  if (stream->hidden) free(stream);
}

void drop_work(Stream *stream) {
  if (!stream->first) return;
  Work **link = stream->running ? &stream->first->next : &stream->first;
  while (*link) discard(stream, link);
  stream->last = stream->first;
  settle(stream);
}

void kill_device(Device *device) {
  while (executing) await_progress();
  device->dead = true;
  for (Stream *stream = busy, *next; stream; stream = next) {
    next = stream->next_busy;
    if (stream->object.device == device) drop_work(stream);
  }
}

// Work that is given meanwhile is not waited for.
void drain_device(void) {
  for (uint64_t last = given;; await_progress()) {
    Stream *stream = busy;
    while (stream && (stream->object.device != current || stream->first->serial > last)) {
      stream = stream->next_busy;
    }
    if (!stream || current->dead) return;
  }
}

static void spill(void *buffer, size_t bytes) {
  size_t span = (bytes + 31) / 32 * 32 + 32;
  pthread_mutex_lock(&the_lock);
  if ((uintptr_t)buffer % 64) {
    misuse(FINE, "that buffer does not start on a 64-byte boundary");
  } else if (!block_at(buffer, span)) {
    misuse(FINE, "that buffer lacks its padding");
  } else {
    memset((char *)buffer + bytes, SPILLED, span - bytes);
  }
  pthread_mutex_unlock(&the_lock);
}

// Without the lock. Returns whether it trapped.
static bool execute(Work *work) {
  if (work->action == COPY) memcpy(work->to, work->from, work->bytes);
  if (work->action == SET && work->width == 1) memset(work->to, (int)work->value, work->bytes);
  for (size_t at = 0; work->action == SET && work->width > 1 && at < work->bytes;
       at += work->width) {
    memcpy(work->to + at, &work->value, work->width);
  }
  work->launch.spill = spill;
  return work->action == RUN && work->module->kernel->run(work->module->kernel, &work->launch);
}

// A wait on a value holds up what its connection is given after it, on any stream.
static bool is_behind_wait(const Stream *stream) {
  if (!connections || stream->hidden) return false;
  for (const Stream *other = busy; other; other = other->next_busy) {
    if (other == stream || other->hidden || other->connection != stream->connection ||
        other->object.device != stream->object.device) {
      continue;
    }
    for (const Work *work = other->first; work && work->serial < stream->first->serial;
         work = work->next) {
      if (work->action == WAIT_FOR_VALUE) return true;
    }
  }
  return false;
}

static bool can_run(const Stream *stream, int64_t time, int64_t *look_again) {
  const Work *work = stream->first;
  if (work->action == HOST || (work->action == WAIT && !work->point->done)) return false;
  if (is_behind_wait(stream)) return false;
  bool early = stream->due > time;
  if (early ||
      (work->action == WAIT_FOR_VALUE &&
       (int32_t)(__atomic_load_n((uint32_t *)work->to, __ATOMIC_ACQUIRE) - work->value) < 0)) {
    int64_t then = early ? stream->due : time + POLL_NANOS;
    *look_again = then < *look_again ? then : *look_again;
    return false;
  }
  return true;
}

static void step(Stream *stream) {
  Work *work = stream->first;
  Device *device = stream->object.device;
  bool trapped = false;
  if (work->action == RECORD) {
    work->point->done = true;
    work->point->nanos = now();
  } else if (work->action <= SET) {
    executing = stream->running = true;
    pthread_mutex_unlock(&the_lock);
    trapped = execute(work);
    pthread_mutex_lock(&the_lock);
    executing = stream->running = false;
  }
  discard(stream, &stream->first);
  settle(stream);
  if (trapped && device->stops_on_failure) kill_device(device);
}

static void *engine(void *unused) {
  pthread_mutex_lock(&the_lock);
  for (;;) {
    int64_t time = now(), look_again = time + 1000000000;
    Stream *chosen = NULL;
    uint32_t ready = 0;
    for (Stream *stream = busy; stream; stream = stream->next_busy) {
      if (can_run(stream, time, &look_again) && !random_below(++ready)) chosen = stream;
    }
    if (chosen) {
      step(chosen);
    } else {
      wait_until(&for_engine, look_again);
    }
  }
  return unused;
}

bool serve_host_step(uint64_t subscriber, int millis) {
  for (int64_t deadline = now() + (int64_t)millis * 1000000; millis < 0 || now() < deadline;) {
    for (Stream *stream = busy; stream; stream = stream->next_busy) {
      Work *work = stream->first;
      if (work->action != HOST || stream->running || stream->subscriber != subscriber) continue;
      stream->running = in_callback = true;
      pthread_mutex_unlock(&the_lock);
      work->function(work->to);
      pthread_mutex_lock(&the_lock);
      stream->running = in_callback = false;
      discard(stream, &stream->first);
      settle(stream);
      return true;
    }
    wait_until(&for_host_steps, millis < 0 ? now() + 1000000000 : deadline);
  }
  return false;
}

static Outcome find_memory(Work *work) {
  const StandInKernel *kernel = work->module ? work->module->kernel : NULL;
  for (size_t i = 0; kernel && i < kernel->count; i++) {
    void *pointer = NULL;
    if (kernel->parameters[i].is_pointer) {
      memcpy(&pointer, work->launch.arguments + kernel->parameters[i].offset, sizeof pointer);
    }
    if (pointer && !(work->blocks[i] = block_at(pointer, 0))) {
      return misuse(BAD_VALUE, "an argument points to no allocation");
    }
  }
  if (work->bytes && (!(work->blocks[0] = block_at(work->to, work->bytes)) ||
                      (work->from && !(work->blocks[1] = block_at(work->from, work->bytes))))) {
    return misuse(BAD_VALUE, "those bytes are not within one allocation");
  }
  return FINE;
}

Outcome enqueue(Stream *stream, Work work) {
  pthread_t thread;
  if (!started) started = !pthread_create(&thread, NULL, engine, NULL);
  while (stream->depth >= DEEPEST && !work.replayed) await_progress();
  if (stream->object.device->dead) {
    drop(work.point);
    return DEAD;
  }
  TRY(find_memory(&work));
  Work *kept = malloc(sizeof work);
  *kept = work;
  kept->serial = ++given;
  count_uses(kept, 1);
  if (stream->first) {
    stream->last->next = kept;
  } else {
    stream->first = kept;
    stream->due = now() + random_below(LATEST_NANOS);
    stream->next_busy = busy;
    busy = stream;
    announce(stream);
  }
  stream->last = kept;
  stream->depth++;
  return FINE;
}
