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

  long totalBytes() {
    return Cu.DEVICE_BYTES.callOutFirst(handle);
  }

  /** The most threads of a block along each axis. */
  int[] maxBlockSize() {
    return new int[] {
      attribute(CudaConstants.CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X),
      attribute(CudaConstants.CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
      attribute(CudaConstants.CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)
    };
  }

  /** The most shared memory of a block, once its function has asked for more than the default. */
  long maxSharedBytes() {
    return attribute(CudaConstants.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  }

  String describe() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment name = arena.allocate(MAX_NAME_BYTES + 1);
      Cu.DEVICE_NAME.call(name.address(), MAX_NAME_BYTES, handle);
      return "%s, sm_%s, %s MiB".formatted(name.getString(0), architecture(), totalBytes() >> 20);
    }
  }
}
