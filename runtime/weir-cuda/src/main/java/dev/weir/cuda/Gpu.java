package dev.weir.cuda;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** A {@code CUdevice}. */
record Gpu(int handle) {
  private static final int LONGEST_NAME = 256;

  static Gpu at(int index) {
    return new Gpu((int) Cu.DEVICE.make(index));
  }

  int attribute(int which) {
    return (int) Cu.DEVICE_ATTRIBUTE.make(which, handle);
  }

  /** As in 90 for {@code sm_90}. */
  int architecture() {
    return 10 * attribute(Constants.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        + attribute(Constants.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  }

  String describe() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment name = arena.allocate(LONGEST_NAME + 1);
      Cu.DEVICE_NAME.call(name.address(), LONGEST_NAME, handle);
      return "%s, sm_%s, %s MiB"
          .formatted(name.getString(0), architecture(), Cu.DEVICE_BYTES.make(handle) >> 20);
    }
  }
}
