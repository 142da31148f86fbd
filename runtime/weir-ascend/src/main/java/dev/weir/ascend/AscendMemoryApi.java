package dev.weir.ascend;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.weir.runtime.DeviceException;
import dev.weir.vendor.api.MemoryApi;
import dev.weir.vendor.api.PinnedAllocation;
import dev.weir.vendor.api.PitchedAddress;
import dev.weir.vendor.api.VendorApi;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** ACL's memory. A free does not wait for pending work; the runtime's pools make that safe. */
final class AscendMemoryApi implements MemoryApi {
  /** The size of {@code aclrtPtrAttributes}, and the offsets of its location's two fields. */
  static final int ATTRIBUTES_BYTES = 28;

  static final int LOCATION_ID_OFFSET = 0;
  static final int LOCATION_TYPE_OFFSET = 4;

  private static final int ALIGNMENT = 64;

  /**
   * A kernel may touch a buffer's length rounded up to 32, and 32 bytes more. The alignment
   * provides the rounding.
   */
  private static final int PADDING = 32;

  private static final int PAGE = 4_096;

  /** The longest row that {@code aclrtMemcpy2dAsync} accepts. */
  private static final int MAX_ROW_BYTES = 5_000_000;

  /**
   * Host memory in whole pages, as mapping requires. It is mapped only when a kernel first takes
   * it, since some products cannot map.
   */
  private static final class AclPinnedAllocation implements PinnedAllocation {
    private final long allocation;
    private final long bytes;
    private long mapped;

    AclPinnedAllocation(long wanted) {
      bytes = Math.ceilDiv(wanted + PADDING, PAGE) * PAGE;
      allocation = Acl.ALLOCATE_HOST.callOutFirst(bytes + PAGE);
    }

    @Override
    public long address() {
      return Math.ceilDiv(allocation, PAGE) * PAGE;
    }

    @Override
    public synchronized long kernelAddress() {
      if (mapped == 0) {
        try {
          mapped =
              Acl.MAP_HOST.callOutLast(address(), bytes, AclConstants.ACL_HOST_REGISTER_MAPPED);
        } catch (DeviceException failure) {
          throw new DeviceException(
              "a host buffer cannot be mapped for it, so copy that to a device buffer: "
                  + failure.getMessage(),
              failure);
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

  AscendMemoryApi(int device) {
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
    return Acl.ALLOCATE.callOutFirst(bytes, AclConstants.ACL_MEM_MALLOC_HUGE_FIRST);
  }

  @Override
  public void free(long address) {
    Acl.FREE.call(address);
  }

  @Override
  public PinnedAllocation allocateHost(long bytes) {
    return new AclPinnedAllocation(bytes);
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
    Acl.COPY.call(to, bytes, from, bytes, kindOf(fromHost, toHost), stream);
  }

  /** Some products have no such copy, and the older ones have none within the device. */
  @Override
  public boolean copy2D(
      long stream, PitchedAddress from, PitchedAddress to, long rowBytes, long rows) {
    if (rowBytes > MAX_ROW_BYTES || !Acl.COPY_2D.exists()) {
      return false;
    }
    int kind = kindOf(from.onHost(), to.onHost());
    int status =
        Acl.COPY_2D.status(
            to.address(), to.pitch(), from.address(), from.pitch(), rowBytes, rows, kind, stream);
    switch (status) {
      case AclConstants.ACL_ERROR_INVALID_PARAM,
          AclConstants.ACL_ERROR_RT_PARAM_INVALID,
          AclConstants.ACL_ERROR_API_NOT_SUPPORT,
          AclConstants.ACL_ERROR_FEATURE_UNSUPPORTED,
          AclConstants.ACL_ERROR_RT_FEATURE_NOT_SUPPORT -> {
        var _ = Acl.takeErrorMessage();
      }
      default -> Acl.COPY_2D.check(status);
    }
    return status == 0;
  }

  /** Some products refuse even the question. */
  @Override
  public boolean enablePeerAccess(VendorApi peer) {
    if (!Acl.CAN_ACCESS_PEER.exists() || !Acl.ENABLE_PEER_ACCESS.exists()) {
      return false;
    }
    int other = ((AscendMemoryApi) peer.memory()).device;
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment can = arena.allocate(JAVA_INT);
      return Acl.CAN_ACCESS_PEER.tryCall(can.address(), device, other) == 0
          && can.get(JAVA_INT, 0) != 0
          && Acl.ENABLE_PEER_ACCESS.tryCall(other, 0) == 0;
    }
  }

  /**
   * Supports only a width of 1, because on some products {@code aclrtMemsetD32Async} sets nothing
   * and reports success.
   */
  @Override
  public boolean set(long stream, long address, int value, int width, long count) {
    if (width == 1) {
      Acl.SET_8.call(address, count, value, count, stream);
    }
    return width == 1;
  }

  @Override
  public void setBlocking(long address, byte value, long bytes) {
    Acl.SET_BLOCKING.call(address, bytes, value & 0xFF, bytes);
  }

  @Override
  public void close() {
    // It keeps nothing.
  }

  private static int kindOf(boolean fromHost, boolean toHost) {
    if (fromHost) {
      return AclConstants.ACL_MEMCPY_HOST_TO_DEVICE;
    }
    return toHost
        ? AclConstants.ACL_MEMCPY_DEVICE_TO_HOST
        : AclConstants.ACL_MEMCPY_DEVICE_TO_DEVICE;
  }

  private void requireOnDevice(long address, String which) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment attributes = arena.allocate(ATTRIBUTES_BYTES, Integer.BYTES);
      Acl.POINTER_ATTRIBUTES.call(address, attributes.address());
      int type = attributes.get(JAVA_INT, LOCATION_TYPE_OFFSET);
      if (type != AclConstants.ACL_MEM_LOCATION_TYPE_DEVICE
          && type != AclConstants.ACL_MEM_LOCATION_TYPE_MANAGED) {
        throw new DeviceException("the " + which + " of them is not in a device's memory");
      }
      // Managed memory moves to whichever device uses it.
      int owner = attributes.get(JAVA_INT, LOCATION_ID_OFFSET);
      if (type == AclConstants.ACL_MEM_LOCATION_TYPE_DEVICE && owner != device) {
        throw new DeviceException("the " + which + " of them is memory of device ascend:" + owner);
      }
    }
  }
}
