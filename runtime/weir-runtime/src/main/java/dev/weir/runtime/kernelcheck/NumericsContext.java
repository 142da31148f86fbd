package dev.weir.runtime.kernelcheck;

import dev.weir.runtime.Kernel;
import dev.weir.runtime.Priority;
import dev.weir.runtime.driver.ForwardingContext;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Program;
import java.lang.foreign.MemorySegment;
import java.util.Set;

/**
 * Wraps any driver's device to measure what each kernel reads and writes, for {@code
 * --check-numerics}. Unlike kernel check, it runs kernels on their own buffers and lets them
 * overlap.
 */
public final class NumericsContext extends ForwardingContext {
  private final NonFiniteTracker tracker = new NonFiniteTracker();

  /** Wraps a device. */
  public NumericsContext(Context device) {
    super(device);
  }

  /** Wraps a device if {@code WEIR_CHECK_NUMERICS} asks for that, and it is not wrapped already. */
  public static Context wrapIfRequested(Context device) {
    boolean requested = "1".equals(System.getenv("WEIR_CHECK_NUMERICS"));
    return requested && !(device instanceof NumericsContext) ? new NumericsContext(device) : device;
  }

  /** A measured launch is several commands, so every queue is in order. */
  @Override
  public CommandQueue createQueue(Priority priority, boolean unordered, Set<String> flags) {
    return new NumericsQueue(device, device.createQueue(priority, false, flags), tracker);
  }

  @Override
  public Program load(Kernel kernel) {
    return new CheckedProgram(kernel, device.load(kernel));
  }

  @Override
  public CommandQueue wrapQueue(MemorySegment handle) {
    return new NumericsQueue(device, device.wrapQueue(handle), tracker);
  }

  @Override
  public void close() {
    try {
      tracker.reportCount();
    } finally {
      super.close();
    }
  }
}
