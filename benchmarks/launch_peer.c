// Prints the nanoseconds that C takes to set three buffer arguments and launch an empty kernel, on
// the first OpenCL device. With the argument `like-weir` it uses OpenCL as Weir's driver does: a
// queue with profiling, sub-buffers of one pool, and a flush after each launch. Like a JVM, it then
// also has a second thread, which makes every lock and every malloc in the driver slower.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BUFFERS = 3, STRIDE = 512, BATCH = 1000, WARM_BATCHES = 300, BATCHES = 1000 };

static void check(cl_int status, const char *call) {
  if (status != CL_SUCCESS) {
    fprintf(stderr, "%s failed with %d\n", call, status);
    exit(1);
  }
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

static void *idle(void *nothing) { return nothing; }

int main(int count, char **arguments) {
  int like_weir = count > 1 && strcmp(arguments[1], "like-weir") == 0;
  pthread_t other;
  if (like_weir) pthread_create(&other, NULL, idle, NULL);
  const char *source =
      "kernel void add(global const float* a, global const float* b, global float* c) {}";
  cl_platform_id platform;
  cl_device_id device;
  cl_int status;
  check(clGetPlatformIDs(1, &platform, NULL), "clGetPlatformIDs");
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "clGetDeviceIDs");
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  check(status, "clCreateContext");
  cl_command_queue queue =
      clCreateCommandQueue(context, device, like_weir ? CL_QUEUE_PROFILING_ENABLE : 0, &status);
  check(status, "clCreateCommandQueue");
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
  check(status, "clCreateProgramWithSource");
  check(clBuildProgram(program, 1, &device, "", NULL, NULL), "clBuildProgram");
  cl_kernel kernel = clCreateKernel(program, "add", &status);
  check(status, "clCreateKernel");
  cl_mem pool = clCreateBuffer(context, CL_MEM_READ_WRITE, BUFFERS * STRIDE, NULL, &status);
  check(status, "clCreateBuffer");
  cl_mem buffers[BUFFERS];
  for (int i = 0; i < BUFFERS; i++) {
    cl_buffer_region region = {(size_t)i * STRIDE, sizeof(float)};
    buffers[i] = like_weir
                     ? clCreateSubBuffer(pool, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status)
                     : clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(float), NULL, &status);
    check(status, "clCreateBuffer");
  }

  double start = 0;
  size_t items = 1;
  for (int batch = -WARM_BATCHES; batch < BATCHES; batch++) {
    start = batch == 0 ? now() : start;
    for (int launch = 0; launch < BATCH; launch++) {
      for (cl_uint i = 0; i < BUFFERS; i++) {
        check(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]), "clSetKernelArg");
      }
      check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL),
            "clEnqueueNDRangeKernel");
      if (like_weir) {
        check(clFlush(queue), "clFlush");
      }
    }
    check(clFinish(queue), "clFinish");
  }
  printf("%f\n", (now() - start) / BATCHES / BATCH);
  return 0;
}
