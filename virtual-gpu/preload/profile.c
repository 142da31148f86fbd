// The devices that `weir run --virtual-gpus` asks for. No fault is injected into them.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "preload.h"

const bool strict = false;

// They are read when the library is loaded, since a program may clear its environment later.
static int device_count = 1;
static size_t device_bytes = (size_t)16 << 30;

__attribute__((constructor)) static void read_settings(void) {
  const char *count = getenv("WEIR_VIRTUAL_GPUS"), *bytes = getenv("WEIR_VIRTUAL_GPU_MEMORY");
  if (count) device_count = atoi(count) < MAX_DEVICES ? atoi(count) : MAX_DEVICES;
  if (bytes) device_bytes = strtoull(bytes, NULL, 10);
}

int installed_devices(void) { return device_count; }

size_t device_capacity(void) { return device_bytes; }

size_t pinned_capacity(void) { return (size_t)(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)); }

Status report_misuse(Status status, const char *what) {
  snprintf(last_message, sizeof last_message, "%s", what);
  return status;
}

int count_call(const char *call) { return (void)call, 0; }

bool inject_fault(const char *call, int ordinal, Device *device) {
  return (void)call, (void)ordinal, (void)device, false;
}

int injected_faults(void) { return 0; }

bool at_object_limit(ObjectKind kind) { return (void)kind, false; }

bool feature_disabled(const char *feature) { return (void)feature, false; }
