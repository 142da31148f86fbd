// What CUDA's driver API and its runtime API have in common. As in the device model, a function
// needs the lock unless its comment says otherwise.
#pragma once

#include "../device/profile.h"
#include "driver_api.h"

#define DRIVER EXPORT CUresult

// The version that the driver reports. It is the newest that the declarations are checked against.
enum { DRIVER_VERSION = 13000 };

// errors.c

// The two APIs number their errors alike.
extern const CUresult vendor_code[STATUS_COUNT];

// These need no lock. The name is NULL for a code that the virtual device never returns.
const char *runtime_error_name(unsigned code);
const char *error_text(unsigned code);

// attributes.c

#define DEVICE_NAME "Virtual CUDA device"

enum {
  MAX_THREADS = 1024,
  MAX_BLOCK_DEPTH = 64,
  DEFAULT_SHARED = 48 << 10,
  MAX_SHARED = 227 << 10,
  COMPUTE_MAJOR = 8,
  COMPUTE_MINOR = 0,
  CLOCK_KILOHERTZ = 1000000,
  KERNEL_REGISTERS = 32,
  RESIDENT_BLOCKS = 2,
  UUID_BYTES = 16
};

Status get_attribute(int *value, unsigned attribute, int device);
// These take the index of an installed device, and need no lock.
void write_uuid(char uuid[UUID_BYTES], int installed);
int pci_bus(int installed);
// Needs no lock.
bool is_valid_launch(const unsigned blocks[3], const unsigned threads[3]);

// context.c

Status initialize_cuda(void);
Status check_device(int device);
Status synchronize_device(Device *device);
Status priority_range(int *least, int *greatest);
Status get_limit(size_t *value, unsigned limit);
Status set_limit(unsigned limit, size_t value);

// streams.c

// The handles of the default streams. NULL also means the legacy one.
enum { LEGACY_HANDLE = 1, PER_THREAD_HANDLE = 2 };

// The stream that a handle means on the current device. It may also be a default stream's.
Stream *stream_of(const void *handle);
Stream *default_stream_of(Device *device);
Status create_cuda_stream(unsigned flags, int priority, void *result);
Status record_with_flags(Event *event, Stream *stream, unsigned flags);
Status wait_with_flags(Stream *stream, Event *event, unsigned flags);
Status time_events(float *millis, Event *start, Event *stop);
Status launch_host_function(Stream *stream, void (*function)(void *), void *argument);
Status get_capture_status(Stream *stream, unsigned *status);

// memory.c

Status allocate_device(void *result, size_t bytes);
Status allocate_managed(void *result, size_t bytes);
Status allocate_pinned(void *result, size_t bytes);
Status free_and_wait(const void *start, bool on_host);
Status register_host(void *start, size_t bytes);
Status unregister_host(void *start);
Status get_memory_info(size_t *available, size_t *total);

// ordered_memory.c

Status allocate_in_order(void *result, size_t bytes, Stream *stream);
Status free_in_order(void *start, Stream *stream);

// transfers.c

// A copy of `rows` runs of `bytes`, which start a pitch apart.
typedef struct {
  char *to;
  const char *from;
  size_t bytes, rows, to_pitch, from_pitch;
} Transfer;

Transfer linear_transfer(void *to, const void *from, size_t bytes);
Status copy_async(Transfer transfer, Stream *stream);
Status copy_sync(Transfer transfer, Stream *stream);
Status copy_between_peers(Transfer transfer, int to_device, int from_device);
Status fill_async(void *to, uint32_t value, uint32_t width, size_t count, Stream *stream);
Status fill_sync(void *to, uint32_t value, uint32_t width, size_t count, Stream *stream);

// entry_points.c

// This library's function for a name of the driver API, in its newest version, or NULL. Needs no
// lock.
void *find_entry_point(const char *name);
