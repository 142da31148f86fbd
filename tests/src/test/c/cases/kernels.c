// The ways to create a kernel, the access modes of its arguments, and command buffers.
#include "fixture.h"

static const char EITHER[] =
    "kernel void either(global int *p, global int *q) {\n"
    "#ifdef WRITES\n"
    "  vstore4(vload4(0, q), 0, p);\n"
    "#else\n"
    "  vstore4(vload4(0, p), 0, q);\n"
    "#endif\n"
    "}\n";

// `p` is x, which another queue is reading.
static void launch_beside_reader(cl_program from) {
  copy(a, x, y, NO_LIST);
  launch(b, kernel(from, "either", x, z), NO_LIST);
}

static cl_program reloaded(cl_program from, cl_api_clGetProgramInfo fetch) {
  size_t size;
  OK(clGetProgramInfo(from, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
  unsigned char *binary = malloc(size);
  OK(fetch(from, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
  cl_program again = clCreateProgramWithBinary(context, 1, &device, &size,
                                               (const unsigned char **)&binary, NULL, NULL);
  OK(clBuildProgram(again, 0, NULL, "-w", NULL, NULL));
  free(binary);
  return again;
}

CASE(build_options_decide) {
  const char *options = fixed ? "-cl-mad-enable" : "-D WRITES";
  char seen[64];
  cl_program built = build(EITHER, options);
  launch_beside_reader(built);  // error[race]
  OK(clGetProgramBuildInfo(built, device, CL_PROGRAM_BUILD_OPTIONS, sizeof seen, seen, NULL));
  require(strcmp(seen, options) == 0, "the options are the program's own");
}

CASE(binary_that_was_saved) {
  launch_beside_reader(
      reloaded(build(EITHER, fixed ? "" : "-DWRITES"), clGetProgramInfo));  // error[race]
}

// The binary is fetched without the layer, as by a run without Weir, so only qualifiers are left.
CASE(binary_that_was_never_seen) {
  char text[64];
  cl_program built =
      build("kernel void either(global const int *p, global int *q) { *q = *p; }", "-w");
  cl_program again = reloaded(built, (*(cl_icd_dispatch **)built)->clGetProgramInfo);
  copy(a, x, y, NO_LIST);
  cl_kernel either = kernel(again, "either", fixed ? x : z, fixed ? z : x);
  launch(b, either, NO_LIST);  // warning[race]
  OK(clGetProgramBuildInfo(again, device, CL_PROGRAM_BUILD_OPTIONS, sizeof text, text, NULL));
  require(strcmp(text, "-w") == 0, "the options are the program's own");
  require(clGetKernelArgInfo(either, 0, CL_KERNEL_ARG_NAME, sizeof text, text, NULL) ==
              CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
          "it learns no more than it asked for");
}

CASE(compiled_with_a_header_and_linked) {
  const char *text = "#include \"in/either.h\"\n", *name = "in/either.h", *body = EITHER;
  cl_program header = clCreateProgramWithSource(context, 1, &body, NULL, NULL);
  cl_program unit = clCreateProgramWithSource(context, 1, &text, NULL, NULL);
  OK(clCompileProgram(unit, 0, NULL, fixed ? "" : "-DWRITES", 1, &header, &name, NULL, NULL));
  launch_beside_reader(
      clLinkProgram(context, 0, NULL, "", 1, &unit, NULL, NULL, NULL));  // error[race]
}

CASE(all_kernels_at_once_and_cloned) {
  cl_kernel made;
  OK(clCreateKernelsInProgram(build(EITHER, fixed ? "" : "-DWRITES"), 1, &made, NULL));
  OK(clSetKernelArg(made, 0, sizeof x, &x));
  OK(clSetKernelArg(made, 1, sizeof z, &z));
  cl_kernel clone = clCloneKernel(made, NULL);
  OK(clSetKernelArg(made, 0, sizeof z, &z));
  copy(a, x, y, NO_LIST);
  OK(clEnqueueTask(b, clone, NO_LIST, NULL));  // error[race]
}

CASE(arguments_are_taken_at_the_launch) {
  cl_kernel writer = kernel(program, "put", x, NULL);
  cl_event go = user_event();
  launch(a, writer, LIST(go));  // error[race]
  OK(clSetKernelArg(writer, 0, sizeof y, &y));
  copy(b, fixed ? y : x, z, NO_LIST);
  OK(clSetUserEventStatus(go, CL_COMPLETE));
}

static void CL_CALLBACK on_the_host(void *arguments) { (void)arguments; }

CASE(native_kernel_is_a_guess) {
  cl_mem given = fixed ? buffer(CL_MEM_READ_ONLY, NULL) : x;
  const void *place = &given;
  copy(a, given, y, NO_LIST);
  OK(clEnqueueNativeKernel(b, on_the_host, &given, sizeof given, 1, &given, &place, NO_LIST,
                           NULL));  // warning[race]
}

static void finalize_and_run(cl_command_buffer_khr recorded, cl_uint count, const cl_event *waits,
                             cl_event *done) {
  OK(EXTENSION(clFinalizeCommandBufferKHR)(recorded));
  OK(EXTENSION(clEnqueueCommandBufferKHR)(0, NULL, recorded, count, waits, done));
  OK(EXTENSION(clReleaseCommandBufferKHR)(recorded));
}

CASE(command_buffer_and_a_queue) {
  size_t items = SIDE;
  cl_event *done = event_slot();
  cl_command_buffer_khr recorded = EXTENSION(clCreateCommandBufferKHR)(1, &b, NULL, NULL);
  OK(EXTENSION(clCommandNDRangeKernelKHR)(recorded, NULL, NULL, kernel(program, "copy", x, y), 1,
                                          NULL, &items, NULL, NO_LIST, NULL, NULL));
  cl_event made = put(a, x, NO_LIST);
  finalize_and_run(recorded, fixed, fixed ? &made : NULL, done);  // error[race]
  copy(a, y, z, 1, done);
}

CASE(command_buffer_sync_points) {
  int pattern = 1;
  cl_sync_point_khr filled;
  cl_event *done = event_slot();
  cl_command_buffer_khr recorded = EXTENSION(clCreateCommandBufferKHR)(1, &unordered, NULL, NULL);
  OK(EXTENSION(clCommandFillBufferKHR)(recorded, NULL, x, &pattern, 4, 0, BYTES, NO_LIST, &filled,
                                       NULL));
  OK(EXTENSION(clCommandCopyBufferKHR)(recorded, NULL, x, y, 0, 0, 4, fixed, fixed ? &filled : NULL,
                                       NULL, NULL));  // error[race]
  finalize_and_run(recorded, NO_LIST, done);
  copy(a, y, x, 1, done);
}

CASE(command_buffer_barrier) {
  cl_command_buffer_khr recorded = EXTENSION(clCreateCommandBufferKHR)(1, &unordered, NULL, NULL);
  OK(EXTENSION(clCommandCopyBufferKHR)(recorded, NULL, z, x, 0, 0, 4, NO_LIST, NULL, NULL));
  if (fixed) OK(EXTENSION(clCommandBarrierWithWaitListKHR)(recorded, NULL, NO_LIST, NULL, NULL));
  OK(EXTENSION(clCommandCopyBufferKHR)(recorded, NULL, x, y, 0, 0, 4, NO_LIST, NULL,
                                       NULL));  // error[race]
  finalize_and_run(recorded, NO_LIST, NULL);
}
