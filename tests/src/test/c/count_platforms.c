// Uses OpenCL as little as a program can, so that it runs on `layerless_loader.c` too.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>

int main(void) {
  cl_uint count = 0;
  clGetPlatformIDs(0, NULL, &count);
  puts(count == 0 ? "no platform" : "some platform");
  return 0;
}
