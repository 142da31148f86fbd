// Each stream's queue of commands, and the order between streams that no event shows.
#include <stdlib.h>

#include "profile.h"
#include "scheduling.h"

Stream *busy_streams;
const Scheduler *scheduler;

static uint64_t last_serial;

static void count_pending(const Command *command, int change) {
  for (int i = 0; strict && i < MAX_PARAMETERS; i++) {
    if (command->allocations[i]) command->allocations[i]->pending += change;
  }
  if (command->module) command->module->pending += change;
}

static void append(Stream *stream, Command command) {
  Command *queued = malloc(sizeof command);
  *queued = command;
  queued->serial = ++last_serial;
  if (command.type == RECORD) command.point->serial = queued->serial;
  retain_operands(queued);
  count_pending(queued, 1);
  uint64_t previous = stream->first ? stream->last->serial : 0;
  if (stream->first) {
    stream->last->next = queued;
  } else {
    stream->first = queued;
    stream->next_busy = busy_streams;
    busy_streams = stream;
    activate_stream(stream);
  }
  stream->last = queued;
  stream->depth++;
  queued->held = scheduler && scheduler->enqueued(stream, queued, previous);
  note_enqueued();
}

// The end of a busy stream. Its RECORD command holds the only certain reference.
static Timepoint *end_of(Stream *stream) {
  if (stream->last->type != RECORD) {
    Timepoint *point = new_timepoint();
    append(stream, (Command){.type = RECORD, .point = point});
    release_timepoint(point);
  }
  return stream->last->point;
}

static void append_wait(Stream *stream, Timepoint *point) {
  if (point && !point->done) append(stream, (Command){.type = WAIT, .point = point});
}

bool follows_implicitly(const Stream *stream, const Stream *other) {
  return stream->object.device == other->object.device &&
         ((stream->kind == LEGACY && other->kind == BLOCKING) ||
          (stream->kind == BLOCKING && other->kind == LEGACY));
}

Status enqueue(Stream *stream, Command command) {
  if (!command.replayed) await_room(stream);
  if (stream->object.device->lost) return DEVICE_LOST;
  if (strict) TRY(resolve_allocations(&command));
  append_wait(stream, stream->object.device->barrier);
  for (Stream *other = busy_streams; other && stream->kind != NON_BLOCKING;
       other = other->next_busy) {
    if (follows_implicitly(stream, other)) append_wait(stream, end_of(other));
  }
  append(stream, command);
  return OK;
}

void wait_for_device(Stream *stream, const Device *device) {
  for (Stream *other = busy_streams; other; other = other->next_busy) {
    if (other != stream && other->object.device == device) append_wait(stream, end_of(other));
  }
}

void set_barrier(Device *device, Stream *stream) {
  if (!stream->first) return;
  append_wait(stream, device->barrier);
  release_timepoint(device->barrier);
  device->barrier = retain_timepoint(end_of(stream));
}

static Command *find_command(uint64_t serial) {
  for (Stream *stream = busy_streams; stream; stream = stream->next_busy) {
    for (Command *command = stream->first; command && command->serial <= serial;
         command = command->next) {
      if (command->serial == serial) return command;
    }
  }
  return NULL;
}

void release_command(uint64_t serial) {
  Command *command = find_command(serial);
  if (!command) return;
  command->held = false;
  notify_progress();
}

bool has_finished(uint64_t serial) { return !find_command(serial); }

static void remove_command(Stream *stream, Command **link) {
  Command *command = *link;
  if (scheduler) scheduler->finished(command);
  *link = command->next;
  stream->depth--;
  count_pending(command, -1);
  release_operands(command);
  free(command);
}

static void after_removal(Stream *stream) {
  if (!stream->first) {
    Stream **link = &busy_streams;
    while (*link != stream) link = &(*link)->next_busy;
    *link = stream->next_busy;
    if (stream->is_graph_branch) free(stream);
  }
  notify_progress();
}

void finish_first_command(Stream *stream) {
  remove_command(stream, &stream->first);
  after_removal(stream);
}

void discard_commands(Stream *stream) {
  if (!stream->first) return;
  Command **link = stream->running ? &stream->first->next : &stream->first;
  while (*link) remove_command(stream, link);
  stream->last = stream->first;
  after_removal(stream);
}

void kill_device(Device *device) {
  while (executing) await_progress();
  device->lost = true;
  for (Stream *stream = busy_streams, *next; stream; stream = next) {
    next = stream->next_busy;
    if (stream->object.device == device) discard_commands(stream);
  }
}
