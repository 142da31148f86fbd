package dev.weir.opencl;

import dev.weir.runtime.spi.Region;

/** Picks OpenCL's call for a copy. */
final class Transfers {
  private Transfers() {}

  /** At least one side is on the device, and it has a byte or more. */
  static void copy(long queue, Region from, Region to) {
    long bytes = from.bytes();
    if (!(from.memory() instanceof ClMemory source)) {
      var target = (ClMemory) to.memory();
      Cl.WRITE.call(
          queue,
          target.whole,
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
          source.whole,
          target.whole,
          source.start + from.offset(),
          target.start + to.offset(),
          bytes,
          0,
          0,
          0);
    } else {
      Cl.READ.call(
          queue,
          source.whole,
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
