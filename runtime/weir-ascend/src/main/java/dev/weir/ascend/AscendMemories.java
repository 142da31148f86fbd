package dev.weir.ascend;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.weir.runtime.DeviceException;
import dev.weir.vendor.VendorApi;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** ACL's memory. Its frees wait for nothing, which the pools above take care of. */
final class AscendMemories implements VendorApi.Memories {
  /** Of {@code aclrtPtrAttributes}, and the offsets in it of its location's two parts. */
  static final int ATTRIBUTES_BYTES = 28;

  static final int LOCATION_ID_AT = 0;
  static final int LOCATION_TYPE_AT = 4;

  private static final int ALIGNMENT = 64;

  /** A buffer spans its length rounded up to 32, and 32 more. The alignment does the rounding. */
  private static final int PADDING = 32;

  private static final int PAGE = 4_096;

  /** It is mapped only if a kernel takes it, since some products cannot map. That needs pages. */
  private static final class Pinned implements VendorApi.Pinned {
    private final long allocation;
    private final long bytes;
    private long mapped;

    Pinned(long wanted) {
      bytes = Math.ceilDiv(wanted + PADDING, PAGE) * PAGE;
      allocation = Acl.ALLOCATE_HOST.make(bytes + PAGE);
    }

    @Override
    public long address() {
      return Math.ceilDiv(allocation, PAGE) * PAGE;
    }

    @Override
    public synchronized long addressForKernels() {
      if (mapped == 0) {
        try {
          mapped = Acl.MAP_HOST.ask(address(), bytes, Constants.ACL_HOST_REGISTER_MAPPED);
        } catch (DeviceException refusal) {
          throw new DeviceException(
              "a host buffer cannot be mapped for it, so copy that to a device buffer: "
                  + refusal.getMessage(),
              refusal);
        }
      }
      return mapped;
    }

    @Override
    public synchronized void free() {
      try {
        if (mapped != 0) {
          Acl.UNMAP_HOST.call(address());
        }
      } finally {
        Acl.FREE_HOST.call(allocation);
      }
    }
  }

  private final int device;

  AscendMemories(int device) {
    this.device = device;
  }

  @Override
  public int alignment() {
    return ALIGNMENT;
  }

  @Override
  public int padding() {
    return PADDING;
  }

  @Override
  public long allocate(long bytes) {
    return Acl.ALLOCATE.make(bytes, Constants.ACL_MEM_MALLOC_HUGE_FIRST);
  }

  @Override
  public void free(long address) {
    Acl.FREE.call(address);
  }

  @Override
  public VendorApi.Pinned allocateHost(long bytes) {
    return new Pinned(bytes);
  }

  @Override
  public void requireUsable(long address, long bytes) {
    if (bytes > 0 && Acl.POINTER_ATTRIBUTES.exists()) {
      requireOnDevice(address, "first");
      requireOnDevice(address + bytes - 1, "last");
    }
  }

  @Override
  public void copy(long stream, long from, boolean fromHost, long to, boolean toHost, long bytes) {
    int kind =
        fromHost
            ? Constants.ACL_MEMCPY_HOST_TO_DEVICE
            : toHost ? Constants.ACL_MEMCPY_DEVICE_TO_HOST : Constants.ACL_MEMCPY_DEVICE_TO_DEVICE;
    Acl.COPY.call(to, bytes, from, bytes, kind, stream);
  }

  /**
   * It sets only bytes. Where {@code aclrtMemsetD32Async} is unsupported, that sets nothing and
   * reports success.
   */
  @Override
  public boolean set(long stream, long address, int value, int width, long count) {
    if (width == 1) {
      Acl.SET_8.call(address, count, value, count, stream);
    }
    return width == 1;
  }

  @Override
  public void setNow(long address, byte value, long bytes) {
    Acl.SET_NOW.call(address, bytes, value & 0xFF, bytes);
  }

  @Override
  public void close() {
    // It keeps nothing.
  }

  private void requireOnDevice(long address, String which) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment attributes = arena.allocate(ATTRIBUTES_BYTES, Integer.BYTES);
      Acl.POINTER_ATTRIBUTES.call(address, attributes.address());
      int type = attributes.get(JAVA_INT, LOCATION_TYPE_AT);
      if (type != Constants.ACL_MEM_LOCATION_TYPE_DEVICE
          && type != Constants.ACL_MEM_LOCATION_TYPE_MANAGED) {
        throw new DeviceException("the " + which + " of them is not in a device's memory");
      }
      // Managed memory moves to whichever device uses it.
      int owner = attributes.get(JAVA_INT, LOCATION_ID_AT);
      if (type == Constants.ACL_MEM_LOCATION_TYPE_DEVICE && owner != device) {
        throw new DeviceException("the " + which + " of them is memory of device ascend:" + owner);
      }
    }
  }
}
