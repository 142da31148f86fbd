package dev.weir.opencl;

import dev.weir.runtime.DeviceException;
import dev.weir.vendor.memory.PinnedMemory;

/**
 * Allocates pinned host memory, as an OpenCL buffer that stays mapped. No command refers to the
 * buffer itself: only its address is used, as the host's side of a copy.
 */
final class PinnedBuffers {
  private static final long READ_WRITE_ON_HOST = 0x11;
  private static final long MAP_READ_WRITE = 0x3;

  private PinnedBuffers() {}

  static PinnedMemory allocate(long context, long queue, long bytes) {
    long buffer = Cl.CREATE_BUFFER.create(context, READ_WRITE_ON_HOST, bytes, 0);
    long address;
    try {
      address = Cl.MAP.create(queue, buffer, 1, MAP_READ_WRITE, 0, bytes, 0, 0, 0);
    } catch (DeviceException failure) {
      Cl.RELEASE_MEMORY.release(buffer);
      throw failure;
    }
    return PinnedMemory.adopt(address, bytes, () -> free(queue, buffer, address));
  }

  private static void free(long queue, long buffer, long address) {
    try {
      Cl.UNMAP.call(queue, buffer, address, 0, 0, 0);
      Cl.FINISH.call(queue);
    } finally {
      Cl.RELEASE_MEMORY.release(buffer);
    }
  }
}
