// The result of an operation of the model. Each vendor's API maps it to an error code.
#pragma once

typedef enum {
  OK,
  NOT_READY,
  NOT_INITIALIZED,
  NO_DEVICE,
  BAD_DEVICE,
  NO_CONTEXT,
  OTHER_CONTEXT,
  BAD_HANDLE,
  BAD_VALUE,
  BAD_IMAGE,
  MISALIGNED,
  NOT_FOUND,
  UNSUPPORTED,
  NO_MEMORY,
  NO_STREAM,
  NO_EVENT,
  ALREADY_PINNED,
  NOT_PINNED,
  FORBIDDEN,
  CAPTURING,
  CAPTURE_INVALIDATED,
  OUTSIDE_CAPTURE,
  UNJOINED,
  DEVICE_LOST,
  ASSERTION_FAILED,
  INJECTED_FAULT,
  STATUS_COUNT
} Status;

#define TRY(step)                  \
  do {                             \
    Status tried = (step);         \
    if (tried != OK) return tried; \
  } while (0)
