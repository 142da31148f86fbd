// Devices and their contexts, and the start and end of every API call.
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "status.h"

#define EXPORT __attribute__((visibility("default")))

enum { MAX_DEVICES = 16, MAX_CONNECTIONS = 32 };

typedef struct Stream Stream;
typedef struct Timepoint Timepoint;

typedef struct {
  int references;
  bool lost;
  bool stops_on_failure;
  int captures;
  // A bit for each device whose memory it has been given access to.
  unsigned peers;
  // How many live streams each hardware connection has.
  int connection_users[MAX_CONNECTIONS];
  // Created at its first use.
  Stream *legacy_stream;
  // All later commands of the device wait for this.
  Timepoint *barrier;
} Device;

// Flags of an API call.
enum {
  NEEDS_CONTEXT = 1,
  // It takes effect even when it reports an injected fault or a lost device, as a free does.
  ALWAYS_RUNS = 2,
  // Neither an injected fault nor a lost device makes it fail.
  NEVER_FAULTS = 4,
  ALLOWED_IN_CALLBACK = 8,
};

extern pthread_mutex_t global_lock;
extern Device devices[MAX_DEVICES];
// Whether a kernel has failed an assertion, which is then the reason given for a lost device.
extern bool assertion_failed;
// How many devices the process sees, or -1 before initialize_devices.
extern int visible_devices;
// For each visible device, its index among the installed ones.
extern int installed_index[MAX_DEVICES];
// How many hardware connections a device's streams share, or 0 if each has its own.
extern int connections;
extern __thread Device *current_device;
extern __thread bool in_callback;
extern __thread char last_message[256];
extern __thread const char *current_call;

Status enter_call(const char *call, int flags);
Status leave_call(Status status);
// Counts the devices that an environment variable, such as CUDA_VISIBLE_DEVICES, selects.
Status initialize_devices(const char *visible_list, bool ascending);
Status retain_device(int index);
Status release_device(int index);
Status set_current(Device *device);

// The body of an exported function. Each vendor's `vendor_code` maps a Status to its error code.
#define API(flags, step)                                                                   \
  Status entered = enter_call(__func__, flags), done = OK;                                 \
  if (entered == OK || (((flags) & ALWAYS_RUNS) && entered >= DEVICE_LOST)) done = (step); \
  return vendor_code[leave_call(entered != OK ? entered : done)]
