package dev.weir.run.direction;

import java.util.List;

/** What a program was built from. */
public sealed interface Code {
  /** SPIR-V, a device's built-in kernels, or a program that was not seen being made. */
  Code UNKNOWN = new Sources(List.of());

  /** One source, or those that were linked. */
  record Sources(List<Source> sources) implements Code {}

  /** A device's binary, known by its hash. */
  record Binary(long hash) implements Code {}
}
