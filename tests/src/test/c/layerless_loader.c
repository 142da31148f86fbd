// Mocks an ICD loader that has no layers, as CUDA's has none. Like those that descend from
// Khronos's, it asks each library in OCL_ICD_FILENAMES for its platforms. It then finds no
// platform. With -DUNIQUE it has a function that no other loader has.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

const char *usual_drivers = "/etc/OpenCL/vendors";

#ifdef UNIQUE
void clOnlyHere(void) {}
#endif

cl_int CL_API_CALL clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
  (void)room, (void)platforms;
  const char *listed = getenv("OCL_ICD_FILENAMES");
  char *names = strdup(listed == NULL ? "" : listed);
  for (char *name = strtok(names, ":"); name != NULL; name = strtok(NULL, ":")) {
    void *driver = dlopen(name, RTLD_NOW);
    void *(*find)(const char *) = driver ? dlsym(driver, "clGetExtensionFunctionAddress") : NULL;
    if (find != NULL && find("clIcdGetPlatformIDsKHR") != NULL) abort();
    if (driver != NULL) dlclose(driver);
  }
  free(names);
  *count = 0;
  return CL_SUCCESS;
}
