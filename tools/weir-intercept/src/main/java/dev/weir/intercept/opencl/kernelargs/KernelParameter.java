package dev.weir.intercept.opencl.kernelargs;

import java.util.EnumSet;

/**
 * A kernel's parameter, and how the kernel accesses the memory behind it.
 *
 * @param name empty if it is not known
 * @param memory whether it is known to be a pointer or an image, and not a number or a sampler
 */
public record KernelParameter(String name, AccessMode mode, boolean memory) {
  /** One whose access mode shows whether it is memory. */
  public KernelParameter(String name, AccessMode mode) {
    this(name, mode, mode != AccessMode.NONE && mode != AccessMode.UNTYPED);
  }

  /** Fills in from the other what is not known of this. */
  KernelParameter or(KernelParameter other) {
    boolean better =
        mode == AccessMode.UNTYPED || (mode == AccessMode.UNKNOWN && other.mode == AccessMode.READ);
    return new KernelParameter(name.isEmpty() ? other.name : name, better ? other.mode : mode);
  }

  /** What two compilations of one kernel have in common. */
  KernelParameter merge(KernelParameter other) {
    if (mode == other.mode) {
      return this;
    }
    var reading = EnumSet.of(AccessMode.NONE, AccessMode.READ);
    boolean read = reading.contains(mode) && reading.contains(other.mode);
    return new KernelParameter(name, read ? AccessMode.READ : AccessMode.UNKNOWN);
  }

  /** Allows for code that was not analysed, and that may write it. */
  KernelParameter asGuess() {
    return mode == AccessMode.WRITE || mode == AccessMode.UNKNOWN
        ? this
        : new KernelParameter(
            name, mode == AccessMode.NONE ? AccessMode.UNTYPED : AccessMode.UNKNOWN);
  }

  KernelParameter withMode(AccessMode statedMode) {
    return new KernelParameter(name, statedMode, memory);
  }
}
