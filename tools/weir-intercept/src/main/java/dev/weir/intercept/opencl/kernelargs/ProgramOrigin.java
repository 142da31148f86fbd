package dev.weir.intercept.opencl.kernelargs;

import java.util.List;

/** What a program was built from. */
public sealed interface ProgramOrigin {
  /** SPIR-V, a device's built-in kernels, or a program whose creation was not recorded. */
  ProgramOrigin UNKNOWN = new FromSources(List.of());

  /** One source, or those that were linked. */
  record FromSources(List<ProgramSource> sources) implements ProgramOrigin {}

  /** A device's binary, known by its hash. */
  record FromBinary(long hash) implements ProgramOrigin {}
}
