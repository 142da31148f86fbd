package dev.weir.intercept.opencl.kernelargs;

import java.util.List;

/** What a program was built from. */
public sealed interface ProgramOrigin {
  /** SPIR-V, a device's built-in kernels, or a program that was not seen being made. */
  ProgramOrigin UNKNOWN = new Sources(List.of());

  /** One source, or those that were linked. */
  record Sources(List<ProgramSource> sources) implements ProgramOrigin {}

  /** A device's binary, known by its hash. */
  record Binary(long hash) implements ProgramOrigin {}
}
