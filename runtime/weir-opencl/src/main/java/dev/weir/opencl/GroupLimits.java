package dev.weir.opencl;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import java.util.Arrays;

/** The limits on work-group size and local memory for one kernel on one device. */
final class GroupLimits {
  static final int AXES = 3;

  private static final int GROUP_SIZE = 0x11B0;
  private static final int REQUIRED_GROUP_SIZE = 0x11B1;
  private static final int LOCAL_MEMORY = 0x11B2;

  private final String subject;
  private final long largestGroup;
  private final long[] largestSizes;
  private final long localBytes;
  private final boolean takesLocalMemory;

  /** The source's {@code reqd_work_group_size}, or zeros. */
  private final long[] required;

  GroupLimits(NativeContext context, Kernel kernel, long handle, ClSignature signature) {
    long device = context.device.id();
    subject = kernel + " on device " + context.deviceName;
    largestGroup = Cl.GET_GROUP_INFO.queryLong(handle, device, GROUP_SIZE);
    largestSizes = context.device.largestGroupSizes();
    localBytes =
        context.device.localBytes() - Cl.GET_GROUP_INFO.queryLong(handle, device, LOCAL_MEMORY);
    takesLocalMemory = signature.takesLocalMemory();
    required = Cl.GET_GROUP_INFO.queryLongs(handle, device, REQUIRED_GROUP_SIZE);
  }

  /** The work-group size along an axis, or 0 if OpenCL is to choose it. */
  long groupSize(Grid grid, int axis) {
    return grid.groupSize(axis) == 0 ? required[axis] : grid.groupSize(axis);
  }

  void check(Grid grid) {
    if (grid.localBytes() > 0 && !takesLocalMemory) {
      throw cannotRun(
          grid, "it has no last parameter that is a `local` pointer, to take the local memory");
    }
    if (takesLocalMemory && (grid.localBytes() == 0 || grid.localBytes() > localBytes)) {
      throw cannotRun(
          grid,
          "it needs from 1 to %s bytes of local memory, from withLocalBytes, and is given %s"
              .formatted(localBytes, grid.localBytes()));
    }
    long items = 1;
    for (int axis = 0; axis < AXES && groupSize(grid, 0) != 0; axis++) {
      long size = groupSize(grid, axis);
      if (required[0] != 0 && (size != required[axis] || grid.size(axis) % size != 0)) {
        throw cannotRun(grid, "its source requires groups of " + Arrays.toString(required));
      }
      if (size > largestSizes[axis] || size > largestGroup / items) {
        throw cannotRun(
            grid,
            "a group has at most %s items, and along its axes %s"
                .formatted(largestGroup, Arrays.toString(largestSizes)));
      }
      items *= size;
    }
  }

  private DeviceException cannotRun(Grid grid, String reason) {
    return new DeviceException(subject + " cannot run " + grid + ": " + reason);
  }
}
