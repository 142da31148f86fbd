// The runtime API's allocations, copies and fills. A copy's direction follows from its addresses.
#include "cudart.h"

typedef struct {
  unsigned type;
  int device;
  const void *devicePointer, *hostPointer;
} PointerAttributes;

SAME_FIELD(PointerAttributes, struct cudaPointerAttributes, type);
SAME_FIELD(PointerAttributes, struct cudaPointerAttributes, device);
SAME_FIELD(PointerAttributes, struct cudaPointerAttributes, devicePointer);
SAME_FIELD(PointerAttributes, struct cudaPointerAttributes, hostPointer);

static Status describe(PointerAttributes *result, const void *address) {
  const Allocation *allocation = find_allocation(address, 1);
  if (!allocation) {
    *result = (PointerAttributes){cudaMemoryTypeUnregistered, cudaInvalidDeviceId, NULL, address};
    return OK;
  }
  *result = (PointerAttributes){
      .type = allocation->on_host   ? cudaMemoryTypeHost
              : allocation->managed ? cudaMemoryTypeManaged
                                    : cudaMemoryTypeDevice,
      .device = (int)(allocation->object.device - devices),
      .devicePointer = address,
      .hostPointer = allocation->on_host || allocation->managed ? address : NULL};
  return OK;
}

// A pool's handle is its device. The first attributes are flags, and the rest are byte counts.
static Status get_pool_attribute(const Device *device, PoolAttribute attribute, void *value) {
  if (attribute < cudaMemPoolAttrReleaseThreshold) {
    *(int *)value = 1;
  } else {
    *(uint64_t *)value = attribute == cudaMemPoolAttrReleaseThreshold ? 0 : used_memory(device);
  }
  return OK;
}

RUNTIME cudaMalloc(void **address, size_t bytes) {
  *address = NULL;
  RUNTIME_API(NEEDS_CONTEXT, bytes ? allocate_device(address, bytes) : OK);
}

RUNTIME cudaMallocManaged(void **address, size_t bytes, unsigned flags) {
  (void)flags;
  *address = NULL;
  RUNTIME_API(NEEDS_CONTEXT, bytes ? allocate_managed(address, bytes) : OK);
}

RUNTIME cudaFree(void *address) {
  RUNTIME_API(NEEDS_CONTEXT, address ? free_and_wait(address, false) : OK);
}

RUNTIME cudaMallocAsync(void **address, size_t bytes, cudaStream_t stream) {
  *address = NULL;
  RUNTIME_API(NEEDS_CONTEXT, bytes ? allocate_in_order(address, bytes, stream_of(stream)) : OK);
}

RUNTIME cudaFreeAsync(void *address, cudaStream_t stream) {
  RUNTIME_API(NEEDS_CONTEXT, address ? free_in_order(address, stream_of(stream)) : OK);
}

RUNTIME cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int device) {
  RUNTIME_API(0, check_device(device) ?: (*pool = (cudaMemPool_t)&devices[device], OK));
}

RUNTIME cudaMemPoolGetAttribute(cudaMemPool_t pool, PoolAttribute attribute, void *value) {
  RUNTIME_API(0, get_pool_attribute((const Device *)pool, attribute, value));
}

RUNTIME cudaHostAlloc(void **address, size_t bytes, unsigned flags) {
  (void)flags;
  *address = NULL;
  RUNTIME_API(NEEDS_CONTEXT, bytes ? allocate_pinned(address, bytes) : OK);
}

RUNTIME cudaMallocHost(void **address, size_t bytes) { return cudaHostAlloc(address, bytes, 0); }

RUNTIME cudaFreeHost(void *address) {
  RUNTIME_API(NEEDS_CONTEXT, address ? free_and_wait(address, true) : OK);
}

RUNTIME cudaHostRegister(void *address, size_t bytes, unsigned flags) {
  (void)flags;
  RUNTIME_API(NEEDS_CONTEXT, register_host(address, bytes));
}

RUNTIME cudaHostUnregister(void *address) { RUNTIME_API(NEEDS_CONTEXT, unregister_host(address)); }

RUNTIME cudaHostGetDevicePointer(void **on_device, void *address, unsigned flags) {
  (void)flags;
  RUNTIME_API(NEEDS_CONTEXT, find_allocation(address, 1) ? (*on_device = address, OK) : BAD_VALUE);
}

RUNTIME cudaMemGetInfo(size_t *available, size_t *total) {
  RUNTIME_API(NEEDS_CONTEXT, get_memory_info(available, total));
}

RUNTIME cudaPointerGetAttributes(struct cudaPointerAttributes *result, const void *address) {
  RUNTIME_API(0, describe((PointerAttributes *)result, address));
}

RUNTIME cudaMemcpy(void *to, const void *from, size_t bytes, CopyKind kind) {
  (void)kind;
  RUNTIME_API(NEEDS_CONTEXT, copy_sync(linear_transfer(to, from, bytes), stream_of(NULL)));
}

RUNTIME cudaMemcpyAsync(void *to, const void *from, size_t bytes, CopyKind kind,
                        cudaStream_t stream) {
  (void)kind;
  RUNTIME_API(NEEDS_CONTEXT, copy_async(linear_transfer(to, from, bytes), stream_of(stream)));
}

RUNTIME cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t bytes,
                     size_t rows, CopyKind kind) {
  (void)kind;
  Transfer transfer = {to, from, bytes, rows, to_pitch, from_pitch};
  RUNTIME_API(NEEDS_CONTEXT, copy_sync(transfer, stream_of(NULL)));
}

RUNTIME cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                          size_t bytes, size_t rows, CopyKind kind, cudaStream_t stream) {
  (void)kind;
  Transfer transfer = {to, from, bytes, rows, to_pitch, from_pitch};
  RUNTIME_API(NEEDS_CONTEXT, copy_async(transfer, stream_of(stream)));
}

RUNTIME cudaMemcpyPeer(void *to, int to_device, const void *from, int from_device, size_t bytes) {
  RUNTIME_API(NEEDS_CONTEXT,
              copy_between_peers(linear_transfer(to, from, bytes), to_device, from_device));
}

RUNTIME cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device,
                            size_t bytes, cudaStream_t stream) {
  RUNTIME_API(NEEDS_CONTEXT, check_device(to_device)
                                 ?: check_device(from_device)
                                 ?: copy_async(linear_transfer(to, from, bytes), stream_of(stream)));
}

RUNTIME cudaMemset(void *to, int value, size_t bytes) {
  RUNTIME_API(NEEDS_CONTEXT, fill_sync(to, (uint8_t)value, 1, bytes, stream_of(NULL)));
}

RUNTIME cudaMemsetAsync(void *to, int value, size_t bytes, cudaStream_t stream) {
  RUNTIME_API(NEEDS_CONTEXT, fill_async(to, (uint8_t)value, 1, bytes, stream_of(stream)));
}

// A device variable lives in the host variable that stands for it, since no kernel reads it.
RUNTIME cudaGetSymbolAddress(void **address, const void *symbol) {
  *address = (void *)symbol;
  return cudaSuccess;
}

RUNTIME cudaMemcpyToSymbol(const void *symbol, const void *from, size_t bytes, size_t offset,
                           CopyKind kind) {
  return cudaMemcpy((char *)symbol + offset, from, bytes, kind);
}

RUNTIME cudaMemcpyFromSymbol(void *to, const void *symbol, size_t bytes, size_t offset,
                             CopyKind kind) {
  return cudaMemcpy(to, (const char *)symbol + offset, bytes, kind);
}

NO_EFFECT(cudaMemAdvise)
NO_EFFECT(cudaMemPrefetchAsync)
NO_EFFECT(cudaMemPoolSetAccess)
NO_EFFECT(cudaMemPoolSetAttribute)
NO_EFFECT(cudaMemPoolTrimTo)
