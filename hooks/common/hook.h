// What all native hooks share: the way from an intercepted call to Weir, and back for gates.
// Nothing here includes a vendor's header. Each hook compiles these files into its own library,
// with hidden visibility, so two hooks in one process share no state. See
// docs/internals/writing-a-hook.md.
#ifndef WEIR_HOOK_H
#define WEIR_HOOK_H

#define _GNU_SOURCE
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if !defined(__linux__) || !defined(__LP64__) || !(defined(__x86_64__) || defined(__aarch64__))
#error "a native hook needs Linux on x86-64 or aarch64"
#endif

#define EXPORTED __attribute__((visibility("default")))

typedef uint64_t word;

// hook.c

struct record;

// How one hook differs from another. `NativeApi.java` is its counterpart.
struct hook {
  // The API's name in messages.
  const char *api;
  // The first word of the greeting, which is also the `source` of the trace.
  const char *source;
  // What the names of its environment variables start with.
  const char *variable_prefix;
  // Parts of the paths of the two libraries whose frames are innermost in every call stack.
  const char *own_library;
  const char *api_library;
  // Part of the path of a Python extension that holds no lock while it calls the API, or NULL.
  const char *python_binding;
  // Appends the Java frames that lie beyond these native ones, or is NULL.
  void (*record_java_stack)(struct record *record, void *const *frames, int count);
};

// Each hook defines this.
extern const struct hook hook;

// Call once, before the first record, and only if WEIR_TRACE_SOCKET is set.
void hook_start(void);
// The value of the variable that has this name after the hook's prefix, or NULL.
const char *hook_setting(const char *name);

// record.c: a record is built on its caller's stack, and then published whole.

// `RecordKind.java` has the same list, with the fields of each.
enum record_kind {
  CALL,
  RETURN,
  UNBLOCKED,
  CALLBACK,
  CALLBACK_END,
  FINISHED,
  MODULES,
  PAUSE,
  RUNNING,
  JAVA_METHOD,
  BINDING_RELEASE,
  HOST_FREE,
};

struct record {
  word *words;
  size_t length;
  size_t room;
  word first[96];
};

void record_begin(struct record *record, enum record_kind kind);
void record_word(struct record *record, word value);
void record_bytes(struct record *record, const void *bytes, size_t count);
void record_text(struct record *record, const char *text);
void record_publish(struct record *record);
void record_discard(struct record *record);
// Builds and publishes a record of two fields.
void record_publish_pair(enum record_kind kind, word call_id, word value);
word hash_bytes(const void *bytes, size_t count);

// ring.c: the ring buffer that Weir reads.

// How long a process waits for Weir to accept its connection.
enum { CONNECT_TIMEOUT_SECONDS = 20 };

// `ExitState.java` has the same list.
enum exit_state { NOT_EXITED, EXITED, EXITED_WITHOUT_CLEANUP };

void ring_start(void);
void ring_write(const word *words, size_t count);
// Stops recording for good, and tells both the user and Weir.
void ring_stop_recording(const char *reason);
// Connects if need be, and returns whether calls are being recorded.
bool ring_connect(void);
// Whether Weir reads the ring, or may still start to. Whoever waits for Weir must keep asking.
bool ring_is_read(void);
// Changes whenever the earlier records went to another trace, as after a fork.
word ring_generation(void);
// Safe in a signal handler, and in a child of vfork.
void ring_set_exit_state(enum exit_state how);

// socket.c: the connection to Weir.

// It is LOST once the program has closed its descriptor.
enum socket_state { QUIET, READABLE, HUNG_UP, LOST };

void socket_start(void);
const char *socket_path(void);
// These two set errno if they fail.
bool socket_connect(void);
bool socket_greet(const char *ring_name, const char *failure);
// The descriptor, or -1 if it is lost.
int socket_descriptor(void);
enum socket_state socket_await(short events, int millis);
void socket_hang_up(void);
void socket_close(void);

// notice.c: reports from a process that has no connection.

// Only the first notice of a kind counts.
void notice_write(const char *kind, const char *text);
// Adds to the notice of this kind. Returns false if Weir will not learn of it.
bool notice_append(const char *kind, const char *text);
// Exceeding the limit on a file's size would raise SIGXFSZ.
bool may_write_file(size_t bytes);

// imports.c

// The function to call instead of the one with this name, or NULL.
typedef void *import_replacement(const char *name);

// Applies to the files that were loaded before the hook, and have `library` in their path.
void imports_redirect(const char *library, import_replacement *replacement_of);

// process_exit.c

void process_exit_start(void);

// call_stack.c and python_stack.c

// The first few frames are those of the hook and of the API's own library.
enum { MAX_FRAMES = 24 };

void call_stack_start(void);
// Whether the API was called by a loaded file that has this in its path.
bool call_stack_is_from(const char *library, void *const *frames, int count);
// Appends the call stack, or an empty one if it is not wanted.
void call_stack_record(struct record *record, bool wanted);
void python_stack_start(void);
void python_stack_record(struct record *record, void *const *frames, int count, int max_frames);

// gate.c: holding commands back, for `--kernel-check` and `weir shake`.

typedef void *gate_creator(void *argument);
typedef void gate_opener(void *handle);

void gates_start(void);
bool gates_are_on(void);
bool gates_are_shaking(void);
// Creates a gate with `create(argument)`, and returns its handle, or NULL if the command cannot be
// held back. Another thread calls `open` with the handle when the command may start.
void *gate_close(gate_creator *create, void *argument, gate_opener *open);
// Under `weir shake`, waits until all that the calls so far have released has run. `polled` is the
// event whose status the thread is about to query, or NULL.
void gate_pause(void *polled);
// Notes that this thread enters (1) or leaves (-1) one of the program's callbacks, in which it
// never pauses.
void gate_count_callback(int change);

#endif
