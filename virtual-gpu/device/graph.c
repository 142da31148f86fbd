// Capture and replay. A replay gives each side branch a stream of its own.
#include <stdlib.h>
#include <string.h>

#include "device.h"

static void add_branch(Graph *graph, Stream *stream) {
  stream->capture = graph;
  stream->branch = graph->branches++;
  graph->streams[stream->branch] = stream;
}

Status begin_capture(Stream *stream) {
  TRY(check_own_handle(stream, STREAM));
  if (stream->capture) return report_misuse(CAPTURING, "that is being captured");
  Graph *graph;
  TRY(create_object(GRAPH, sizeof *graph, &graph));
  graph->clocks = calloc(MAX_BRANCHES, sizeof *graph->clocks);
  add_branch(graph, stream);
  current_device->captures++;
  return OK;
}

Status capture(Stream *stream, Command command) {
  Event *event = command.event;
  if (command.type == WAIT && !stream->capture) {
    if (event->capture->branches == MAX_BRANCHES) return NO_STREAM;
    add_branch(event->capture, stream);
  }
  Graph *graph = stream->capture;
  int *clock = graph->clocks[stream->branch];
  if (command.type == WAIT) {
    if (event->capture != graph) {
      graph->invalidated = true;
      return report_misuse(CAPTURING, "that event is from outside the capture");
    }
    for (int i = 0; i < MAX_BRANCHES; i++) {
      clock[i] = event->clock[i] > clock[i] ? event->clock[i] : clock[i];
    }
    command.mark = event->mark;
  }
  if (command.type == RECORD) {
    event->capture = graph;
    event->mark = graph->count;
    memcpy(event->clock, clock, sizeof event->clock);
  } else {
    clock[stream->branch]++;
  }
  if (event) event->graphs++;
  command.branch = stream->branch;
  graph->nodes = realloc(graph->nodes, (size_t)(graph->count + 1) * sizeof command);
  graph->nodes[graph->count++] = command;
  return OK;
}

// A NULL result means that the call is failing, and the graph is then destroyed.
Status end_capture(Stream *stream, void *result) {
  TRY(check_own_handle(stream, STREAM));
  Graph *graph = stream->capture;
  if (!graph || stream->branch) return report_misuse(BAD_VALUE, "no capture began on that stream");
  Status status = graph->invalidated ? CAPTURING : !result ? INJECTED_FAULT : OK;
  for (int i = 0; i < graph->branches; i++) {
    graph->streams[i]->capture = NULL;
    if (graph->clocks[0][i] != graph->clocks[i][i] && status == OK) status = UNJOINED;
  }
  for (int i = 0; i < graph->count; i++) {
    if (graph->nodes[i].event) graph->nodes[i].event->capture = NULL;
  }
  free(graph->clocks);
  current_device->captures--;
  if (status != OK) {
    destroy_graph(graph);
    return status;
  }
  *(Graph **)result = graph;
  return OK;
}

Status copy_graph(Graph *graph, void *result) {
  TRY(check_own_handle(graph, GRAPH));
  TRY(create_object(GRAPH, sizeof *graph, result));
  Graph *copy = *(Graph **)result;
  copy->count = graph->count;
  copy->branches = graph->branches;
  copy->nodes = malloc((size_t)graph->count * sizeof(Command));
  for (int i = 0; i < graph->count; i++) {
    copy->nodes[i] = graph->nodes[i];
    copy->nodes[i].event = NULL;
  }
  return OK;
}

// The lock is held throughout, so that a side stream lasts until it has all its work.
Status replay(Graph *graph, Stream *stream) {
  TRY(check_own_handle(graph, GRAPH));
  TRY(check_own_handle(stream, STREAM));
  Stream *branches[MAX_BRANCHES] = {stream};
  Timepoint **points = calloc((size_t)graph->count + 1, sizeof *points);
  Status status = OK;
  for (int i = 0; i < graph->count && status == OK; i++) {
    Command command = graph->nodes[i];
    if (command.module && (status = check_handle(command.module, MODULE)) != OK) break;
    if (!branches[command.branch]) {
      branches[command.branch] = calloc(1, sizeof(Stream));
      *branches[command.branch] = (Stream){.object = stream->object, .is_graph_branch = true};
    }
    if (command.type == RECORD) points[i] = new_timepoint();
    if (command.type == RECORD || command.type == WAIT) {
      command.point = retain_timepoint(points[command.type == WAIT ? command.mark : i]);
    }
    command.replayed = true;
    status = enqueue(branches[command.branch], command);
  }
  for (int i = 0; i < graph->count; i++) release_timepoint(points[i]);
  free(points);
  TRY(status);
  release_timepoint(graph->last_replay);
  graph->last_replay = new_timepoint();
  return enqueue(stream, (Command){.type = RECORD, .point = retain_timepoint(graph->last_replay)});
}

Status destroy_graph(Graph *graph) {
  TRY(check_own_handle(graph, GRAPH));
  for (int i = 0; i < graph->count; i++) {
    if (graph->nodes[i].event) graph->nodes[i].event->graphs--;
  }
  free(graph->nodes);
  release_timepoint(graph->last_replay);
  destroy_object(&graph->object);
  return OK;
}
