package dev.weir.intercept.opencl.kernelargs;

/** What a kernel does with the memory that one of its parameters points at. */
public enum AccessMode {
  /** It is not memory, or it is never accessed. */
  NONE,
  /** It is read, and never written. */
  READ,
  /** Some path writes it. */
  WRITE,
  /** It is memory, and no more is known. */
  UNKNOWN,
  /** It is not even known to be memory. */
  UNTYPED
}
