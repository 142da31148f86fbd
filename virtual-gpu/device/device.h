// The device model under both vendors' APIs. It runs commands late and interleaves streams at
// random, so that a missing wait has consequences.
//
// Unless its comment says otherwise, a function must be called between enter_call and leave_call,
// which hold the global lock.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "../kernel/launch.h"

#define EXPORT __attribute__((visibility("default")))

enum { DEVICE_COUNT = 2, MAX_BRANCHES = 64, MAX_CONNECTIONS = 32 };

typedef enum {
  OK,
  NOT_READY,
  NOT_INITIALIZED,
  NO_DEVICE,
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
  FORBIDDEN,
  CAPTURING,
  UNJOINED,
  DEVICE_LOST,
  INJECTED_FAULT,
  STATUS_COUNT
} Status;

#define TRY(step)                  \
  do {                             \
    Status tried = (step);         \
    if (tried != OK) return tried; \
  } while (0)

// context.c

typedef struct {
  int references;
  bool lost;
  bool stops_on_failure;
  int captures;
  // How many live streams each hardware connection has.
  int connection_users[MAX_CONNECTIONS];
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
extern Device devices[DEVICE_COUNT];
extern int visible_devices;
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

// The header of every handle. A handle is never reused, so a stale one is always detected.
typedef struct {
  ObjectKind kind;
  bool alive;
  Device *device;
} Object;

extern int live_objects[KIND_COUNT];

Status create_object(ObjectKind kind, size_t bytes, void *result);
Status check_handle(const void *handle, ObjectKind kind);
// Also requires that the object belongs to the current context.
Status check_own_handle(const void *handle, ObjectKind kind);
void destroy_object(Object *object);

// memory.c

typedef struct Allocation {
  Object object;
  struct Allocation *next;
  char *raw, *start;
  size_t bytes;
  bool on_host, mapped;
  int pending;
} Allocation;

Status allocate(size_t bytes, size_t alignment, bool on_host, void *result);
Status free_allocation(const void *start, bool on_host);
Allocation *find_allocation(const void *address, size_t bytes);

// module.c

typedef struct {
  Object object;
  const VirtualKernel *kernel;
  int pending;
  unsigned max_shared;
  int core;
} Module;

// An image is a shared object for the host, built by virtual-gpu/kernel/compile.
Status load_image(const void *image, size_t bytes, void *result);
Status create_module(const VirtualKernel *kernel, void *result);
Status find_kernel(Module *module, const char *name, void *result);
Status unload_module(Module *module);
Status describe_parameter(Module *module, size_t index, size_t *offset, size_t *bytes);

// stream.c

// A position in a stream, which one record of an event marks.
typedef struct {
  int references;
  bool done;
  int64_t nanos;
} Timepoint;

typedef enum { LAUNCH, COPY, SET, RECORD, WAIT, WAIT_FOR_VALUE, HOST_CALLBACK } CommandType;

typedef struct Event Event;
typedef struct Graph Graph;

typedef struct Command {
  struct Command *next;
  uint64_t serial;
  CommandType type;
  char *to;
  const char *from;
  size_t bytes;
  uint32_t value, width;
  Timepoint *point;
  void (*function)(void *);
  Module *module;
  VirtualLaunch launch;
  Allocation *allocations[MAX_PARAMETERS];
  // In a graph: its branch, and for a record or a wait, the event and the record's index.
  int branch, mark;
  Event *event;
  bool replayed;
} Command;

typedef struct Stream {
  Object object;
  struct Stream *next_busy;
  Command *first, *last;
  int depth, id, priority, connection;
  unsigned flags;
  int64_t start_time;
  bool running, is_graph_branch, has_failure_mode;
  uint64_t subscriber;
  Graph *capture;
  int branch;
} Stream;

struct Event {
  Object object;
  unsigned flags;
  Timepoint *point;
  // Set while its latest record is part of a capture.
  Graph *capture;
  int mark, clock[MAX_BRANCHES];
  int graphs;
};

Status create_stream(unsigned flags, int priority, void *result);
Status destroy_stream(Stream *stream, bool discard_pending);
Status query_stream(Stream *stream);
Status synchronize_stream(Stream *stream);
Status create_event(unsigned flags, void *result);
Status destroy_event(Event *event);
Status record_event(Event *event, Stream *stream);
Status wait_for_event(Stream *stream, Event *event);
Status query_event(Event *event);
Status time_between(float *millis, Event *start, Event *stop);
Status submit(Stream *stream, Command command);

// engine.c

void seed_random(uint64_t seed);
uint32_t random_below(uint32_t bound);
Timepoint *new_timepoint(void);
Timepoint *retain_timepoint(Timepoint *point);
void release_timepoint(Timepoint *point);
// Queues a command for execution, and takes over the reference to its timepoint.
Status enqueue(Stream *stream, Command command);
void discard_commands(Stream *stream);
void await_progress(void);
void drain_device(void);
void kill_device(Device *device);
// Runs one host callback of a stream that has this subscriber, if one becomes ready within the
// timeout. A negative timeout waits for ever.
bool run_host_callback(uint64_t subscriber, int millis);

// graph.c

struct Graph {
  Object object;
  Command *nodes;
  int count, branches;
  Stream *streams[MAX_BRANCHES];
  // A vector clock for each branch: how many commands of each branch happen before its next one.
  int (*clocks)[MAX_BRANCHES];
  bool invalidated;
  Timepoint *last_replay;
  void (*on_destroy)(void *);
  void *on_destroy_argument;
};

Status begin_capture(Stream *stream);
Status capture(Stream *stream, Command command);
Status end_capture(Stream *stream, void *result);
Status copy_graph(Graph *graph, void *result);
Status replay(Graph *graph, Stream *stream);
Status destroy_graph(Graph *graph);

// What the model needs from ../testing, which holds all the state that only tests use.

// testing/misuse.c

extern const char *const kind_names[KIND_COUNT];

// Logs that the current call broke a rule of the API, and returns `status`.
Status report_misuse(Status status, const char *what);

// testing/faults.c

// Returns how many times the function has been called, including this time.
int count_call(const char *call);
// Returns whether this call is to fail. A fatal fault also kills `device`, unless that is NULL.
bool inject_fault(const char *call, int ordinal, Device *device);
int injected_faults(void);
bool at_object_limit(ObjectKind kind);
// Whether a test has taken away a feature that some products or binaries lack.
bool feature_disabled(const char *feature);
