// What differs between the two builds of the model. Each build defines all of this once:
//
// - ../preload is the library behind `--virtual-gpus`. It allows what the vendor allows, and runs
//   each command as soon as it can.
// - ../testing is the strict device for the tests of Weir's own drivers. It refuses risky calls,
//   injects faults, and runs commands late and in a random order.
#pragma once

#include "device.h"

extern const bool strict;

// These three need no lock.
int installed_devices(void);
size_t device_capacity(void);
size_t pinned_capacity(void);

// Notes that the current call broke a rule of the API, and returns `status`.
Status report_misuse(Status status, const char *what);

// Tells Weir of something that the user must know. Call it without the lock.
void notify_weir(const char *kind, const char *subject);

// Called at each copy or fill that the program enqueues. Returns whether to leave it out.
bool skip_transfer(void);

// If this thread holds an interpreter's lock, which a task may need, releases it and returns a
// state for reacquire_interpreter. Otherwise returns NULL.
void *release_interpreter(void);
void reacquire_interpreter(void *state);

// Fault injection.

// Returns how many times the function has been called, including this time.
int count_call(const char *call);
// Returns whether this call is to fail. A fatal fault also kills `device`, unless that is NULL.
bool inject_fault(const char *call, int ordinal, Device *device);
int injected_faults(void);
bool at_object_limit(ObjectKind kind);
// Whether a test has taken away a feature that some products or binaries lack.
bool feature_disabled(const char *feature);
