// Runs one case: cases NAME bug|fixed.
#include "fixture.h"

#include <glob.h>
#include <unistd.h>

enum { CAPACITY = 256 };

cl_platform_id platform;
cl_device_id device;
cl_context context;
cl_program program;
cl_command_queue a, b, unordered;
cl_mem x, y, z;
int host[COUNT], other[COUNT];

static const char SOURCE[] =
    "#define I get_global_id(0)\n"
    "kernel void put(global int *to) { to[I] = 7; }\n"
    "kernel void copy(global int *from, global int *to) { to[I] = from[I]; }\n"
    "kernel void paint(write_only image2d_t to) { write_imagei(to, (int2)(I, 0), 7); }\n"
    "kernel void look(read_only image2d_t from, global int *to) {\n"
    "  to[I] = read_imagei(from, (int2)(I, 0)).x;\n"
    "}\n"
    "kernel void crash(global int *to) { to[1L << 60] = 1; }\n";

static struct {
  const char *name;
  void (*run)(bool);
} cases[CAPACITY];
static char **command_line;
static cl_mem memories[CAPACITY];
static cl_event events[CAPACITY];
static cl_kernel kernels[CAPACITY];
static _Atomic int case_count, memory_count, event_count, kernel_count;

void add_case(const char *name, void (*run)(bool)) {
  cases[case_count].name = name;
  cases[case_count++].run = run;
}

void require(bool truth, const char *what) {
  if (!truth) {
    printf("failed: %s\n", what);
    exit(1);
  }
}

cl_mem release_later(cl_mem memory) {
  require(memory != NULL, "a memory object is made");
  return memories[memory_count++] = memory;
}

cl_event *event_slot(void) { return &events[event_count++]; }

cl_event user_event(void) { return *event_slot() = clCreateUserEvent(context, NULL); }

cl_mem buffer(cl_mem_flags flags, void *pointer) {
  return release_later(clCreateBuffer(context, flags, BYTES, pointer, NULL));
}

cl_mem sub_buffer(cl_mem whole, size_t offset, size_t bytes) {
  cl_buffer_region region = {offset, bytes};
  return release_later(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL));
}

cl_mem image(void) {
  cl_image_format format = {CL_RGBA, CL_SIGNED_INT8};
  cl_image_desc shape = {
      .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = SIDE, .image_height = SIDE};
  return release_later(clCreateImage(context, 0, &format, &shape, NULL, NULL));
}

cl_program build(const char *source, const char *options) {
  cl_program built = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  OK(clBuildProgram(built, 0, NULL, options, NULL, NULL));
  return built;
}

cl_kernel kernel(cl_program from, const char *name, cl_mem first, cl_mem second) {
  cl_kernel made = kernels[kernel_count++] = clCreateKernel(from, name, NULL);
  require(made != NULL, name);
  if (first != NULL) OK(clSetKernelArg(made, 0, sizeof first, &first));
  if (second != NULL) OK(clSetKernelArg(made, 1, sizeof second, &second));
  return made;
}

cl_event launch(cl_command_queue queue, cl_kernel what, cl_uint count, const cl_event *waits) {
  size_t items = SIDE;
  cl_event *done = event_slot();
  OK(clEnqueueNDRangeKernel(queue, what, 1, NULL, &items, NULL, count, waits, done));
  return *done;
}

cl_event put(cl_command_queue queue, cl_mem to, cl_uint count, const cl_event *waits) {
  return launch(queue, kernel(program, "put", to, NULL), count, waits);
}

cl_event copy(cl_command_queue queue, cl_mem from, cl_mem to, cl_uint count,
              const cl_event *waits) {
  return launch(queue, kernel(program, "copy", from, to), count, waits);
}

void open_device(void) {
  OK(clGetPlatformIDs(1, &platform, NULL));
  OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  a = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
  b = clCreateCommandQueue(context, device, 0, NULL);
  unordered = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
  program = build(SOURCE, "");
  x = buffer(0, NULL);
  y = buffer(0, NULL);
  z = buffer(0, NULL);
}

void close_device(void) {
  cl_command_queue queues[] = {a, b, unordered};
  for (int i = 0; i < 3; i++) OK(clFinish(queues[i]));
  while (event_count > 0) clReleaseEvent(events[--event_count]);
  while (kernel_count > 0) clReleaseKernel(kernels[--kernel_count]);
  while (memory_count > 0) clReleaseMemObject(memories[--memory_count]);
  for (int i = 0; i < 3; i++) clReleaseCommandQueue(queues[i]);
  clReleaseProgram(program);
  clReleaseContext(context);
}

void print_ended(void) {
  printf("%s %s ended as %d\n", command_line[1], command_line[2], (int)getpid());
  fflush(stdout);
}

static int count_awake(void) {
  glob_t threads;
  int awake = 0;
  glob("/proc/self/task/*/stat", 0, NULL, &threads);
  for (size_t i = 0; i < threads.gl_pathc; i++) {
    char state = 'S';
    FILE *file = fopen(threads.gl_pathv[i], "r");
    if (file != NULL && fscanf(file, "%*d %*s %c", &state) == 1) awake += state != 'S';
    if (file != NULL) fclose(file);
  }
  globfree(&threads);
  return awake;
}

void wait_for_idle_driver(void) {
  for (int quiet = 0; quiet < 20; quiet = count_awake() > 1 ? 0 : quiet + 1) usleep(1000);
}

void retain_unrecorded(cl_mem memory) {
  OK((*(cl_icd_dispatch **)memory)->clRetainMemObject(memory));
}

// A case whose name starts with `bare_` opens the device itself.
int main(int count, char **arguments) {
  command_line = arguments;
  for (int i = 0; count == 3 && i < case_count; i++) {
    if (strcmp(cases[i].name, arguments[1]) == 0) {
      bool bare = strncmp(arguments[1], "bare_", 5) == 0;
      if (!bare) open_device();
      cases[i].run(strcmp(arguments[2], "fixed") == 0);
      if (!bare) close_device();
      print_ended();
      return 0;
    }
  }
  return 2;
}
