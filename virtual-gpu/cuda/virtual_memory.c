// The driver API's virtual memory management, which PyTorch's expandable segments use. A physical
// allocation is shared memory of the host's, and mapping it makes a second view of its pages.
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/mman.h>

#include "virtual_cuda.h"

enum { GRANULARITY = 2 << 20 };

typedef struct {
  unsigned type, requestedHandleTypes;
  struct {
    unsigned type;
    int id;
  } location;
  void *win32HandleMetaData;
  char allocFlags[8];
} AllocationProperties;

SAME_FIELD(AllocationProperties, CUmemAllocationProp, location.id);
SAME_FIELD(AllocationProperties, CUmemAllocationProp, allocFlags);

typedef struct {
  char *pages;
  size_t bytes;
  Device *device;
  AllocationProperties properties;
  // One for each handle, and one for each view.
  int references;
} PhysicalMemory;

typedef struct View {
  struct View *next;
  char *start;
  size_t bytes;
  PhysicalMemory *memory;
} View;

static View *views;

// Addresses that hold no memory. Given a start, it replaces whatever is there.
static void *map_inaccessible(void *start, size_t bytes) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (start ? MAP_FIXED : 0);
  return mmap(start, bytes, PROT_NONE, flags, -1, 0);
}

static Status reserve(CUdeviceptr *address, size_t bytes, size_t alignment) {
  if (!bytes || bytes % GRANULARITY || alignment & (alignment - 1)) return BAD_VALUE;
  if (alignment < GRANULARITY) alignment = GRANULARITY;
  char *raw = map_inaccessible(NULL, bytes + alignment);
  if (raw == MAP_FAILED) return NO_MEMORY;
  size_t before = -(uintptr_t)raw & (alignment - 1);
  if (before) munmap(raw, before);
  munmap(raw + before + bytes, alignment - before);
  Allocation *allocation;
  Status status = adopt_range(raw + before, bytes, false, &allocation);
  if (status != OK) munmap(raw + before, bytes);
  *address = (CUdeviceptr)(raw + before);
  return status;
}

static Allocation *find_reservation(CUdeviceptr address, size_t bytes) {
  Allocation *allocation = find_allocation((void *)address, bytes);
  return allocation && !allocation->on_host && !allocation->mapping ? allocation : NULL;
}

static Status free_reservation(CUdeviceptr address, size_t bytes) {
  if (!find_reservation(address, bytes)) return BAD_VALUE;
  TRY(free_allocation((void *)address, false));
  munmap((void *)address, bytes);
  return OK;
}

static Status create_physical(CUmemGenericAllocationHandle *handle, size_t bytes,
                              const AllocationProperties *properties) {
  int device = properties->location.id;
  TRY(check_device(device));
  if (!bytes || bytes % GRANULARITY) return BAD_VALUE;
  TRY(charge_memory(&devices[device], bytes));
  char *pages =
      mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) {
    refund_memory(&devices[device], bytes);
    return NO_MEMORY;
  }
  PhysicalMemory *memory = malloc(sizeof *memory);
  *memory = (PhysicalMemory){pages, bytes, &devices[device], *properties, 1};
  *handle = (uintptr_t)memory;
  return OK;
}

static Status release_physical(PhysicalMemory *memory) {
  if (--memory->references == 0) {
    munmap(memory->pages, memory->bytes);
    refund_memory(memory->device, memory->bytes);
    free(memory);
  }
  return OK;
}

static Status map(CUdeviceptr address, size_t bytes, size_t offset, PhysicalMemory *memory) {
  Allocation *reservation = find_reservation(address, bytes);
  if (!reservation || offset || bytes > memory->bytes) return BAD_VALUE;
  // With an old size of 0, mremap leaves the shared pages mapped where they were too.
  if (mremap(memory->pages, 0, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, address) == MAP_FAILED) {
    return NO_MEMORY;
  }
  reservation->object.device = memory->device;
  memory->references++;
  View *view = malloc(sizeof *view);
  *view = (View){views, (char *)address, bytes, memory};
  views = view;
  return OK;
}

static Status unmap(CUdeviceptr address, size_t bytes) {
  const Allocation *reservation = find_reservation(address, bytes);
  if (!reservation) return BAD_VALUE;
  await_device(reservation->object.device);
  map_inaccessible((void *)address, bytes);
  for (View **link = &views, *view; (view = *link);) {
    if ((uintptr_t)view->start - address < bytes) {
      *link = view->next;
      release_physical(view->memory);
      free(view);
    } else {
      link = &view->next;
    }
  }
  return OK;
}

static const View *find_view(CUdeviceptr address) {
  const View *view = views;
  while (view && address - (uintptr_t)view->start >= view->bytes) view = view->next;
  return view;
}

static Status retain_physical(CUmemGenericAllocationHandle *handle, CUdeviceptr address) {
  const View *view = find_view(address);
  if (!view) return BAD_VALUE;
  view->memory->references++;
  *handle = (uintptr_t)view->memory;
  return OK;
}

// Within a reservation, the range is that of one view.
static Status get_address_range(CUdeviceptr *start, size_t *bytes, CUdeviceptr address) {
  const Allocation *allocation = find_allocation((void *)address, 1);
  const View *view = find_view(address);
  if (!allocation || (!view && find_reservation(address, 1))) return NOT_FOUND;
  if (start) *start = (CUdeviceptr)(view ? view->start : allocation->start);
  if (bytes) *bytes = view ? view->bytes : allocation->bytes;
  return OK;
}

DRIVER cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *properties,
                                     CUmemAllocationGranularity_flags option) {
  (void)properties, (void)option;
  API(0, (*granularity = GRANULARITY, OK));
}

DRIVER cuMemAddressReserve(CUdeviceptr *address, size_t bytes, size_t alignment, CUdeviceptr hint,
                           unsigned long long flags) {
  (void)hint, (void)flags;
  API(0, reserve(address, bytes, alignment));
}

DRIVER cuMemAddressFree(CUdeviceptr address, size_t bytes) {
  API(0, free_reservation(address, bytes));
}

DRIVER cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes,
                   const CUmemAllocationProp *properties, unsigned long long flags) {
  (void)flags;
  API(0, create_physical(handle, bytes, (const AllocationProperties *)properties));
}

DRIVER cuMemRelease(CUmemGenericAllocationHandle handle) {
  API(0, handle ? release_physical((PhysicalMemory *)handle) : BAD_VALUE);
}

DRIVER cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *address) {
  API(0, retain_physical(handle, (CUdeviceptr)address));
}

DRIVER cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *result,
                                              CUmemGenericAllocationHandle handle) {
  const PhysicalMemory *memory = (const PhysicalMemory *)handle;
  API(0, memory ? (*(AllocationProperties *)result = memory->properties, OK) : BAD_VALUE);
}

DRIVER cuMemGetAddressRange_v2(CUdeviceptr *start, size_t *bytes, CUdeviceptr address) {
  API(0, get_address_range(start, bytes, address));
}

DRIVER cuMemMap(CUdeviceptr address, size_t bytes, size_t offset,
                CUmemGenericAllocationHandle handle, unsigned long long flags) {
  (void)flags;
  API(0, handle ? map(address, bytes, offset, (PhysicalMemory *)handle) : BAD_VALUE);
}

// Every device can reach all memory.
DRIVER cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc *access,
                      size_t count) {
  (void)access, (void)count;
  API(0, find_reservation(address, bytes) ? OK : BAD_VALUE);
}

DRIVER cuMemUnmap(CUdeviceptr address, size_t bytes) { API(0, unmap(address, bytes)); }
