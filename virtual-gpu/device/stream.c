// The host's operations on streams.
#include "profile.h"
#include "scheduling.h"

int next_stream_id(void) {
  static int last_id = 100;
  return ++last_id;
}

Status create_stream(unsigned flags, int priority, void *result) {
  TRY(create_object(STREAM, sizeof(Stream), result));
  Stream *stream = *(Stream **)result;
  stream->flags = flags;
  stream->priority = priority;
  stream->id = next_stream_id();
  int *users = current_device->connection_users;
  for (int i = 1; i < connections; i++) {
    if (users[i] < users[stream->connection]) stream->connection = i;
  }
  users[stream->connection]++;
  return OK;
}

Status destroy_stream(Stream *stream, bool discard_pending) {
  TRY(check_own_handle(stream, STREAM));
  TRY(require_not_captured(stream->capture));
  if (stream->subscriber) {
    return report_misuse(BAD_VALUE, "a thread still subscribes to that stream");
  }
  if (discard_pending) discard_commands(stream);
  stream->object.device->connection_users[stream->connection]--;
  destroy_object(&stream->object);
  return OK;
}

Status query_stream(Stream *stream) {
  TRY(check_own_handle(stream, STREAM));
  TRY(require_not_captured(stream->capture));
  bool done = poll_stream(stream);
  return stream->object.device->lost ? DEVICE_LOST : done ? OK : NOT_READY;
}

Status synchronize_stream(Stream *stream) {
  TRY(check_own_handle(stream, STREAM));
  TRY(require_not_captured(stream->capture));
  await_stream(stream);
  return stream->object.device->lost ? DEVICE_LOST : OK;
}

Status submit(Stream *stream, Command command) {
  TRY(check_own_handle(stream, STREAM));
  if (command.width && (uintptr_t)command.to % command.width) {
    return report_misuse(MISALIGNED, "that address is not aligned to its elements");
  }
  if (command.module) TRY(check_own_handle(command.module, MODULE));
  if (scheduler) command.label = scheduler->label();
  return stream->capture ? capture(stream, command) : enqueue(stream, command);
}

Status submit_task(Stream *stream, Task *task) {
  task->references++;
  Status status = submit(stream, (Command){.type = TASK, .task = task});
  release_task(task);
  return status;
}
