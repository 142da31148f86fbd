// Running commands, and waiting for them.
#pragma once

#include "stream.h"

// executor.c

// Whether any thread, and whether this thread, is executing a command.
extern bool executing;
extern __thread bool executing_here;

void seed_random(uint64_t seed);
uint32_t random_below(uint32_t bound);
// Starts a thread that takes none of the program's signals, and that runs with the lock held.
bool start_device_thread(void (*body)(void));
// Call when a stream that had no command gets one.
void activate_stream(Stream *stream);
// Call when a command has been enqueued.
void note_enqueued(void);
// Call when a command has ended, or may start.
void notify_progress(void);
// Returns when something may have changed. Meanwhile this thread may execute a command.
void await_progress(void);
void run_ready_commands(void);
// Executes the commands that the current API call has made ready.
void finish_call(void);
// Runs one host callback of a stream that has this subscriber, if one becomes ready within the
// timeout. A negative timeout waits for ever.
bool run_host_callback(uint64_t subscriber, int millis);
// Starts, unless it is running, the one thread for the callbacks of streams with no subscriber.
bool start_callback_thread(void);

// host_wait.c

// How often this thread has waited for a device, whether or not it had to block.
extern __thread unsigned host_waits;

// Each of these waits for, or asks about, only the commands that have been enqueued so far.
void await_timepoint(Timepoint *point, const Device *device);
void await_stream(const Stream *stream);
// NULL stands for every device.
void await_device(const Device *device);
// Blocks, as a real device does, while a stream has too many commands.
void await_room(const Stream *stream);
bool poll_timepoint(Timepoint *point, const Device *device);
bool poll_stream(const Stream *stream);
