package dev.weir.cuda;

import dev.weir.runtime.DeviceException;
import dev.weir.vendor.VendorApi;

/** CUDA's memory, all of which is in one address space with the host's. */
final class CudaMemories implements VendorApi.Memories {
  /** What {@code cuMemAlloc} gives, and libraries count on. */
  private static final int ALIGNMENT = 256;

  private record Pinned(long address) implements VendorApi.Pinned {
    @Override
    public long addressForKernels() {
      return address;
    }

    @Override
    public void free() {
      Cu.FREE_HOST.call(address);
    }
  }

  private final int ordinal;

  /** For {@link #setNow}, which must wait for no other; 0 until then. Guarded by this. */
  private long serviceStream;

  CudaMemories(int ordinal) {
    this.ordinal = ordinal;
  }

  static long pin(long bytes) {
    return Cu.ALLOCATE_HOST.make(
        bytes, Constants.CU_MEMHOSTALLOC_PORTABLE | Constants.CU_MEMHOSTALLOC_DEVICEMAP);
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
    return Cu.ALLOCATE.make(bytes);
  }

  @Override
  public void free(long address) {
    Cu.FREE.call(address);
  }

  @Override
  public VendorApi.Pinned allocateHost(long bytes) {
    return new Pinned(pin(bytes));
  }

  @Override
  public void requireUsable(long address, long bytes) {
    if (bytes == 0) {
      return;
    }
    int owner =
        (int) Cu.POINTER_ATTRIBUTE.make(Constants.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address);
    if (owner != ordinal) {
      throw new DeviceException("it is memory of device cuda:" + owner);
    }
    long end =
        Cu.POINTER_ATTRIBUTE.make(Constants.CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, address)
            + Cu.POINTER_ATTRIBUTE.make(Constants.CU_POINTER_ATTRIBUTE_RANGE_SIZE, address);
    if (bytes > end - address) {
      throw new DeviceException("its allocation ends after " + (end - address));
    }
  }

  @Override
  public void copy(long stream, long from, boolean fromHost, long to, boolean toHost, long bytes) {
    Cu.COPY.call(to, from, bytes, stream);
  }

  @Override
  public boolean set(long stream, long address, int value, int width, long count) {
    Cu call = width == Integer.BYTES ? Cu.SET_32 : width == Short.BYTES ? Cu.SET_16 : Cu.SET_8;
    call.call(address, value, count, stream);
    return true;
  }

  /** The plain {@code cuMemset} would wait for the NULL stream, and return before it is done. */
  @Override
  public synchronized void setNow(long address, byte value, long bytes) {
    if (serviceStream == 0) {
      serviceStream = Cu.CREATE_STREAM.make(Constants.CU_STREAM_NON_BLOCKING, 0);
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
