package dev.weir.runtime.kernelcheck;

import dev.weir.runtime.element.BoundedView;
import dev.weir.trace.Fault;

/** A fault that kernel check has found in a launch. */
final class KernelViolation extends RuntimeException implements BoundedView.Violation {
  private static final long serialVersionUID = 1;

  private final Fault fault;
  private final String buffer;

  /** It has no stack trace, since that of the checking thread would not help. */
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
