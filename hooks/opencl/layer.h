// The OpenCL hook: an ICD loader layer that records calls and knows none of OpenCL's rules. See
// docs/internals/writing-a-hook.md.
//
// Every argument of an OpenCL function is an integer or a pointer, and on 64-bit Linux each takes
// one register or stack slot, variadic or not. So one routine serves all functions: it takes the
// arguments as words, and a function's signature says which of them to record.
#ifndef WEIR_LAYER_H
#define WEIR_LAYER_H

#include "../common/hook.h"

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>

// layer.c

// The next layer's dispatch table, or the loader's own.
extern const cl_icd_dispatch *next_layer;

// Returns a value in the way that every clGet...Info function does.
cl_int return_info(const void *known, size_t needed, size_t room, void *value, size_t *size);

// functions.c: what is recorded of each function.

enum { MAX_ARGUMENTS = 16 };

// When a call is recorded.
enum timing {
  AFTER,    // if it succeeds, so that a new handle is recorded once it exists
  BEFORE,   // so that a handle is recorded as gone before another thread can reuse its address
  AROUND,   // with a RETURN record too, since other threads continue meanwhile
  COMMAND,  // as AROUND, and it can be held back
};

struct call;

struct function {
  const char *name;
  // Its offset in the dispatch table, or NO_ENTRY for an extension.
  size_t entry;
  enum timing timing;
  const char *signature;
  // Records what the arguments do not show. It returns false to discard the record.
  bool (*record_details)(struct record *record, const struct call *call);
};

#define NO_ENTRY SIZE_MAX

extern const struct function functions[];
extern const struct function unknown_function;

// call.c: one call on its way to the driver.

// A function of the next layer's, as this layer wraps it.
struct interceptor {
  const struct function *function;
  const char *name;
  word id;
  void *target;

  // The parts of its signature.
  char result;
  bool wants_call_stack;
  char parameters[MAX_ARGUMENTS + 1];
};

struct call {
  const struct interceptor *interceptor;
  word arguments[MAX_ARGUMENTS];
  // The number by which later records refer to this call.
  word id;
  word result;
  // Whether a binding keeps a reference to the command's event, and will release that itself.
  bool binding_keeps_event;
  // The caller's errno, and then the driver's.
  int error;
  int *errno_at;
};

word call_intercept(const struct interceptor *interceptor, word first, va_list rest);
// The argument that has this letter in the signature, or NULL.
word *call_argument(struct call *call, char letter);
word call_forward(struct call *call);
bool call_succeeded(const struct call *call);
bool call_blocks(struct call *call);
void call_record_entry(struct record *record, struct call *call, cl_event gate);
void call_record_return(struct call *call);

// object_info.c: the `record_details` of the functions that have one.

cl_device_id first_device(cl_program program);

bool record_queue_info(struct record *record, const struct call *call);
bool record_memory_info(struct record *record, const struct call *call);
bool record_source(struct record *record, const struct call *call);
bool record_binary_hash(struct record *record, const struct call *call);
bool record_fetched_binaries(struct record *record, const struct call *call);
bool record_build_context(struct record *record, const struct call *call);
bool record_kernel_info(struct record *record, const struct call *call);
bool record_all_kernels(struct record *record, const struct call *call);
bool record_function_name(struct record *record, const struct call *call);
// These keep the record of a query only if it shows the program that an event is complete.
bool is_completed_status(struct record *record, const struct call *call);
bool is_completed_profile(struct record *record, const struct call *call);

// build_options.c

cl_int CL_API_CALL build_with_argument_info(cl_program program, cl_uint count,
                                            const cl_device_id *devices, const char *options,
                                            void(CL_CALLBACK *notify)(cl_program, void *),
                                            void *data);
cl_int CL_API_CALL get_build_info(cl_program program, cl_device_id device, cl_uint name,
                                  size_t room, void *value, size_t *size);
cl_int CL_API_CALL get_argument_info(cl_kernel kernel, cl_uint index, cl_uint name, size_t room,
                                     void *value, size_t *size);

// callback.c

// Replaces the program's callback with the layer's own, and returns what to free if the call fails.
void *callback_wrap(struct call *call);

// opt_out.c: the contexts of Weir's own driver, whose runtime traces them itself.

void CL_API_CALL opt_out_context(cl_context context, cl_bool opted_out);
bool opt_out_covers(const struct call *call);

// java_agent.c, java_stack.c and java_memory.c: the JVM, if the process has one.

enum stack_search { CLASS_FOUND, CLASS_NOT_FOUND, STACK_UNREADABLE };

void java_start(void);
bool java_is_loaded(void);
void java_stack_record(struct record *record, void *const *frames, int count);
// Searches this thread's Java frames for a class whose signature starts so.
enum stack_search java_stack_search(const char *class_prefix);
// Records a HOST_FREE when the JVM frees the memory that has this address.
void java_memory_watch(const void *address);

// jocl.c

bool jocl_is_cleaning_up(const struct call *call);
word jocl_forward_cleanup(struct call *call);
// Call before a command is forwarded. Sets `binding_keeps_event`.
void jocl_note_command(struct call *call);

// gating.c

void gating_start(void);
bool gating_remember_queue(struct record *record, const struct call *call);
// Forwards an enqueue behind a gate. Weir is notified when its command ends, and if the device
// allows, when it starts.
void gating_enqueue(struct call *call, struct record *record);

#endif
