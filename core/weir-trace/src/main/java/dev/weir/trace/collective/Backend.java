package dev.weir.trace.collective;

import dev.weir.trace.TraceEvent.Collective;

/** The communication libraries whose rules differ. */
enum Backend {
  NCCL,
  GLOO,
  OTHER;

  static Backend of(Collective call) {
    return switch (call.backend()) {
      case "nccl" -> NCCL;
      case "gloo" -> GLOO;
      case null, default -> OTHER;
    };
  }
}
