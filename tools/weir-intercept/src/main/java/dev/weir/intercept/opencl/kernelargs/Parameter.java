package dev.weir.intercept.opencl.kernelargs;

import java.util.EnumSet;

/**
 * A kernel's parameter.
 *
 * @param name empty if it is not known
 * @param memory it is known to be a pointer or an image, and not a number or a sampler
 */
public record Parameter(String name, AccessMode direction, boolean memory) {
  /** One whose direction shows whether it is memory. */
  public Parameter(String name, AccessMode direction) {
    this(name, direction, direction != AccessMode.NONE && direction != AccessMode.UNTYPED);
  }

  /** What this does not know is taken from the other. */
  Parameter or(Parameter other) {
    boolean better =
        direction == AccessMode.UNTYPED
            || (direction == AccessMode.UNKNOWN && other.direction == AccessMode.READ);
    return new Parameter(name.isEmpty() ? other.name : name, better ? other.direction : direction);
  }

  /** What two compilations of one kernel have in common. */
  Parameter agreedWith(Parameter other) {
    if (direction == other.direction) {
      return this;
    }
    var reading = EnumSet.of(AccessMode.NONE, AccessMode.READ);
    boolean read = reading.contains(direction) && reading.contains(other.direction);
    return new Parameter(name, read ? AccessMode.READ : AccessMode.UNKNOWN);
  }

  /** Code that was not seen may write it. */
  Parameter doubted() {
    return direction == AccessMode.WRITE || direction == AccessMode.UNKNOWN
        ? this
        : new Parameter(
            name, direction == AccessMode.NONE ? AccessMode.UNTYPED : AccessMode.UNKNOWN);
  }

  Parameter stated(AccessMode truth) {
    return new Parameter(name, truth, memory);
  }
}
