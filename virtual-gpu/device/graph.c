// Capture and replay. Each stream that joins a capture is a branch of the graph. A replay gives
// each side branch a stream of its own, so that branches can interleave.
#include <stdlib.h>
#include <string.h>

#include "profile.h"

// For each branch, how many of its commands happen before some point.
typedef struct {
  int counts[MAX_BRANCHES];
} VectorClock;

typedef struct Capture {
  Stream *streams[MAX_BRANCHES];
  // For each branch, the clock of its next command.
  VectorClock clocks[MAX_BRANCHES];
  // For each node that records an event, the clock at that point.
  VectorClock **recorded;
  int capacity;
} Capture;

static void add_branch(Graph *graph, Stream *stream) {
  stream->capture = graph;
  stream->branch = graph->branches++;
  graph->capture->streams[stream->branch] = stream;
  graph->devices[stream->branch] = stream->object.device;
}

static Status create_graph(Graph **result) {
  static uint64_t last_id;
  TRY(create_object(GRAPH, sizeof(Graph), result));
  (*result)->id = ++last_id;
  (*result)->devices = calloc(MAX_BRANCHES, sizeof(Device *));
  return OK;
}

static Status invalidate(Graph *graph, Status status, const char *reason) {
  graph->invalidated = true;
  return report_misuse(status, reason);
}

Status require_not_captured(Graph *graph) {
  return graph ? invalidate(graph, CAPTURING, "that is being captured") : OK;
}

Status begin_capture(Stream *stream) {
  TRY(check_own_handle(stream, STREAM));
  if (stream->capture) return report_misuse(CAPTURING, "that is being captured");
  if (stream->kind == LEGACY) return report_misuse(CAPTURING, "that is the default stream");
  Graph *graph;
  TRY(create_graph(&graph));
  graph->capture = calloc(1, sizeof(Capture));
  add_branch(graph, stream);
  stream->object.device->captures++;
  return OK;
}

static void add_node(Graph *graph, Command command, const VectorClock *recorded) {
  Capture *state = graph->capture;
  if (graph->count == state->capacity) {
    state->capacity = 2 * state->capacity + 16;
    graph->nodes = realloc(graph->nodes, (size_t)state->capacity * sizeof command);
    state->recorded = realloc(state->recorded, (size_t)state->capacity * sizeof(VectorClock *));
  }
  state->recorded[graph->count] =
      recorded ? memcpy(malloc(sizeof *recorded), recorded, sizeof *recorded) : NULL;
  graph->nodes[graph->count++] = command;
  retain_operands(&command);
  if (command.event) command.event->graphs++;
}

// A wait for a captured event brings the waiting stream into the capture.
static Status capture_wait(Stream *stream, Event *event) {
  if (!stream->capture) {
    if (stream->kind == LEGACY) {
      return invalidate(event->capture, OUTSIDE_CAPTURE, "the default stream cannot be captured");
    }
    if (event->capture->branches == MAX_BRANCHES) return NO_STREAM;
    add_branch(event->capture, stream);
  }
  Graph *graph = stream->capture;
  if (event->capture != graph) {
    bool complete = !event->capture && (!event->point || event->point->done);
    return complete && !strict
               ? OK
               : invalidate(graph, OUTSIDE_CAPTURE, "that event is from outside the capture");
  }
  int *counts = graph->capture->clocks[stream->branch].counts;
  const int *recorded = graph->capture->recorded[event->mark]->counts;
  for (int i = 0; i < graph->branches; i++) {
    if (recorded[i] > counts[i]) counts[i] = recorded[i];
  }
  // A strict build wants every branch joined, even one that does no work.
  if (strict) counts[stream->branch]++;
  add_node(graph,
           (Command){.type = WAIT, .event = event, .mark = event->mark, .branch = stream->branch},
           NULL);
  return OK;
}

Status capture(Stream *stream, Command command) {
  if (command.type == WAIT && !command.external) return capture_wait(stream, command.event);
  Graph *graph = stream->capture;
  VectorClock *clock = &graph->capture->clocks[stream->branch];
  bool marks = command.type == RECORD && !command.external;
  if (marks) {
    command.event->capture = graph;
    command.event->mark = graph->count;
  } else {
    clock->counts[stream->branch]++;
  }
  command.branch = stream->branch;
  add_node(graph, command, marks ? clock : NULL);
  return OK;
}

// A NULL result means that the call is failing, and the graph is then destroyed.
Status end_capture(Stream *stream, void *result) {
  TRY(check_own_handle(stream, STREAM));
  Graph *graph = stream->capture;
  if (!graph || stream->branch) return report_misuse(BAD_VALUE, "no capture began on that stream");
  Capture *state = graph->capture;
  Status status = graph->invalidated ? CAPTURE_INVALIDATED : !result ? INJECTED_FAULT : OK;
  for (int i = 0; i < graph->branches; i++) {
    state->streams[i]->capture = NULL;
    if (state->clocks[0].counts[i] != state->clocks[i].counts[i] && status == OK) status = UNJOINED;
  }
  for (int i = 0; i < graph->count; i++) {
    Event *event = graph->nodes[i].event;
    if (event && event->capture == graph) event->capture = NULL;
    free(state->recorded[i]);
  }
  free(state->recorded);
  free(state);
  graph->capture = NULL;
  stream->object.device->captures--;
  if (status != OK) destroy_graph(graph);
  if (result) *(Graph **)result = status == OK ? graph : NULL;
  return status;
}

Status copy_graph(Graph *graph, void *result) {
  TRY(check_own_handle(graph, GRAPH));
  if (graph->capture) return report_misuse(CAPTURING, "that is being captured");
  TRY(create_graph(result));
  Graph *copy = *(Graph **)result;
  copy->count = graph->count;
  copy->branches = graph->branches;
  memcpy(copy->devices, graph->devices, MAX_BRANCHES * sizeof(Device *));
  copy->nodes = malloc((size_t)graph->count * sizeof(Command));
  for (int i = 0; i < graph->count; i++) {
    Command *node = &copy->nodes[i];
    *node = graph->nodes[i];
    retain_operands(node);
    if (node->external) {
      node->event->graphs++;
    } else {
      node->event = NULL;
    }
  }
  return OK;
}

static Stream *new_branch_stream(Device *device) {
  Stream *stream = malloc(sizeof *stream);
  *stream = (Stream){
      .object = {STREAM, true, device, NULL}, .id = next_stream_id(), .is_graph_branch = true};
  return stream;
}

// `points` has the timepoint of each earlier node that is a record.
static Status replay_node(const Graph *graph, int index, Stream *branch, Timepoint **points) {
  Command command = graph->nodes[index];
  command.replayed = true;
  if (command.module) TRY(check_handle(command.module, MODULE));
  if (command.type == RECORD) command.point = points[index] = new_timepoint();
  if (command.type == WAIT) {
    command.point = command.external ? command.event->point : points[command.mark];
    if (!command.point) return OK;
  }
  if (command.type == RECORD && command.external && command.event->object.alive) {
    release_timepoint(command.event->point);
    command.event->point = retain_timepoint(command.point);
  }
  return enqueue(branch, command);
}

// The lock is held from the first node to the last, so that a branch's stream lasts until it has
// all its work. A replay also follows the earlier replays of the same graph.
Status replay(Graph *graph, Stream *stream) {
  TRY(check_own_handle(graph, GRAPH));
  TRY(check_own_handle(stream, STREAM));
  TRY(require_not_captured(stream->capture));
  await_room(stream);
  if (graph->last_replay && !graph->last_replay->done) {
    TRY(enqueue(stream, (Command){.type = WAIT, .point = graph->last_replay, .replayed = true}));
  }
  Stream *branches[MAX_BRANCHES] = {stream};
  Timepoint **points = calloc((size_t)graph->count + 1, sizeof *points);
  Status status = OK;
  for (int i = 0; i < graph->count && status == OK; i++) {
    int branch = graph->nodes[i].branch;
    if (!branches[branch]) branches[branch] = new_branch_stream(graph->devices[branch]);
    status = replay_node(graph, i, branches[branch], points);
  }
  for (int i = 0; i < graph->count; i++) release_timepoint(points[i]);
  free(points);
  TRY(status);
  release_timepoint(graph->last_replay);
  graph->last_replay = new_timepoint();
  return enqueue(stream, (Command){.type = RECORD, .point = graph->last_replay, .replayed = true});
}

Status destroy_graph(Graph *graph) {
  TRY(check_own_handle(graph, GRAPH));
  if (graph->capture) return report_misuse(CAPTURING, "that is being captured");
  for (int i = 0; i < graph->count; i++) {
    Event *event = graph->nodes[i].event;
    if (event && --event->graphs == 0 && !event->object.alive) recycle_object(&event->object);
    release_operands(&graph->nodes[i]);
  }
  free(graph->nodes);
  free(graph->devices);
  release_timepoint(graph->last_replay);
  destroy_object(&graph->object);
  return OK;
}
