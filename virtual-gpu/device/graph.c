// Capture and replay. A replay gives each side branch a stream of its own.
#include <stdlib.h>
#include <string.h>

#include "device.h"

static void join(Graph *graph, Stream *stream) {
  stream->capture = graph;
  stream->branch = graph->branches++;
  graph->streams[stream->branch] = stream;
}

Outcome begin_capture(Stream *stream) {
  TRY(check_own(stream, STREAM));
  if (stream->capture) return misuse(CAPTURING, "that is being captured");
  Graph *graph;
  TRY(make(GRAPH, sizeof *graph, &graph));
  graph->clocks = calloc(MOST_BRANCHES, sizeof *graph->clocks);
  join(graph, stream);
  current->captures++;
  return FINE;
}

Outcome capture(Stream *stream, Work work) {
  Event *event = work.event;
  if (work.action == WAIT && !stream->capture) {
    if (event->capture->branches == MOST_BRANCHES) return NO_STREAM;
    join(event->capture, stream);
  }
  Graph *graph = stream->capture;
  int *clock = graph->clocks[stream->branch];
  if (work.action == WAIT) {
    if (event->capture != graph) {
      graph->spoiled = true;
      return misuse(CAPTURING, "that event is from outside the capture");
    }
    for (int i = 0; i < MOST_BRANCHES; i++) {
      clock[i] = event->clock[i] > clock[i] ? event->clock[i] : clock[i];
    }
    work.mark = event->mark;
  }
  if (work.action == RECORD) {
    event->capture = graph;
    event->mark = graph->count;
    memcpy(event->clock, clock, sizeof event->clock);
  } else {
    clock[stream->branch]++;
  }
  if (event) event->graphs++;
  work.branch = stream->branch;
  graph->nodes = realloc(graph->nodes, (size_t)(graph->count + 1) * sizeof work);
  graph->nodes[graph->count++] = work;
  return FINE;
}

// A graph that is made by a call that fails is destroyed.
Outcome end_capture(Stream *stream, void *result) {
  TRY(check_own(stream, STREAM));
  Graph *graph = stream->capture;
  if (!graph || stream->branch) return misuse(BAD_VALUE, "no capture began on that stream");
  Outcome outcome = graph->spoiled ? CAPTURING : !result ? INJECTED : FINE;
  for (int i = 0; i < graph->branches; i++) {
    graph->streams[i]->capture = NULL;
    if (graph->clocks[0][i] != graph->clocks[i][i] && outcome == FINE) outcome = UNJOINED;
  }
  for (int i = 0; i < graph->count; i++) {
    if (graph->nodes[i].event) graph->nodes[i].event->capture = NULL;
  }
  free(graph->clocks);
  current->captures--;
  if (outcome != FINE) {
    destroy_graph(graph);
    return outcome;
  }
  *(Graph **)result = graph;
  return FINE;
}

Outcome copy_graph(Graph *graph, void *result) {
  TRY(check_own(graph, GRAPH));
  TRY(make(GRAPH, sizeof *graph, result));
  Graph *copy = *(Graph **)result;
  copy->count = graph->count;
  copy->branches = graph->branches;
  copy->nodes = malloc((size_t)graph->count * sizeof(Work));
  for (int i = 0; i < graph->count; i++) {
    copy->nodes[i] = graph->nodes[i];
    copy->nodes[i].event = NULL;
  }
  return FINE;
}

// The lock is held throughout, so that a side stream lasts until it has all its work.
Outcome replay(Graph *graph, Stream *stream) {
  TRY(check_own(graph, GRAPH));
  TRY(check_own(stream, STREAM));
  Stream *branches[MOST_BRANCHES] = {stream};
  Point **points = calloc((size_t)graph->count + 1, sizeof *points);
  Outcome outcome = FINE;
  for (int i = 0; i < graph->count && outcome == FINE; i++) {
    Work work = graph->nodes[i];
    if (work.module && (outcome = check(work.module, MODULE)) != FINE) break;
    if (!branches[work.branch]) {
      branches[work.branch] = calloc(1, sizeof(Stream));
      *branches[work.branch] = (Stream){.object = stream->object, .hidden = true};
    }
    if (work.action == RECORD) points[i] = new_point();
    if (work.action == RECORD || work.action == WAIT) {
      work.point = hold(points[work.action == WAIT ? work.mark : i]);
    }
    work.replayed = true;
    outcome = enqueue(branches[work.branch], work);
  }
  for (int i = 0; i < graph->count; i++) drop(points[i]);
  free(points);
  TRY(outcome);
  drop(graph->last_replay);
  graph->last_replay = new_point();
  return enqueue(stream, (Work){.action = RECORD, .point = hold(graph->last_replay)});
}

Outcome destroy_graph(Graph *graph) {
  TRY(check_own(graph, GRAPH));
  for (int i = 0; i < graph->count; i++) {
    if (graph->nodes[i].event) graph->nodes[i].event->graphs--;
  }
  free(graph->nodes);
  drop(graph->last_replay);
  end(&graph->object);
  return FINE;
}
