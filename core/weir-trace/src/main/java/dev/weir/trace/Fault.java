package dev.weir.trace;

/** The kinds of fault that a producer detects itself, and sends as a {@link TraceEvent.Report}. */
public enum Fault {
  /** A kernel accessed memory outside an argument. */
  OUT_OF_BOUNDS,
  /** A kernel wrote an argument that is marked read-only. */
  READ_ONLY_WRITE,
  /** A kernel produced a NaN or an infinity from finite inputs. */
  NON_FINITE,
  /** A command accessed memory that is mapped to the host. */
  MAPPED_ACCESS,
  /** A command failed on the device. */
  KERNEL_FAULT,
  /** The program did something that the trace cannot describe. */
  NOT_MODELLED,
  /** A test left something open that it had to release. */
  LEAK;

  /** The name in a trace. */
  @Override
  public String toString() {
    return WireNames.of(this);
  }
}
