package dev.weir.opencl;

import dev.weir.runtime.spi.Region;
import dev.weir.vendor.memory.PinnedMemory;

/** Enqueues a copy with the OpenCL call that suits its direction. */
final class ClCopies {
  private ClCopies() {}

  /** At least one side must be on the device, and the regions must not be empty. */
  static void copy(long queue, Region from, Region to) {
    long bytes = from.bytes();
    if (!(from.memory() instanceof ClMemory source)) {
      var target = (ClMemory) to.memory();
      Cl.WRITE.call(
          queue,
          target.root,
          0,
          target.start + to.offset(),
          bytes,
          PinnedMemory.bytesOf(from).address(),
          0,
          0,
          0);
    } else if (to.memory() instanceof ClMemory target) {
      Cl.COPY.call(
          queue,
          source.root,
          target.root,
          source.start + from.offset(),
          target.start + to.offset(),
          bytes,
          0,
          0,
          0);
    } else {
      Cl.READ.call(
          queue,
          source.root,
          0,
          source.start + from.offset(),
          bytes,
          PinnedMemory.bytesOf(to).address(),
          0,
          0,
          0);
    }
  }
}
