package dev.weir.ascend;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weir.runtime.DeviceProperties;
import dev.weir.vendor.binding.Upcalls;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.OptionalLong;

/**
 * An NPU's properties. A group is a loop on one core, so its size has no limit. Its local memory
 * depends on the kind of core that a kernel was built for, and ACL does not list the types.
 */
record AscendProperties(String description, OptionalLong totalMemoryBytes)
    implements DeviceProperties {
  static AscendProperties of(String description, int device) {
    long bytes = Acl.DEVICE_INFO.exists() ? Upcalls.runPinned(() -> queryTotalBytes(device)) : 0;
    return new AscendProperties(
        description, bytes > 0 ? OptionalLong.of(bytes) : OptionalLong.empty());
  }

  /** Returns 0 on a release that does not know the attribute. */
  private static long queryTotalBytes(int device) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment bytes = arena.allocate(JAVA_LONG);
      int status =
          Acl.DEVICE_INFO.tryCall(
              device, AclConstants.ACL_DEV_ATTR_TOTAL_GLOBAL_MEM_SIZE, bytes.address());
      return status == 0 ? bytes.get(JAVA_LONG, 0) : 0;
    }
  }
}
