// What the parts of the layer share. docs/internals/architecture.md has the whole picture.
//
// Every argument of an OpenCL function is an integer or a pointer, and on 64-bit Linux each takes
// one register or stack slot, variadic or not. So one routine serves all functions: it takes the
// arguments as words, and a function's shape says which of them to record.
#ifndef WEIR_LAYER_H
#define WEIR_LAYER_H

#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if !defined(__linux__) || !defined(__LP64__) || !(defined(__x86_64__) || defined(__aarch64__))
#error "the layer needs Linux on x86-64 or aarch64"
#endif

#define EXPORTED __attribute__((visibility("default")))

typedef uint64_t word;

// The next layer, or the loader's own table.
extern const cl_icd_dispatch *below;

// Gives a value in the way of every clGet...Info function.
cl_int answer(const void *known, size_t needed, size_t room, void *value, size_t *size);

// record.c: a record is built on its caller's stack, and then published whole.

// `RecordKind.java` has the same list, with what each holds.
enum kind { CALL, RETURN, UNBLOCKED, CALLBACK, CALLBACK_END, FINISHED, MODULES, PAUSE, RUNNING };

struct record {
  word *words;
  size_t length;
  size_t room;
  word first[96];
};

void record_begin(struct record *record, enum kind kind);
void record_word(struct record *record, word value);
void record_bytes(struct record *record, const void *bytes, size_t count);
void record_text(struct record *record, const char *text);
void record_publish(struct record *record);
void record_drop(struct record *record);
void record_note(enum kind kind, word ticket, word value);
word hash_bytes(const void *bytes, size_t count);

// ring.c: the way to Weir.

// How long a process waits for Weir to take its connection.
enum { PATIENCE_SECONDS = 20 };

// `Ring.java` has the same list. A process that ends at once skips its clean-up on purpose.
enum ending { NOT_ENDED, EXITED, EXITED_AT_ONCE };

void ring_start(void);
void ring_write(const word *words, size_t count);
// Stops recording for good, and tells both the user and Weir.
void ring_give_up(const char *reason);
// Connects if need be, and says whether calls are being recorded.
bool ring_connect(void);
// Whether Weir reads the ring, or may still start to. Whoever waits for Weir must keep asking.
bool ring_is_read(void);
// Changes whenever what was recorded before went to another trace.
word ring_generation(void);
// Safe in a signal handler, and in a child of vfork.
void ring_note_end(enum ending how);

// socket.c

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

// notice.c

void notice_leave(const char *kind, const char *text);
// Passing the limit on a file's size would raise SIGXFSZ.
bool may_write_file(size_t bytes);

// ending.c

void ending_start(void);

// functions.c: what is recorded of each function.

enum { MOST_ARGUMENTS = 16 };

enum timing {
  AFTER,    // if it succeeds, so that a new handle is recorded once it exists
  BEFORE,   // so that a handle is recorded as gone before another thread can be given its address
  AROUND,   // with a RETURN, since other threads go on meanwhile
  COMMAND,  // as AROUND, and it can be held back
};

struct call;

struct function {
  const char *name;
  // Its place in the dispatch table, or NO_ENTRY for an extension.
  size_t entry;
  enum timing timing;
  const char *shape;
  // Records what the arguments do not show. It returns false if the call is of no interest.
  bool (*describe)(struct record *record, const struct call *call);
};

#define NO_ENTRY SIZE_MAX

extern const struct function functions[];
extern const struct function unknown_function;

// call.c: one call on its way down.

struct hook {
  const struct function *function;
  const char *name;
  word id;
  void *target;

  char result;
  bool sited;
  char parameters[MOST_ARGUMENTS + 1];
};

struct call {
  const struct hook *hook;
  word arguments[MOST_ARGUMENTS];
  word ticket;
  word result;
  // The caller's errno, and then the driver's.
  int error;
  int *errno_at;
};

word call_intercept(const struct hook *hook, word first, va_list rest);
// The argument that has this letter in the shape, or NULL.
word *call_argument(struct call *call, char letter);
word call_forward(struct call *call);
bool call_succeeded(const struct call *call);
bool call_blocks(struct call *call);
void call_record_entry(struct record *record, struct call *call, cl_event gate);
void call_record_return(struct call *call);

// describe.c

cl_device_id first_device(cl_program program);

bool describe_queue(struct record *record, const struct call *call);
bool describe_memory(struct record *record, const struct call *call);
bool describe_source(struct record *record, const struct call *call);
bool describe_binary(struct record *record, const struct call *call);
bool describe_fetched_binaries(struct record *record, const struct call *call);
bool describe_build(struct record *record, const struct call *call);
bool describe_kernel(struct record *record, const struct call *call);
bool describe_all_kernels(struct record *record, const struct call *call);
bool describe_poll(struct record *record, const struct call *call);
bool describe_profile(struct record *record, const struct call *call);
bool describe_name(struct record *record, const struct call *call);

// options.c

cl_int CL_API_CALL options_build(cl_program program, cl_uint count, const cl_device_id *devices,
                                 const char *options, void(CL_CALLBACK *notify)(cl_program, void *),
                                 void *data);
cl_int CL_API_CALL options_build_info(cl_program program, cl_device_id device, cl_uint name,
                                      size_t room, void *value, size_t *size);
cl_int CL_API_CALL options_argument_info(cl_kernel kernel, cl_uint index, cl_uint name, size_t room,
                                         void *value, size_t *size);

// callback.c

// Puts the layer's own callback in place of the program's, and returns what to free if the call
// fails.
void *callback_wrap(struct call *call);

// claim.c: the contexts of Weir's own driver, whose runtime traces them itself.

void CL_API_CALL claim_context(cl_context context, cl_bool claimed);
bool claim_covers(const struct call *call);

// site.c and python.c

void site_start(void);
void site_record(struct record *record, bool wanted);
void python_start(void);
void python_record(struct record *record, void *const *frames, int count, int most);

// hold.c

void hold_start(void);
bool hold_is_on(void);
bool hold_note_command_buffer(struct record *record, const struct call *call);
// Makes the call as one whose command Weir is told the end of, and where the device allows, starts.
void hold_call(struct call *call, struct record *record);
// Under `weir shake`, waits until all has run that the calls so far let go. `polled` may be NULL.
void hold_pause(cl_event polled);
// Says that this thread enters (1) or leaves (-1) a callback of the program's, where it never
// pauses.
void hold_count_callback(int change);

#endif
