package dev.weir.runtime.check;

import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.HostMemory;
import dev.weir.runtime.spi.Memory;

/**
 * The device memory that a queue's launches run on, and the host's copies of it from before and
 * after each. The queue is in order, so one launch after another can use it.
 */
record Scratch(long bytes, Memory device, HostMemory host) implements AutoCloseable {
  static Scratch allocate(Context context, long bytes) {
    Memory device = context.allocate(bytes);
    try {
      return new Scratch(bytes, device, context.allocateHost(2 * bytes));
    } catch (RuntimeException failure) {
      try (device) {
        throw failure;
      }
    }
  }

  @Override
  public void close() {
    try (device) {
      host.close();
    }
  }
}
