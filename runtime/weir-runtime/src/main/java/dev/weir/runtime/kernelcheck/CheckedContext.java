package dev.weir.runtime.kernelcheck;

import dev.weir.runtime.Kernel;
import dev.weir.runtime.Priority;
import dev.weir.runtime.driver.ForwardingContext;
import dev.weir.runtime.driver.LocalMemoryFill;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Program;
import java.lang.foreign.MemorySegment;
import java.util.Set;

/**
 * Wraps any driver's device to check every launch, and to poison new memory. It has no graphs of
 * its own, so that a replay's launches are checked too.
 */
public final class CheckedContext extends ForwardingContext {
  /**
   * The byte that fills new memory: a NaN in every floating-point type, and -1 in every signed
   * type.
   */
  static final byte POISON = -1;

  /** Wraps a device. */
  public CheckedContext(Context device) {
    super(device);
  }

  /** Wraps a device if {@code WEIR_KERNEL_CHECK} asks for that, and it is not wrapped already. */
  public static Context wrapIfRequested(Context device) {
    boolean requested = "1".equals(System.getenv("WEIR_KERNEL_CHECK"));
    return requested && !(device instanceof CheckedContext) ? new CheckedContext(device) : device;
  }

  @Override
  public Byte poison() {
    return POISON;
  }

  @Override
  public boolean attributesFailures() {
    return true;
  }

  /** A checked launch is several commands, so every queue is in order. */
  @Override
  public CommandQueue createQueue(Priority priority, boolean unordered, Set<String> flags) {
    return new CheckedQueue(device, device.createQueue(priority, false, flags));
  }

  @Override
  public Program load(Kernel kernel) {
    Program program = device.load(kernel);
    return new CheckedProgram(
        kernel, program instanceof LocalMemoryFill local ? local.withLocalFill(POISON) : program);
  }

  @Override
  public CommandQueue wrapQueue(MemorySegment handle) {
    return new CheckedQueue(device, device.wrapQueue(handle));
  }
}
