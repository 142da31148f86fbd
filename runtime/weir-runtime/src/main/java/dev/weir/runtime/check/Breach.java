package dev.weir.runtime.check;

import dev.weir.runtime.memory.BoundedView;
import dev.weir.trace.Fault;

/** What a check found a kernel to have done. */
final class Breach extends RuntimeException implements BoundedView.Violation {
  private static final long serialVersionUID = 1;

  private final Fault fault;
  private final String buffer;

  /** It has no stack, since the checking thread's would say nothing. */
  Breach(Fault fault, RedZoneLayout.Argument argument, String message) {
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
