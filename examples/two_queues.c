// An ordinary OpenCL program with a race: its kernel does not wait for the upload on the other
// queue. It usually prints the right answer anyway. With the argument `fixed`, it waits.
//
//   cc -g examples/two_queues.c -o two_queues -lOpenCL && ./weir run -- ./two_queues
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(cl_int status) {
  if (status != CL_SUCCESS) {
    fprintf(stderr, "OpenCL failed with %d\n", status);
    exit(1);
  }
}

int main(int count, char **arguments) {
  const char *source =
      "kernel void twice(global int *in, global int *out) {"
      "  out[get_global_id(0)] = 2 * in[get_global_id(0)];"
      "}";
  static int data[1024] = {21};
  size_t items = sizeof data / sizeof *data;
  cl_platform_id platform;
  cl_device_id device;
  check(clGetPlatformIDs(1, &platform, NULL));
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue upload = clCreateCommandQueue(context, device, 0, NULL);
  cl_command_queue compute = clCreateCommandQueue(context, device, 0, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  check(clBuildProgram(program, 1, &device, "", NULL, NULL));
  cl_kernel twice = clCreateKernel(program, "twice", NULL);
  cl_mem in = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof data, NULL, NULL);
  cl_mem out = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof data, NULL, NULL);
  check(clSetKernelArg(twice, 0, sizeof in, &in));
  check(clSetKernelArg(twice, 1, sizeof out, &out));

  cl_event uploaded;
  cl_uint waits = count > 1 && strcmp(arguments[1], "fixed") == 0;
  const cl_event *list = waits ? &uploaded : NULL;
  int answer;
  check(clEnqueueWriteBuffer(upload, in, CL_FALSE, 0, sizeof data, data, 0, NULL, &uploaded));
  check(clFlush(upload));
  check(clEnqueueNDRangeKernel(compute, twice, 1, NULL, &items, NULL, waits, list, NULL));
  check(clEnqueueReadBuffer(compute, out, CL_TRUE, 0, sizeof answer, &answer, 0, NULL, NULL));
  printf("%d\n", answer);

  check(clFinish(upload));
  clReleaseEvent(uploaded);
  clReleaseMemObject(in);
  clReleaseMemObject(out);
  clReleaseKernel(twice);
  clReleaseProgram(program);
  clReleaseCommandQueue(upload);
  clReleaseCommandQueue(compute);
  clReleaseContext(context);
  return 0;
}
