// Streams, their queues of commands, and events.
#pragma once

#include "command.h"

typedef struct Graph Graph;

// stream.c

// How a stream is ordered with its device's legacy default stream, as CUDA defines that.
typedef enum { NON_BLOCKING, BLOCKING, LEGACY } StreamKind;

struct Stream {
  Object object;
  struct Stream *next_busy;
  Command *first, *last;
  StreamKind kind;
  int depth, id, priority, connection;
  unsigned flags;
  // Its first command does not start, or try again, before this time.
  int64_t start_time, retry_nanos;
  bool running, is_graph_branch, has_failure_mode;
  uint64_t subscriber;
  Graph *capture;
  int branch;
};

int next_stream_id(void);
Status create_stream(unsigned flags, int priority, void *result);
Status destroy_stream(Stream *stream, bool discard_pending);
Status query_stream(Stream *stream);
Status synchronize_stream(Stream *stream);
// Enqueues a command, or adds it to the graph that the stream is capturing.
Status submit(Stream *stream, Command command);
// Submits a task, and takes it over even if that fails.
Status submit_task(Stream *stream, Task *task);

// event.c

struct Event {
  Object object;
  unsigned flags;
  Timepoint *point;
  // Set while its latest record is part of a capture.
  Graph *capture;
  int mark;
  // How many commands of graphs refer to it.
  int graphs;
};

Status create_event(unsigned flags, void *result);
Status destroy_event(Event *event);
Status record_event(Event *event, Stream *stream);
Status wait_for_event(Stream *stream, Event *event);
Status query_event(Event *event);
Status synchronize_event(Event *event);
Status time_between(float *millis, Event *start, Event *stop);

// queue.c

// The streams that have commands.
extern Stream *busy_streams;

// Appends a command, after the waits that the order of the default stream implies.
Status enqueue(Stream *stream, Command command);
// Whether work on `stream` waits, with no event, for the earlier work of `other`.
bool follows_implicitly(const Stream *stream, const Stream *other);
// Makes a stream wait for all that has been enqueued on a device.
void wait_for_device(Stream *stream, const Device *device);
// Makes all later commands of a device wait for all that has been enqueued on a stream.
void set_barrier(Device *device, Stream *stream);
void finish_first_command(Stream *stream);
void discard_commands(Stream *stream);
void kill_device(Device *device);
