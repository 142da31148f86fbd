// Records what a call's arguments do not show, mostly by querying the driver about the object that
// the call created. A number that the driver will not give is recorded as 0.
#include "layer.h"

#include <limits.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

// Both architectures are little-endian, so a shorter number may be put at the start of a word.
#define QUERY_NUMBER(query, ...)                                  \
  __extension__({                                                 \
    word number = 0;                                              \
    next_layer->query(__VA_ARGS__, sizeof number, &number, NULL); \
    number;                                                       \
  })

#define RECORD_TEXT(record, query, ...)                                             \
  do {                                                                              \
    size_t size = 0;                                                                \
    next_layer->query(__VA_ARGS__, 0, NULL, &size);                                 \
    char *text = calloc(size + 1, 1);                                               \
    if (text != NULL && size > 0) next_layer->query(__VA_ARGS__, size, text, NULL); \
    record_text(record, text);                                                      \
    free(text);                                                                     \
  } while (0)

bool record_queue_info(struct record *record, const struct call *call) {
  cl_command_queue queue = (cl_command_queue)call->result;
  cl_device_id device = (cl_device_id)call->arguments[1];
  record_word(record, QUERY_NUMBER(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES));
  record_word(record, QUERY_NUMBER(clGetDeviceInfo, device, CL_DEVICE_SVM_CAPABILITIES));
  cl_platform_id platform =
      (cl_platform_id)QUERY_NUMBER(clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
  RECORD_TEXT(record, clGetPlatformInfo, platform, CL_PLATFORM_VERSION);
  return true;
}

bool record_memory_info(struct record *record, const struct call *call) {
  static const cl_mem_info of_any[] = {CL_MEM_TYPE, CL_MEM_FLAGS, CL_MEM_SIZE,
                                       CL_MEM_ASSOCIATED_MEMOBJECT, CL_MEM_OFFSET};
  static const cl_image_info of_image[] = {
      CL_IMAGE_BUFFER, CL_IMAGE_ELEMENT_SIZE, CL_IMAGE_WIDTH,         CL_IMAGE_HEIGHT,
      CL_IMAGE_DEPTH,  CL_IMAGE_ARRAY_SIZE,   CL_IMAGE_NUM_MIP_LEVELS};
  cl_mem memory = (cl_mem)call->result;
  for (size_t i = 0; i < sizeof of_any / sizeof *of_any; i++) {
    record_word(record, QUERY_NUMBER(clGetMemObjectInfo, memory, of_any[i]));
  }
  word type = QUERY_NUMBER(clGetMemObjectInfo, memory, CL_MEM_TYPE);
  if (type == CL_MEM_OBJECT_BUFFER || type == CL_MEM_OBJECT_PIPE) return true;
  for (size_t i = 0; i < sizeof of_image / sizeof *of_image; i++) {
    record_word(record, QUERY_NUMBER(clGetImageInfo, memory, of_image[i]));
  }
  return true;
}

bool record_source(struct record *record, const struct call *call) {
  const char *const *strings = (const char *const *)call->arguments[2];
  const size_t *lengths = (const size_t *)call->arguments[3];
  cl_uint count = (cl_uint)call->arguments[1];
  record_word(record, count);
  for (cl_uint i = 0; i < count; i++) {
    if (lengths == NULL || lengths[i] == 0) {
      record_text(record, strings[i]);
    } else {
      record_bytes(record, strings[i], lengths[i]);
    }
  }
  return true;
}

bool record_binary_hash(struct record *record, const struct call *call) {
  record_word(record, hash_bytes(*(void **)call->arguments[4], *(size_t *)call->arguments[3]));
  return true;
}

// The hashes by which these binaries will be known if they are loaded again.
bool record_fetched_binaries(struct record *record, const struct call *call) {
  cl_program program = (cl_program)call->arguments[0];
  void *const *binaries = (void *const *)call->arguments[3];
  if ((cl_uint)call->arguments[1] != CL_PROGRAM_BINARIES || binaries == NULL) return false;
  size_t count = QUERY_NUMBER(clGetProgramInfo, program, CL_PROGRAM_NUM_DEVICES);
  size_t *sizes = calloc(count + 1, sizeof *sizes);
  if (sizes == NULL) return false;
  next_layer->clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, count * sizeof *sizes, sizes,
                               NULL);
  for (size_t i = 0; i < count && (i + 1) * sizeof *binaries <= call->arguments[2]; i++) {
    if (binaries[i] != NULL && sizes[i] > 0) record_word(record, hash_bytes(binaries[i], sizes[i]));
  }
  free(sizes);
  return true;
}

cl_device_id first_device(cl_program program) {
  size_t count = QUERY_NUMBER(clGetProgramInfo, program, CL_PROGRAM_NUM_DEVICES);
  cl_device_id *devices = calloc(count + 1, sizeof *devices);
  if (devices == NULL) return NULL;
  next_layer->clGetProgramInfo(program, CL_PROGRAM_DEVICES, count * sizeof *devices, devices, NULL);
  cl_device_id first = devices[0];
  free(devices);
  return first;
}

// What the preprocessor will see besides the options.
bool record_build_context(struct record *record, const struct call *call) {
  char folder[PATH_MAX];
  cl_device_id device = (cl_uint)call->arguments[1] > 0 && call->arguments[2] != 0
                            ? *(cl_device_id *)call->arguments[2]
                            : first_device((cl_program)call->arguments[0]);
  record_text(record, getcwd(folder, sizeof folder));
  RECORD_TEXT(record, clGetDeviceInfo, device, CL_DEVICE_VERSION);
  RECORD_TEXT(record, clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS);
  struct timespec now;
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  record_word(record, (word)now.tv_sec);
  record_word(record, (word)now.tv_nsec);
  return true;
}

static void record_kernel(struct record *record, cl_kernel kernel) {
  cl_uint count = (cl_uint)QUERY_NUMBER(clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS);
  RECORD_TEXT(record, clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
  record_word(record, count);
  for (cl_uint i = 0; i < count; i++) {
    record_word(record,
                QUERY_NUMBER(clGetKernelArgInfo, kernel, i, CL_KERNEL_ARG_ADDRESS_QUALIFIER));
    record_word(record,
                QUERY_NUMBER(clGetKernelArgInfo, kernel, i, CL_KERNEL_ARG_ACCESS_QUALIFIER));
    record_word(record, QUERY_NUMBER(clGetKernelArgInfo, kernel, i, CL_KERNEL_ARG_TYPE_QUALIFIER));
    RECORD_TEXT(record, clGetKernelArgInfo, kernel, i, CL_KERNEL_ARG_NAME);
  }
}

bool record_kernel_info(struct record *record, const struct call *call) {
  record_kernel(record, (cl_kernel)call->result);
  return true;
}

bool record_all_kernels(struct record *record, const struct call *call) {
  const cl_kernel *kernels = (const cl_kernel *)call->arguments[2];
  if (kernels == NULL) return false;
  word count =
      QUERY_NUMBER(clGetProgramInfo, (cl_program)call->arguments[0], CL_PROGRAM_NUM_KERNELS);
  for (word i = 0; i < count && i < (cl_uint)call->arguments[1]; i++) {
    record_word(record, (word)kernels[i]);
    record_kernel(record, kernels[i]);
  }
  return true;
}

bool is_completed_status(struct record *record, const struct call *call) {
  const cl_int *status = (const cl_int *)call->arguments[3];
  (void)record;
  return (cl_uint)call->arguments[1] == CL_EVENT_COMMAND_EXECUTION_STATUS && status != NULL &&
         *status == CL_COMPLETE;
}

// Only a command that is complete has a time at which it ended.
bool is_completed_profile(struct record *record, const struct call *call) {
  (void)record;
  return (cl_uint)call->arguments[1] >= CL_PROFILING_COMMAND_END && call->arguments[3] != 0;
}

bool record_function_name(struct record *record, const struct call *call) {
  record_text(record, call->interceptor->name);
  return true;
}
