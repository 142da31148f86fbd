package dev.weir.runtime.kernelcheck;

import dev.weir.runtime.element.BoundedView;
import dev.weir.trace.Fault;

/** What a check found a kernel to have done. */
final class KernelViolation extends RuntimeException implements BoundedView.Violation {
  private static final long serialVersionUID = 1;

  private final Fault fault;
  private final String buffer;

  /** It has no stack, since the checking thread's would say nothing. */
  KernelViolation(Fault fault, RedZoneLayout.PlacedArgument argument, String message) {
    super(message, null, true, false);
    this.fault = fault;
    buffer = argument.region().name();
  }

  @Override
  public Fault fault() {
    return fault;
  }

  @Override
  public String buffer() {
    return buffer;
  }
}
