package dev.weir.trace;

/** What a producer can see for itself and report. */
public enum Fault {
  /** A kernel went outside an argument. */
  OUT_OF_BOUNDS,
  /** A kernel wrote an argument that is marked read-only. */
  READ_ONLY_WRITE,
  /** A kernel made a NaN or an infinity from finite inputs. */
  NON_FINITE,
  /** A command touched memory that is mapped to the host. */
  MAPPED_ACCESS,
  /** A command failed on the device. */
  KERNEL_FAULT,
  /** The program did something that the trace cannot describe. */
  NOT_MODELLED;

  /** The name in a trace. */
  @Override
  public String toString() {
    return WireNames.of(this);
  }
}
