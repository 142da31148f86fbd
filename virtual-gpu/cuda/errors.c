// CUDA's error codes, with their names in both APIs.
#include "errors.h"

#include "virtual_cuda.h"

const CUresult vendor_code[STATUS_COUNT] = {
    [OK] = CUDA_SUCCESS,
    [NOT_READY] = CUDA_ERROR_NOT_READY,
    [NOT_INITIALIZED] = CUDA_ERROR_NOT_INITIALIZED,
    [NO_DEVICE] = CUDA_ERROR_NO_DEVICE,
    [BAD_DEVICE] = CUDA_ERROR_INVALID_DEVICE,
    [NO_CONTEXT] = CUDA_ERROR_INVALID_CONTEXT,
    [OTHER_CONTEXT] = CUDA_ERROR_INVALID_HANDLE,
    [BAD_HANDLE] = CUDA_ERROR_INVALID_HANDLE,
    [BAD_VALUE] = CUDA_ERROR_INVALID_VALUE,
    [BAD_IMAGE] = CUDA_ERROR_INVALID_IMAGE,
    [MISALIGNED] = CUDA_ERROR_INVALID_VALUE,
    [NOT_FOUND] = CUDA_ERROR_NOT_FOUND,
    [UNSUPPORTED] = CUDA_ERROR_NOT_SUPPORTED,
    [NO_MEMORY] = CUDA_ERROR_OUT_OF_MEMORY,
    [NO_STREAM] = CUDA_ERROR_OUT_OF_MEMORY,
    [NO_EVENT] = CUDA_ERROR_OUT_OF_MEMORY,
    [ALREADY_PINNED] = CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED,
    [NOT_PINNED] = CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED,
    [FORBIDDEN] = CUDA_ERROR_NOT_PERMITTED,
    [CAPTURING] = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
    [CAPTURE_INVALIDATED] = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
    [OUTSIDE_CAPTURE] = CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
    [UNJOINED] = CUDA_ERROR_STREAM_CAPTURE_UNJOINED,
    [DEVICE_LOST] = CUDA_ERROR_LAUNCH_FAILED,
    [ASSERTION_FAILED] = CUDA_ERROR_ASSERT,
    [INJECTED_FAULT] = CUDA_ERROR_UNKNOWN,
};

typedef struct {
  unsigned code;
  const char *driver_name, *runtime_name, *text;
} ErrorInfo;

#define ROW(code, driver, runtime, text) {code, "CUDA_ERROR_" #driver, "cudaError" #runtime, text},

static const ErrorInfo errors[] = {{CUDA_SUCCESS, "CUDA_SUCCESS", "cudaSuccess", "no error"},
                                   {INVALID_CONFIGURATION, NULL, "cudaErrorInvalidConfiguration",
                                    "invalid configuration argument"},
                                   FOR_EACH_ERROR(ROW)};

static ErrorInfo error_info(unsigned code) {
  for (size_t i = 0; i < sizeof errors / sizeof *errors; i++) {
    if (errors[i].code == code) return errors[i];
  }
  return (ErrorInfo){code, NULL, NULL, "unrecognized error code"};
}

const char *runtime_error_name(unsigned code) { return error_info(code).runtime_name; }

const char *error_text(unsigned code) { return error_info(code).text ?: last_message; }

DRIVER cuGetErrorName(CUresult error, const char **name) {
  *name = error_info(error).driver_name;
  return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

DRIVER cuGetErrorString(CUresult error, const char **text) {
  *text = error_text(error);
  return CUDA_SUCCESS;
}
