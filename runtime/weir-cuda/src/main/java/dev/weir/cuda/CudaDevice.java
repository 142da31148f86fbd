package dev.weir.cuda;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** A {@code CUdevice}, and the queries that the driver makes about it. */
record CudaDevice(int handle) {
  private static final int MAX_NAME_BYTES = 256;

  static CudaDevice at(int index) {
    return new CudaDevice((int) Cu.DEVICE.callOutFirst(index));
  }

  int attribute(int which) {
    return (int) Cu.DEVICE_ATTRIBUTE.callOutFirst(which, handle);
  }

  /** The compute capability, as in 90 for {@code sm_90}. */
  int architecture() {
    return 10 * attribute(CudaConstants.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        + attribute(CudaConstants.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  }

  String describe() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment name = arena.allocate(MAX_NAME_BYTES + 1);
      Cu.DEVICE_NAME.call(name.address(), MAX_NAME_BYTES, handle);
      return "%s, sm_%s, %s MiB"
          .formatted(name.getString(0), architecture(), Cu.DEVICE_BYTES.callOutFirst(handle) >> 20);
    }
  }
}
