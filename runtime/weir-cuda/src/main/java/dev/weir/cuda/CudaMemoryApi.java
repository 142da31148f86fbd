package dev.weir.cuda;

import dev.weir.runtime.DeviceException;
import dev.weir.vendor.api.MemoryApi;
import dev.weir.vendor.api.PinnedAllocation;
import dev.weir.vendor.api.PitchedAddress;
import dev.weir.vendor.api.VendorApi;
import java.lang.foreign.Arena;

/** CUDA's memory, which shares one address space with the host's. */
final class CudaMemoryApi implements MemoryApi {
  /** The alignment that {@code cuMemAlloc} guarantees, and that libraries rely on. */
  private static final int ALIGNMENT = 256;

  private record CudaPinnedAllocation(long address) implements PinnedAllocation {
    @Override
    public long kernelAddress() {
      return address;
    }

    @Override
    public void free() {
      Cu.FREE_HOST.call(address);
    }
  }

  private final int ordinal;

  /** A private stream for {@link #setBlocking}, or 0 until it is needed. Guarded by this. */
  private long serviceStream;

  CudaMemoryApi(int ordinal) {
    this.ordinal = ordinal;
  }

  static long allocatePinned(long bytes) {
    return Cu.ALLOCATE_HOST.callOutFirst(
        bytes, CudaConstants.CU_MEMHOSTALLOC_PORTABLE | CudaConstants.CU_MEMHOSTALLOC_DEVICEMAP);
  }

  @Override
  public int alignment() {
    return ALIGNMENT;
  }

  @Override
  public int padding() {
    return 0;
  }

  @Override
  public long allocate(long bytes) {
    return Cu.ALLOCATE.callOutFirst(bytes);
  }

  @Override
  public void free(long address) {
    Cu.FREE.call(address);
  }

  @Override
  public PinnedAllocation allocateHost(long bytes) {
    return new CudaPinnedAllocation(allocatePinned(bytes));
  }

  @Override
  public void requireUsable(long address, long bytes) {
    if (bytes == 0) {
      return;
    }
    int owner =
        (int)
            Cu.POINTER_ATTRIBUTE.callOutFirst(
                CudaConstants.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address);
    if (owner != ordinal) {
      throw new DeviceException("it is memory of device cuda:" + owner);
    }
    long end =
        Cu.POINTER_ATTRIBUTE.callOutFirst(
                CudaConstants.CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, address)
            + Cu.POINTER_ATTRIBUTE.callOutFirst(
                CudaConstants.CU_POINTER_ATTRIBUTE_RANGE_SIZE, address);
    if (bytes > end - address) {
      throw new DeviceException("its allocation ends after " + (end - address));
    }
  }

  @Override
  public void copy(long stream, long from, boolean fromHost, long to, boolean toHost, long bytes) {
    Cu.COPY.call(to, from, bytes, stream);
  }

  /** CUDA rejects a pitch above the device's maximum, and may reject others within a device. */
  @Override
  public boolean copy2D(
      long stream, PitchedAddress from, PitchedAddress to, long rowBytes, long rows) {
    try (Arena arena = Arena.ofConfined()) {
      int status =
          Cu.COPY_2D.status(CudaCopy2D.allocate(arena, from, to, rowBytes, rows).address(), stream);
      if (status != CudaConstants.CUDA_ERROR_INVALID_VALUE) {
        Cu.COPY_2D.check(status);
      }
      return status == 0;
    }
  }

  /**
   * Enabling access fails if other code has enabled it, or if the device has too many peers. A copy
   * is correct all the same, since CUDA takes it through the host if it must.
   */
  @Override
  public boolean enablePeerAccess(VendorApi peer) {
    long device = Cu.DEVICE.callOutFirst(ordinal);
    long other = Cu.DEVICE.callOutFirst(((CudaMemoryApi) peer.memory()).ordinal);
    if (Cu.CAN_ACCESS_PEER.callOutFirst(device, other) == 0) {
      return false;
    }
    var _ = Cu.ENABLE_PEER_ACCESS.status(peer.context().handle(), 0);
    return true;
  }

  @Override
  public boolean set(long stream, long address, int value, int width, long count) {
    Cu call = width == Integer.BYTES ? Cu.SET_32 : width == Short.BYTES ? Cu.SET_16 : Cu.SET_8;
    call.call(address, value, count, stream);
    return true;
  }

  /** Avoids {@code cuMemset}, which would wait for the NULL stream and return before it is done. */
  @Override
  public synchronized void setBlocking(long address, byte value, long bytes) {
    if (serviceStream == 0) {
      serviceStream = Cu.CREATE_STREAM.callOutFirst(CudaConstants.CU_STREAM_NON_BLOCKING, 0);
    }
    set(serviceStream, address, value & 0xFF, 1, bytes);
    Cu.SYNCHRONIZE_STREAM.call(serviceStream);
  }

  @Override
  public synchronized void close() {
    if (serviceStream != 0) {
      Cu.DESTROY_STREAM.call(serviceStream);
    }
  }
}
