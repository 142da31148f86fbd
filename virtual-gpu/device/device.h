// The device model under every vendor's API: devices, memory, streams, events and graphs.
//
// Unless its comment says otherwise, a function must be called between enter_call and leave_call,
// which hold the global lock. A function that waits releases the lock meanwhile.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "../kernel/launch.h"

#define EXPORT __attribute__((visibility("default")))

enum { MAX_DEVICES = 16, MAX_BRANCHES = 256, MAX_CONNECTIONS = 32 };

typedef enum {
  OK,
  NOT_READY,
  NOT_INITIALIZED,
  NO_DEVICE,
  BAD_DEVICE,
  NO_CONTEXT,
  OTHER_CONTEXT,
  BAD_HANDLE,
  BAD_VALUE,
  BAD_IMAGE,
  MISALIGNED,
  NOT_FOUND,
  UNSUPPORTED,
  NO_MEMORY,
  NO_STREAM,
  NO_EVENT,
  ALREADY_PINNED,
  NOT_PINNED,
  FORBIDDEN,
  CAPTURING,
  CAPTURE_INVALIDATED,
  OUTSIDE_CAPTURE,
  UNJOINED,
  DEVICE_LOST,
  ASSERTION_FAILED,
  INJECTED_FAULT,
  STATUS_COUNT
} Status;

#define TRY(step)                  \
  do {                             \
    Status tried = (step);         \
    if (tried != OK) return tried; \
  } while (0)

typedef struct Event Event;
typedef struct Graph Graph;
typedef struct Stream Stream;

// A position in a stream, which a RECORD command marks.
typedef struct {
  int references;
  bool done;
  int64_t nanos;
  // The serial number of that command.
  uint64_t serial;
} Timepoint;

// context.c

typedef struct {
  int references;
  bool lost;
  bool stops_on_failure;
  int captures;
  // How many live streams each hardware connection has.
  int connection_users[MAX_CONNECTIONS];
  // Created at its first use.
  Stream *legacy_stream;
  // All later commands of the device wait for this.
  Timepoint *barrier;
} Device;

// Flags of an API call.
enum {
  NEEDS_CONTEXT = 1,
  // It takes effect even when it reports an injected fault or a lost device, as a free does.
  ALWAYS_RUNS = 2,
  // Neither an injected fault nor a lost device makes it fail.
  NEVER_FAULTS = 4,
  ALLOWED_IN_CALLBACK = 8,
};

extern pthread_mutex_t global_lock;
extern Device devices[MAX_DEVICES];
// Whether a kernel has failed an assertion, which is then the reason given for a lost device.
extern bool assertion_failed;
// How many devices the process sees, or -1 before initialize_devices.
extern int visible_devices;
// For each visible device, its index among the installed ones.
extern int installed_index[MAX_DEVICES];
// How many hardware connections a device's streams share, or 0 if each has its own.
extern int connections;
extern __thread Device *current_device;
extern __thread bool in_callback;
extern __thread char last_message[256];
extern __thread const char *current_call;

Status enter_call(const char *call, int flags);
Status leave_call(Status status);
// Counts the devices that an environment variable, such as CUDA_VISIBLE_DEVICES, selects.
Status initialize_devices(const char *visible_list, bool ascending);
Status retain_device(int index);
Status release_device(int index);
Status set_current(Device *device);

// The body of an exported function. Each vendor's `vendor_code` maps a Status to its error code.
#define API(flags, step)                                                                   \
  Status entered = enter_call(__func__, flags), done = OK;                                 \
  if (entered == OK || (((flags) & ALWAYS_RUNS) && entered >= DEVICE_LOST)) done = (step); \
  return vendor_code[leave_call(entered != OK ? entered : done)]

// object.c

typedef enum { STREAM, EVENT, MEMORY, MODULE, GRAPH, KIND_COUNT } ObjectKind;

// The header of every handle.
typedef struct Object {
  ObjectKind kind;
  bool alive;
  Device *device;
  struct Object *next_reusable;
} Object;

extern int live_objects[KIND_COUNT];

Status create_object(ObjectKind kind, size_t bytes, void *result);
Status check_handle(const void *handle, ObjectKind kind);
// In a strict build, also requires that the object belongs to the current context.
Status check_own_handle(const void *handle, ObjectKind kind);
void destroy_object(Object *object);
// Lets a destroyed object's handle be reused, much later. Nothing may refer to the object.
void recycle_object(Object *object);

// memory.c

typedef struct Allocation {
  Object object;
  char *start;
  size_t bytes;
  // The pages that `allocate` took for it, or NULL if it is an adopted range.
  struct Mapping *mapping;
  bool on_host, managed, mapped;
  // In a strict build, how many enqueued commands use it.
  int pending;
  // How many tasks allocate or free it in a stream's order. It outlasts them, even if it is freed.
  int tasks;
  bool is_freed;
} Allocation;

Status allocate(size_t bytes, size_t alignment, bool on_host, void *result);
// Makes memory that the caller has mapped known as an allocation. It uses none of the capacity.
Status adopt_range(void *start, size_t bytes, bool on_host, Allocation **result);
Status free_allocation(const void *start, bool on_host);
// The allocation that holds all of these bytes, or NULL.
Allocation *find_allocation(const void *address, size_t bytes);
// Takes bytes from a device's capacity, or gives them back.
Status charge_memory(const Device *device, size_t bytes);
void refund_memory(const Device *device, size_t bytes);
size_t used_memory(const Device *device);

// command.c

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
  const char *name;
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

// graph.c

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
