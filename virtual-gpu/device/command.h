// What a stream's queue or a graph holds.
#pragma once

#include <stdint.h>

#include "../kernel/launch.h"
#include "allocation.h"

typedef struct Event Event;

// A position in a stream, which a RECORD command marks.
struct Timepoint {
  int references;
  bool done;
  int64_t nanos;
  // The serial number of that command.
  uint64_t serial;
};

// A kernel that was compiled for the host. Only a strict build has any.
typedef struct {
  Object object;
  const VirtualKernel *kernel;
  int pending;
  unsigned max_shared;
  int core;
} Module;

// Work that the host's code does in a stream's order. A graph's replay runs the same task again.
// Both functions are called without the lock.
typedef struct Task {
  // Returns false if it must wait for another process, and is then called again. It must not block.
  bool (*run)(struct Task *task);
  // Called when no command or graph holds the task any more.
  void (*destroy)(struct Task *task);
  // Whether it ends only once tasks on other devices have started, as a collective does.
  bool waits_for_peers;
  // These two are the model's, and start as zero.
  int references;
  struct Task *next_released;
} Task;

typedef enum { LAUNCH, COPY, SET, TASK, RECORD, WAIT, WAIT_FOR_VALUE, HOST_CALLBACK } CommandType;

typedef struct Command {
  struct Command *next;
  // Numbers the process's commands from 1, in the order in which they were enqueued.
  uint64_t serial;
  CommandType type;
  // Whether it waits for release_command.
  bool held;
  // The scheduler's name for what enqueued it. A graph's replay keeps that of the capture.
  uint64_t label;
  char *to;
  const char *from;
  size_t bytes;
  uint32_t value, width;
  Timepoint *point;
  Task *task;
  void (*function)(void *);
  Module *module;
  VirtualLaunch launch;
  Allocation *allocations[MAX_PARAMETERS];
  // In a graph: its branch, and for a record or a wait, the event and the record's index.
  int branch, mark;
  Event *event;
  // In a graph: whether a replay records or waits for the event itself.
  bool external;
  bool replayed;
} Command;

typedef enum { FINISHED, UNFINISHED, TRAPPED } Outcome;

Timepoint *new_timepoint(void);
Timepoint *retain_timepoint(Timepoint *point);
void release_timepoint(Timepoint *point);
void release_task(Task *task);
// Destroys the tasks that have lost their last reference, and releases the lock meanwhile.
void destroy_released_tasks(void);
// Notes the allocations that a command uses, so that freeing one too early is detected.
Status resolve_allocations(Command *command);
// Each queue or graph that holds a command keeps alive what the command refers to.
void retain_operands(const Command *command);
void release_operands(const Command *command);
// Does the work of a launch, a copy, a fill or a task. Called without the lock.
Outcome execute(Command *command);
