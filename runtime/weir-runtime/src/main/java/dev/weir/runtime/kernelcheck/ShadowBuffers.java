package dev.weir.runtime.kernelcheck;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.DeviceException;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.HostMemory;
import dev.weir.runtime.spi.Memory;
import java.util.ArrayList;
import java.util.List;

/**
 * The device memory that a queue's checked launches run on, and the host's copies of it from before
 * and after a launch. The queue is in order, so successive launches can share it.
 */
record ShadowBuffers(long bytes, Memory device, HostMemory before, HostMemory after)
    implements AutoCloseable {
  static ShadowBuffers allocate(Context context, long bytes) {
    var made = new ArrayList<Memory>();
    try {
      made.add(context.allocate(bytes));
      made.add(context.allocateHost(bytes));
      made.add(context.allocateHost(bytes));
    } catch (DeviceException full) {
      release(made);
      throw new DeviceException(
          "kernel check has no room to copy a launch's arguments: " + full.getMessage(), full);
    }
    return new ShadowBuffers(
        bytes, made.get(0), (HostMemory) made.get(1), (HostMemory) made.get(2));
  }

  @Override
  public void close() {
    release(List.of(device, before, after));
  }

  private static void release(List<Memory> parts) {
    var failures = new FailureCollector();
    failures.attemptEach(parts, Memory::close);
    failures.throwIfAny();
  }
}
