// Capture and replay.
#pragma once

#include "stream.h"

enum { MAX_BRANCHES = 256 };

struct Graph {
  Object object;
  uint64_t id;
  Command *nodes;
  int count, branches;
  // The device of each branch.
  Device **devices;
  // NULL once the capture has ended.
  struct Capture *capture;
  bool invalidated;
  Timepoint *last_replay;
  void (*on_destroy)(void *);
  void *on_destroy_argument;
};

Status begin_capture(Stream *stream);
Status capture(Stream *stream, Command command);
// Fails, and invalidates the capture, unless `graph` is NULL.
Status require_not_captured(Graph *graph);
Status end_capture(Stream *stream, void *result);
Status copy_graph(Graph *graph, void *result);
Status replay(Graph *graph, Stream *stream);
Status destroy_graph(Graph *graph);
