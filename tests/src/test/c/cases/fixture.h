// The fixture of the OpenCL cases. Each case is a bug, or with `fixed`, its fix. A comment such as
// `// error[race]` marks each line at which the bug must be reported, and the fix has no finding.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <CL/cl_icd.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 1024, BYTES = COUNT * sizeof(int), HALF = BYTES / 2, SIDE = 16 };

extern cl_platform_id platform;
extern cl_device_id device;
extern cl_context context;
extern cl_program program;
// Two queues that are in order, and one that is not.
extern cl_command_queue a, b, unordered;
extern cl_mem x, y, z;
extern int host[COUNT], other[COUNT];

void add_case(const char *name, void (*run)(bool fixed));

#define CASE(name)                                                                     \
  static void name(bool fixed);                                                        \
  __attribute__((constructor)) static void add_##name(void) { add_case(#name, name); } \
  static void name(bool fixed)

// A program with no marks, whose outcome a Java test checks.
#define SCENARIO(name) CASE(name)

#define OK(call) require((call) == CL_SUCCESS, #call)
#define EXTENSION(name) ((name##_fn)clGetExtensionFunctionAddressForPlatform(platform, #name))
#define LIST(event) 1, &(event)
#define NO_LIST 0, NULL

void require(bool truth, const char *what);
void open_device(void);
void close_device(void);
void print_ended(void);
// Waits until every other thread sleeps, so that the driver is idle and OpenCL has not said so.
void wait_for_idle_driver(void);
// Takes a reference that bypasses the layer, so that an extra release does not corrupt the heap.
void retain_unrecorded(cl_mem memory);

// What these return is released when the case ends.
cl_mem release_later(cl_mem memory);
cl_event *event_slot(void);
cl_event user_event(void);
cl_mem buffer(cl_mem_flags flags, void *pointer);
cl_mem sub_buffer(cl_mem whole, size_t offset, size_t bytes);
cl_mem image(void);
cl_program build(const char *source, const char *options);
// A kernel with up to two arguments set. No parameter in `program` is marked const.
cl_kernel kernel(cl_program from, const char *name, cl_mem first, cl_mem second);

cl_event launch(cl_command_queue queue, cl_kernel what, cl_uint count, const cl_event *waits);
cl_event put(cl_command_queue queue, cl_mem to, cl_uint count, const cl_event *waits);
cl_event copy(cl_command_queue queue, cl_mem from, cl_mem to, cl_uint count, const cl_event *waits);
