// Lets a scheduler outside the model decide when each command runs, as `weir shake` does.
//
// A command depends on the one before it in its stream, and a WAIT also depends on the RECORD whose
// serial number is `point->serial`. There are no other dependencies: the default stream's order and
// a graph's branches reach the scheduler as such records and waits.
#pragma once

#include "device.h"

// Every function is called with the lock held.
typedef struct {
  // The label for a command that this thread is enqueueing or capturing.
  uint64_t (*label)(void);
  // Returns whether to hold the command until release_command. `previous` is the serial number of
  // the unfinished command before it in its stream, or 0.
  bool (*enqueued)(const Stream *stream, const Command *command, uint64_t previous);
  // The command has ended, or has been discarded.
  void (*finished)(const Command *command);
  // The host blocks until that unfinished command has ended.
  void (*host_waits)(uint64_t serial);
  // The host asks whether an unfinished command has ended. If this returns true, the host waits
  // for the command and the answer is yes. It may call await_progress.
  bool (*polls)(uint64_t serial);
  // A wait has ended, or an API call that enqueued is about to return. It may call await_progress.
  void (*host_resumes)(void);
} Scheduler;

// NULL if commands run as soon as they can.
extern const Scheduler *scheduler;

// Lets a held command run. Call it with the lock held, from any thread.
void release_command(uint64_t serial);
bool has_finished(uint64_t serial);
