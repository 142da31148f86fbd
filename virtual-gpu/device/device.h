// A made-up device under both stand-ins. It runs work late and out of step, and notes each misuse.
// Unless it says otherwise, a function is called between enter and leave, which hold the one lock.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "../kernel/launch.h"

#define EXPORT __attribute__((visibility("default")))

enum { DEVICES = 2, MOST_BRANCHES = 64, MOST_CONNECTIONS = 32 };

typedef enum {
  FINE,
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
  DEAD,
  INJECTED,
  OUTCOMES
} Outcome;

#define TRY(step)                    \
  do {                               \
    Outcome tried = (step);          \
    if (tried != FINE) return tried; \
  } while (0)

// ledger.c: calls, objects, misuse and injected faults.

typedef enum { STREAM, EVENT, MEMORY, MODULE, GRAPH, KINDS } Kind;

typedef struct {
  int references;
  bool dead;
  bool stops_on_failure;
  int captures;
  // How many live streams each hardware connection has.
  int connection_users[MOST_CONNECTIONS];
} Device;

// A handle is never used again, so that a stale one is caught.
typedef struct {
  Kind kind;
  bool alive;
  Device *device;
} Object;

enum {
  NEEDS_CONTEXT = 1,
  // It takes effect even if it fails by an injected fault, or on a dead device.
  ENDS = 2,
  // No fault is injected into it, and a dead device does not fail it.
  SURE = 4,
  ALLOWED_IN_CALLBACK = 8,
};

extern pthread_mutex_t the_lock;
extern Device devices[DEVICES];
extern int visible_devices;
// How many hardware connections a device's streams share; with 0 they share none.
extern int connections;
extern __thread Device *current;
extern __thread bool in_callback;
extern __thread char last_message[256];

Outcome enter(const char *call, int flags);
Outcome leave(Outcome outcome);
Outcome misuse(Outcome outcome, const char *what);
Outcome initialize(const char *visible_list, bool ascending);
Outcome make(Kind kind, size_t bytes, void *result);
Outcome check(const void *handle, Kind kind);
Outcome check_own(const void *handle, Kind kind);
void end(Object *object);
Outcome retain(int index);
Outcome release(int index);
Outcome set_current(Device *device);
// Whether a test has made this a product, or its binaries ones, without some feature.
bool lacks(const char *feature);
uint32_t random_below(uint32_t bound);

// The body of an exported call, where `code_of` gives the vendor's number for an outcome.
#define API(flags, step)                                                       \
  Outcome entered = enter(__func__, flags), done = FINE;                       \
  if (entered == FINE || (((flags) & ENDS) && entered >= DEAD)) done = (step); \
  return code_of[leave(entered != FINE ? entered : done)]

// memory.c

typedef struct Block {
  Object object;
  struct Block *next;
  char *raw, *start;
  size_t bytes;
  bool on_host, mapped;
  int pending;
} Block;

Outcome allocate(size_t bytes, size_t alignment, bool on_host, void *result);
Outcome free_block(const void *start, bool on_host);
Block *block_at(const void *address, size_t bytes);

// module.c

typedef struct {
  Object object;
  const StandInKernel *kernel;
  int pending;
  unsigned most_shared;
  int core;
} Module;

// An image is a shared object of this machine's, from virtual-gpu/kernel/compile.
Outcome load_image(const void *image, size_t bytes, void *result);
Outcome adopt_kernel(const StandInKernel *kernel, void *result);
Outcome find_kernel(Module *module, const char *name, void *result);
Outcome unload(Module *module);
Outcome describe_parameter(Module *module, size_t index, size_t *offset, size_t *bytes);

// stream.c

typedef struct {
  int references;
  bool done;
  int64_t nanos;
} Point;

typedef enum { RUN, COPY, SET, RECORD, WAIT, WAIT_FOR_VALUE, HOST } Action;

typedef struct Event Event;
typedef struct Graph Graph;

typedef struct Work {
  struct Work *next;
  uint64_t serial;
  Action action;
  char *to;
  const char *from;
  size_t bytes;
  uint32_t value, width;
  Point *point;
  void (*function)(void *);
  Module *module;
  StandInLaunch launch;
  Block *blocks[MOST_PARAMETERS];
  // In a graph: its branch, and for a record or a wait, the event and the record's index.
  int branch, mark;
  Event *event;
  bool replayed;
} Work;

typedef struct Stream {
  Object object;
  struct Stream *next_busy;
  Work *first, *last;
  int depth, id, priority, connection;
  unsigned flags;
  int64_t due;
  bool running, hidden, has_failure_mode;
  uint64_t subscriber;
  Graph *capture;
  int branch;
} Stream;

struct Event {
  Object object;
  unsigned flags;
  Point *point;
  // While its latest record is in a capture.
  Graph *capture;
  int mark, clock[MOST_BRANCHES];
  int graphs;
};

Outcome create_stream(unsigned flags, int priority, void *result);
Outcome destroy_stream(Stream *stream, bool dropping_work);
Outcome query_stream(Stream *stream);
Outcome synchronize_stream(Stream *stream);
Outcome create_event(unsigned flags, void *result);
Outcome destroy_event(Event *event);
Outcome record_event(Event *event, Stream *stream);
Outcome wait_for_event(Stream *stream, Event *event);
Outcome query_event(Event *event);
Outcome time_between(float *millis, Event *start, Event *stop);
Outcome submit(Stream *stream, Work work);

// engine.c

Point *new_point(void);
Point *hold(Point *point);
void drop(Point *point);
// Gives it to the device, which takes over its point.
Outcome enqueue(Stream *stream, Work work);
void drop_work(Stream *stream);
void await_progress(void);
void drain_device(void);
void kill_device(Device *device);
// Runs one host step of a stream with this subscriber, if one is due in time. A negative time is
// for ever.
bool serve_host_step(uint64_t subscriber, int millis);

// graph.c

struct Graph {
  Object object;
  Work *nodes;
  int count, branches;
  Stream *streams[MOST_BRANCHES];
  // For each branch, how much of each branch's work it follows.
  int (*clocks)[MOST_BRANCHES];
  bool spoiled;
  Point *last_replay;
  void (*on_destroy)(void *);
  void *on_destroy_argument;
};

Outcome begin_capture(Stream *stream);
Outcome capture(Stream *stream, Work work);
Outcome end_capture(Stream *stream, void *result);
Outcome copy_graph(Graph *graph, void *result);
Outcome replay(Graph *graph, Stream *stream);
Outcome destroy_graph(Graph *graph);
