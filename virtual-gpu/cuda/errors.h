// The errors that the virtual device returns.
#pragma once

#include "driver_api.h"

// Each has its number, the end of its name in the driver API and in the runtime API, and its text.
// With no text, it has the message of the call that failed.
#define FOR_EACH_ERROR(X)                                                                       \
  X(1, INVALID_VALUE, InvalidValue, "invalid argument")                                         \
  X(2, OUT_OF_MEMORY, MemoryAllocation, "out of memory")                                        \
  X(3, NOT_INITIALIZED, InitializationError, "CUDA is not initialized")                         \
  X(100, NO_DEVICE, NoDevice, "no virtual device is visible")                                   \
  X(101, INVALID_DEVICE, InvalidDevice, "invalid device ordinal")                               \
  X(200, INVALID_IMAGE, InvalidKernelImage, "the kernel's image is invalid")                    \
  X(201, INVALID_CONTEXT, DeviceUninitialized, "no valid context is current")                   \
  X(400, INVALID_HANDLE, InvalidResourceHandle, "invalid resource handle")                      \
  X(500, NOT_FOUND, SymbolNotFound, "there is no such symbol")                                  \
  X(600, NOT_READY, NotReady, "the work is not complete")                                       \
  X(710, ASSERT, Assert, "device-side assert triggered")                                        \
  X(712, HOST_MEMORY_ALREADY_REGISTERED, HostMemoryAlreadyRegistered, "that is pinned already") \
  X(713, HOST_MEMORY_NOT_REGISTERED, HostMemoryNotRegistered, "that memory is not registered")  \
  X(719, LAUNCH_FAILED, LaunchFailure, NULL)                                                    \
  X(800, NOT_PERMITTED, NotPermitted, "a host function may not call CUDA")                      \
  X(801, NOT_SUPPORTED, NotSupported, "operation not supported on a virtual GPU")               \
  X(900, STREAM_CAPTURE_UNSUPPORTED, StreamCaptureUnsupported,                                  \
    "operation not permitted when stream is capturing")                                         \
  X(901, STREAM_CAPTURE_INVALIDATED, StreamCaptureInvalidated,                                  \
    "an earlier error has invalidated the capture")                                             \
  X(904, STREAM_CAPTURE_UNJOINED, StreamCaptureUnjoined, "the capture has unjoined work")       \
  X(905, STREAM_CAPTURE_ISOLATION, StreamCaptureIsolation,                                      \
    "that would order captured work with work outside the capture")                             \
  X(999, UNKNOWN, Unknown, NULL)

#define DECLARE_DRIVER_ERROR(code, driver, runtime, text) CONSTANT(CUDA_ERROR_##driver, code);
FOR_EACH_ERROR(DECLARE_DRIVER_ERROR)

// Only the runtime API has this one.
enum { INVALID_CONFIGURATION = 9 };
