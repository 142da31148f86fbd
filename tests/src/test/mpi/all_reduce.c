// Each rank fills one buffer from two queues with no wait, and then the ranks add up their numbers.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <mpi.h>
#include <stdio.h>

static int fill_twice(int value) {
  cl_platform_id platform;
  cl_device_id device;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue first = clCreateCommandQueue(context, device, 0, NULL);
  cl_command_queue second = clCreateCommandQueue(context, device, 0, NULL);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof value, NULL, NULL);
  clEnqueueFillBuffer(first, buffer, &value, sizeof value, 0, sizeof value, 0, NULL, NULL);
  clEnqueueFillBuffer(second, buffer, &value, sizeof value, 0, sizeof value, 0, NULL, NULL);
  clFinish(first);
  int result = 0;
  clEnqueueReadBuffer(second, buffer, CL_TRUE, 0, sizeof result, &result, 0, NULL, NULL);
  clReleaseMemObject(buffer);
  clReleaseCommandQueue(first);
  clReleaseCommandQueue(second);
  clReleaseContext(context);
  return result;
}

int main(int count, char **words) {
  int rank, size, sum;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  int own = fill_twice(rank + 1);
  MPI_Allreduce(&own, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  printf("rank %d of %d: %d\n", rank, size, sum);
  return MPI_Finalize();
}
